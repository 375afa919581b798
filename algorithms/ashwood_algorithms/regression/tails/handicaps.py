"""The score of a column with few carriers is as far from normal as the noise is, so it must show more to be believed.

With K the cumulant function of the residuals, a unit column's score passes S(t) = sum x K'(tx) with a probability near
exp(-I(t)), where I(t) = t S(t) - sum K(tx). The sampler credits that score with about S^2 / 2 instead of I, so the
excess is taken from the column's ln prior odds. It is judged at the column's own score, or at the one that a call needs
if that is less.
"""

import numpy as np
from scipy import special

from ashwood.api import Design, Vector

CONSIDERED = 400  # From each of two rankings. The others are far from being called.
STEPS = 2.0 ** np.arange(-5, 1.5, 0.7)
GRID = np.sinh(np.linspace(-5, 5, 201)) / 4
WHOLE_TAIL, THINNED_MIDDLE = 200, 500


def _tilted(noise: Vector) -> tuple[Vector, Vector]:
    """K'(u) and u K'(u) - K(u) along the grid."""
    n = len(noise)
    kept = np.unique(np.r_[: min(WHOLE_TAIL, n), max(n - WHOLE_TAIL, 0) : n, 0 : n : n // THINNED_MIDDLE + 1])
    sample, shares = np.sort(noise)[kept], np.gradient(kept) / np.gradient(kept).sum()
    exponents = GRID[:, None] * (sample - shares @ sample) + np.log(shares)
    slopes = special.softmax(exponents, axis=1) @ (sample - shares @ sample)
    return slopes, GRID * slopes - special.logsumexp(exponents, axis=1)


def handicaps(X: Design, scores: Vector, residual: Vector) -> Vector:
    """`scores` are those of the response, and `residual` is from a fit that outliers did not steer."""
    (n, p), roots, noise = X.shape, np.sqrt(X.squared_norms), (residual - residual.mean()) / residual.std()
    needed, skew, excess = np.log(p) + 6, abs(np.mean(noise**3)), max(np.mean(noise**4) - 3, 0)
    alone, beside_fit = scores / (roots * residual.std()), X.transposed_times(noise) / roots
    seen = np.where(np.abs(alone) > np.abs(beside_fit), alone, beside_fit)
    considered = np.union1d(*(np.argsort(-np.abs(own))[:CONSIDERED] for own in (alone, beside_fit)))
    (slopes, rates), offsets, z = _tilted(noise), np.zeros(p), np.sqrt(2 * needed)
    for some in np.array_split(considered, min(len(considered) * n // 2**18 + 1, len(considered))):
        x = (X.columns(some) * (np.where(seen[some] < 0, -1, 1) / roots[some])).T
        squares = x * x
        # The first terms of the Cornish-Fisher series pick out the columns for which it can matter.
        matters = np.abs(np.vecdot(squares, x)) * skew * z / 3 + np.vecdot(squares, squares) * excess * z**2 / 12 > 0.1
        x = x[matters]
        rate = np.array([np.interp(step * z * x, GRID, rates).sum(axis=1) for step in STEPS])
        score = np.array([np.vecdot(x, np.interp(step * z * x, GRID, slopes)) for step in STEPS])
        for place, column in enumerate(some[matters]):
            square = min(seen[column] ** 2, np.interp(needed, rate[:, place], score[:, place] ** 2))
            deserved = np.interp(square, np.r_[0, score[:, place] ** 2], np.r_[0, rate[:, place]])
            # A large score also lowers the estimate of the noise, which counts where it is not in the fit already.
            credited = square / 2 * (1 + min(beside_fit[column] ** 2, square) / n)
            offsets[column] = min(deserved - credited, 0)
    return offsets
