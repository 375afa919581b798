"""Proportional hazards. Given the baseline hazard, each row's event is a Poisson count."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from ashwood.api import Indices, Matrix, Vector
from ashwood_algorithms.regression.families.likelihoods import START, Sites
from ashwood_algorithms.regression.families.rows import Cavity, Rows, tilt

KNOTS = 12
POISSON = 1e9  # With so large a size, b softplus(eta - ln b) is e^eta.


class RiskSets:
    """A row is at risk up to its own time, and at it."""

    def __init__(self, times: Vector, events: Vector) -> None:
        self.events = events
        self.times, self.deaths = np.unique(times[events > 0], return_counts=True)
        self.reached = np.searchsorted(self.times, times, side="right")  # How many of those times each row saw.

    def at_risk(self, values: Vector) -> Vector:
        """Their sum at each time of an event."""
        return np.cumsum(np.bincount(self.reached, values)[:0:-1])[::-1]

    def dying(self, values: Vector) -> Vector:
        return np.bincount(self.reached, values * self.events)[1:]

    def totals(self, risks: Vector) -> tuple[Indices, Vector, Vector]:
        """For each event: its time, the share of its ties that came first, and the risk then left (Efron, 1977)."""
        time = np.repeat(np.arange(len(self.times)), self.deaths)
        gone = (np.arange(len(time)) - (np.cumsum(self.deaths) - self.deaths)[time]) / self.deaths[time]
        return time, gone, self.at_risk(risks)[time] - gone * self.dying(risks)[time]

    def hazards(self, risks: Vector) -> tuple[Vector, Vector]:
        """The baseline hazard at each time, and the part of it that those who die then are spared."""
        time, gone, totals = self.totals(risks)
        return np.bincount(time, 1 / totals), np.bincount(time, gone / totals)

    def borne(self, hazards: Vector, spared: Vector, values: Matrix) -> Matrix:
        """For each row, the sum of the hazards that it bore times the values, which have a row for each time."""
        before = np.zeros((1, values.shape[1]))
        whole = np.vstack([before, np.cumsum(hazards[:, None] * values, axis=0)])
        less = np.vstack([before, spared[:, None] * values])
        return np.asarray(whole[self.reached] - self.events[:, None] * less[self.reached])

    @cached_property
    def splines(self) -> Matrix:
        """Smooth changes of the ln baseline: lines between knots that divide the events about evenly."""
        places = np.cumsum(self.deaths) - self.deaths / 2
        wanted = np.linspace(places[0], places[-1], KNOTS)
        knots = places[np.unique(np.minimum(np.searchsorted(places, wanted), len(places) - 1))]
        return np.transpose([np.interp(places, knots, peak) for peak in np.eye(len(knots))])


@dataclass(frozen=True, eq=False)
class Survival:
    sets: RiskSets
    risks: Vector  # Each row's mean e^eta, to which the baseline is fitted.

    @classmethod
    def of(cls, times: Vector, events: Vector) -> Self:
        return cls(RiskSets(times, events), np.ones(len(times)))

    @cached_property
    def _borne(self) -> tuple[Vector, Matrix]:
        """Each row's cumulative hazard, and the share of it under each spline."""
        parts = self.sets.borne(*self.sets.hazards(self.risks), self.sets.splines)
        totals = np.maximum(parts.sum(axis=1), 1e-200)
        return totals, parts / totals[:, None]

    @property
    def rows(self) -> Rows:
        return Rows(self.sets.events, np.full((1, len(self.risks)), POISSON), np.log(self._borne[0] / POISSON)[None])

    def start(self) -> Cavity:
        return Cavity(np.zeros(len(self.risks)), np.full(len(self.risks), START))

    def sites(self, cavity: Cavity) -> Sites:
        sets, (totals, shares) = self.sets, self._borne
        precision = sets.splines.T * sets.deaths @ sets.splines - shares.T * (self.risks * totals) @ shares
        slopes = sets.deaths @ sets.splines - sets.events @ shares
        return Sites.of(*tilt(self.rows, cavity)[:2], shares, precision, slopes)

    def advanced(self, step: Vector, cavity: Cavity) -> Self:
        totals, shares = self._borne
        moved = shares[:, 1:] @ step
        expected = tilt(self.rows, cavity._replace(means=cavity.means + moved), by_term=True).pulls[0]
        return replace(self, risks=np.maximum(expected / totals * np.exp(-moved), 1e-100))


def kaplan_meier(times: Vector, events: Vector) -> tuple[Vector, Vector]:
    """The times of the events, and the share that outlives each."""
    if not events.any():
        return np.zeros(0), np.zeros(0)
    sets = RiskSets(times, events)
    return sets.times, np.cumprod(1 - sets.deaths / sets.at_risk(np.ones(len(times))))


def partial_losses(sets: RiskSets, etas: Vector) -> Vector:
    """Each row's part of the negative ln partial likelihood."""
    etas = etas - etas.max()
    time, _, totals = sets.totals(np.exp(etas) + 1e-300)
    return np.asarray(sets.events * (np.r_[0, np.bincount(time, np.log(totals)) / sets.deaths][sets.reached] - etas))


def proportionality(sets: RiskSets, etas: Vector, columns: Matrix) -> Vector:
    """For each column, the p-value of a score test for an effect that changes with the rank of the time.

    It is that of Grambsch and Therneau (1994), with the other effects held as they are.
    """
    risks, ranks = np.exp(etas - etas.max()) + 1e-300, np.cumsum(sets.deaths) - sets.deaths / 2
    (time, gone, totals), found = sets.totals(risks), []

    def average(values: Vector) -> Vector:
        return (sets.at_risk(risks * values)[time] - gone * sets.dying(risks * values)[time]) / totals

    for x in (columns - columns.mean(axis=0)).T:
        means = average(x)
        residuals = sets.dying(x) - np.bincount(time, means)
        variances = np.maximum(np.bincount(time, average(x * x) - means**2), 1e-300)
        trend = ranks - np.average(ranks, weights=variances)
        found.append(special.chdtrc(1, (trend @ residuals) ** 2 / max(trend**2 @ variances, 1e-12 * (x @ x), 1e-300)))
    return np.array(found)
