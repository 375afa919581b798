"""Arrays, DataFrames and paths as tables."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ashwood.api import ImportSettings, InputError, Table, TableStep
from ashwood.engine.inputs.places import open_data
from ashwood.engine.registry.plugins import Registry
from ashwood.tables.columns import infinite_faults
from ashwood.tables.editing import only_columns, side_by_side
from ashwood.tables.reader import HostTableReader


def as_table(data: Any, stem: str = "x", single: bool = False, settings: ImportSettings = ImportSettings()) -> Table:
    """The columns of an array are named x1, x2 and so on, or just by the stem if there is a `single` one."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        table = open_data(Registry(), os.fspath(data), settings, to_predict=True).table
        assert table
        return table
    if hasattr(data, "to_frame"):
        data = data.to_frame(stem if data.name is None else data.name)
    if hasattr(data, "toarray"):
        data = data.toarray()
    if not (hasattr(data, "columns") or isinstance(data, Mapping)):
        try:
            array = np.ma.filled(data.astype(np.float64), np.nan) if np.ma.isMaskedArray(data) else np.asarray(data)
        except ValueError as error:
            raise InputError(f"The rows of {stem} differ in length.") from error
        if array.dtype.names:
            records: Any = array
            return as_table({name: records[name] for name in array.dtype.names})
        if array.ndim not in (1, 2) or not array.size or array.dtype.kind == "c":
            raise InputError(
                f"{stem} must be a vector or matrix of real numbers, but has shape {array.shape} and type "
                f"{array.dtype}."
            )
        array = array.reshape(len(array), -1)
        names = (stem,) if single and array.shape[1] == 1 else tuple(f"{stem}{j}" for j in range(1, array.shape[1] + 1))
        if array.dtype.kind in "biuf":
            return _of_numbers(names, array)
        data = dict(zip(names, array.T, strict=True))
    import pandas as pd

    try:
        frame = data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)
    except ValueError as error:
        raise InputError(f"The columns do not make a table: {error}.") from error
    return HostTableReader().frame(frame.infer_objects(), settings)


def _of_numbers(names: tuple[str, ...], array: Any) -> Table:
    """Floats and genotype bytes are not copied."""
    block = array if array.dtype == np.int8 else array.astype(np.float64, copy=False)
    table = Table(names, (block,), np.arange(len(names)))
    return replace(table, faults=infinite_faults(table))


def beside(table: Table, data: Any, stem: str, like: Any) -> tuple[Table, tuple[str, ...]]:
    """The table with more columns, and their names. `like` is what the table was made from."""
    if (
        hasattr(data, "iloc")
        and hasattr(like, "iloc")
        and not data.index.equals(like.index)
        and set(data.index) == set(like.index)
    ):
        raise InputError(f"X and {stem} have the same index in different orders. Align them first.")
    extra = as_table(data, stem, single=True)
    if extra.rows != table.rows:
        raise InputError(f"X has {table.rows:,} rows, but {stem} has {extra.rows:,}.")
    renamed = {}
    for name in extra.names:
        # The same column, as in fit(frame, frame["y"]), takes its new role and is not a predictor as well.
        same = name in table.positions and np.array_equal(table.numbers(name), extra.numbers(name), equal_nan=True)
        renamed[name] = name if same or name not in table.positions else f"{name} ({stem})"
    new = {name: own for name, own in renamed.items() if own not in table.positions}
    return side_by_side(table, only_columns(extra, new)) if new else table, tuple(renamed.values())


def steps_from(**given: Any) -> list[TableStep]:
    """From keywords that are named as the steps are. Each is one text or number, or a list of them."""
    steps = []
    for keyword, value in given.items():
        for item in value if isinstance(value, list | tuple) else [value]:
            if item is not None and item is not False:
                steps.append(TableStep(keyword.replace("_", "-"), "" if item is True else str(item)))
    return steps


def with_answers(table: Table, missing_code: Any, date_order: str | None) -> Table:
    if not (steps := steps_from(missing_code=missing_code, date_order=date_order)):
        return table
    from ashwood.preparation.steps import with_steps

    return with_steps(table, steps)
