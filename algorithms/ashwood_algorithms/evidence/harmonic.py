"""The learned harmonic mean (McEwen, Wallis, Price and Spurio Mancini, 2021).

For any normalised density phi inside the posterior's support, the posterior mean of phi / (likelihood * prior) is 1/Z.
"""

from typing import NamedTuple

import numpy as np

from ashwood.api import Chain, Curve, Diagnostic, Estimate, Indices, InputError, Matrix, Vector
from ashwood_algorithms.evidence.checks.chains import rows_of

SHOWN_DRAWS = 2000
NEGLIGIBLE_ERROR = 0.003  # Several times this would still change no conclusion, so doubt about it is only noted.


class Harmonic(NamedTuple):
    """Statistics of rho, the estimate of 1/Z. Variances are relative to rho^2, so nothing overflows."""

    ln_rho: float
    per_chain: Vector  # ln of each chain's estimate.
    n_eff: float
    variance: float
    kurtosis: float
    variance_of_variance: float

    @property
    def ln_rho_errors(self) -> tuple[float, float]:
        sd = np.sqrt(self.variance)
        return float(np.log1p(-sd)) if sd < 1 else -np.inf, float(np.log1p(sd))

    @property
    def ln_z_corrected(self) -> float:
        """ln of the estimate of Z itself, corrected to second order."""
        return float(np.log1p(self.variance) - self.ln_rho)

    def ln_bayes_factor(self, other: Harmonic) -> tuple[float, float]:
        """ln of the ratio of this evidence to the other, and ln of that ratio's sd."""
        ln_ratio = other.ln_rho - self.ln_rho
        return float(ln_ratio + np.log1p(self.variance)), float(ln_ratio + np.log(self.variance + other.variance) / 2)


def statistics(log_ratios: Vector, chain: Indices, weights: Vector | None = None) -> Harmonic:
    """`log_ratios` is ln phi - ln posterior at each draw."""
    weights = np.ones(len(chain)) if weights is None else weights
    peak, totals = log_ratios.max(), np.bincount(chain, weights)
    with np.errstate(all="ignore"):
        estimates = (np.bincount(chain, weights * np.exp(log_ratios - peak)) / totals)[totals > 0]
        shares = totals[totals > 0] / totals.sum()
        rho, n = np.dot(shares, estimates), 1 / np.dot(shares, shares)
        deviations = estimates / rho - 1
        spread = np.dot(shares, deviations**2)
        kurtosis = np.dot(shares, deviations**4) / spread**2
        variance_of_variance = spread**2 / n**3 * (kurtosis - 1 + 2 / (n - 1))
        return Harmonic(
            np.log(rho) + peak, np.log(estimates) + peak, n, spread / (n - 1), kurtosis, variance_of_variance
        )


def split(chain: Chain, training_share: float, most_training: int) -> tuple[Chain, Chain]:
    """Whole chains to learn phi from, thinned, and the others to evaluate it on."""
    count = int(chain.chain[-1]) + 1
    if count < 3:
        raise InputError("The harmonic mean needs at least three chains or walkers.")
    cut = int(np.searchsorted(chain.chain, np.clip(round(training_share * count), 1, count - 2)))
    if chain.weights is None:
        return rows_of(chain, slice(0, cut, -(-cut // most_training))), rows_of(chain, slice(cut, None))
    cumulative = np.cumsum(chain.weights[:cut])
    size = min(cut, most_training)
    rows = np.searchsorted(cumulative, (np.arange(size) + 0.5) / size * cumulative[-1])
    return Chain(chain.points[rows], chain.log_density[rows], chain.chain[rows]), rows_of(chain, slice(cut, None))


def running_estimate(log_ratios: Vector, chain: Chain) -> Curve:
    """ln Z from the first part of every chain."""
    weights = np.ones(len(log_ratios)) if chain.weights is None else chain.weights
    starts, counts = np.searchsorted(chain.chain, chain.chain), np.bincount(chain.chain)[chain.chain]
    bins, peak = (np.arange(len(counts)) - starts) * 100 // counts, log_ratios.max()
    with np.errstate(all="ignore"):
        means = np.cumsum(np.bincount(bins, weights * np.exp(log_ratios - peak))) / np.cumsum(
            np.bincount(bins, weights)
        )
        return Curve(np.cumsum(np.bincount(bins)).astype(float), -np.log(means) - peak, "Draws", "draws")


def estimate(log_target: Vector, chain: Chain, target: Matrix, advice: str) -> Estimate:
    """`advice` says how to improve the target."""
    log_ratios = log_target - chain.log_density
    result = statistics(log_ratios, chain.chain, chain.weights)
    weights = np.ones(len(log_ratios)) if chain.weights is None else chain.weights
    with np.errstate(all="ignore"):
        efficiency = float(weights.sum() / (weights @ np.exp(2 * (log_ratios - result.ln_rho))))
        unsteadiness = np.sqrt(result.variance_of_variance) / result.variance / np.sqrt(2 / (result.n_eff - 1))
    precise = bool(result.variance < NEGLIGIBLE_ERROR**2)
    below, above = result.ln_rho_errors
    diagnostics = (
        Diagnostic(
            "Kurtosis",
            result.kurtosis,
            result.kurtosis < 8,
            "Of the chains' estimates; near 3 when no single chain dominates.",
            f"A few chains dominate the estimate. {advice}",
            advisory=precise,
            kind="kurtosis",
        ),
        Diagnostic(
            "Unsteadiness of the error",
            unsteadiness,
            unsteadiness < 2,
            "The relative sd of the variance, over sqrt(2 / (n_eff - 1)); it should be near 1.",
            f"The error bar is itself uncertain. {advice}",
            advisory=precise,
            kind="unsteadiness",
        ),
        Diagnostic(
            "Fit of the target",
            efficiency,
            efficiency > 0.1,
            "The effective share of the draws in the harmonic mean; it should be above 0.1.",
            f"The learned target is a poor match for the posterior. {advice}",
            kind="target_fit",
        ),
    )
    return Estimate(
        -result.ln_rho,
        float(np.sqrt(result.variance)),
        (above, -below),
        diagnostics,
        per_chain=-result.per_chain,
        target=target[:SHOWN_DRAWS],
        values={"effective number of chains": result.n_eff},
        curves={"running ln Z": running_estimate(log_ratios, chain)},
    )
