"""The hooks that a plugin implements, and what each returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pluggy

from ashwood.api.basics import Steps, Vector
from ashwood.api.draws import ChainFile
from ashwood.api.evidence import Estimate, EvidenceData
from ashwood.api.options import NoOptions
from ashwood.api.regression import Family, Fit, RegressionData
from ashwood.api.sampling import Samples, SamplingData
from ashwood.api.tables import ImportSettings, PackedFile, Table, TableReader

API_VERSION = 1  # A plugin names the version that it was written for in its own ASHWOOD_API.

hookimpl = pluggy.HookimplMarker("ashwood")
hookspec = pluggy.HookspecMarker("ashwood")


@dataclass(frozen=True)
class Solver:
    """A regression method."""

    id: str
    label: str
    run: Callable[[RegressionData, Any], Steps[Fit]]
    options: type = NoOptions
    summary: str = ""
    citation: str = ""
    gives: tuple[Literal["sd", "pip", "predictions", "terms"], ...] = (
        "predictions",
    )  # "terms": it takes whole categories.
    needs: tuple[Literal["dense", "gram"], ...] = ("dense",)  # Float copies that it makes, for the memory check.
    takes_known_errors: bool = False  # Whether it holds the noise at `known_sigma`.
    families: tuple[Family, ...] = ("normal",)


@dataclass(frozen=True)
class Estimator:
    """A way to estimate the evidence."""

    id: str
    label: str
    run: Callable[[EvidenceData, Any], Steps[Estimate]]
    options: type = NoOptions
    summary: str = ""
    citation: str = ""
    needs: tuple[Literal["chain", "model"], ...] = ("chain",)  # It gets the model too, wherever there is one.
    effective_draws: int = 50_000  # How long a chain Ashwood should sample for it.
    listed: bool = True  # Whether users may choose it. The host's own cross-checks are not listed.


@dataclass(frozen=True)
class Sampler:
    """A way to draw from a model's posterior. It yields `Progress(step, walkers=positions)` for the live trace."""

    id: str
    label: str
    run: Callable[[SamplingData, Any], Steps[Samples]]
    options: type = NoOptions
    summary: str = ""
    citation: str = ""


@dataclass(frozen=True)
class Reader:
    """A file format. `read` returns None for a file with a matching suffix that is not its own."""

    id: str
    label: str
    suffixes: tuple[str, ...]
    read: Callable[[Path, ImportSettings, TableReader], Table | ChainFile | PackedFile | None]
    gives: Literal["table", "chain", "file"] = "table"
    needs_process: bool = False  # It holds the interpreter, so the window runs it apart. Every third party's is.


@dataclass(frozen=True, eq=False)
class Truth:
    """What generated a data set."""

    coefficients: dict[str, float] = field(default_factory=dict)  # By column or parameter name.
    mean: Vector | None = None  # The response without its noise.
    ln_z: dict[str, float] = field(default_factory=dict)  # By model text.


@dataclass(frozen=True)
class ExampleRun:
    """A run that an example suggests."""

    method: str
    options: dict[str, Any] = field(default_factory=dict)
    model: str = ""  # The name of one of the example's models; empty for a regression.
    folds: int = 0


@dataclass(frozen=True, eq=False)
class ExampleData:
    """A data set, ready to run."""

    table: Table | None = None
    response: str = ""
    raw: bool = False  # No intercept and no scaling.
    models: dict[str, str] = field(default_factory=dict)
    runs: tuple[ExampleRun, ...] = ()
    truth: Truth | None = None
    family: Family = "auto"
    event: str = ""  # The status beside a survival response.
    exposure: str = ""  # Beside a count.


@dataclass(frozen=True)
class Example:
    """An entry in the gallery."""

    id: str
    label: str
    summary: str
    load: Callable[[TableReader], ExampleData]


@dataclass(frozen=True)
class Simulator:
    """A data set that is made from options."""

    id: str
    label: str
    summary: str
    options: type
    make: Callable[[Any], ExampleData]


class Hooks:
    """Each hook returns a list."""

    @hookspec
    def solvers(self) -> list[Solver] | None:
        """Regression methods."""

    @hookspec
    def estimators(self) -> list[Estimator] | None:
        """Evidence estimators."""

    @hookspec
    def samplers(self) -> list[Sampler] | None:
        """Samplers of a model's posterior."""

    @hookspec
    def readers(self) -> list[Reader] | None:
        """Readers of tables and of chains."""

    @hookspec
    def examples(self) -> list[Example] | None:
        """Data sets for the gallery."""

    @hookspec
    def simulators(self) -> list[Simulator] | None:
        """Generators of simulated data."""
