"""Exact results under a normal prior, b ~ N(0, tau sigma^2 I), from one eigendecomposition.

With X = U S V', the whitening H = (I + tau XX')^-1 is a weight 1 / (1 + tau s^2) on each direction of U, and 1 on
whatever lies outside U.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ashwood.api import Covariance, DenseDesign, Design, Indices, Matrix, Vector
from ashwood_algorithms.compiled import compiled
from ashwood_algorithms.regression.problem import PROBES, sketch

SLAB_CELLS = 2**23
MOST_FOR_SMALL_INTEGERS = 30_000  # Beyond this, the size of the workspace overflows in the LAPACK that numba uses.
MOST_JOINT_COLUMNS = 300
MOST_SIGNAL_TO_NOISE = 1000.0  # Beyond this, the residual variance of wide noise collapses to zero.


@compiled
def _eigh(gram: Matrix) -> tuple[Vector, Matrix]:
    """NumPy's makes one more copy, which is the peak of a fit's memory. SciPy's would freeze the window."""
    values, vectors = np.linalg.eigh(gram)
    return values, vectors


def slabs(X: Design) -> Iterator[Indices]:
    """Ranges of columns that are small enough to copy and large enough for fast matrix products."""
    n, p = X.shape
    width = max(min(SLAB_CELLS // n, p // 16), 64)
    return (np.arange(start, min(start + width, p)) for start in range(0, p, width))


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The non-zero eigenvalues of the smaller Gram matrix, with U (for a wide X) or V (for a tall one)."""

    values: Vector
    vectors: Matrix
    wide: bool

    def rotate(self, X: Design, y: Vector) -> Vector:
        """U'y."""
        return self.vectors.T @ y if self.wide else self.vectors.T @ X.transposed_times(y) / np.sqrt(self.values)

    def rotate_columns(self, X: Design, indices: Indices) -> Matrix:
        """U'x for some columns, column-major."""
        return (X.columns(indices).T @ self.vectors if self.wide else self.vectors[indices] * np.sqrt(self.values)).T

    def correlate(self, X: Design, rotated: Matrix) -> Matrix:
        """X'U v, for a vector or matrix v in the rotated basis."""
        if self.wide:
            return X.transposed_times(self.vectors @ rotated)
        return self.vectors @ (rotated.T * np.sqrt(self.values)).T

    def rotated_times(self, X: Design, coefficients: Matrix) -> Matrix:
        """U'Xb."""
        if self.wide:
            return self.vectors.T @ X.times(coefficients)
        return (coefficients.T @ self.vectors * np.sqrt(self.values)).T

    def whitened_norms(self, X: Design, taus: Vector) -> Matrix:
        """x'Hx, with a row for each column."""
        weights = 1 / (1 + self.values[:, None] * taus)
        return np.concatenate([np.square(self.rotate_columns(X, indices)).T @ weights for indices in slabs(X)])


class Unrotated(Spectrum):
    """The rows as they stand, which serve where tau is 0."""

    def rotate(self, X: Design, y: Vector) -> Vector:
        return y

    def rotate_columns(self, X: Design, indices: Indices) -> Matrix:
        return X.columns(indices)

    def correlate(self, X: Design, rotated: Matrix) -> Matrix:
        return X.transposed_times(rotated)


def spectrum(X: Design) -> Spectrum:
    def decompose() -> Spectrum:
        n, p = X.shape
        wide = n <= p
        if isinstance(X, DenseDesign):
            gram = X.dense() @ X.dense().T if wide else X.dense().T @ X.dense()
        else:
            gram = np.zeros((min(n, p), min(n, p)))
            for columns in slabs(X):
                block = X.columns(columns)
                if wide:
                    gram += block @ block.T
                else:
                    gram[:, columns] = X.transposed_times(block)
        values, vectors = _eigh(gram) if len(gram) < MOST_FOR_SMALL_INTEGERS else np.linalg.eigh(gram)
        del gram
        first = int(np.searchsorted(values, values[-1] * len(values) * np.finfo(float).eps))
        return Spectrum(values[first:], vectors[:, first:], wide)

    return X.shared("spectrum", decompose)


class Rotated(NamedTuple):
    """A response in the basis U."""

    spectrum: Spectrum
    y: Vector
    outside: float  # The sum of squares that no coefficients can explain.
    dof: int

    def weights(self, tau: float) -> Vector:
        return 1 / (1 + tau * self.spectrum.values)

    def sum_of_squares(self, tau: float) -> float:
        return float(self.weights(tau) @ self.y**2 + self.outside)

    def mean(self, X: Design, tau: float) -> Vector:
        """The ridge solution, (X'X + I / tau)^-1 X'y."""
        return tau * self.spectrum.correlate(X, self.weights(tau) * self.y)

    def objective(self, tau: float, sigma2: float) -> float:
        """The negative log marginal likelihood."""
        log_determinant = np.log1p(tau * self.spectrum.values).sum()
        return 0.5 * float(self.dof * np.log(2 * np.pi * sigma2) + log_determinant + self.sum_of_squares(tau) / sigma2)

    def empirical_bayes(self, sigma2: float | None = None) -> tuple[float, float]:
        """The most likely tau, and sigma^2 unless it is given."""
        values = self.spectrum.values
        # With rows to spare, they fix the noise, and tau needs no cap.
        most = MOST_SIGNAL_TO_NOISE if self.dof < len(values) + 5 and sigma2 is None else 1e14
        low, high = np.log(np.array([1e-6, most]) * self.dof / values.sum())
        for _ in range(4):
            grid = np.linspace(low, high, 33)
            inflation = 1 + np.exp(grid)[:, None] * values
            squares = (1 / inflation) @ self.y**2 + self.outside
            misfit = self.dof * np.log(squares) if sigma2 is None else squares / sigma2
            best = int(np.argmin(misfit + np.log(inflation).sum(axis=1)))
            low, high = grid[max(best - 1, 0)], grid[min(best + 1, 32)]
        return float(np.exp(grid[best])), sigma2 or float(squares[best]) / self.dof


def rotate(X: Design, y: Vector, dof: int) -> Rotated:
    basis = spectrum(X)
    rotated = basis.rotate(X, y)
    # Subtracting sums of squares would lose a small residual, so form it.
    inside = basis.vectors @ rotated if basis.wide else X.times(basis.vectors @ (rotated / np.sqrt(basis.values)))
    return Rotated(basis, rotated, float(np.square(y - inside).sum()), dof)


def unrotated(y: Vector, dof: int) -> Rotated:
    return Rotated(Unrotated(np.zeros(len(y)), np.zeros((0, 0)), True), y, 0.0, dof)


def marginal_variances(X: Design, tau: float, sigma2: float) -> Vector:
    """The diagonal of the posterior covariance, sigma^2 (X'X + I / tau)^-1."""
    basis = spectrum(X)
    if basis.wide:
        return sigma2 * tau * np.maximum(1 - tau * basis.whitened_norms(X, np.array([tau]))[:, 0], 0)
    squares = basis.vectors**2
    unseen = np.maximum(1 - squares.sum(axis=1), 0) if len(basis.values) < X.shape[1] else 0
    variances: Vector = sigma2 * tau * (squares @ (1 / (1 + tau * basis.values)) + unseen)
    return variances


def prediction_variances(X: Design, dof: int, tau: float, sigma2: float) -> Vector:
    """A diagonal covariance that gives a typical new row its leave-one-out variance, and a far one more."""
    shrinkage = tau * spectrum(X).values
    leverage = float((shrinkage / (1 + shrinkage)).sum()) / dof
    return np.full(X.shape[1], sigma2 * leverage / max(1 - leverage, 1e-12) * dof / X.squared_norms.sum())


def optimism(X: Design, residual: Vector, dof: int, tau: float) -> float:
    """How much larger the mean squared error is for new rows, by generalised cross-validation."""
    spare = dof - len(values := spectrum(X).values) + float((1 / (1 + tau * values)).sum())
    return float(residual @ residual) / dof * ((dof / max(spare, 1e-12)) ** 2 - 1)


def covariance(X: Design, dof: int, tau: float, sigma2: float) -> Covariance:
    """Exact for up to a few hundred columns."""
    p = X.shape[1]
    if p > MOST_JOINT_COLUMNS:
        return Covariance(prediction_variances(X, dof, tau, sigma2))
    joint = sigma2 * np.linalg.pinv(X.transposed_times(X.dense()) + np.eye(p) / tau, hermitian=True)
    return Covariance(np.zeros(p), np.arange(p), joint)


def background_score(X: Design, residual: Vector, dof: int) -> float:
    """The score statistic, in standard deviations, for many small effects in a residual."""
    products, total = sketch(X).T @ sketch(X), X.squared_norms.sum()
    # tr (XX')^2, by random probes (Hutchinson, 1989).
    squares = (np.square(products).sum() - np.square(np.diag(products)).sum()) / (PROBES * (PROBES - 1))
    excess = np.square(X.transposed_times(residual)).sum() * dof / max(float(residual @ residual), 1e-300) - total
    # Estimating sigma^2 removes part of the variance. The floor is the value for independent columns.
    variance = max(
        squares - total**2 / dof, 0.0 if X.shape[1] > dof else 0.5 * squares, np.square(X.squared_norms).sum()
    )
    return float(excess / np.sqrt(2 * variance))
