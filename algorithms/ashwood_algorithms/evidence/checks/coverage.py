"""Two faults of a sampler that R-hat and the autocorrelation time cannot see. Draws are steps x walkers x d."""

import numpy as np
from numpy.typing import NDArray

from ashwood.api import Diagnostic, Matrix

MOST_RETURNS = 0.01
TAIL = 0.005


def returns(draws: NDArray[np.float64]) -> Diagnostic:
    """A Markov chain may stay at a point, but never comes back to it. Draws that were resampled from one pool do.

    They then hold less than they seem to, and the draws that a target is learned from overlap those that judge it.
    """
    keys = (draws * np.random.default_rng(0).uniform(1, 2, draws.shape[2])).sum(axis=2)
    arrivals = np.r_[keys[0], keys[1:][keys[1:] != keys[:-1]]]
    share = 1 - len(np.unique(arrivals)) / len(arrivals)
    return Diagnostic(
        "Repeated draws",
        share,
        share <= MOST_RETURNS,
        f"The share of moves that end at a point which was visited before; it should be under {MOST_RETURNS}.",
        "The draws seem resampled from one pool, so the error is too small. Use a larger pool, or another sampler.",
        kind="repeated_draws",
    )


def coverage(draws: NDArray[np.float64], size: float, others: Matrix, other_size: float) -> Diagnostic:
    """Whether independent draws of the posterior lie beyond the chain. The sizes are the effective ones."""
    low, high = np.quantile(draws, [TAIL, 1 - TAIL], axis=(0, 1))
    share = float(max((others < low).mean(axis=0).max(), (others > high).mean(axis=0).max()))
    count = 1 / (1 / size + 1 / other_size)
    allowed = TAIL + 5 * np.sqrt(TAIL / count) + 3 / count  # Five sds of a count, and more for a small one's skew.
    return Diagnostic(
        "Posterior beyond the chain",
        share,
        share <= allowed,
        f"The most that the first survey puts beyond a {TAIL:.1%} tail of the chain; it should be under {allowed:.2g}.",
        "The chain has missed part of the posterior. Use more walkers or steps, or another sampler.",
        kind="coverage",
    )
