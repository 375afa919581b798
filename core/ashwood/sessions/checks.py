"""Checks that the parts of a table or a run fit together. Views and compiled loops trust these shapes."""

import math
from itertools import chain
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from ashwood.api import Curve, InputError, Table
from ashwood.records.problems import prior_width_of
from ashwood.records.results import LINKED, EvidenceResult, RegressionResult
from ashwood.records.session import DataSet, Run, Session, Trace

type Shaped = tuple[NDArray[Any] | None, tuple[int, ...]]  # An array that may be absent, and its shape; -1 is any.


def require(holds: object, what: str) -> None:
    if not holds:
        raise InputError(f"{what} do not fit together")


def _require_shapes(what: str, *arrays: Shaped, kind: str = "f") -> None:
    for array, shape in arrays:
        if array is not None:
            require(array.dtype.kind == kind and array.ndim == len(shape), what)
            require(all(wanted in (-1, size) for wanted, size in zip(shape, array.shape, strict=True)), what)


def _require_places(what: str, places: NDArray[Any], shape: tuple[int, ...], count: float = np.inf) -> None:
    _require_shapes(what, (places, shape), kind="i")
    require(places.min(initial=0) >= 0 and places.max(initial=-1) < count, what)


def check_table(table: Table) -> None:
    require(table.blocks and table.order.ndim == 1 and table.order.size, "a table's blocks")
    kinds = (np.float64, np.int8, np.int32)
    require(
        all(block.ndim == 2 and len(block) == table.rows and block.dtype in kinds for block in table.blocks),
        "a table's blocks",
    )
    width = sum(block.shape[1] for block in table.blocks)
    require(len(set(table.names)) == len(table.names) == len(table.order), "a table's names")
    require(table.order.dtype == np.int64 and table.order.min() >= 0 and table.order.max() < width, "a table's columns")
    is_text = np.array([block.dtype == np.int32 for block in table.blocks])[table.places[0]]
    require({table.names[index] for index in np.flatnonzero(is_text)} == set(table.levels), "a table's text columns")
    for name, levels in table.levels.items():
        require(table.stored(name).max(initial=-1) < len(levels), "a table's categories")
    require(table.positions.keys() - table.levels.keys() >= {*table.dates, *table.truth_words}, "a table's kinds")
    require(table.levels.keys() >= set(table.undecided_dates), "a table's kinds")
    if table.source_rows is not None:
        _require_places("a table's rows", table.source_rows, (table.rows,), table.source_length)
    if table.source:
        require(table.source.source is None, "a table's steps")
        check_table(table.source)


def _check_curves(curves: dict[str, Curve]) -> None:
    for curve in curves.values():
        _require_shapes("a run's curves", (curve.x, (-1,)), (curve.y, (len(curve.x),)))


def _check_trace(trace: Trace, predictors: float) -> None:
    _check_curves(trace.curves)
    if paths := trace.paths:
        _require_shapes("a run's paths", (paths.iterations, (-1,)), (paths.values, (len(paths.iterations), -1)))
        _require_places("a run's paths", paths.columns, (-1, paths.values.shape[1]), predictors)
        require(len(paths.iterations) and len(paths.columns) in (1, len(paths.iterations)), "a run's paths")
    if walkers := trace.walkers:
        shape = len(walkers.steps), -1, len(walkers.names)
        _require_shapes("a run's walkers", (walkers.steps, (-1,)), (walkers.values, shape))


def _check_link(result: RegressionResult) -> None:
    link = result.link
    require((result.family in LINKED) == (link is not None), "a run's family")
    if link:
        count = len(link.levels)
        require(
            {"binary": count == 2, "ordinal": count > 1, "survival": count == 1}.get(result.family, True),
            "a run's family",
        )
        cuts = (count - 1 if result.family == "ordinal" else 0,)
        _require_shapes("a run's thresholds", (link.thresholds, cuts), (link.threshold_sds, cuts))
        _require_shapes("a run's hazards", (link.times, (-1,)), (link.hazards, link.times.shape))
        require(((link.times >= 0) & (link.times < np.inf)).all(), "a run's hazards")
        require(
            not result.observed or (result.observed.events is None) != (result.family == "survival"), "a run's rows"
        )


