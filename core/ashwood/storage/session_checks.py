"""Checks that the arrays of a loaded session fit together. Compiled loops trust these shapes."""

import numpy as np

from ashwood.api import InputError, Table
from ashwood.records.results import EvidenceResult, RegressionResult
from ashwood.records.session import Session


def _require(holds: object, what: str) -> None:
    if not holds:
        raise InputError(f"it is damaged: {what} do not fit together")


def check_table(table: Table) -> None:
    kinds = (np.float64, np.int8, np.int32)
    _require(
        all(block.ndim == 2 and len(block) == table.rows and block.dtype in kinds for block in table.blocks),
        "a table's blocks",
    )
    width = sum(block.shape[1] for block in table.blocks)
    _require(len(set(table.names)) == len(table.names) == len(table.order), "a table's names")
    _require(
        table.order.dtype == np.int64 and table.order.min() >= 0 and table.order.max() < width, "a table's columns"
    )
    is_text = np.array([block.dtype == np.int32 for block in table.blocks])[table.places[0]]
    _require({table.names[index] for index in np.flatnonzero(is_text)} == set(table.levels), "a table's text columns")
    for name, levels in table.levels.items():
        _require(table.stored(name).max(initial=-1) < len(levels), "a table's categories")


def _check_regression(result: RegressionResult) -> None:
    adjustment = result.adjustment
    p, q = len(result.names), len(adjustment.covariates.names)
    vectors = (result.mean, result.sd, result.pip, result.lfsr, result.raw, result.scales, adjustment.x_means)
    _require(
        all(vector.shape == (p,) for vector in vectors) and result.interval.shape == (p, 2), "a run's coefficients"
    )
    _require(adjustment.loadings.shape == (q, p) and result.covariate_mean.shape == (q,), "a run's covariates")
    _require(all(0 <= index < p for members in result.credible_sets for index in members), "a run's credible sets")


def _check_evidence(result: EvidenceResult) -> None:
    d = len(result.names)
    draws = (result.posterior, result.target)
    _require(all(item is None or item.shape[1:] == (d,) for item in draws), "a run's draws")
    if chain := result.chain:
        k = len(chain.proposal["weights"])
        shapes = (chain.points.shape, chain.proposal["means"].shape, chain.proposal["factors"].shape)
        _require(shapes == ((*chain.log_density.shape, d), (k, d), (k, d, d)), "the parts of a chain")


def check_session(session: Session) -> None:
    for items in (session.tables, session.models, session.runs):
        _require(all(key == item.id for key, item in items.items()), "its ids")
    for data in session.tables.values():
        if data.table:
            check_table(data.table)
    for run in session.runs.values():
        if run.regression:
            _check_regression(run.regression)
        if run.evidence:
            _check_evidence(run.evidence)
