"""The prior, and the data as the sampler sees them. The manual's Methods gives the reason for each constant."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ashwood.api import Design, Indices, Matrix, Vector
from ashwood_algorithms.regression.problem import Problem, find_twins, sketch, strongest_first
from ashwood_algorithms.regression.ridge import Rotated, rotate, unrotated

# In units of the narrowest. Far up, an effect is clear under any width that holds it, so the steps can be long.
WIDTHS = 2.0 ** np.array([0, 2, 4, 6, 8, 11, 14, 17, 20, 24, 28, 33, 38])
WIDTH_COUNTS = np.array([8, 8, 7, 4, 2, 1, 1, 0.5, 0.5, 0.3, 0.3, 0.3, 0.3]) / 10  # A Dirichlet prior on their weights.
MOST_ACTIVE = 300  # The dense part holds any further effects.
RESOLUTION = 1e-12  # Of y'y. Products of columns cannot show a smaller residual.


class Model(NamedTuple):
    """Columns are numbered by their place in `order`, so the order of the table cannot change a result."""

    X: Design
    order: Indices
    data: Rotated
    inside: Vector  # Of a wide X: the part of y that the columns can explain, not rotated.
    dof: int
    sigma2: float  # If it is known, and otherwise 0.
    outside: float  # The sum of squares that no state explains.
    count_prior: Vector  # ln P of one set of k active columns.
    width_counts: Vector
    offsets: Vector  # Added to each column's ln prior odds.
    stiffness: Vector  # Added to each column's x'x, for its own effect b but not for u.
    taus: Vector  # The first is 0.
    tau_terms: Vector  # ln P(tau) - ln det(I + tau XX') / 2.
    weights: Matrix  # For each tau, 1 / (1 + tau d) along each direction of the spectrum.
    widths: Matrix  # For each tau, the values of s.

    def rotated(self, columns: Indices) -> Matrix:
        """One column to a row."""
        return np.ascontiguousarray(self.data.spectrum.rotate_columns(self.X, self.order[columns]).T)


def _crowding(p: int) -> float:
    """From 0 with a few columns to 1 with thousands, where most effects are too weak to be found one by one."""
    return p / (p + 300)


def _count_prior(p: int, dof: int) -> Vector:
    """P(k effects) falls as 1 / (k + 1), so none, a few and dozens are about as likely, whatever p is. Adding columns
    of noise then adds no discoveries (Scott and Berger, 2010). It rises again at k = p, since a few chosen columns may
    well all matter.

    With many columns, a negative binomial of mean 18 joins in, for the weak effects that come with any that are found.
    The rows can tell apart only about dof / ln p effects, so beyond that the prior falls quickly.
    """
    k, share, size, mean = np.arange(min(p, dof - 1, MOST_ACTIVE) + 1.0), 0.75 * _crowding(p), 5, 18
    log_dozen = k * np.log(mean) + size * np.log(size) - (k + size) * np.log(mean + size) - special.betaln(k + 1, size)
    chances = (1 - share) * (1 / (k + 1) + 0.1 / (p - k + 1) ** 2) / 4 + share * np.exp(log_dozen) / (k + size)
    log_prior: Vector = special.betaln(k + 1, p - k + 1) + np.log(chances) - np.log1p((k * np.log(p) / dof) ** 4)
    return log_prior - float(log_prior[0])


def _dense_grid(values: Vector, p: int, dof: int, shared: float) -> tuple[Vector, Vector]:
    """Values of tau and their ln prior. The prior is spread over the share of the variance that u explains, and the
    share of the directions of X that it fits. For wide, independent columns those are the same; for spectra the second
    spans many powers of ten. It fades as u comes to fit every row, where the noise could not be told from u.

    The more of their variance the columns have `shared`, the less credible it is that only a few have an effect.
    """

    def shares(taus: Vector) -> Matrix:
        return np.array([1 - 1 / (1 + taus * values.sum() / dof), 1 - (1 / (1 + taus[:, None] * values)).mean(axis=1)])

    candidates = 2.0 ** np.arange(-12, 50) / values.mean()
    first, last = np.searchsorted(shares(candidates).max(axis=0), 0.04), np.searchsorted(shares(candidates)[1], 0.99)
    # Near a share of 1, only a response with little noise tells the values apart.
    taus = np.r_[candidates[first:last], candidates[last : last + 24 : 2]]
    edges = np.c_[np.zeros(2), shares(np.sqrt(taus[1:] * taus[:-1])), np.ones(2)]
    fitted = shares(taus)[1] * len(values)
    chances = np.maximum(np.diff(edges[0] ** 2) + np.diff(edges[1]), 1e-14) * np.maximum(1 - fitted / dof, 1e-14) ** 3
    # Where the data resolve the columns one by one, and there are few, each can have an effect of its own instead.
    count = max(np.count_nonzero(1 - fitted / p >= 1 / (2 + (p / 50) ** 6)), 1)
    taus, chances = taus[:count], chances[:count]
    log_chances = np.log((0.5 + 0.3 * shared) * (p + 5) / (p + 50) * chances / chances.sum())
    return np.r_[0, taus], np.r_[np.log1p(-np.exp(log_chances).sum()), log_chances]


def _beside_the_top(values: Vector) -> float:
    """The share of a typical x'x that is left without the leading direction. Any active column absorbs that one."""
    return max(float(values[:-1].mean() / values.mean()), 1e-3) if len(values) > 1 else 1.0