def _check_regression(result: RegressionResult) -> None:
    fit = result.adjustment
    for terms in (fit.predictors, fit.covariates):
        _require_places("a run's products", terms.pairs, (-1, 2), len(terms.mains))
        _require_shapes("a run's products", (terms.centres, terms.pairs.shape))
        require(terms.baselines.keys() <= terms.levels.keys() <= set(terms.columns), "a run's categories")
    p, q = len(result.names), len(fit.covariates.names)
    require(fit.rows > 0, "a run's rows")
    _check_link(result)
    of_each = result.mean, result.sd, result.pip, result.lfsr, result.raw, result.scales, result.ridge, fit.x_means
    _require_shapes("a run's coefficients", *((vector, (p,)) for vector in of_each), (result.interval, (p, 2)))
    of_each_covariate = result.covariate_mean, result.covariate_sd, fit.z_means, fit.gamma
    _require_shapes("a run's covariates", *((vector, (q,)) for vector in of_each_covariate))
    _require_shapes("a run's covariates", (fit.loadings, (q, p)), (fit.z_covariance, (q, q)))
    _require_shapes("a run's prior", (result.prior, (-1, 2)))
    require(all(0 <= index < p for members in result.credible_sets for index in members), "a run's credible sets")
    _check_curves(result.curves)
    if own := result.covariance:
        _require_places("a run's covariances", own.columns, (-1,), p)
        _require_shapes("a run's covariances", (own.diagonal, (p,)), (own.joint, (len(own.columns),) * 2))
        _require_shapes("a run's covariances", (own.factor, (p, -1)))
    if filler := fit.filler:
        _require_places("a run's gaps", filler.columns, (-1,), p + q)
        size = len(filler.columns)
        _require_shapes(
            "a run's gaps", (filler.sds, (p + q,)), (filler.means, (size,)), (filler.precision, (size, size))
        )
    for grouping in fit.groupings:
        _require_shapes(
            "a run's groups", *((each, (len(grouping.groups),)) for each in (grouping.levels, grouping.variances))
        )
    if seen := result.observed:
        _require_places("a run's rows", seen.rows, (fit.rows,))
        of_each_row = seen.observed, seen.fitted, seen.noise, seen.held_out, seen.events
        _require_shapes("a run's rows", *((vector, (fit.rows,)) for vector in of_each_row))
    if validation := result.cross_validation:
        _require_shapes(
            "a run's folds", (validation.squared_errors, (-1,)), (validation.losses, validation.squared_errors.shape)
        )
        require(validation.folds > 1, "a run's folds")
    if new := result.prediction:
        _require_shapes("a run's predictions", (new.values, (-1,)), (new.intervals, (len(new.values), 2)))
        _require_shapes(
            "a run's predictions", (new.probabilities, (len(new.values), len(result.link.levels) if result.link else 0))
        )


def _check_evidence(result: EvidenceResult) -> None:
    d = len(result.names)
    _require_shapes("a run's draws", (result.posterior, (-1, d)), (result.target, (-1, d)), (result.summary, (d, 5)))
    _require_shapes("a run's chains", (result.per_chain, (-1,)))
    _check_curves(result.curves)
    if stored := result.chain:
        require(stored.proposal.keys() == {"weights", "means", "factors"}, "the parts of a chain")
        k = len(stored.proposal["weights"])
        shapes = (stored.points.shape, stored.proposal["means"].shape, stored.proposal["factors"].shape)
        require(shapes == ((*stored.log_density.shape, d), (k, d), (k, d, d)), "the parts of a chain")
    if fitted := result.predictive:
        n = len(fitted.rows)
        _require_places("a run's curves", fitted.rows, (n,))
        _require_shapes("a run's curves", *((vector, (n,)) for vector in (fitted.x, fitted.y, fitted.errors)))
        _require_shapes("a run's curves", (fitted.band, (3, n)), (fitted.curves, (-1, n)))


def _check_numbers(run: Run) -> None:
    options = [value if isinstance(value, tuple) else (value,) for value in run.request.options.values()]
    for value in (run.seconds, prior_width_of(run.problem), *chain.from_iterable(options)):
        require(
            math.isfinite(value) if isinstance(value, float) else isinstance(value, int | str | None), "a run's options"
        )


def _check_data(data: DataSet) -> None:
    if table := data.table:
        check_table(table)
        _require_shapes("a table and its truth", (data.truth.mean if data.truth else None, (table.rows,)))
    if genome := data.genome:
        _require_shapes("a table's variants", (genome.positions, (len(genome.names),)), kind="i")
        require(len(genome.chromosomes) == len(genome.names), "a table's variants")


def check_item(item: DataSet | Run) -> None:
    if isinstance(item, DataSet):
        return _check_data(item)
    _check_numbers(item)
    _check_trace(item.trace, len(item.result.names) if isinstance(item.result, RegressionResult) else np.inf)
    match item.result:
        case None:
            pass
        case RegressionResult():
            require(item.problem.question == "regression", "a run's request and result")
            _check_regression(item.result)
        case EvidenceResult():
            require(item.problem.question == "evidence", "a run's request and result")
            _check_evidence(item.result)
        case _:
            assert_never(item.result)


def check_session(session: Session) -> None:
    require(all(key == model.id for key, model in session.models.items()), "its ids")
