"""Data sets, models and runs. Everything is immutable, so a session can be saved while work goes on."""

import uuid
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from numpy.typing import NDArray

from ashwood.api import ChainReading, Curve, Genome, Indices, Matrix, Table, Truth, Vector
from ashwood.records.requests import ModelText, Request, Roles
from ashwood.records.results import EvidenceResult, Prediction, RegressionResult

type Status = Literal["running", "converged", "stalled", "limit", "cycling", "diverged", "stopped", "failed"]
BEFORE_IDS = " Their IDs: "  # What follows this in a warning is left out of a copy without the data.


def new_id() -> str:
    return uuid.uuid4().hex[:16]


@dataclass(frozen=True, eq=False)
class DataSet:
    id: str
    name: str
    table: Table | None  # None in a copy without the data.
    roles: Roles = field(default_factory=Roles)
    reading: ChainReading | None = None  # Set if the table holds posterior draws.
    truth: Truth | None = None
    true_response: str = ""  # The column that the truth explains.
    about: str = ""
    stripped_genome: Genome | None = None  # Kept where the table is left out.

    @property
    def genome(self) -> Genome | None:
        return self.table.genome if self.table else self.stripped_genome


@dataclass(frozen=True, eq=False)
class Paths:
    """Coefficients as a solver went, in the user's units. With many predictors a frame holds only the largest."""

    iterations: Vector
    columns: Indices  # frames x kept; one row serves all frames where every column is kept.
    values: Matrix


@dataclass(frozen=True, eq=False)
class Walkers:
    names: tuple[str, ...]
    steps: Vector
    values: NDArray[Any]  # steps x walkers x parameters


@dataclass(frozen=True, eq=False)
class Trace:
    curves: dict[str, Curve] = field(default_factory=dict)
    paths: Paths | None = None
    walkers: Walkers | None = None


@dataclass(frozen=True, eq=False)
class Run:
    id: str
    name: str
    request: Request
    status: Status = "running"
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0
    plugin: str = ""
    citation: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    notes: str = ""
    colour: int | None = None  # A place in the palette; otherwise by its place in the session.
    bad_input: bool = False  # It failed because of what it was given.
    trace: Trace = field(default_factory=Trace)
    regression: RegressionResult | None = None
    evidence: EvidenceResult | None = None

    @property
    def trusted(self) -> bool:
        return self.status == "converged" and (self.evidence is None or self.evidence.verdict == "reliable")

    def with_prediction(self, prediction: Prediction) -> Run:
        assert self.regression
        earlier = self.regression.prediction.warnings if self.regression.prediction else ()
        warnings = (*(warning for warning in self.warnings if warning not in earlier), *prediction.warnings)
        return replace(self, regression=replace(self.regression, prediction=prediction), warnings=warnings)


@dataclass(frozen=True, eq=False)
class Session:
    """Each dictionary is keyed by id, in the order of creation."""

    tables: dict[str, DataSet] = field(default_factory=dict)
    models: dict[str, ModelText] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    prior_odds: dict[str, float] = field(default_factory=dict)  # By model.
    truths: dict[str, Truth] = field(default_factory=dict)  # Of example models that have no table.
    notes: str = ""

    @property
    def genomes(self) -> dict[str, Genome]:
        return {key: data.genome for key, data in self.tables.items() if data.genome}
