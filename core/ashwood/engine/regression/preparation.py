"""Prepares a regression once for every solver: missing values, covariates, constant columns and scaling."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from ashwood.api import Indices, InputError, Matrix, Notice, Progress, RegressionData, Steps, Table, Vector, listing
from ashwood.engine.registry.hosting import PluginItem
from ashwood.engine.regression import columns
from ashwood.records.problems import Roles
from ashwood.records.results import Adjustment, TableFacts, Terms
from ashwood.system.memory import check_memory
from ashwood.tables.notes import notices_of
from ashwood.tables.roles import predictor_columns
from ashwood.wording import sentences
from ashwood_algorithms.regression import designs

LEAST_DOF = 2
LARGEST, SMALLEST = 1e140, 1e-140  # Squares of numbers beyond these overflow.


class Predictors(NamedTuple):
    """Everything that does not depend on the response."""

    built: designs.Built
    terms: Terms
    covariates: Terms
    z_means: Vector
    basis: Matrix
    from_basis: Matrix  # Turns overlaps with the basis into coefficients of the covariates.
    roots: Vector
    weight_scale: float
    dof: int
    notices: list[Notice]


class Prepared(NamedTuple):
    data: RegressionData
    adjustment: Adjustment
    kept: Indices  # The predictors that the solver sees.
    rows: Indices
    observed: Vector
    roots: Vector
    notices: list[Notice]
    facts: TableFacts


def _named(terms: Terms, which: ArrayLike) -> str:
    return listing([terms.names[index] for index in np.flatnonzero(which)])


def _check_memory(stored: designs.Columns, solver: PluginItem) -> None:
    n, p = len(stored.rows), len(stored.slot)
    dense = not designs.stays_compact(stored) or "dense" in solver.needs
    cells = (n * p if dense else 0) + (5 * min(n, p) ** 2 if "gram" in solver.needs else 0) + 150 * p
    advice = "Use fewer predictors" + (", or the solver mr-ash, which needs the least." if solver.needs else ".")
    check_memory(8 * cells, f"Fitting {n:,} rows by {p:,} predictors with {solver.id}", advice)


def _predictors(table: Table, roles: Roles, terms: Terms, stored: designs.Columns) -> Steps[Predictors]:
    rows, weights = stored.rows, columns.precisions(table, roles, stored.rows)
    roots = np.sqrt(weights / weights.mean())
    covariates = columns.terms_of(table, roles.covariates, rows, roles.intercept)
    if len(rows) - roles.intercept - len(covariates.names) < LEAST_DOF:
        extra = f" for {len(covariates.names):,} covariate terms" if covariates.names else ""
        needed = LEAST_DOF + roles.intercept + len(covariates.names)
        raise InputError(f"There are too few usable rows{extra}: {len(rows):,}, where at least {needed:,} are needed.")
    Z = columns.expand(table, covariates, rows).columns.raw(np.arange(len(covariates.names)))
    z = designs.centre(Z, roots, roles.intercept)
    basis, independent = designs.orthonormal_basis(Z * (z.squares > 0))
    from_basis = np.zeros((Z.shape[1], len(independent)))
    from_basis[independent] = np.linalg.inv(np.triu(basis.T @ Z[:, independent]))
    dof = len(rows) - roles.intercept - len(independent)
    built = yield from designs.build(stored, roots, basis, roles.intercept, dof if roles.standardize else None)

    x, notes = built.centred, []
    if (extreme := ~(x.squares < LARGEST**2) | ~np.isfinite(x.means)).any():
        raise InputError(f"The values of {_named(terms, extreme)} are infinite or too large to square. Rescale them.")
    explained = x.squares > 0
    explained[built.kept] = False
    for role, own, found in (("predictor", terms, x), ("covariate", covariates, z)):
        if found.gaps.any():
            notes.append(
                Notice("filled", {"count": int(found.gaps.sum()), "role": role, "columns": _named(own, found.gaps)})
            )
    for kind, own, which in (
        ("constant_predictors", terms, x.squares == 0),
        ("explained_predictors", terms, explained),
        ("redundant_covariates", covariates, ~from_basis.any(axis=1)),
    ):
        if which.any():
            notes.append(Notice(kind, {"columns": _named(own, which)}))
    if not len(built.kept):
        raise InputError(f"No predictor is left to fit. {' '.join(sentences(notes))}")
    return Predictors(built, terms, covariates, z.means, basis, from_basis, roots, float(weights.mean()), dof, notes)


@dataclass
class _Kept:
    key: Hashable
    lock: threading.Lock = field(default_factory=threading.Lock)
    predictors: Predictors | None = None


_latest: WeakKeyDictionary[Table, _Kept] = WeakKeyDictionary()
_choosing = threading.Lock()


def _shared_predictors(table: Table, roles: Roles, terms: Terms, stored: designs.Columns) -> Steps[Predictors]:
    """Each table keeps its latest design, for the next response or solver."""
    key = (
        terms.columns,
        roles.covariates,
        roles.errors,
        roles.weights,
        roles.intercept,
        roles.standardize,
        stored.rows.tobytes(),
    )
    with _choosing:
        if (kept := _latest.get(table)) is None or kept.key != key:
            kept = _latest[table] = _Kept(key)
    while not kept.lock.acquire(timeout=0.02):
        yield Progress()
    try:
        kept.predictors = kept.predictors or (yield from _predictors(table, roles, terms, stored))
        return kept.predictors
    finally:
        kept.lock.release()


def prepare(table: Table, roles: Roles, solver: PluginItem, seed: int, only: Indices | None = None) -> Steps[Prepared]:
    """`only` restricts it to some of the usable rows, as for one fold."""
    names, notes = predictor_columns(table, roles)
    if not names:
        reasons = [f"There are no predictors: choose at least one column beside {roles.response}.", *sentences(notes)]
        raise InputError(" ".join(reasons))
    rows, left_out = columns.usable_rows(table, roles, names) if only is None else (only, [])
    if not len(rows):
        raise InputError(f"No row can be used. {' '.join(sentences(left_out))}")
    terms = columns.terms_of(table, names, rows, roles.intercept)
    stored = columns.expand(table, terms, rows).columns
    _check_memory(stored, solver)
    x = yield from (_shared_predictors if only is None else _predictors)(table, roles, terms, stored)

    observed = table.numbers(roles.response)[rows]
    y = observed[:, None].copy()
    centred = designs.centre(y, x.roots, roles.intercept)
    overlaps = y[:, 0] @ x.basis
    y = y[:, 0] - x.basis @ overlaps
    if not centred.squares[0] < LARGEST**2 or 0 < np.ptp(observed) < SMALLEST:
        raise InputError(f"The values of {roles.response} are infinite, or too large or small to square. Rescale them.")
    if not centred.squares[0] or y @ y < 1e-24 * centred.squares[0]:
        why = "is fully explained by the covariates" if centred.squares[0] else "is constant"
        raise InputError(f"The response {roles.response} {why}, so there is nothing to fit.")
    y_scale = float(np.sqrt(y @ y / x.dof)) if roles.standardize else 1.0
    y /= y_scale
    y.flags.writeable = x.built.scales.flags.writeable = False
    known_sigma = x.weight_scale**-0.5 / y_scale if roles.errors else None
    adjustment = Adjustment(
        x.terms,
        x.covariates,
        roles.intercept,
        float(centred.means[0]) if roles.intercept else 0.0,
        x.built.centred.means,
        x.z_means,
        x.from_basis @ overlaps,
        x.from_basis @ x.built.overlaps,
        x.from_basis @ x.from_basis.T,
        len(rows),
        x.dof,
        x.weight_scale,
    )
    data = RegressionData(x.built.X, y, x.dof, y_scale, x.built.scales, seed, known_sigma)
    notices = [*notices_of(table), *notes, *left_out, *x.notices]
    facts = TableFacts.of(table, {roles.response, *names, *roles.covariates})
    return Prepared(data, adjustment, x.built.kept, rows, observed, x.roots, notices, facts)
