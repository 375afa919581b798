"""Results, in the user's units. NaN marks a value that does not exist."""

from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ashwood.api import (
    Covariance,
    Curve,
    DateKind,
    Diagnostic,
    Indices,
    Matrix,
    Notice,
    Table,
    TableStep,
    Vector,
    Verdict,
)

LINKED = ("binary", "ordinal", "count", "survival")  # The families that have a link.
Z_95 = 1.959963984540054
POOLED = "(hidden)"  # In a copy without the data, this category stands for those that are hidden.
HIDDEN_STEP = "hidden"  # And this kind of step for one that would quote the data. Its text is the column that it made.


def _empty() -> Vector:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class TableFacts:
    """What a fit remembers of its table, to prepare new rows and to label its results."""

    steps: tuple[TableStep, ...] = ()
    date_order: str = ""
    dates: dict[str, DateKind] = field(default_factory=dict)
    truths: tuple[str, ...] = ()  # The columns of yes and no.
    verbatim: tuple[str, ...] = ()  # Where there were steps: the columns that held categories before them.
    dates_at_first: tuple[str, ...] = ()  # And those that held dates.
    units: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, used: Container[str]) -> Self:
        def own[Fact](facts: dict[str, Fact]) -> dict[str, Fact]:
            return {name: fact for name, fact in facts.items() if name in used}

        first = table.source or table
        texts = [
            name
            for name, levels in first.levels.items()
            if table.steps and name not in first.faults and (name in used or "NA" in levels)
        ]
        return cls(
            table.steps,
            table.date_order,
            own(table.dates),
            tuple(first.truth_words | table.truth_words),
            tuple(texts),
            (*first.dates, *first.undecided_dates) if table.steps else (),
            own(table.units),
            own(table.descriptions),
        )

    def about(self, terms: Terms) -> tuple[dict[str, str], dict[str, str]]:
        """The units and the labels of those terms that have any."""
        units = {name: unit for name, unit in self.units.items() if name not in terms.levels}
        labels = {
            term: label
            for name, label in self.descriptions.items()
            for term in ([f"{name}={level}" for level in terms.levels[name]] if name in terms.levels else [name])
        }
        return units | dict.fromkeys(self.dates, "day"), labels


@dataclass(frozen=True, eq=False)
class Terms:
    """Columns of a table as columns of a matrix. Text becomes one indicator for each of its `levels`."""

    columns: tuple[str, ...]
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    baselines: dict[str, str] = field(default_factory=dict)  # The level that has no indicator.
    pairs: Indices = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # Main terms whose products follow them,
    centres: Matrix = field(default_factory=lambda: np.zeros((0, 2)))  # each measured from this.

    @cached_property
    def products(self) -> tuple[str, ...]:
        mains = self.mains
        return tuple(f"{mains[i]}^2" if i == j else f"{mains[i]}:{mains[j]}" for i, j in self.pairs.tolist())

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.mains + self.products

    @property
    def subjects(self) -> tuple[str, ...]:
        """What a person would call the predictors."""
        return self.columns + self.products

    @cached_property
    def mains(self) -> tuple[str, ...]:
        if not self.levels:
            return self.columns
        expanded = ([f"{c}={level}" for level in self.levels[c]] if c in self.levels else [c] for c in self.columns)
        return tuple(name for names in expanded for name in names)

    @cached_property
    def owners(self) -> Indices:
        """For each name, its place among the subjects."""
        counts = [len(self.levels[c]) if c in self.levels else 1 for c in self.columns] if self.levels else 1
        return np.append(
            np.repeat(np.arange(len(self.columns)), counts), len(self.columns) + np.arange(len(self.pairs))
        )

    def categories(self, column: str) -> tuple[str, ...]:
        baseline = (self.baselines[column],) if column in self.baselines else ()
        return (*baseline, *self.levels.get(column, ()))


@dataclass(frozen=True, eq=False)
class Filler:
    """How gaps are filled. It numbers the predictors' terms, and then the covariates'."""

    sds: Vector
    columns: Indices  # These fill each other's gaps, by a joint normal model. Any other gets its mean.
    means: Vector
    precision: Matrix  # Of those columns, in their sds.


