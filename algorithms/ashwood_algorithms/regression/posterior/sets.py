"""Credible sets, from the draws of which columns are active."""

from typing import Any

import numpy as np

from ashwood.api import Design, Vector
from ashwood_algorithms.regression.problem import Twins

COVERAGE = 0.95
PURITY = 0.5  # The least correlation within a set, as in Wang, Sarkar, Carbonetto and Stephens (2020).
LEAST_CHANCE, LEAST_LEAD = 0.001, 0.015
MOST_CANDIDATES = 1000


def credible_sets(X: Design, pip: Vector, active: Any, twins: Twins) -> tuple[tuple[int, ...], ...]:
    """Well correlated columns, likeliest first, until 95% of the draws have an effect among them.

    `active` is a sparse matrix with a row for each draw.
    """
    pooled = np.bincount(twins.leader, pip, len(pip))
    candidates = np.argsort(-pooled.round(9), kind="stable")[: min((pooled > LEAST_CHANCE).sum(), MOST_CANDIDATES)]
    chances, holding = pooled[candidates], active.tocsc()
    unit = X.columns(candidates)
    unit /= np.sqrt(X.squared_norms[candidates])
    leads = int((chances > LEAST_LEAD).sum())
    alike, free, sets = np.abs(unit[:, :leads].T @ unit) >= PURITY, np.ones(len(candidates), bool), []
    for lead in range(leads):
        rivals = np.flatnonzero(alike[lead] & free)
        if not free[lead] or chances[rivals].sum() < COVERAGE:
            continue
        members, covered, allowed = list[int](), np.zeros(active.shape[0], bool), alike[lead] & free
        rivals = np.r_[lead, rivals[rivals != lead]]
        for place, rival in enumerate(rivals):
            if not allowed[rival]:
                continue
            members.append(rival)
            covered[holding.indices[holding.indptr[candidates[rival]] : holding.indptr[candidates[rival] + 1]]] = True
            if chances[members].sum() >= COVERAGE and (place == 0 or covered.mean() >= COVERAGE):
                free[members] = False
                sets.append(tuple(np.flatnonzero(np.isin(twins.leader, candidates[members])).tolist()))
                break
            allowed &= alike[rival] if rival < leads else np.abs(unit[:, rival] @ unit) >= PURITY
            if chances[members].sum() + chances[rivals[place + 1 :]] @ allowed[rivals[place + 1 :]] < COVERAGE:
                break
    return tuple(sets)
