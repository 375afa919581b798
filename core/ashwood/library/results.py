"""What Python gets back."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from ashwood.api import ImportSettings, InputError, Matrix, Table, Vector
from ashwood.library.tables import as_table, with_answers
from ashwood.records.problems import RegressionProblem
from ashwood.records.results import Prediction, RegressionResult
from ashwood.records.session import Run
from ashwood.tables.editing import renumbered
from ashwood.views.data.descriptives import Described, as_text, descriptives_record
from ashwood.views.json_values import Record
from ashwood.views.summary import summarise
from ashwood.wording import sentences


class Predicted(NamedTuple):
    values: Vector  # For ratings, a row of probabilities for each new row.
    intervals: Matrix  # 95%
    warnings: tuple[str, ...]


def predicted(run: Run, X: Any, missing_code: Any = (), date_order: str | None = None) -> Prediction:
    from ashwood.engine.regression.new_rows import predict_table, settings_to_predict

    if not (isinstance(run.result, RegressionResult) and isinstance(run.problem, RegressionProblem)):
        raise InputError("Only a regression run with a result can predict.")
    result, roles = run.result, run.problem.roles
    table = as_table(X, settings=settings_to_predict(result, ImportSettings()))
    wanted = (*result.adjustment.predictors.columns, *result.adjustment.covariates.columns)
    if not (hasattr(X, "columns") or isinstance(X, Table | Mapping)) and table.settings is None:
        if len(table.names) == len(wanted) and not set(wanted) <= set(table.names):
            if roles.predictors or not all(re.fullmatch(r"z\d*", name) for name in roles.covariates):
                raise InputError("The fit chose its columns by name, so give the new rows as a DataFrame.")
            faults = {wanted[table.positions[name]]: fault for name, fault in table.faults.items()}
            # Its columns are those that the fit saw, so they need no step but the answers about codes.
            table = Table(wanted, table.blocks, table.order, faults=faults, dates=result.table.dates)
            table = replace(table, steps=tuple(step for step in result.table.steps if step.kind != "missing-code"))
        elif len(table.names) > len(wanted) and not (roles.predictors or roles.ignored or run.screened):
            raise InputError(f"The fit has {len(wanted):,} columns, but this array has {len(table.names):,}.")
    if any(step.kind == "filter" for step in table.steps):  # The caller chose these rows, and expects no others.
        table = renumbered(table)
    return predict_table(result, roles, with_answers(table, missing_code, date_order))


class Result:
    """The keys of the command line's JSON are its attributes. `run` is the whole stored run."""

    def __init__(self, run: Run, record: Record | None = None) -> None:
        self.run = run
        if record is not None:
            self.record = record

    @cached_property
    def record(self) -> Record:
        return summarise([self.run], {})[0]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("run", "record"):
            raise AttributeError(name)
        return self.record[name] if name in self.record else getattr(self.record, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.record]

    def __repr__(self) -> str:
        return "\n".join([f"{self.run.name}. {self.summary}", *(f"Warning: {warning}" for warning in self.warnings)])

    def prediction(self, X: Any, **answers: Any) -> Predicted:
        """Values, 95% intervals and warnings for new rows. Columns match by name, or an array's by position.

        `missing_code` and `date_order` settle what the new rows leave in doubt.
        """
        found = predicted(self.run, X, **answers)
        return Predicted(
            found.values if found.probabilities is None else found.probabilities,
            found.intervals,
            tuple(sentences(found.warnings)),
        )

    def predict(self, X: Any, **answers: Any) -> Vector:
        return self.prediction(X, **answers).values


class Descriptives(Record):
    """The keys of the command line's JSON are its attributes. It prints as a table."""

    def __init__(self, found: Described) -> None:
        super().__init__(descriptives_record(found))
        self._found = found

    def __repr__(self) -> str:
        return as_text(self._found)


class OpenedSession(NamedTuple):
    runs: list[Result]
    tables: dict[str, Any]  # DataFrames by name. Empty in a copy without the data.
    models: dict[str, str]
    notes: str
