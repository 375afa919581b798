"""What the window, the command line and Python all ask the engine for."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ashwood.api import ChainReading, option


@dataclass(frozen=True)
class Roles:
    """What each column of a table does in a regression."""

    response: str = ""
    predictors: tuple[str, ...] | None = None  # None: every numeric column that has no other role.
    covariates: tuple[str, ...] = ()
    errors: str = ""  # Each row's known noise sd.
    weights: str = ""  # Each row's relative precision.
    id: str = ""
    ignored: tuple[str, ...] = ()
    missing: Literal["mean", "drop"] = option("mean", "Fill a missing predictor with its mean, or drop the row.")
    intercept: bool = option(True, "Fit a constant term, without shrinkage.")
    standardize: bool = option(True, "Scale the predictors and the response, so that units do not matter.")


@dataclass(frozen=True)
class ModelText:
    id: str
    name: str
    text: str
    table: str = ""  # The id of a data set, if the model has one.
    renamed: str = ""  # When the user last named it. Later ones sort later.


@dataclass(frozen=True)
class Request:
    """Everything that a run is made from, but for the table itself. Exactly one of roles, model and reading is set."""

    method: str
    options: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    table: str = ""
    roles: Roles | None = None
    folds: int = 0
    earlier: dict[str, float] = field(default_factory=dict)  # Coefficients to start from.
    model: ModelText | None = None
    prior_width: float = 1.0
    reading: ChainReading | None = None

    def __post_init__(self) -> None:
        """A session file gives lists where there were tuples."""
        options = {name: tuple(value) if isinstance(value, list) else value for name, value in self.options.items()}
        object.__setattr__(self, "options", options)

    @property
    def is_regression(self) -> bool:
        return self.roles is not None


def same_posterior(one: Request, other: Request) -> bool:
    """Whether two requests would draw the same chain."""
    keys = [
        (r.model and r.model.text, r.reading, r.table, r.seed, r.prior_width, r.options.get("walkers"))
        for r in (one, other)
    ]
    return keys[0] == keys[1]
