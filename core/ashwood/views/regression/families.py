"""The words for each family that has a link."""

from typing import NamedTuple

import numpy as np

from ashwood.api import Matrix, Vector
from ashwood.records.results import Link


class Words(NamedTuple):
    ratio: str  # What e^effect is.
    prediction: str
    loss: str
    concordance: str = "concordance"


WORDS = {
    "binary": Words("odds ratio", "Probability", "log loss", "AUC"),
    "ordinal": Words("odds ratio", "Mean place", "log loss"),
    "count": Words("rate ratio", "Expected count", "Poisson deviance"),
    "survival": Words("hazard ratio", "ln relative hazard", "partial log loss"),
}


@np.errstate(over="ignore")
def ratios(means: Vector, intervals: Matrix) -> Matrix:
    """Three rows: the ratios, and the ends of their intervals."""
    found: Matrix = np.exp(np.array([means, *intervals.T]))
    return found


def round_times(link: Link) -> Vector:
    """A few, up to about the last event."""
    if not len(link.times) or not link.times[-1]:
        return np.zeros(0)
    unit = 10 ** np.floor(np.log10(link.times[-1] / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if link.times[-1] / (unit * factor) < 9)
    return np.asarray(np.arange(1, link.times[-1] // step + 1) * step, np.float64)


@np.errstate(over="ignore", invalid="ignore")
def surviving(link: Link, etas: Vector, times: Vector) -> Matrix:
    """For each ln relative hazard, the chance of having no event up to each time."""
    hazards = np.r_[0, link.hazards][np.searchsorted(link.times, times, side="right")]
    shares: Matrix = np.exp(-np.outer(np.exp(etas), hazards))
    return shares