def model_of(problem: Problem, dense: bool) -> Model:
    """Without the dense part, no decomposition is needed."""
    X, dof, p = problem.X, problem.dof, problem.X.shape[1]
    data = rotate(X, problem.y, dof) if dense else unrotated(problem.y, dof)
    values, least = data.spectrum.values, RESOLUTION * data.sum_of_squares(0)
    if dense and dof / 2 < len(values) < p and data.outside < least:
        dof = min(dof, len(values))  # Repeated rows agree exactly, which says nothing about the noise.
    # A sketch gives it only roughly, so it is rounded, or the order of the rows would change the prior.
    own = (
        _beside_the_top(values)
        if dense
        else 4.0 ** round(np.emath.logn(4, _beside_the_top(np.linalg.eigvalsh(sketch(X).T @ sketch(X)))))
    )
    # Where the norms differ, the effects are expected of the larger columns.
    larger = float(np.square(X.squared_norms / X.squared_norms.mean()).mean())
    typical, shared = own * float(X.squared_norms.mean()), 1 - own
    taus, tau_prior = _dense_grid(values, p, dof, shared) if dense else (np.zeros(1), np.zeros(1))
    weights, order = 1 / (1 + taus[:, None] * values), strongest_first(X, problem.scores, np.arange(p))
    # The narrowest width is in sampling variances of a typical column, so it stands out from the dense part. The wider
    # ones hardly move with tau, which lets tau change beside large effects.
    norms = larger * np.minimum(weights @ values / p if dense else [np.inf], typical)
    narrowest = (7.5 + 11.5 * _crowding(p)) / norms[:, None]
    # Of identical columns, the first stands for them all.
    copies = np.where(find_twins(X).leader == np.arange(p), 0, -np.inf)
    return Model(
        X,
        order,
        data,
        data.spectrum.vectors @ data.y if dense and data.spectrum.wide else problem.y,
        dof,
        problem.sigma2 or 0.0,
        data.outside + least,
        _count_prior(len(problem.order), dof),
        np.r_[WIDTH_COUNTS[0] + 5 * _crowding(p), WIDTH_COUNTS[1:]],
        (copies + (0.0 if problem.offsets is None else problem.offsets))[order],
        np.zeros(p) if problem.stiffness is None else problem.stiffness[order],
        taus,
        tau_prior + np.log(weights).sum(axis=1) / 2,
        weights,
        narrowest + (WIDTHS - 1) * narrowest[0],
    )