@dataclass(frozen=True, eq=False)
class Grouping:
    """A column whose groups each have a random level."""

    column: str
    sd: float  # Of the levels.
    groups: tuple[str, ...] = ()
    levels: Vector = field(default_factory=_empty)
    variances: Vector = field(default_factory=_empty)
    is_text: bool = False


@dataclass(frozen=True, eq=False)
class Adjustment:
    """How the intercept and covariates Z enter: y = mean + (z - z_mean) gamma + (x - x_mean - (z - z_mean) C) b."""

    predictors: Terms
    covariates: Terms
    intercept: bool
    y_mean: float
    x_means: Vector  # Also what fills a missing value.
    z_means: Vector
    gamma: Vector
    loadings: Matrix  # C
    z_covariance: Matrix  # Of gamma, over the noise variance.
    rows: int
    dof: int
    weight_scale: float = 1.0  # The mean weight, or mean precision, of the rows.
    hidden_variance: float = 0.0  # Of the effects that a copy without the data leaves out.
    effective_rows: float | None = None  # What the rows are worth for their mean, given their gaps and groups.
    filler: Filler | None = None
    groupings: tuple[Grouping, ...] = ()

    @property
    def x_centre(self) -> Vector:
        """What was taken from each predictor: without an intercept, nothing."""
        return self.x_means if self.intercept else np.zeros_like(self.x_means)

    @property
    def z_centre(self) -> Vector:
        return self.z_means if self.intercept else np.zeros_like(self.z_means)

    @property
    def y_mean_variance(self) -> float:
        """Over the noise variance."""
        return 1 / (self.effective_rows or self.rows) if self.intercept else 0.0


@dataclass(frozen=True, eq=False)
class Observed:
    """One value for each row that was fitted."""

    rows: Indices
    observed: Vector
    fitted: Vector
    noise: Vector  # Each row's noise sd over `residual_sd`.
    held_out: Vector | None = None  # Predicted by the fold that did not see the row.
    events: Vector | None = None  # Of a survival response: 0 where the time is censored.


@dataclass(frozen=True, eq=False)
class CrossValidation:
    key: str  # Equal for runs on the same folds of the same observations.
    squared_errors: Vector  # Mean of each fold.
    rmse: float
    rmse_error: float
    variance_explained: float
    losses: Vector | None = None  # Each fold's mean, if the family has a loss of its own.
    loss: float = np.nan
    loss_error: float = np.nan
    concordance: float = np.nan  # For a binary response, the area under the ROC curve.

    @property
    def folds(self) -> int:
        return len(self.squared_errors)


@dataclass(frozen=True, eq=False)
class Prediction:
    """A value is a mean, a probability, a rating's mean place from 1 up, or a ln relative hazard."""

    values: Vector
    intervals: Matrix  # 95%, for a new observation; but for a probability or a hazard, for the value itself.
    warnings: tuple[Notice, ...] = ()
    probabilities: Matrix | None = None  # Of each rating.


@dataclass(frozen=True, eq=False)
class Link:
    """How the linear predictor gives a response that is not normal. Each family has only some of the fields."""

    levels: tuple[str, ...] = ()  # In order. Of a binary response or a status, the last is the event.
    thresholds: Vector = field(default_factory=_empty)  # P(rating <= k) = logistic(threshold_k - eta)
    threshold_sds: Vector = field(default_factory=_empty)
    dispersion: float = np.nan  # A count's variance is mean + dispersion mean^2.
    times: Vector = field(default_factory=_empty)
    hazards: Vector = field(default_factory=_empty)  # The average row's cumulative hazard at those times.
    proportionality: dict[str, float] = field(default_factory=dict)  # p-values by term, and under "" for all together.


