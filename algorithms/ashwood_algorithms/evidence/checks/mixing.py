"""How well chains have mixed. Arrays are steps x chains x dimensions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ashwood.api import Diagnostic, Vector

LEAST_STEPS = 100
LEAST_TIMES = 20
LEAST_EFFECTIVE = 400
LONGER = "Run a longer chain."


def split_r_hat(draws: NDArray[np.float64]) -> Vector:
    """Gelman and others (2013), with each chain cut in two."""
    half = len(draws) // 2
    if half < 2:
        return np.full(draws.shape[2], np.inf)
    pieces = (draws[:half], draws[-half:])
    within = np.mean([piece.var(axis=0, ddof=1) for piece in pieces], axis=(0, 1))
    between = np.concatenate([piece.mean(axis=0) for piece in pieces]).var(axis=0, ddof=1)
    with np.errstate(all="ignore"):
        return np.sqrt(np.where(within > 0, (half - 1) / half + between / within, np.inf))


def autocorrelation_time(draws: NDArray[np.float64]) -> Vector:
    """Sokal's windowed sum, with the window at five times the estimate, as in emcee.

    Deviations are from the mean of all chains, so that a chain which is stuck shows as a long time.
    """
    steps, times = len(draws), []
    for series in np.moveaxis(draws[:, : max(2**17 // steps, 8)], 2, 0):
        size = fft.next_fast_len(2 * steps)
        power = np.square(np.abs(fft.rfft(series.T - series.mean(), size))).sum(axis=0)
        covariance = fft.irfft(power, size)[:steps]
        sums = 2 * np.cumsum(covariance) / covariance[0] - 1 if covariance[0] > 0 else np.full(steps, steps)
        windows = np.flatnonzero(np.arange(steps) >= 5 * sums)
        # Over a whole short chain the sum falls back to zero, so take its highest value.
        times.append(max(sums[: windows[0] + 1 if len(windows) else steps].max(), 1.0))
    return np.array(times)


class Mixing(NamedTuple):
    r_hat: float
    time: float
    steps: int
    chains: int

    @property
    def effective_size(self) -> float:
        return self.steps * self.chains / self.time

    def diagnostics(self, r_hat_limit: float = 1.03) -> tuple[Diagnostic, ...]:
        return (
            Diagnostic(
                "R-hat",
                self.r_hat,
                self.r_hat < r_hat_limit,
                f"Compares the chains, and their halves, with each other; it should be under {r_hat_limit}.",
                f"The chains disagree. {LONGER}",
                kind="r_hat",
            ),
            Diagnostic(
                "Autocorrelation time",
                self.time,
                self.steps >= max(LEAST_TIMES * self.time, LEAST_STEPS),
                f"Steps between independent draws. A chain needs {LEAST_TIMES} such times, and {LEAST_STEPS} steps.",
                f"With {self.steps:,} steps after burn-in, the chain is too short to judge. {LONGER}",
                kind="autocorrelation_time",
            ),
            Diagnostic(
                "Effective sample size",
                self.effective_size,
                self.effective_size >= LEAST_EFFECTIVE,
                f"The number of independent draws that the chain is worth; it should be {LEAST_EFFECTIVE} or more.",
                LONGER,
                kind="effective_size",
            ),
        )


def mixing(draws: NDArray[np.float64]) -> Mixing:
    return Mixing(float(split_r_hat(draws).max()), float(autocorrelation_time(draws).max()), *draws.shape[:2])
