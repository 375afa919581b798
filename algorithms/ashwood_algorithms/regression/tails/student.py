"""Student-t noise, fitted by iteratively reweighted least squares."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ashwood.api import Matrix, Vector

DOFS = (2.0, 2.5, 3.0, 4.0, 6.0, 10.0, 20.0)
TIE_SHARE = 0.1
PULLED_IN_AT = 2.0


class Student(NamedTuple):
    dof: float
    scale: float
    floor: float = 1e-100  # Of the scale, which would otherwise shrink onto rows that the fit passes through exactly.

    def weights(self, residual: Matrix) -> Matrix:
        return (self.dof + 1) / (self.dof + (residual / self.scale) ** 2)

    def log_density(self, residual: Matrix) -> Matrix:
        constant = -special.betaln(0.5, self.dof / 2) - np.log(self.scale * np.sqrt(self.dof))
        return np.asarray(constant - (self.dof + 1) / 2 * np.log1p((residual / self.scale) ** 2 / self.dof))

    def rescaled(self, residual: Vector, counts: Vector) -> Student:
        """One EM step, in the faster form of Kent, Tyler and Vardi (1994)."""
        weights = counts * self.weights(residual)
        return self._replace(scale=max(float(np.sqrt(weights @ residual**2 / weights.sum())), self.floor))

    @property
    def spread(self) -> float:
        """The sd of the normal that has the same middle two thirds."""
        return float(special.stdtrit(self.dof, special.ndtr(1))) * self.scale

    def working_residual(self, residual: Vector) -> Vector:
        """Least squares on the fit plus this is a step of Huber's regression, with the right variance.

        The t's own score would fall back to zero, and so discard any signal in the tails that the fit has missed.
        """
        limit = PULLED_IN_AT * self.spread
        return np.clip(residual, -limit, limit) / max(float(np.mean(np.abs(residual) < limit)), 0.5)


def tie_counts(observed: Vector) -> Vector:
    """How much each row counts towards the noise's scale, which would otherwise shrink onto a value that most share."""
    _, value, ties = np.unique(observed, return_inverse=True, return_counts=True)
    return np.minimum(max(TIE_SHARE * (len(observed) - ties.max()), 1) / ties, 1)[value]


def fit_student(residual: Vector, counts: Vector, dofs: tuple[float, ...] = DOFS) -> tuple[Student, float]:
    """The likeliest, and its gain in ln likelihood over the normal."""
    variance = max(float(np.average(residual**2, weights=counts)), 1e-200)
    middle, far = np.quantile(np.abs(residual), [0.6, 0.87], weights=counts, method="inverted_cdf").tolist()
    floor = max(far / 3, 1e-6 * np.sqrt(variance))  # With 2 degrees of freedom, `far` is 2.5 scales.
    scale = max(middle, floor)
    best, most = Student(dofs[0], scale), -np.inf
    for dof in dofs:
        noise = Student(dof, scale, floor)
        for _ in range(6):
            noise = noise.rescaled(residual, counts)
        if (likelihood := float(counts @ noise.log_density(residual))) < most:
            break
        best, most, scale = noise, likelihood, noise.scale
    return best, most + float(counts.sum() * np.log(2 * np.pi * np.e * variance) / 2)


def regress(columns: Matrix, y: Vector, residual: Vector, counts: Vector) -> tuple[Vector, Vector, Student]:
    """From a first residual: the coefficients, their residual and its noise."""
    # Fitted residuals are smaller than the noise.
    inflation = np.sqrt(len(y) / max(len(y) - columns.shape[1], 1))
    noise, coefficients = fit_student(residual * inflation, counts)[0], np.zeros(columns.shape[1])
    for step in range(40):
        weighted = columns * noise.weights(residual)[:, None]
        gram = weighted.T @ columns
        coefficients = np.linalg.solve(gram + 1e-12 * np.diag(np.diag(gram)), y @ weighted)
        before, residual = residual, y - columns @ coefficients
        noise = noise.rescaled(residual * inflation, counts)
        if step and np.mean((residual - before) ** 2) < 1e-3 * noise.scale**2 / len(y) * max(len(coefficients), 1):
            break
    return coefficients, residual, fit_student(residual * inflation, counts)[0]
