"""What each run rests on, found from the rows that it used."""

from dataclasses import dataclass, field
from typing import NamedTuple, assert_never

from ashwood.api import Indices, InputError, Table
from ashwood.records.problems import ChainProblem, ModelProblem, RegressionProblem, Roles
from ashwood.records.results import Adjustment, RegressionResult
from ashwood.records.session import Run, Tables
from ashwood.sessions.copies import evidence, regression
from ashwood.sessions.copies.categories import LEAST_ROWS, Use, scant_columns

MOST_WEIGHT = 0.8  # With more of the weight, one row is all but the weighted mean.
FAILED = "that failed, since their messages may quote cells"
UNCHECKED = "that cannot be checked, since the session lacks their data"
TOO_FEW = f"whose result rests on fewer than {LEAST_ROWS} rows"


class Fitted(NamedTuple):
    """A regression's rows and terms."""

    table: Table
    rows: Indices
    adjustment: Adjustment
    weighted_by: str


@dataclass(frozen=True, eq=False)
class Basis:
    obstacle: str = ""  # Why the run cannot stay.
    uses: list[Use] = field(default_factory=list)
    scant: set[str] = field(default_factory=set)
    fitted: Fitted | None = None
    parameters: evidence.Parameters | None = None  # A typed model's.


class Examiner:
    """Runs that share their rows and columns, as those of a batch do, share the work."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._known: dict[object, Basis] = {}

    def basis_of(self, run: Run) -> Basis:
        problem = run.problem
        if run.status == "failed":
            return Basis(FAILED)
        if run.screened or not problem.table or run.result is None:
            return Basis()
        data = self._tables.get(problem.table)
        table = data.table if data else None
        try:
            match problem:
                case RegressionProblem():
                    result = run.result_if(RegressionResult)
                    return self._of_regression(result, problem.roles, table) if result and table else Basis(UNCHECKED)
                case ModelProblem():
                    return self._of_model(problem.model.text, table) if table else Basis(UNCHECKED)
                case ChainProblem():
                    return Basis()
                case _:
                    assert_never(problem)
        except InputError, LookupError:  # The run does not fit its table.
            return Basis(UNCHECKED)

    def _of_regression(self, result: RegressionResult, roles: Roles, table: Table) -> Basis:
        if not result.observed or result.observed.rows.max(initial=0) >= table.rows:
            return Basis(UNCHECKED)
        rows, adjustment = result.observed.rows, result.adjustment
        weights, weighted_by = result.observed.noise**-2, roles.errors or roles.weights
        events = len(rows) if result.observed.events is None else result.observed.events.sum()
        if (
            scant_columns(table, [roles.response], rows)
            or events < LEAST_ROWS
            or weights.max() > MOST_WEIGHT * weights.sum()
        ):
            return Basis(TOO_FEW)
        key = table, rows.tobytes(), weighted_by, adjustment.predictors.subjects, adjustment.covariates.columns
        if key not in self._known:
            uses = list(regression.uses_in(result, table, rows))
            scant = scant_columns(table, regression.numeric_columns(result), rows)
            scant |= regression.scant_products(adjustment.predictors, table, rows)
            self._known[key] = Basis("", uses, scant, Fitted(table, rows, adjustment, weighted_by))
        return self._known[key]

    def _of_model(self, text: str, table: Table) -> Basis:
        if (key := (table, text)) not in self._known:
            found = evidence.parameters_of(text, table)
            obstacle = TOO_FEW if 0 < len(found.rows) < LEAST_ROWS else ""
            self._known[key] = Basis(obstacle, list(found.by_category.values()), parameters=found)
        return self._known[key]
