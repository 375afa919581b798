"""Data sets, models and runs. Everything is immutable, so a session can be saved while work goes on."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from numpy.typing import NDArray

from ashwood.api import ChainReading, Curve, Genome, Indices, Matrix, Notice, Table, Truth, Vector, Verdict
from ashwood.records.catalogue import Catalogue, Entry, new_id, new_revision
from ashwood.records.problems import ModelText, Problem, Question, Roles, model_of, prior_width_of
from ashwood.records.requests import Request
from ashwood.records.results import EvidenceResult, Prediction, RegressionResult, Result

type Status = Literal["running", "converged", "stalled", "limit", "cycling", "diverged", "stopped", "failed"]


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
    renamed: str = ""  # As for a model.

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
    warnings: tuple[Notice, ...] = ()
    seconds: float = 0.0
    plugin: str = ""
    sampler_plugin: str = ""  # If it sampled a chain.
    citation: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    notes: str = ""
    colour: int | None = None  # A place in the palette; otherwise by its place in the session.
    bad_input: bool = False  # It failed because of what it was given.
    screened: bool = False  # It comes from a copy without the data, and holds only what may be shared.
    renamed: str = ""  # As for a model.
    trace: Trace = field(default_factory=Trace)
    result: Result | None = None

    @property
    def problem(self) -> Problem:
        return self.request.problem

    def result_if[Kind: Result](self, kind: type[Kind]) -> Kind | None:
        """For code that deals with one kind of result alone."""
        return self.result if isinstance(self.result, kind) else None

    @property
    def trusted(self) -> bool:
        is_doubted = isinstance(self.result, EvidenceResult) and self.result.verdict != "reliable"
        return self.status == "converged" and not is_doubted

    @property
    def prediction(self) -> Prediction | None:
        return self.result.prediction if isinstance(self.result, RegressionResult) else None

    def with_problem(self, problem: Problem) -> Run:
        return replace(self, request=replace(self.request, problem=problem))

    def with_prediction(self, prediction: Prediction) -> Run:
        assert isinstance(self.result, RegressionResult)
        earlier = self.prediction.warnings if self.prediction else ()
        warnings = (*(warning for warning in self.warnings if warning not in earlier), *prediction.warnings)
        return replace(self, result=replace(self.result, prediction=prediction), warnings=warnings)


def with_table(data: DataSet, table: Table) -> DataSet:
    """Other values always get another id, since a second writer of the file may have runs on the old ones."""
    if table is data.table:
        return data
    has_same_rows = data.table and table.rows == data.table.rows
    truth = data.truth and (data.truth if has_same_rows else replace(data.truth, mean=None))
    return replace(data, id=new_id(), table=table, truth=truth and replace(truth, ln_z={}))


def with_name(item: DataSet | ModelText | Run, name: str) -> DataSet | ModelText | Run:
    return replace(item, name=name, renamed=new_revision())


@dataclass(frozen=True, kw_only=True)
class TableEntry(Entry):
    has_data: bool
    holds_draws: bool
    digest: str = ""  # Of its values, once it is in a file.


@dataclass(frozen=True, kw_only=True)
class RunEntry(Entry):
    status: Status
    question: Question
    table: str
    model: str
    method: str
    seed: int
    prior_width: float
    colour: int | None
    verdict: Verdict | None
    ln_z: float | None
    screened: bool

    @property
    def subject(self) -> str:
        """The id of its model, or else of its table."""
        return self.model or self.table


class Tables(Catalogue[TableEntry, DataSet]):
    @staticmethod
    def entry_for(item: DataSet) -> TableEntry:
        return TableEntry(id=item.id, name=item.name, has_data=bool(item.table), holds_draws=bool(item.reading))


class Runs(Catalogue[RunEntry, Run]):
    @staticmethod
    def entry_for(item: Run) -> RunEntry:
        request, model, result = item.request, model_of(item.problem), item.result_if(EvidenceResult)
        return RunEntry(
            id=item.id,
            name=item.name,
            status=item.status,
            question=item.problem.question,
            table=item.problem.table,
            model=model.id if model else "",
            method=request.method,
            seed=request.seed,
            prior_width=prior_width_of(item.problem),
            colour=item.colour,
            verdict=result.verdict if result else None,
            ln_z=result.ln_z if result and math.isfinite(result.ln_z) else None,
            screened=item.screened,
        )


@dataclass(frozen=True, eq=False)
class Session:
    """Tables, models and runs are each keyed by id, in the order of creation."""

    tables: Tables = field(default_factory=Tables)
    models: dict[str, ModelText] = field(default_factory=dict)
    runs: Runs = field(default_factory=Runs)
    prior_odds: dict[str, float] = field(default_factory=dict)  # By model.
    truths: dict[str, Truth] = field(default_factory=dict)  # Of example models that have no table.
    notes: str = ""

    def as_read(self) -> Session:
        return replace(self, tables=self.tables.as_read(), runs=self.runs.as_read())

    @property
    def genomes(self) -> dict[str, Genome]:
        return {key: data.genome for key, data in self.tables.items() if data.genome}
