"""Looks at every column from one state, to decide how often each is invited to a pool."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ashwood.api import Indices, Matrix, Vector
from ashwood_algorithms.regression.posterior.chains import Chain, Invitations
from ashwood_algorithms.regression.posterior.model import Model
from ashwood_algorithms.regression.posterior.norms import WhitenedNorms

WHOLE_POOL = 160  # So many columns are all in every pool.
PLACES_AN_EFFECT = 6
PASSING = 6.0  # An active column with a smaller squared z will soon be gone.
RIVAL = 0.05  # The share of its norm that a column must owe to an active one, to be able to take its place.


class Given(NamedTuple):
    """Every column, given the active ones that are likely to stay."""

    active: Indices
    widths: Vector
    leans: Matrix  # Each column's regression on them.
    beta: Vector
    precisions: Vector
    norms: Vector
    scores: Vector
    sigma2: float

    def log_factors(self, norms: Vector, scores: Vector, s: Vector) -> Vector:
        return np.asarray(scores**2 * s / (self.sigma2 * (1 + s * norms)) - np.log1p(s * norms)) / 2

    @property
    def own(self) -> tuple[Vector, Vector]:
        """The norm and score of each active column, given the others."""
        return np.maximum(self.precisions - 1 / self.widths, 0), self.beta * self.precisions


def _given(chain: Chain, whitened: WhitenedNorms) -> Given:
    model, rotated = chain.model, chain.with_response(chain.active)
    weighted, widths = rotated * model.weights[chain.tau], model.widths[chain.tau, chain.widths]
    gram = weighted @ rotated.T + np.diag(np.r_[model.stiffness[chain.active], 0])

    def solve(slots: Indices) -> tuple[Matrix, Vector, float]:
        inverse = np.linalg.pinv(gram[np.ix_(slots, slots)] + np.diag(1 / widths[slots]), 1e-14, hermitian=True)
        beta = inverse @ gram[-1, slots]
        return (
            inverse,
            beta,
            model.sigma2 or (max(gram[-1, -1] - beta @ gram[-1, slots], 0) + model.outside) / model.dof,
        )

    inverse, beta, sigma2 = solve(kept := np.arange(len(widths)))
    # One at a time, since of two that share an effect, each looks needless.
    while len(kept) and (strengths := beta**2 / np.diag(inverse))[weakest := np.argmin(strengths)] < PASSING * sigma2:
        column, others = inverse[weakest], np.arange(len(kept)) != weakest
        beta = (beta - column * beta[weakest] / column[weakest])[others]
        inverse, kept = (inverse - np.outer(column, column) / column[weakest])[np.ix_(others, others)], kept[others]
    inverse, beta, _ = solve(kept)
    products = model.data.spectrum.correlate(model.X, weighted[np.r_[kept, -1]].T)[model.order]
    leans = products[:, :-1] @ inverse
    explained = np.vecdot(leans, products[:, :-1])
    norms, scores = np.maximum(whitened.at(chain.tau, explained) - explained, 0), products @ np.r_[-beta, 1]
    norms += model.stiffness
    return Given(chain.active[kept], widths[kept], leans, beta, 1 / np.diag(inverse), norms, scores, sigma2)


def _rivalry(given: Given, log_odds: float) -> Vector:
    """Each column's chance of taking an active one's place. It is flattened, since other states have other rivals."""
    own_norms, own_scores = given.own
    column, slot = np.nonzero(given.leans**2 * given.precisions > RIVAL * given.norms[:, None])
    lean = given.leans[column, slot]
    norms, scores = (
        given.norms[column] + lean**2 * given.precisions[slot],
        given.scores[column] + lean * own_scores[slot],
    )
    instead = given.log_factors(norms, scores, given.widths[slot])
    peaks = np.maximum(given.log_factors(own_norms, own_scores, given.widths), -log_odds)
    np.maximum.at(peaks, slot, instead)
    odds = np.exp((instead - peaks[slot]) / 2)
    totals = np.bincount(slot, odds, len(peaks)) + np.exp((-log_odds - peaks) / 2) + 1e-300
    return np.bincount(column, odds / totals[slot], len(given.norms)).astype(np.float64)


def screen(chain: Chain, whitened: WhitenedNorms) -> tuple[Matrix, Vector]:
    """For each column, its chance of being active and the moments of b + u times that; and its rivalry."""
    model, given = chain.model, _given(chain, whitened)
    count = min(len(chain.active), len(model.count_prior) - 2)
    tau, log_odds = model.taus[chain.tau], float(model.count_prior[count + 1] - model.count_prior[count])
    norms, scores = given.norms.copy(), given.scores.copy()
    norms[given.active], scores[given.active] = given.own
    shares = np.bincount(chain.widths, minlength=len(model.width_counts)) + model.width_counts
    usual = shares > 0.03 * shares.sum()
    widths = model.widths[chain.tau, usual, None]
    logs = given.log_factors(norms, scores, widths)
    factors = shares[usual, None] / shares.sum() * np.exp(logs - (peak := logs.max(axis=0)))
    chances = special.expit(np.log(total := factors.sum(axis=0)) + peak + model.offsets + log_odds)
    spread = (tau + widths + tau * widths * model.stiffness) / (1 + widths * norms)
    factors *= spread * (chances / total)
    first, variance = factors.sum(axis=0), given.sigma2 * np.maximum(1 - tau * (norms - model.stiffness), 0)
    second = (factors * spread).sum(axis=0) * scores**2 + first * variance
    return np.c_[chances, first * scores, second], _rivalry(given, log_odds)


def _column_invitations(promise: Vector, effects: float) -> Vector:
    """Chances in proportion to each column's promise, for a pool whose size suits the number of effects."""
    p, size = len(promise), WHOLE_POOL / 2 + PLACES_AN_EFFECT * effects
    if p <= max(size, WHOLE_POOL):
        return np.ones(p)
    promise = promise + 0.1 * np.minimum(promise, 0.01).mean() + 1e-12  # A screen sees only one state.
    ranked = np.sort(promise)[::-1]
    # With the first i certain, the rest share the remaining places.
    factors = (size - np.arange(p)) / np.cumsum(ranked[::-1])[::-1]
    # No column should be invited less often than it would be active, unless thousands are each as good as the next.
    factor = max(factors[np.argmax(factors * ranked <= 1)], min(2 * size / promise.sum(), 1))
    # In coarse steps, so that rounding errors, as from other units, leave them as they are.
    return np.minimum(np.exp2(np.round(2 * np.log2(factor * promise)) / 2), 1)


