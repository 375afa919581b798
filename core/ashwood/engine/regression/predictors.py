"""The part of a prepared regression that does not depend on the response: covariates, constant columns and scaling."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from ashwood.api import InputError, Matrix, Notice, Progress, Steps, Table, Vector, listing
from ashwood.records.problems import Roles
from ashwood.records.results import Terms
from ashwood.wording import sentences
from ashwood_algorithms.regression import designs

LEAST_DOF = 2
LEAST_NORM = 0.03  # Of a product, beside a main term.
LARGEST = 1e140  # Squares of numbers beyond this overflow.


class Source(NamedTuple):
    """The predictors and then the covariates, where they are stored."""

    terms: Terms
    covariates: Terms
    stored: designs.Columns
    is_compact: bool

    def part(self, columns: slice) -> designs.Columns:
        return self.stored._replace(block=self.stored.block[columns], slot=self.stored.slot[columns])


class Predictors(NamedTuple):
    built: designs.Built
    z: designs.Centred
    covariates: designs.Projection  # Beside the intercept.
    from_basis: Matrix  # Turns overlaps with the basis into coefficients of the covariates.
    rows: designs.RowScales
    dof: int
    notices: list[Notice]

    @property
    def gaps(self) -> Vector:
        """How many each column of the source has."""
        return np.concatenate([self.built.centred.gaps, self.z.gaps])

    @property
    def basis(self) -> Matrix:
        return self.covariates.basis

    @property
    def whole_basis(self) -> Matrix:
        return np.hstack([self.rows.constant_basis, self.basis])


def named(terms: Terms, which: ArrayLike) -> str:
    return listing([terms.names[index] for index in np.flatnonzero(which)])


def product_share(terms: Terms) -> float:
    """What the prior expects of a product, beside a main term. Together they get at most half of what those do."""
    return min(len(terms.mains) / max(len(terms.pairs), 1), 0.5) / 2


def build_predictors(source: Source, rows: designs.RowScales, roles: Roles) -> Steps[Predictors]:
    terms, covariates, count = source.terms, source.covariates, len(rows.roots)
    if count - roles.intercept - len(covariates.names) < LEAST_DOF:
        extra = f" for {len(covariates.names):,} covariate terms" if covariates.names else ""
        needed = LEAST_DOF + roles.intercept + len(covariates.names)
        raise InputError(f"There are too few usable rows{extra}: {count:,}, where at least {needed:,} are needed.")
    Z = source.stored.raw(len(terms.names) + np.arange(len(covariates.names)))
    z = rows.centre(Z)
    basis, independent = designs.orthonormal_basis(Z * (z.squares > 0))
    from_basis = np.zeros((Z.shape[1], len(independent)))
    from_basis[independent] = np.linalg.inv(np.triu(basis.T @ Z[:, independent]))
    dof = count - roles.intercept - len(independent)
    projection = designs.Projection(basis, basis)
    # A product's smaller norm gives it a smaller share of the effects that every column has.
    norms = dof * np.r_[np.ones(len(terms.mains)), np.full(len(terms.pairs), max(product_share(terms), LEAST_NORM))]
    built = yield from designs.build(
        source.part(slice(len(norms))), rows, projection, source.is_compact, norms if roles.standardize else None
    )

    x, notes = built.centred, []
    if (extreme := ~(x.squares < LARGEST**2) | ~np.isfinite(x.means)).any():
        raise InputError(f"The values of {named(terms, extreme)} are infinite or too large to square. Rescale them.")
    explained = x.squares > 0
    explained[built.kept] = False
    for kind, own, which in (
        ("constant_predictors", terms, x.squares == 0),
        ("explained_predictors", terms, explained),
        ("redundant_covariates", covariates, ~from_basis.any(axis=1)),
    ):
        if which.any():
            notes.append(Notice(kind, {"columns": named(own, which)}))
    if not len(built.kept) and (terms.names or not len(independent)):
        raise InputError(f"No predictor is left to fit. {' '.join(sentences(notes))}")
    return Predictors(built, z, projection, from_basis, rows, dof, notes)


@dataclass
class _Kept:
    key: Hashable
    lock: threading.Lock = field(default_factory=threading.Lock)
    predictors: Predictors | None = None


_latest: WeakKeyDictionary[Table, _Kept] = WeakKeyDictionary()
_choosing = threading.Lock()


def shared_predictors(table: Table, source: Source, rows: designs.RowScales, roles: Roles) -> Steps[Predictors]:
    """Each table keeps its latest design, for the next response or solver."""
    key = (
        source.terms.names,
        source.terms.centres.tobytes(),
        roles.covariates,
        roles.errors,
        roles.weights,
        roles.intercept,
        roles.standardize,
        source.stored.rows.tobytes(),
    )
    with _choosing:
        if (kept := _latest.get(table)) is None or kept.key != key:
            kept = _latest[table] = _Kept(key)
    while not kept.lock.acquire(timeout=0.02):
        yield Progress()
    try:
        kept.predictors = kept.predictors or (yield from build_predictors(source, rows, roles))
        return kept.predictors
    finally:
        kept.lock.release()
