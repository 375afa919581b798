"""Runs two chains, from a sparse start and from ridge, until their probabilities are precise and agree."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, Matrix, Progress, Steps, Vector
from ashwood_algorithms.regression.posterior import moves
from ashwood_algorithms.regression.posterior.chains import Chain, Invitations, Round
from ashwood_algorithms.regression.posterior.model import Model
from ashwood_algorithms.regression.posterior.norms import WhitenedNorms
from ashwood_algorithms.regression.posterior.screening import WHOLE_POOL, Inviter
from ashwood_algorithms.threads import one_blas_thread

BATCHES = 12  # For each chain. The scatter of their means gives the Monte Carlo error.
FEWEST_ROUNDS = 5
MOST_DRAWS = 6000
WARM_UP_SWEEPS, MOST_WARM_UPS = 48, 6
MOST_DISAGREEMENT = 0.15


class Effort(NamedTuple):
    precision: float  # The standard error that is wanted of every probability.
    rounds: int  # The most, for each chain.
    work: float  # In about nanoseconds, but the same on every machine. Beyond it, only chains that disagree go on.
    most_work: float
    sweeps: int  # In a round.


class Draws(NamedTuple):
    """Those of one round."""

    taus: Indices  # One for each sweep, like the next two.
    sigma2: Vector
    counts: Indices
    columns: Indices  # The sweeps' active columns, end to end.
    effects: Vector  # A draw of b for each of those.

    def thinned(self, step: int) -> Draws:
        kept = np.arange(len(self.counts)) % step == 0
        theirs = np.repeat(kept, self.counts)
        return Draws(self.taus[kept], self.sigma2[kept], self.counts[kept], self.columns[theirs], self.effects[theirs])


class Trace(NamedTuple):
    """What one round showed."""

    columns: Indices
    chances: Vector
    dense: float
    sigma: float


@dataclass(eq=False)
class Sums:
    """Over the sweeps of both chains."""

    columns: Matrix  # What `moves` sums.
    means: Vector  # Of b.
    active: Vector  # The sweeps that had each column.
    dense_residual: Vector
    taus: Vector
    drawn_taus: Vector  # How often each was drawn, where `taus` sums its chances.
    sigma2: Vector  # For each tau.
    widths: Vector
    visits: Vector  # Pools that held each column.
    objective: float = 0.0
    work: float = 0.0
    sweeps: int = 0
    step: int = 1  # Between the sweeps that are kept as draws.
    draws: list[Draws] = field(default_factory=list)
    traces: tuple[list[Trace], list[Trace]] = field(default_factory=lambda: ([], []))

    @classmethod
    def empty(cls, model: Model) -> Sums:
        p, (taus, widths) = len(model.order), model.widths.shape
        columns, residual = np.zeros((p, moves.IDLE_SECOND + 1)), np.zeros(len(model.data.y))
        return cls(
            columns,
            np.zeros(p),
            np.zeros(p),
            residual,
            np.zeros(taus),
            np.zeros(taus),
            np.zeros(taus),
            np.zeros(widths),
            np.zeros(p),
        )

    @property
    def dense_share(self) -> float:
        """Of the sweeps, those that had a dense part."""
        return float(self.drawn_taus[1:].sum() / self.sweeps)

    def add(self, chain: int, done: Round) -> None:
        columns, swept, sweeps = done.columns, done.swept, len(done.swept.counts)
        self.columns[columns] += swept.sums
        self.means[columns] += swept.means.sum(axis=0)
        self.active[columns] += np.bincount(swept.drawn_columns, minlength=len(columns))
        self.dense_residual += done.dense_residual
        self.taus[done.taus] += sweeps * swept.tau_chances
        self.widths += swept.width_counts
        self.visits[columns] += 1
        self.objective += sweeps * swept.objective
        pooling = len(self.dense_residual) * (len(self.dense_residual) + len(columns) * len(done.taus)) / 30
        self.work += len(columns) * (float((100 + swept.counts**2).sum()) + pooling) + 1e6
        self.sweeps += sweeps
        draws = Draws(done.taus[swept.taus], swept.sigma2, swept.counts, columns[swept.drawn_columns], swept.drawn)
        self.drawn_taus += np.bincount(draws.taus, minlength=len(self.taus))
        self.sigma2 += np.bincount(draws.taus, draws.sigma2, len(self.taus))
        self.draws.append(draws.thinned(self.step))
        if self.sweeps > MOST_DRAWS * self.step and self.step < sweeps:
            self.draws, self.step = [own.thinned(2) for own in self.draws], 2 * self.step
        chances, sigma = swept.sums[:, moves.ON] / sweeps, float(np.sqrt(swept.sigma2).mean())
        self.traces[chain].append(Trace(columns, chances, 1 - float(swept.tau_chances[0]), sigma))


class Sampled(NamedTuple):
    sums: Sums
    norms: WhitenedNorms
    screened: Matrix  # The mean of the screenings.
    invited: Vector
    error: float  # The largest standard error of a probability.
    disagreement: float

    @property
    def agrees(self) -> bool:
        return self.disagreement <= MOST_DISAGREEMENT


def _errors(sums: Sums) -> tuple[float, float]:
    """The largest standard error of a probability, and the largest gap between the chains."""
    watched, count = np.flatnonzero(sums.columns[:, moves.ON] > 0.005 * sums.sweeps), min(BATCHES, len(sums.traces[0]))
    means = np.zeros((2, count, len(watched) + 2))
    for traces, batches in zip(sums.traces, means, strict=True):
        for batch, part in zip(batches, np.array_split(np.arange(len(traces)), count), strict=True):
            some = traces[part[0] : part[-1] + 1]
            columns, chances = (
                np.concatenate([own.columns for own in some]),
                np.concatenate([own.chances for own in some]),
            )
            batch[:-2] = np.bincount(columns, chances, len(sums.visits))[watched] / len(some)
            # The chance of a dense part enters each lfsr by about half. Chains may also differ in the noise alone.
            batch[-2:] = np.mean([(own.dense / 2, np.log(own.sigma) / 2) for own in some], axis=0)
    errors = means.reshape(2 * count, -1).std(axis=0, ddof=1) / np.sqrt(2 * count)
    return float(errors[:-1].max()), float(np.abs(means[0].mean(axis=0) - means[1].mean(axis=0)).max())


def _starts(model: Model, b: Vector, seed: int) -> list[Chain]:
    residual = model.data.y - b[b != 0] @ model.rotated(np.flatnonzero(b))
    sigma2 = model.sigma2 or (float(residual @ residual) + model.outside) / model.dof
    sparse = np.argsort(-np.abs(b), kind="stable")[: min(np.count_nonzero(b), len(model.count_prior) - 1)]
    widths = np.searchsorted(model.widths[0, :-1], b[sparse] ** 2 / sigma2)
    squares = model.weights @ model.data.y**2 + model.outside
    as_ridge = model.tau_terms - (squares / model.sigma2 if model.sigma2 else model.dof * np.log(squares)) / 2
    tau = 1 + int(np.argmax(as_ridge[1:])) if len(as_ridge) > 1 else 0
    first, second = np.random.default_rng(seed).spawn(2)
    return [Chain(model, first, sparse, widths, 0), Chain(model, second, sparse[:0], widths[:0], tau)]


def _progress(model: Model, sums: Sums) -> Progress:
    """The coefficients are the mean of b so far, since that of u would cost a pass over X."""
    latest, b = [traces[-1] for traces in sums.traces], np.empty(len(sums.means))
    b[model.order] = sums.means / sums.sweeps
    values = {f"effects in chain {number}": float(own.chances.sum()) for number, own in enumerate(latest, 1)}
    return Progress(len(sums.traces[0]), sums.objective / sums.sweeps, b, values)


def sample(model: Model, start: Vector, pairs: Indices, seed: int, effort: Effort) -> Steps[Sampled]:
    """`start` is a sparse b, and `pairs` are alike columns that may matter only together, both by the model's order."""
    chains, inviter = _starts(model, start, seed), Inviter(model, pairs)

    def run(rounds: int, sweeps: int, invited: Invitations, sums: Sums) -> Iterator[Progress]:
        with one_blas_thread(), ThreadPoolExecutor(1, "ashwood-chain") as beside:
            for _ in range(rounds):
                second = beside.submit(chains[1].advance, invited, sweeps)
                sums.add(0, chains[0].advance(invited, sweeps))
                sums.add(1, second.result())
                yield _progress(model, sums) if sweeps == effort.sweeps else Progress()

    def invite(sums: Sums) -> Invitations:
        chances = sums.columns[:, moves.ON] / sums.sweeps
        # A column that was lucky in a few rounds need not be in them all.
        chances *= sums.visits / (sums.visits + 1)
        return inviter.invite(chances, sums.taus / sums.sweeps, float(sums.widths.sum()) / sums.sweeps)

    yield Progress(stage="Sampling")
    inviter.look(chains)
    taus = np.bincount([chain.tau for chain in chains], minlength=len(model.taus)) / 2
    invited = inviter.invite(0.0, taus + 0.02 * (np.arange(len(taus)) < 5), len(chains[0].active))
    for _ in range(MOST_WARM_UPS):
        yield from run(1, WARM_UP_SWEEPS, invited, sums := Sums.empty(model))
        inviter.look(chains, afresh=True)
        # A chain that has not settled sees promise in columns that its pool lacked.
        is_settled = (inviter.screened[invited.columns < 0.5, moves.ON] < 0.5).all()
        invited = invite(sums)
        if is_settled:
            break

    sums, rounds = Sums.empty(model), min(FEWEST_ROUNDS if len(start) > WHOLE_POOL else BATCHES, effort.rounds)
    while True:
        yield from run(rounds, effort.sweeps, invited, sums)
        done, (error, disagreement) = len(sums.traces[0]), _errors(sums)
        sampled = Sampled(sums, inviter.norms, inviter.screened, invited.columns, error, disagreement)
        error *= 1 + 1.5 / done  # A few rounds can understate it.
        is_done = error <= effort.precision or sums.work > effort.work
        if (is_done and sampled.agrees) or done >= effort.rounds or sums.work > effort.most_work:
            return sampled
        rounds = min(
            int(np.clip(done * (0.8 * (error / effort.precision) ** 2 - 1), done / 6 + 1, done)), effort.rounds - done
        )
        if rounds == done >= 4 * FEWEST_ROUNDS:
            inviter.look(chains)
        invited = invite(sums)
