"""A table of results as plain data, which the window, the terminal and the report all show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ashwood.api import Indices, Truth, Vector
from ashwood.records.options import as_text
from ashwood.records.problems import model_of
from ashwood.records.session import Run
from ashwood.wording import sentence


@dataclass(frozen=True)
class Heading:
    """A column's title, and how its numbers are written."""

    text: str
    meaning: str = ""
    digits: Literal["general", "probability", "rough", "exact", "location", "cell"] = "general"


MEAN = Heading("Mean", "The posterior mean, in your units.", "location")
SD = Heading("sd", "The posterior standard deviation.")
LOW = Heading("2.5%", "The lower end of the 95% interval.", "location")
HIGH = Heading("97.5%", "The upper end of the 95% interval.", "location")
VALUE = Heading("Value", digits="location")
ERROR = Heading("Error", "One standard deviation.", "rough")
ITS_ERROR = Heading("Its error", digits="rough")
DISTANCE = Heading("Distance in sds", "How far the estimate is from the truth, in its own standard errors.", "rough")

type Columns = dict[Heading, Any]  # Each is an array of numbers or a sequence of strings.


@dataclass(frozen=True, eq=False)
class Sheet:
    kind: str  # What code knows it by.
    title: str
    columns: Columns
    order: Indices | None = None  # The rows that matter most first.
    warnings: Sequence[str] = ()
    # For each row, if the sheet has them:
    keys: Sequence[str] = ()  # The id of its run.
    coefficients: Sequence[str] = ()  # The name of its coefficient.
    meanings: Sequence[str] = ()
    spreads: Vector | None = None  # Its sd or the like. A location is written finely enough to show that.
    alarms: dict[Heading, Sequence[bool]] = field(default_factory=dict)  # Which of a column's cells are bad news.
    odds: Heading | None = None  # The column in which the user may edit prior odds.

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def rows(self) -> Indices:
        return np.arange(len(self)) if self.order is None else self.order

    @property
    def headers(self) -> list[str]:
        return [heading.text for heading in self.columns]

    def text(self, heading: Heading, row: int) -> str:
        value = self.columns[heading][row]
        if isinstance(value, str):
            return value
        if np.isnan(value):
            return ""
        if heading.digits == "probability":
            return f"{value:.3f}" if value >= 0.001 or value == 0 else f"{value:.0e}"
        if heading.digits == "rough" and abs(value) < 100:
            return f"{value:.2g}"
        if heading.digits == "exact" and abs(value) < 1e10:
            return f"{value:.4f}"
        if (
            heading.digits in ("location", "cell")
            and self.spreads is not None
            and self.spreads[row] < 0.03 * abs(value)
        ):
            return f"{value:.15g}" if heading.digits == "cell" else resolved(value, self.spreads[row])
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e10 else f"{value + 0.0:.4g}"


def resolved(value: float, spread: float) -> str:
    """With two digits of the spread, however large the value is beside it. A Julian date needs a dozen."""
    if not np.isfinite(value):
        return str(value)
    if not spread > 0:
        return f"{value:.12g}"
    size = math.floor(math.log10(abs(value) or spread))
    digits = min(max(size - math.floor(math.log10(spread)) + 2, size + 1 if size < 10 else 4, 4), 16)
    return f"{value:.{digits}g}"


NO_SHEET = Sheet("", "", {Heading(""): ()})


def filled(columns: Columns) -> Columns:
    """Without the columns that are empty."""
    return {
        heading: values
        for heading, values in columns.items()
        if (not np.isnan(values).all() if isinstance(values, np.ndarray) else any(values))
    }


def by_row(rows: Sequence[dict[Heading, Any]]) -> Columns:
    columns = {heading: [row[heading] for row in rows] for heading in rows[0]}
    return filled(
        {
            heading: values if isinstance(values[0], str) else np.array(values, dtype=np.float64)
            for heading, values in columns.items()
        }
    )


def beside_truth(names: Sequence[str], mean: Vector, sd: Vector, truth: Truth | None) -> Columns:
    known = truth.coefficients if truth else {}
    values = np.array([known.get(name, np.nan) for name in names]) if known else np.full(len(names), np.nan)
    with np.errstate(all="ignore"):
        return {Heading("Truth", digits="location"): values, DISTANCE: np.abs(mean - values) / sd}


def warnings_of_each(runs: Sequence[Run]) -> list[str]:
    return [f"{run.name}: {sentence(warning)}" for run in runs for warning in run.warnings]


def details(run: Run) -> Sheet:
    request, model, item = run.request, model_of(run.problem), Heading("Item")
    rows = [("Warning", sentence(warning)) for warning in run.warnings]
    rows += [("Method", request.method), ("Seed", str(request.seed)), ("Seconds", f"{run.seconds:.2f}")]
    rows += [(f"Option {name}", as_text(value) or "automatic") for name, value in request.options.items()]
    rows += [("Plugin", f"{run.plugin} {run.versions.get('plugin', '')}")]
    rows += (
        [("Sampler's plugin", f"{run.sampler_plugin} {run.versions.get('sampler', '')}")] if run.sampler_plugin else []
    )
    rows += [("Ashwood", run.versions.get("ashwood", ""))]
    rows += [("Cite", run.citation)] if run.citation else []
    rows += [("Model", line) for line in model.text.splitlines()] if model else []
    columns = {item: [name for name, _ in rows], VALUE: [value for _, value in rows]}
    return Sheet(
        "details", "Details", columns, alarms={item: [place < len(run.warnings) for place in range(len(rows))]}
    )