class Inviter:
    """Keeps what the screenings saw."""

    def __init__(self, model: Model, pairs: Indices) -> None:
        self._model, self._pairs, self._count, self.norms = model, pairs, 0, WhitenedNorms(model)
        self.screened, self._rivalry = np.zeros((len(model.order), 3)), np.zeros(len(model.order))
        self._possible = np.flatnonzero(model.offsets > -np.inf)
        # About how many values of tau are in each pool: more where their Gram matrices cost next to nothing.
        self._tau_places = 12 if min(len(model.order), WHOLE_POOL) ** 2 * len(model.data.y) < 6e6 else 2.5

    def look(self, chains: list[Chain], afresh: bool = False) -> None:
        self._count = 0 if afresh else self._count
        for chain in chains if len(self._possible) > WHOLE_POOL else ():
            self._count += 1
            sums, rivalry = screen(chain, self.norms)
            self.screened += (sums - self.screened) / self._count
            self._rivalry += (rivalry - self._rivalry) / self._count

    def invite(self, chances: Vector | float, taus: Vector, effects: float) -> Invitations:
        """Given the chances of the columns and of each tau in the sweeps so far."""
        promise, columns = (
            np.maximum(np.maximum(self.screened[:, 0], self._rivalry), chances),
            np.zeros(len(self._rivalry)),
        )
        columns[self._possible] = _column_invitations(promise[self._possible], effects)
        dense = np.r_[0, taus[1:]] / max(taus[1:].sum(), 0.2)
        nearby = np.convolve(dense, [0.05, 0.15, 0.6, 0.15, 0.05])[2:-2]
        taus = np.clip(np.round(10 * self._tau_places * nearby) / 10, (self._tau_places / 25) ** 2, 1)
        columns[self._pairs] = taus[0] = 1
        return Invitations(columns, taus, self._pairs)