@dataclass(frozen=True, eq=False)
class RegressionResult:
    kind: ClassVar[str] = "regression"

    adjustment: Adjustment
    mean: Vector
    sd: Vector
    interval: Matrix
    pip: Vector
    lfsr: Vector
    raw: Vector  # Least squares for each column, given the others' shrunken values.
    scales: Vector  # The effect of one sd of each predictor, in sds of the response, is mean * scales.
    ridge: Vector | None
    covariance: Covariance | None
    credible_sets: tuple[tuple[int, ...], ...]
    covariate_mean: Vector
    covariate_sd: Vector
    intercept: float
    intercept_sd: float
    residual_sd: float
    rmse: float
    variance_explained: float  # An estimate for new rows, unless `explains_new_rows` is false.
    fitted_explained: float  # In the rows that were fitted.
    objective: float
    iterations: int
    prior: Matrix | None
    values: dict[str, float]
    curves: dict[str, Curve]
    observed: Observed | None
    cross_validation: CrossValidation | None = None
    prediction: Prediction | None = None
    table: TableFacts = field(default_factory=TableFacts)
    term_pip: dict[str, float] = field(default_factory=dict)  # For each predictor that is a category.
    family: str = "normal"  # It is "student" if heavy tails or wild rows were allowed for.
    link: Link | None = None  # With one, coefficients are ln ratios, and the residual sd is 1.
    noise_dof: float | None = None  # Of the Student-t, if one was fitted.
    explains_new_rows: bool = True  # A run that 0.1.0 saved has only the share in its own rows.

    @property
    def names(self) -> tuple[str, ...]:
        return self.adjustment.predictors.names

    @property
    def covariate_interval(self) -> Matrix:
        """95%, where there is a link and so no noise to estimate."""
        return self.covariate_mean[:, None] + np.outer(self.covariate_sd, [-Z_95, Z_95])

    @property
    def response_sd(self) -> float:
        """The unit of `mean * scales`."""
        return 1.0 if self.link else float(self.rmse / np.sqrt(1 - self.fitted_explained))


@dataclass(frozen=True, eq=False)
class StoredChain:
    """A chain that Ashwood sampled, with all that is needed to extend it."""

    points: NDArray[Any]  # steps x walkers x free coordinates
    log_density: Matrix
    burn_in: int
    proposal: dict[str, NDArray[Any]]
    centred: bool
    check_ln_z: float  # From importance sampling, apart from the chain.
    check_error: float
    diagnostics: tuple[Diagnostic, ...]  # Of the search for the posterior.
    sampler: str = "emcee"


@dataclass(frozen=True, eq=False)
class Predictive:
    """A model's curves over its data, at up to a few thousand rows in order of x."""

    x_label: str
    y_label: str
    rows: Indices
    x: Vector
    y: Vector
    errors: Vector
    band: Matrix  # The 2.5%, 50% and 97.5% points of the curve, one to a row.
    curves: Matrix  # A few draws of it.


@dataclass(frozen=True, eq=False)
class EvidenceResult:
    kind: ClassVar[str] = "evidence"

    ln_z: float
    error: float
    error_range: tuple[float, float]  # Below and above.
    verdict: Verdict
    diagnostics: tuple[Diagnostic, ...] = ()
    names: tuple[str, ...] = ()
    summary: Matrix | None = None  # For each parameter: mean, sd, and the 2.5%, 50% and 97.5% points.
    posterior: Matrix | None = None  # A few thousand draws.
    predictive: Predictive | None = None
    target: Matrix | None = None
    per_chain: Vector | None = None
    chain: StoredChain | None = None
    state: dict[str, NDArray[Any]] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    observations: str = ""  # A digest of the observed values; empty where the model does not name them.
    rows: str = ""  # A digest of which rows of which table were used.
    columns: tuple[str, ...] = ()  # Those that the model uses.
    observed: tuple[str, ...] = ()  # Those that it names as observed.
    normalized: bool = True
    suggested: dict[str, Any] = field(default_factory=dict)  # Changes to a chain's reading that would mend it.


type Result = RegressionResult | EvidenceResult


@np.errstate(all="ignore")
def summary_of(draws: Matrix) -> Matrix:
    """As `EvidenceResult.summary` has it."""
    summary: Matrix = np.c_[draws.mean(axis=0), draws.std(axis=0), np.percentile(draws, [2.5, 50, 97.5], axis=0).T]
    return summary


def warning_of(check: Diagnostic) -> Notice:
    """What a run says when the check fails."""
    return Notice(
        "failed_check", {"check": check.kind, "name": check.name, "value": check.value, "advice": check.advice}
    )
