"""pandas DataFrames as tables, and back."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from ashwood.api import MILLISECONDS_A_DAY, ImportSettings, InputError, Table
from ashwood.tables.building import MOST_APART, Blocks, build_table, factorise, tidy_names, wanted_types
from ashwood.tables.cells.dates import days_of, kind_of_days
from ashwood.tables.columns import Column, Text, as_block, compact, to_bytes, whole_columns


def _long_ids(values: pd.Series[Any]) -> Column:
    """Whole numbers that floats would run together."""
    codes, distinct = pd.factorize(values, sort=True)
    return Column(codes.astype(np.int32), tuple(pyarrow.array(distinct).cast(pyarrow.string()).to_pylist()))


def _moments(values: pd.Series[Any]) -> Column:
    if values.dtype.kind == "m":
        return Column(days_of(values.astype("timedelta64[us]").to_numpy()), date="time")
    if values.dt.tz is not None:
        values = values.dt.tz_convert("UTC").dt.tz_localize(None)
    days = days_of(values.astype("datetime64[us]").to_numpy())
    return Column(days, date=kind_of_days(days))


def _declared_categories(values: pd.Series[Any]) -> Text:
    return Text(values.cat.codes.to_numpy().astype(np.int32), list(map(str, values.cat.categories))).without_unused()


def _numbers(frame: pd.DataFrame, positions: list[int]) -> Blocks:
    """Few columns are each a block of their own, which spares a copy."""
    if len(positions) <= MOST_APART:
        blocks = []
        for index in positions:
            column = frame.iloc[:, index]
            is_plain = isinstance(column.dtype, np.dtype)
            values = compact(column.to_numpy() if is_plain else column.to_numpy(np.float64, na_value=np.nan))
            blocks.append((np.array([index]), as_block(np.ascontiguousarray(values))))
        return blocks
    values, places = frame.iloc[:, positions].to_numpy(np.float64, na_value=np.nan), np.array(positions)
    whole = whole_columns(values)
    return [(places[whole], to_bytes(values[:, whole])), (places[~whole], values[:, ~whole] if whole.any() else values)]


def table_from_frame(frame: pd.DataFrame, settings: ImportSettings) -> Table:
    if not frame.size:
        raise InputError("The table is empty.")
    wanted = wanted_types(tidy_names(list(frame.columns))[0], settings)
    others, declared, numeric = dict[int, Text | Column](), {}, []
    for index, kind in enumerate(frame.dtypes):
        own = wanted.get(index)
        if kind.kind in "biuf" and own in (None, "number"):
            if kind.kind in "iu" and not own and kind.itemsize == 8 and _is_long(frame.iloc[:, index]):
                others[index] = _long_ids(frame.iloc[:, index])
            else:
                numeric.append(index)
        elif kind.kind in "mM" and own not in ("text", "verbatim"):
            others[index] = _moments(frame.iloc[:, index])
        elif isinstance(kind, pd.CategoricalDtype):
            others[index] = _declared_categories(frame.iloc[:, index])
            declared[index] = "ordered" if kind.ordered else "category"
        else:
            text = factorise(frame.iloc[:, index])
            is_float = kind.kind == "f"  # Its 3 is written 3.0.
            others[index] = Text(text.codes, [level.removesuffix(".0") for level in text.levels]) if is_float else text
    settings = ImportSettings(sheet=settings.sheet, types=settings.types)
    return build_table(list(frame.columns), _numbers(frame, numeric), others, settings, declared=declared)


def _is_long(values: pd.Series[Any]) -> bool:
    return bool(values.count() and (values.max() > 2**53 or values.min() < -(2**53)))


def _column(table: Table, name: str) -> Any:
    if name in table.levels:
        return pd.Categorical.from_codes(table.stored(name), pd.Index(table.levels[name]))
    if name not in table.dates:
        return table.numbers(name)
    milliseconds = np.round(table.numbers(name) * MILLISECONDS_A_DAY)
    return milliseconds.astype("timedelta64[ms]" if table.dates[name] == "time" else "datetime64[ms]")


def to_frame(table: Table) -> pd.DataFrame:
    return pd.DataFrame({name: _column(table, name) for name in table.names})
