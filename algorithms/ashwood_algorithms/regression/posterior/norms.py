"""x'(I + tau XX')^-1 x for every column, without rotating them all where that would be the main cost."""

import numpy as np

from ashwood.api import Indices, Matrix, Vector
from ashwood_algorithms.regression.posterior.model import Model

CHEAP = 2e8  # Multiplications.
SLIGHT = 0.15  # While the dense part resolves less of a typical column than this, whitening shrinks all about alike.


class WhitenedNorms:
    def __init__(self, model: Model) -> None:
        self._model, self._plain = model, model.X.squared_norms[model.order]
        self._known: dict[int, Vector] = {}
        self._all: Matrix | None = None

    def _rough(self, tau: int) -> Vector | None:
        model = self._model
        (n, p), weights, spectrum = model.X.shape, model.weights[tau], model.data.spectrum
        if self._all is not None or not spectrum.wide or n * n * p < CHEAP or (1 - weights).sum() > SLIGHT * p:
            return None
        return self._plain * float(weights @ spectrum.values / spectrum.values.sum())

    def at(self, tau: int, explained: Vector | None = None) -> Vector:
        """Exact at least where `explained` is most of a norm, so that their difference can be trusted."""
        model = self._model
        if not tau:
            return self._plain
        if (norms := self._rough(tau)) is None:
            if self._all is None:
                self._all = model.X.shared(
                    "whitened norms", lambda: model.data.spectrum.whitened_norms(model.X, model.taus)
                )
            return self._all[:, tau].take(model.order)
        if explained is not None and len(close := np.flatnonzero(explained > 0.5 * norms)):
            norms[close] = self._exact(close)[:, tau]
        return norms

    def _exact(self, columns: Indices) -> Matrix:
        new = np.array([column for column in columns.tolist() if column not in self._known], np.int64)
        for start in range(0, len(new), 128):
            some = new[start : start + 128]
            self._known |= zip(some.tolist(), self._model.rotated(some) ** 2 @ self._model.weights.T, strict=True)
        return np.array([self._known[column] for column in columns.tolist()])
