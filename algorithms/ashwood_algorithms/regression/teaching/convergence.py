"""Runs one of the notebook's updates, and says truthfully how it ended.

Distances are in posterior standard deviations, sqrt(|X change|^2 / sigma^2 + |change|^2 / prior_sd^2), so they have
no units. Half the square of the distance to the exact answer is the objective still to be gained.
"""

from collections import deque
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from ashwood.api import Outcome, Progress, Steps
from ashwood_algorithms.regression.teaching.notebook import Iterate, Setting, Update

NEAR = 0.25
NEAR_WHEN_RESCALED = 1.0  # Rescaling undoes a little shrinkage by design, so its fixed point is never the exact answer.
LONGEST_CYCLE = 8


class Rule(NamedTuple):
    stop: Literal["distance", "step"]
    tolerance: float
    limit: int
    rescaled: bool
    drops_last_update: bool  # The notebook's parallel functions return the iterate before the one that stopped them.


class Ending(NamedTuple):
    state: Iterate
    outcome: Outcome
    iterations: int
    distance: float  # To the exact answer where there is one, otherwise estimated from the steps.


class History:
    """The last few iterates, from which divergence and cycles show."""

    def __init__(self, setting: Setting, start: Iterate) -> None:
        self._setting = setting
        self._states = deque([start], maxlen=LONGEST_CYCLE + 1)
        self._steps: deque[float] = deque(maxlen=2 * LONGEST_CYCLE)
        self._size = max(np.linalg.norm(setting.y), np.linalg.norm(start.residual))

    def distance(self, one: Iterate, other: Iterate) -> float:
        fit = np.linalg.norm(one.residual - other.residual) / self._setting.sigma
        return float(np.hypot(fit, np.linalg.norm(one.b - other.b) / self._setting.prior_sd))

    def add(self, state: Iterate) -> float:
        self._steps.append(self.distance(state, self._states[-1]))
        self._states.append(state)
        return self._steps[-1]

    def remaining(self) -> float:
        """The distance to the fixed point, if steps go on shrinking at their recent rate."""
        steps = list(self._steps)[-4:]
        if steps[-1] <= 1e-12 * self._size / self._setting.sigma:
            return steps[-1]
        rate = max((after / before for before, after in pairwise(steps)), default=1.0)
        return steps[-1] / (1 - rate) if rate < 1 else np.inf

    def diverging(self, factor: float) -> bool:
        """Steps keep growing, and the fit is `factor` times worse than at the start."""
        growing = all(after > before for before, after in pairwise(list(self._steps)[-3:]))
        return growing and bool(np.linalg.norm(self._states[-1].residual) > factor * self._size)

    def cycling(self, closeness: float) -> bool:
        """The fit has come back to where it was a few steps ago, and the steps are not shrinking."""
        if len(self._steps) < 2 * LONGEST_CYCLE:
            return False
        steps = list(self._steps)
        *earlier, previous, newest = (state.residual for state in self._states)
        nearest = min(np.linalg.norm(newest - residual) for residual in earlier)
        sustained = max(steps[LONGEST_CYCLE:]) > (1 - closeness) * max(steps[:LONGEST_CYCLE])
        return sustained and bool(nearest < closeness * np.linalg.norm(newest - previous))


def iterate(update: Update, setting: Setting, start: Iterate, exact: Iterate | None, rule: Rule) -> Steps[Ending]:
    history, state = History(setting, start), start
    early: Outcome | None = None
    for count in range(1, rule.limit + 1):
        before, state = state, update(setting, state)
        step, size = history.add(state), float(np.sqrt(np.mean(state.residual**2)))
        distance = history.distance(state, exact) if exact else history.remaining()
        values = {"step": step, "residual": size} | ({"distance to exact": distance} if exact else {})
        yield Progress(count, state.objective, state.b, values, fraction=count / rule.limit)
        if not size < 1e100:  # Another step could overflow.
            return Ending(state, "diverged", count, distance)
        if rule.stop == "step":
            stopped = state.squared_step < rule.tolerance
            if stopped and rule.drops_last_update:
                state = state._replace(b=before.b, residual=before.residual)
        else:
            stopped = (history.remaining() if rule.rescaled else distance) < rule.tolerance
            early = "diverged" if history.diverging(1000) else "cycling" if history.cycling(1e-4) else None
        if stopped:
            if not exact:
                distance = distance if np.isfinite(distance) else step
            near = distance < (NEAR_WHEN_RESCALED if rule.rescaled else NEAR)
            return Ending(state, "converged" if near else "stalled", count, distance)
        if early:
            return Ending(state, early, count, distance)
    outcome: Outcome = "diverged" if history.diverging(2) else "cycling" if history.cycling(0.02) else "limit"
    return Ending(state, outcome, rule.limit, distance)
