"""Free coordinates for draws whose support has edges, so that no target density can spill over one."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from ashwood.api import Matrix, Vector

FAR = 3.0  # In sds. A target never reaches a bound that is further than this from every draw.
SHARPNESS = 0.45  # A Gaussian tail gives 0.73; a density that falls linearly to zero, 0.32; a cliff, 0.1.
LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)


class Edges(NamedTuple):
    low: Vector  # Infinite where there is none.
    high: Vector
    scale: Vector  # The mean distance from a single edge.

    def to_free(self, values: Matrix) -> tuple[Matrix, Vector]:
        """The free coordinates, and the log of |d values / d coordinates|."""
        points, log_slope = values.copy(), np.zeros(len(values))
        for j in np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)):
            low, high, x = self.low[j], self.high[j], values[:, j]
            if np.isfinite(high - low):
                points[:, j] = special.ndtri(np.clip((x - low) / (high - low), 1e-9, 1 - 1e-9))
                log_slope += np.log(high - low)
            else:
                distance = np.maximum((x - low if np.isfinite(low) else high - x) / self.scale[j], 1e-9)
                points[:, j] = -special.ndtri_exp(-distance)
                log_slope += np.log(self.scale[j]) + distance
            log_slope -= 0.5 * points[:, j] ** 2 + LOG_ROOT_2PI
        return points, log_slope

    def to_values(self, points: Matrix) -> Matrix:
        values = points.copy()
        for j in np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)):
            low, high, u = self.low[j], self.high[j], points[:, j]
            distance = -self.scale[j] * special.log_ndtr(-u)
            if np.isfinite(high - low):
                values[:, j] = low + (high - low) * special.ndtr(u)
            else:
                values[:, j] = low + distance if np.isfinite(low) else high - distance
        return values


def log_jacobian(values: Vector, low: float, high: float) -> Vector:
    """Of the log or logit that Stan and PyMC sample a bounded parameter by."""
    distances = [np.maximum(gap, 1e-300) for gap in (values - low, high - values) if np.isfinite(gap[0])]
    total: Vector = np.log(distances).sum(axis=0) if distances else np.zeros(len(values))
    return total - (np.log(high - low) if len(distances) == 2 else 0)


def _pressed_edge(ordered: Vector, least: float) -> float:
    """Where sorted draws end abruptly below, or -inf if their tail thins out."""
    q = np.quantile(ordered, [0.001, 0.01, 0.1])
    return (
        float(least - (q[1] - least) / (0.01 * len(ordered) + 1))
        if q[1] - q[0] < SHARPNESS * (q[2] - q[1])
        else -np.inf
    )


def find_edges(values: Matrix, typical: Matrix, declared: Matrix) -> tuple[Edges, list[int]]:
    """`typical` are equally weighted draws, and `declared` has a row (low, high) for each parameter.

    Also returns the parameters that press against an edge that was not declared.
    """
    extremes, sds = np.array([values.min(axis=0), -values.max(axis=0)]), typical.std(axis=0)
    ends, undeclared = np.array([declared[:, 0], -declared[:, 1]]), []
    for side, j in product(range(2), range(len(sds))):
        if extremes[side, j] - ends[side, j] > FAR * sds[j]:
            ends[side, j] = -np.inf
        # A declared bound may lie beyond the real edge, as when another constraint bites first.
        if extremes[side, j] - ends[side, j] > 0.1 * sds[j]:
            pressed = _pressed_edge(np.unique((1 - 2 * side) * typical[:, j]), extremes[side, j])
            if pressed > ends[side, j] and not np.isfinite(ends[side, j]):
                undeclared.append(j)
            ends[side, j] = max(pressed, ends[side, j])
    low, high, mean = ends[0], -ends[1], typical.mean(axis=0)
    return Edges(low, high, np.where(np.isfinite(low), mean - low, high - mean)), sorted(set(undeclared))
