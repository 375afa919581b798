"""Whether two numbers that should be equal are."""

import numpy as np

from ashwood.api import Diagnostic, Indices, Vector

MOST_SEPARATE_CHAINS = 32  # More are the walkers of one sampler.


def agreement(ln_z: float, error: float, other_ln_z: float, other_error: float, other: str) -> Diagnostic:
    gap, both = abs(ln_z - other_ln_z), float(np.hypot(error, other_error))
    return Diagnostic(
        f"Gap to {other}",
        gap,
        gap <= min(3.5 * both, max(0.1, 2 * both), 0.5) + 1e-9,
        f"An independent estimate gives {other_ln_z:.3f} ± {other_error:.3f}; the two should agree within "
        "their errors.",
        "The error bar cannot be trusted. Run a longer chain, train for longer, or use the automatic estimator.",
        kind="agreement",
    )


def chain_levels(
    chain: Indices, log_posterior: Vector, weights: Vector | None, effective_size: float
) -> list[Diagnostic]:
    """Chains that were put together may differ by a constant, which the draws themselves would not show."""
    if not 0 < chain[-1] < MOST_SEPARATE_CHAINS:
        return []
    weights = np.ones(len(chain)) if weights is None else weights
    totals = np.bincount(chain, weights)
    means = np.bincount(chain, weights * log_posterior) / totals
    variance = np.average((log_posterior - means[chain]) ** 2, weights=weights)
    errors = np.sqrt(variance * totals.sum() / totals / effective_size)
    gap, error = np.ptp(means), np.hypot(errors[means.argmin()], errors[means.argmax()])
    meaning = "Between the chains' mean log posteriors. Chains of one posterior have the same mean."
    advice = "These are not chains of one posterior, or some have not converged. Give each model's chain on its own."
    return [Diagnostic("Gap between the chains", gap, gap <= 6 * error + 1e-9, meaning, advice, kind="chain_levels")]
