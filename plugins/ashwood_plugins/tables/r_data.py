"""R's .rds and .RData. rdata parses them; its own conversion would lose dates, labels and repeated names."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ashwood.api import MILLISECONDS_A_DAY, ImportSettings, InputError, PackedFile, Table, TableReader
from ashwood_plugins.tables.archives import compressed_within
from ashwood_plugins.tables.parts import as_damage, as_one_of, chosen, first_bytes, labelled, table_of

type RObject = Any
NUMBERS = ("REAL", "INT", "LGL")


def _resolved(item: RObject) -> RObject:
    return item.referenced_object or item


def _pairs(item: RObject | None) -> Iterator[tuple[str, RObject]]:
    """Of an object's attributes, or of a workspace."""
    while item and item.info.type.name == "LIST":
        yield _resolved(item.tag).value.value.decode(errors="replace"), _resolved(item.value[0])
        item = item.value[1]


class _Converter:
    def __init__(self, encoding: str, settings: ImportSettings) -> None:
        self._encoding, self._settings = encoding, settings
        self.notes: list[str] = []
        self.value_labels: dict[str, dict[Any, str]] = {}

    def strings(self, item: RObject | None) -> list[Any]:
        from rdata.conversion import convert_char

        is_text = item and item.info.type.name == "STR"
        return [convert_char(each, default_encoding=self._encoding) for each in item.value] if item and is_text else []

    def is_table(self, item: RObject) -> bool:
        own = dict(_pairs(item.attributes))
        is_matrix = item.info.type.name in (*NUMBERS, "STR") and "dim" in own and len(own["dim"].value) == 2
        return is_matrix or "data.frame" in self.strings(own.get("class"))

    def tables(self, name: str, item: RObject) -> Iterator[tuple[str, RObject]]:
        """Itself, or those of a list."""
        own = dict(_pairs(item.attributes))
        if self.is_table(item):
            yield name, item
        elif item.info.type.name == "VEC" and "class" not in own:
            names = self.strings(own.get("names")) or range(1, len(item.value) + 1)
            yield from (
                (f"{name}${key}".lstrip("$"), each)
                for key, each in zip(names, item.value, strict=True)
                if self.is_table(each)
            )

    def _plain(self, item: RObject) -> Any:
        if item.info.type.name == "STR":
            return np.array(self.strings(item), object)
        if np.ma.isMaskedArray(item.value):
            return np.ma.filled(item.value.astype(np.float64), np.nan)
        return item.value

    def vector(self, name: str, item: RObject) -> Any:
        import pandas as pd

        own, values = dict(_pairs(item.attributes)), self._plain(item)
        classes = self.strings(own.get("class"))
        if "factor" in classes:
            places, levels = pd.factorize(np.array(self.strings(own["levels"]), object))  # NA can be a level.
            codes = np.append(-1, places)[np.nan_to_num(values).astype(np.int64)]
            return pd.Categorical.from_codes(codes, pd.Index(levels), ordered="ordered" in classes)
        if "Date" in classes or "POSIXct" in classes:
            milliseconds = values * float(MILLISECONDS_A_DAY if "Date" in classes else 1000)
            return np.round(milliseconds).astype("datetime64[ms]")
        if "hms" in classes:
            return np.round(values * 1000.0).astype("timedelta64[ms]")
        if "integer64" in classes:
            return pd.arrays.IntegerArray(values.view(np.int64), values.view(np.int64) == np.iinfo(np.int64).min)
        if "na_values" in own:  # These three are haven's, for data that came from SPSS or Stata.
            values = np.where(np.isin(values, self._plain(own["na_values"])), np.nan, values)
        if "na_range" in own:
            values = np.where(
                (values >= own["na_range"].value[0]) & (values <= own["na_range"].value[1]), np.nan, values
            )
        if codes := own.get("labels"):
            names = self.strings(dict(_pairs(codes.attributes)).get("names"))
            self.value_labels[name] = dict(zip(self._plain(codes).tolist(), names, strict=False))
            return labelled(name, values, self.value_labels[name], self._settings)
        return values

    def columns(self, name: str, item: RObject) -> Iterator[tuple[str, Any, str, str]]:
        """Of a data frame, a matrix or a vector: each one's name, values, label and unit."""
        own, kind = dict(_pairs(item.attributes)), item.info.type.name
        if kind == "VEC" and self.is_table(item):
            for key, each in zip(self.strings(own["names"]), item.value, strict=True):
                yield from self.columns(f"{name}.{key}" if name else key or "", each)
        elif kind not in (*NUMBERS, "STR") or ("dim" in own and len(own["dim"].value) > 2):
            self.notes.append(f"Left out {name}, which is not a plain column.")
        elif self.is_table(item):
            matrix = self._plain(item).reshape(own["dim"].value[::-1])
            names = self.strings(own["dimnames"].value[1]) if "dimnames" in own else []
            for place, values in enumerate(matrix):
                key = names[place] if names else f"{'' if name else 'V'}{place + 1}"
                yield (name if len(matrix) == 1 else f"{name}.{key}") if name else key, values, "", ""
        else:
            label, unit = ("".join(filter(None, self.strings(own.get(key))[:1])) for key in ("label", "units"))
            yield name, self.vector(name, item), label, unit

    def row_names(self, item: RObject) -> list[Any]:
        own = dict(_pairs(item.attributes))
        return self.strings(own["dimnames"].value[0] if "dimnames" in own else own.get("row.names"))


def _parsed(path: Path, is_workspace: bool, reader: TableReader) -> Any:
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    def within_limits(expand: Any) -> Any:
        def checked(state: RObject) -> Any:
            reader.check_size(int(state.value[0]), 1, 48)
            return expand(state)

        return checked

    reader.check_size(path.stat().st_size // 8, 1, 32)
    # R stores 1:n in a few bytes, whatever n is.
    sequences = {key: within_limits(expand) for key, expand in DEFAULT_ALTREP_MAP.items() if key.startswith(b"compact")}
    constructors = {**DEFAULT_ALTREP_MAP, **sequences}
    return parse_data(
        path.read_bytes(), altrep_constructor_dict=constructors, extension=".rda" if is_workspace else ".rds"
    )


def read(path: Path, settings: ImportSettings, reader: TableReader) -> Table | PackedFile:
    if packed := compressed_within(path):
        return packed
    is_workspace = first_bytes(path, 2) == b"RD"
    with as_damage("R data that can be read"):
        parsed = _parsed(path, is_workspace, reader)
        converter = _Converter(settings.encoding or parsed.extra.encoding or "utf_8", settings)
        objects = _pairs(parsed.object) if is_workspace else [("", parsed.object)]
        if not (found := [table for name, item in objects for table in converter.tables(name, item)]):
            raise InputError("It holds no data frame or matrix.")
        names = [name for name, _ in found]
        item = found[chosen(names, settings)][1]
        rows = converter.row_names(item)
        columns = [*([("row name", np.array(rows, object), "", "")] if rows else []), *converter.columns("", item)]
        if len({len(values) for _, values, *_ in columns}) > 1:
            raise ValueError("its columns differ in length")
    labels, units = [label for *_, label, _ in columns], [unit for *_, unit in columns]
    table = table_of([column[:2] for column in columns], settings, reader, labels, units, converter.value_labels)
    table = replace(table, labels=(*table.names[: bool(rows)], *table.labels), notes=(*table.notes, *converter.notes))
    return as_one_of(table, names, settings)
