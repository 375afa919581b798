"""Credible sets, from the draws of which columns are active."""

from typing import Any

import numpy as np

from ashwood.api import Indices, Matrix, Vector
from ashwood_algorithms.regression.posterior.model import Model
from ashwood_algorithms.regression.problem import Twins

COVERAGE = 0.95
PURITY = 0.5  # The least correlation within a set, as in Wang, Sarkar, Carbonetto and Stephens (2020).
LEAST_CHANCE, LEAST_LEAD = 0.001, 0.015
MOST_CANDIDATES, AT_ONCE = 1000, 128


def _alike(model: Model, some: Indices, others: Indices) -> Any:
    """Whether each of some columns is well correlated with each of the others."""
    X, spectrum = model.X, model.data.spectrum

    def unit(columns: Indices) -> Matrix:
        shorter = X.columns(columns) if spectrum.wide else spectrum.rotate_columns(X, columns)
        return shorter / np.sqrt(X.squared_norms[columns])

    own = unit(some).T
    return np.hstack(
        [np.abs(own @ unit(part)) >= PURITY for part in np.array_split(others, len(others) // AT_ONCE + 1)]
    )


def _members(alike: Any, chances: Vector, draws: list[Indices], count: int) -> list[int]:
    """From a lead and its rivals, each with the draws that have it. Empty if the well correlated ones fall short."""
    members, allowed, covered = list[int](), np.ones(len(chances), bool), np.zeros(count, bool)
    for rival in range(len(chances)):
        if allowed[rival]:
            members.append(rival)
            allowed &= alike[rival]
            covered[draws[rival]] = True
            # The chances are steadier, and the draws show where two members share an effect's chance.
            if chances[members].sum() >= COVERAGE and (rival == 0 or covered.mean() >= COVERAGE):
                return members
    return []


def credible_sets(model: Model, chances: Vector, active: Any, twins: Twins) -> tuple[tuple[int, ...], ...]:
    """Well correlated columns, likeliest first, until 95% of the draws have an effect among them.

    `active` is a sparse matrix with a row for each draw.
    """
    chances, holding = np.bincount(twins.leader, chances, len(chances)), active.tocsc()
    candidates = np.argsort(-chances.round(9), kind="stable")[: min((chances > LEAST_CHANCE).sum(), MOST_CANDIDATES)]
    leads, is_free, sets = candidates[chances[candidates] > LEAST_LEAD], np.ones(len(chances), bool), []
    for lead, like_it in zip(leads, _alike(model, leads, candidates), strict=True):
        rivals = np.r_[lead, candidates[like_it & is_free[candidates] & (candidates != lead)]]
        if not is_free[lead] or chances[rivals].sum() < COVERAGE:
            continue
        # The unlikeliest could add little, and among spectra there are hundreds of them.
        rivals = rivals[: 2 * np.searchsorted(np.cumsum(chances[rivals]), COVERAGE) + 20]
        draws = [holding.indices[holding.indptr[rival] : holding.indptr[rival + 1]] for rival in rivals]
        if len(members := rivals[_members(_alike(model, rivals, rivals), chances[rivals], draws, active.shape[0])]):
            is_free[members] = False
            sets.append(tuple(np.flatnonzero(np.isin(twins.leader, members)).tolist()))
    return tuple(sets)
