"""What a user wants to know, apart from how it is to be found. Each kind is a type, with only its own fields."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, assert_never

from ashwood.api import ChainReading, option

type Question = Literal["regression", "evidence"]  # Problems that ask the same share their methods and their results.


@dataclass(frozen=True)
class Roles:
    """What each column of a table does in a regression."""

    response: str = ""
    predictors: tuple[str, ...] | None = None  # None: every column of numbers or categories with no other role.
    covariates: tuple[str, ...] = ()
    errors: str = ""  # Each row's known noise sd.
    weights: str = ""  # Each row's relative precision.
    id: str = ""
    ignored: tuple[str, ...] = ()
    missing: Literal["fill", "mean", "drop"] = option(
        "fill", "Fill a missing predictor from the others and allow for the doubt, use its plain mean, or drop the row."
    )
    intercept: bool = option(True, "Fit a constant term, without shrinkage.")
    standardize: bool = option(True, "Scale the predictors and the response, so that units do not matter.")
    family: Literal["auto", "normal", "student", "binary", "ordinal", "count", "survival"] = option(
        "auto", "The kind of response. Left at auto: binary for two values, else normal, allowing for outliers."
    )
    groups: tuple[str, ...] | None = None  # Their rows share a random level. None: every column of repeated IDs.
    positive: str = ""  # The value of a binary response, or of the event column, that is the event.
    event: str = ""  # Whether each time ended in the event, or was censored.
    exposure: str = ""  # What each count is in proportion to.
    interactions: bool = option(
        False, "Also offer products of pairs of predictors, and squares, under a stricter prior."
    )


@dataclass(frozen=True)
class ModelText:
    id: str
    name: str
    text: str
    table: str = ""  # The id of a data set, if the model has one.
    renamed: str = ""  # When the user last named it. Later ones sort later.


@dataclass(frozen=True)
class RegressionProblem:
    """Which of a table's columns explain its response?"""

    kind: ClassVar[str] = "regression"
    question: ClassVar[Question] = "regression"

    table: str  # The id of a data set.
    roles: Roles
    folds: int = 0
    earlier: dict[str, float] = field(default_factory=dict)  # Coefficients to start from.


@dataclass(frozen=True)
class ModelProblem:
    """What is the evidence of a typed model?"""

    kind: ClassVar[str] = "model"
    question: ClassVar[Question] = "evidence"

    model: ModelText
    prior_width: float = 1.0

    @property
    def table(self) -> str:
        return self.model.table


@dataclass(frozen=True)
class ChainProblem:
    """What is the evidence behind a table of posterior draws?"""

    kind: ClassVar[str] = "chain"
    question: ClassVar[Question] = "evidence"

    table: str
    reading: ChainReading


type Problem = RegressionProblem | ModelProblem | ChainProblem


def model_of(problem: Problem) -> ModelText | None:
    return problem.model if isinstance(problem, ModelProblem) else None


def prior_width_of(problem: Problem) -> float:
    return problem.prior_width if isinstance(problem, ModelProblem) else 1.0


def subject_of(problem: Problem) -> str:
    """The id of its model, or else of its table. Prior odds are stored under it."""
    return problem.model.id if isinstance(problem, ModelProblem) else problem.table


def without_ids(problem: Problem) -> Problem:
    """What it asks of its table, whatever anything is called."""
    match problem:
        case RegressionProblem() | ChainProblem():
            return replace(problem, table="")
        case ModelProblem():
            return replace(problem, model=ModelText("", "", problem.model.text))
        case _:
            assert_never(problem)
