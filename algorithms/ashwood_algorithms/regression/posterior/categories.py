"""A category is one predictor. The data show only the differences between its levels, so no level is the baseline."""

from dataclasses import replace
from typing import Any

import numpy as np

from ashwood.api import Category, Fit, Indices, Matrix, RegressionData, Vector
from ashwood_algorithms.regression.posterior.draws import Drawing
from ashwood_algorithms.regression.posterior.marginals import TAIL, clarity
from ashwood_algorithms.regression.problem import Twins, find_twins

MOST_DRAWS, FEWEST_DRAWS, CELLS = 6000, 400, 2**24


def against_median(levels: Matrix, term: Category) -> Matrix:
    """So where one level differs from all the others, they are at zero."""
    return np.asarray(levels - np.median(levels[term.references], axis=0))


def levels_against_median(data: RegressionData, mean: Vector) -> Vector:
    mean = mean.copy()
    for term in (term for term in data.categories if len(term.references)):
        scales = data.column_scales[term.columns]
        mean[term.columns] = against_median(mean[term.columns] / scales, term) * scales
    return mean


def _chance_of_any(active: Any, twins: Twins, columns: Indices) -> float:
    """A level that is identical to another column has only its share of that column's chance."""
    leaders, own = np.unique(twins.leader[columns], return_counts=True)
    shares = own / np.bincount(twins.leader)[leaders]
    return float(np.mean(np.minimum(active[:, leaders] @ shares, 1)))


def with_categories(fit: Fit, data: RegressionData, drawing: Drawing) -> Fit:
    assert fit.pip is not None and fit.sd is not None and fit.lfsr is not None and fit.interval is not None
    mean, sd, pip, lfsr, interval = (each.copy() for each in (fit.mean, fit.sd, fit.pip, fit.lfsr, fit.interval))
    active, twins = drawing.active.tocsc(), find_twins(data.X)
    term_pip = np.array([_chance_of_any(active, twins, term.columns) for term in data.categories])
    terms = [term for term in data.categories if len(term.references)]
    if not (whole := [term.columns for term in terms]):
        return replace(fit, term_pip=term_pip)
    columns, stops = np.concatenate(whole), np.cumsum([len(own) for own in whole])[:-1]
    count = int(np.clip(CELLS // len(mean), FEWEST_DRAWS, MOST_DRAWS))
    parts = [(joint.effects[columns], joint.total[columns]) for joint in drawing.joint(count)]
    effects, totals = (np.hstack(each) / data.column_scales[columns, None] for each in zip(*parts, strict=True))
    for term, b, total in zip(terms, np.split(effects, stops), np.split(totals, stops), strict=True):
        own, scales = term.columns, data.column_scales[term.columns]
        contrasts = against_median(total, term) * scales[:, None]
        # One shift for all the levels leaves the predictions as they are.
        mean[own] -= np.mean((mean[own] - contrasts.mean(axis=1)) / scales) * scales
        sd[own], is_idle = contrasts.std(axis=1), against_median(b, term) == 0
        above, below = (np.mean(is_idle & side, axis=1) for side in (contrasts > 0, contrasts < 0))
        wrong_sign = np.minimum(above, below) / np.maximum(above + below, 1e-300)
        pip[own] = 1 - is_idle.mean(axis=1) + (above + below) * clarity(wrong_sign)
        lfsr[own] = np.minimum((contrasts <= 0).mean(axis=1), (contrasts >= 0).mean(axis=1))
        interval[own] = np.quantile(contrasts, [TAIL, 1 - TAIL], axis=1).T
    term_pip = np.maximum(term_pip, [pip[term.columns].max() for term in data.categories])
    # Levels of one category can stand in for each other, which says no more than its own probability does.
    sets = tuple(own for own in fit.credible_sets if len(own) == 1 or not any(set(own) <= set(each) for each in whole))
    return replace(fit, mean=mean, sd=sd, pip=pip, lfsr=lfsr, interval=interval, term_pip=term_pip, credible_sets=sets)
