"""One Markov chain. It works on a small pool of columns at a time, and still has the whole posterior as its target.

A pool holds every active column, and each other one with a chance q_j. Given the pool, the posterior is the same
but for a factor 1 / q_j on each column's odds. So the few unlikely columns that are drawn stand in for all the rest.
Values of tau are pooled in the same way.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, Matrix, Vector
from ashwood_algorithms.regression.posterior import moves
from ashwood_algorithms.regression.posterior.model import Model


class Invitations(NamedTuple):
    """The chances of being in a pool. Any that are above zero give the right posterior; good ones give it soon."""

    columns: Vector
    taus: Vector  # The first, which is 0, is in every pool.
    pairs: Indices  # Whose columns are too.


class Round(NamedTuple):
    """The sweeps over one pool."""

    columns: Indices
    taus: Indices
    swept: moves.Swept  # It numbers columns and values of tau by their places in the pool.
    dense_residual: Vector  # The sum of tau times the rotated residual, from which the mean of u follows.


@dataclass(eq=False)
class Chain:
    model: Model
    rng: np.random.Generator
    active: Indices
    widths: Indices
    tau: int
    _columns: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    _rotated: Matrix = field(default_factory=lambda: np.zeros((0, 0)))  # The pool's columns and then y, one to a row.
    _grams: dict[int, Matrix] = field(default_factory=dict)

    def with_response(self, columns: Indices) -> Matrix:
        """Rotated columns and then y. Those in the pool are not rotated again."""
        rotated = np.empty((len(columns) + 1, len(self.model.data.y)))
        places = np.searchsorted(self._columns, columns)
        known = np.append(self._columns, -1)[places] == columns
        if known.any():
            rotated[:-1][known] = self._rotated[places[known]]
        if not known.all():
            rotated[:-1][~known] = self.model.rotated(columns[~known])
        rotated[-1] = self.model.data.y
        return rotated

    def _draw_pool(self, invited: Invitations) -> tuple[Indices, Indices, moves.Pool]:
        """Its columns, its values of tau, and their posterior."""
        model, chosen = self.model, self.rng.random(len(invited.columns)) < invited.columns
        chosen[self.active] = True
        columns, chosen = np.flatnonzero(chosen), self.rng.random(len(invited.taus)) < invited.taus
        chosen[self.tau] = True
        taus = np.flatnonzero(chosen)
        is_fixed = invited.columns[invited.columns > 0].min() == 1  # The next pool has the same columns.
        if len(taus) == 1 and not is_fixed and model.data.spectrum.wide:  # Without a dense part, it needs no rotation.
            rows = np.vstack([model.X.columns(model.order[columns]).T, model.inside])
            self._grams = {}
        else:
            if not np.array_equal(columns, self._columns):
                self._grams = {}
                self._rotated, self._columns = self.with_response(columns), columns
            rows = self._rotated
        grams = np.empty((len(taus), len(columns) + 1, len(columns) + 1))
        for gram, tau in zip(grams, taus.tolist(), strict=True):
            if tau in self._grams:
                gram[:] = self._grams[tau]
            else:
                whitened = rows * np.sqrt(model.weights[tau]) if tau else rows
                np.matmul(whitened, whitened.T, out=gram)
                gram[np.diag_indices(len(gram))] += np.r_[model.stiffness[columns], model.outside]
        if is_fixed:
            self._grams = dict(zip(taus.tolist(), grams, strict=True))
        return (
            columns,
            taus,
            moves.Pool(
                grams,
                model.taus[taus],
                model.tau_terms[taus] - np.log(invited.taus[taus]),
                model.widths[taus],
                model.offsets[columns] - np.log(invited.columns[columns]),
                model.stiffness[columns],
                np.searchsorted(columns, invited.pairs),
                model.count_prior,
                model.width_counts,
                model.dof,
                model.sigma2,
            ),
        )

    def advance(self, invited: Invitations, sweeps: int) -> Round:
        model, (columns, taus, pool) = self.model, self._draw_pool(invited)
        places, level = np.searchsorted(columns, self.active), int(np.searchsorted(taus, self.tau))
        swept = moves.sweep(pool, places, self.widths, level, sweeps, self.rng)
        self.active, self.widths, self.tau = columns[swept.columns], swept.widths, int(taus[swept.taus[-1]])
        if len(taus) == 1:
            return Round(columns, taus, swept, np.zeros(len(model.data.y)))
        residuals = np.c_[-swept.means, np.bincount(swept.taus, minlength=len(taus))] @ self._rotated
        return Round(columns, taus, swept, model.taus[taus] @ (model.weights[taus] * residuals))
