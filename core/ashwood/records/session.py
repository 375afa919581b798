"""Data sets, models and runs. Everything is immutable, so a session can be saved while work goes on."""

import uuid
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from ashwood.api import ChainReading, Curve, Indices, Matrix, Table, Truth, Vector
from ashwood.records.requests import ModelText, Request, Roles
from ashwood.records.results import EvidenceResult, RegressionResult

Status: TypeAlias = Literal["running", "converged", "stalled", "limit", "cycling", "diverged", "stopped", "failed"]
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
    about: str = ""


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
    bad_input: bool = False  # It failed because of what it was given.
    trace: Trace = field(default_factory=Trace)
    regression: RegressionResult | None = None
    evidence: EvidenceResult | None = None

    @property
    def trusted(self) -> bool:
        return self.status == "converged" and (self.evidence is None or self.evidence.verdict == "reliable")


@dataclass(frozen=True, eq=False)
class Session:
    """Each dictionary is keyed by id, in the order of creation."""

    tables: dict[str, DataSet] = field(default_factory=dict)
    models: dict[str, ModelText] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    prior_odds: dict[str, float] = field(default_factory=dict)  # By model.
    notes: str = ""
