"""What a solver receives and returns."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from ashwood.api.basics import Curve, Indices, Matrix, Notice, Vector

type Family = Literal["auto", "normal", "student", "binary", "ordinal", "count", "survival"]
type Outcome = Literal["converged", "stalled", "limit", "cycling", "diverged"]


class Design(Protocol):
    """The prepared predictors, n rows by p columns. Large genotype matrices are never held as floats."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def squared_norms(self) -> Vector:
        """x'x for each column."""

    @abstractmethod
    def columns(self, indices: Indices) -> Matrix:
        """A column-major copy of some columns."""

    @abstractmethod
    def blocks(self, order: Indices) -> Iterator[tuple[Indices, Matrix, Indices]]:
        """Visit columns in this order. Each item is (columns, block, slots): block[:, slots] are those columns."""

    @abstractmethod
    def times(self, coefficients: Vector) -> Vector:
        """X b."""

    @abstractmethod
    def transposed_times(self, values: Matrix) -> Matrix:
        """X'v, for a vector or a matrix."""

    @abstractmethod
    def shared[Shared](self, key: str, compute: Callable[[], Shared]) -> Shared:
        """Work that depends only on X, done once for all the responses and solvers that use it."""

    def dense(self) -> Matrix:
        """The whole matrix as floats."""
        return self.columns(np.arange(self.shape[1]))


class SharedWork:
    """The `shared` method of a design."""

    def __init__(self) -> None:
        self._results: dict[str, Any] = {}
        self._locks: dict[str, threading.RLock] = {}

    def shared[Shared](self, key: str, compute: Callable[[], Shared]) -> Shared:
        with self._locks.setdefault(key, threading.RLock()):
            if key not in self._results:
                self._results[key] = compute()
        result: Shared = self._results[key]
        return result

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_results": {}, "_locks": {}}


class DenseDesign(SharedWork, Design):
    """A design that is an ordinary matrix."""

    def __init__(self, matrix: Matrix) -> None:
        super().__init__()
        self._matrix = np.asfortranarray(matrix, dtype=np.float64).view()
        self._matrix.flags.writeable = False

    @property
    def shape(self) -> tuple[int, int]:
        return self._matrix.shape[0], self._matrix.shape[1]

    @cached_property
    def squared_norms(self) -> Vector:
        norms: Vector = np.vecdot(self._matrix.T, self._matrix.T)
        norms.flags.writeable = False
        return norms

    def columns(self, indices: Indices) -> Matrix:
        return self._matrix.T.take(indices, axis=0).T

    def blocks(self, order: Indices) -> Iterator[tuple[Indices, Matrix, Indices]]:
        yield order, self._matrix, order

    def times(self, coefficients: Vector) -> Vector:
        return self._matrix @ coefficients

    def transposed_times(self, values: Matrix) -> Matrix:
        return (values.T @ self._matrix).T  # This way round, BLAS needs a far smaller buffer.

    def dense(self) -> Matrix:
        return self._matrix


@dataclass(frozen=True, eq=False)
class Category:
    """The columns of a design that indicate the levels of one column of text."""

    columns: Indices
    # If every level is there beside an intercept, the data show only differences. They are measured from the median
    # of these places among the columns; otherwise there are none.
    references: Indices


@dataclass(frozen=True, eq=False)
class RegressionData:
    """A prepared problem: intercept and covariates projected out, rows weighted, and usually everything scaled.

    A solver works in these units and the host maps its result back. The arrays are read-only.
    """

    X: Design
    y: Vector
    dof: int  # Rows, less one for the intercept and for each covariate.
    y_scale: float  # The user's units of the response in one prepared unit.
    column_scales: Vector  # Likewise for each predictor.
    seed: int = 0
    known_sigma: float | None = None  # The noise sd, when the user gave each row's error.
    starts: dict[str, Vector] = field(default_factory=dict)  # From "truth", an "earlier" run or a "stepwise" fit.
    categories: tuple[Category, ...] = ()
    # Only one that the solver declares, and "auto" comes with "student". From "binary" on, each row's likelihood has
    # been replaced by a normal one: y is a working response, with a known sigma.
    family: Family = "normal"
    observed: Vector | None = None  # The response as the table has it, in which ties can be seen.
    basis: Matrix | None = None  # Orthonormal, and spanning all that was projected out.
    prior_offsets: Vector | None = None  # To add to the ln odds that each column has an effect.
    extra_precisions: Vector | None = None  # To add to each x'x, where the working response overstates an effect.


@dataclass(frozen=True, eq=False)
class Covariance:
    """Of the coefficients: a diagonal, plus a full matrix for a few columns, plus F F' for a `factor` F with p rows."""

    diagonal: Vector
    columns: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    joint: Matrix = field(default_factory=lambda: np.zeros((0, 0)))
    factor: Matrix | None = None

    def of(self, combinations: Matrix) -> Vector:
        """The variance of each row's linear combination of the coefficients."""
        few = combinations[:, self.columns]
        variances: Vector = combinations**2 @ self.diagonal + np.vecdot(few @ self.joint, few)
        if self.factor is not None:
            variances += np.square(combinations @ self.factor).sum(axis=1)
        return np.maximum(variances, 0)


@dataclass(frozen=True, eq=False)
class Tails:
    """How a solver allowed for noise that is not normal."""

    dof: float  # Of the Student-t; infinite if the noise was left normal.
    outliers: Indices  # Rows, the farthest first.

    spurious: Indices  # Columns that would seem to matter under normal noise, and do not.
    fragile: Indices  # Columns that matter only through a few rows, which would otherwise be outliers.
    carriers: Indices  # Those rows.
    is_signal: bool = False  # The tails are heavy, but depend on the predictors, so the noise was left normal.


@dataclass(frozen=True, eq=False)
class Fit:
    """A solver's answer, in prepared units. Only `mean` is required."""

    mean: Vector
    status: Outcome = "converged"
    sd: Vector | None = None
    pip: Vector | None = None
    lfsr: Vector | None = None
    interval: Matrix | None = None  # p by 2, holding 95%. Without it, mean +- 1.96 sd.
    credible_sets: tuple[tuple[int, ...], ...] = ()
    residual_sd: float | None = None
    objective: float | None = None
    iterations: int | None = None
    covariance: Covariance | None = None  # For prediction intervals. Without it, sd**2 on the diagonal.
    prior: Matrix | None = None  # One row (weight, sd) for each component of a learned prior.
    ridge: Vector | None = None  # The exact answer under a normal prior, to compare with.
    values: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    warnings: tuple[str | Notice, ...] = ()
    term_pip: Vector | None = None  # For each of the data's categories.
    optimism: float | None = None  # The mean squared error for new rows, less the residuals' sum of squares over dof.
    tails: Tails | None = None
