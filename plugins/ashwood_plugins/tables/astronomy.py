"""FITS, VOTable, ECSV and IPAC tables, through astropy."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ashwood.api import ImportSettings, InputError, PackedFile, Table, TableReader
from ashwood_plugins.tables.archives import compressed_within
from ashwood_plugins.tables.parts import as_damage, as_one_of, chosen, first_bytes, table_of

MOST_ELEMENTS = 10_000  # In a column of arrays, each of which becomes a column.
# astropy would fetch whatever a STREAM's href names. An entity or a default attribute could hide one.
REACHES_OUTSIDE = re.compile(rb"""<!(?:ENTITY|ATTLIST)|STREAM\s(?:[^>"']|"[^"]*"|'[^']*')*?href""")
AS_NUMBERS = ("jd", "mjd", "unix", "gps", "cxcsec", "decimalyear", "jyear", "byear")


def _cells(values: Any, gaps: Any) -> Any:
    """As pandas takes them. `gaps` is None where nothing is masked."""
    import pandas as pd
    import pyarrow

    kind = values.dtype.kind
    if kind in "SU":
        cells = pyarrow.array(np.ascontiguousarray(values), mask=gaps)
        return pd.array(cells.cast(pyarrow.large_string()), "str")
    if kind in "iu" and values.dtype.itemsize == 8:  # They may be IDs, too long for floats.
        values = values.astype(values.dtype.newbyteorder("="))
        return values if gaps is None else pd.arrays.IntegerArray(values, gaps)
    values = values.astype(np.float64 if kind in "biuf" else values.dtype)
    if gaps is not None:
        values[gaps] = None if kind == "O" else np.nan
    return values


def _columns(stored: Any, notes: list[str]) -> Iterator[tuple[str, Any, str, str]]:
    """Each one's name, values, description and unit."""
    from astropy.table import represent_mixins_as_columns
    from astropy.time import Time

    for name in stored.colnames:
        if isinstance(time := stored[name], Time):
            moments = time.value if time.format in AS_NUMBERS else time.unmasked.datetime64
            stored.replace_column(name, np.ma.array(moments, mask=time.mask))
    for name, column in represent_mixins_as_columns(stored).columns.items():
        values, gaps = np.asarray(column), np.ma.getmaskarray(column)
        about = column.info.description or "", str(getattr(column, "unit", None) or "")
        is_ragged = values.dtype.kind == "O" and any(np.ndim(cell) for cell in values[:100])
        if values.dtype.kind in "cV" or is_ragged or values.ndim > 2 or values[:1].size > MOST_ELEMENTS:
            notes.append(f"Left out {name}, which is not a plain column.")
        elif values.ndim == 1:
            yield name, _cells(values, gaps if gaps.any() else None), *about
        else:
            for place in range(values.shape[1]):
                yield f"{name}[{place}]", _cells(values[:, place], np.ascontiguousarray(gaps[:, place])), *about


def _converted(stored: Any, kind: str, settings: ImportSettings, reader: TableReader) -> Table:
    notes: list[str] = []
    with as_damage(kind):
        columns = list(_columns(stored, notes))
    descriptions, units = ([column[place] for column in columns] for place in (2, 3))
    table = table_of([column[:2] for column in columns], settings, reader, descriptions, units)
    return replace(table, notes=(*table.notes, *notes))


def _distinct(names: list[str]) -> list[str]:
    return [
        name if name and names.count(name) == 1 else f"{name} {place}".strip() for place, name in enumerate(names, 1)
    ]


def _mask_scaled(stored: Any, part: Any) -> None:
    """TNULL is a value as it is stored, but astropy looks for it among the scaled ones."""
    for column in part.columns:
        if isinstance(column.null, int) and (column.bscale not in (None, 1) or column.bzero):
            stored[column.name].mask = part.data.view(np.ndarray)[column.name] == column.null


def read_fits(path: Path, settings: ImportSettings, reader: TableReader) -> Table | PackedFile:
    if packed := compressed_within(path):
        return packed
    import astropy.table
    from astropy.io import fits

    kind = "a FITS file"
    with as_damage(kind), path.open("rb") as file, fits.open(file, character_as_bytes=True) as parts:
        tables = [part for part in parts if isinstance(part, fits.BinTableHDU | fits.TableHDU)]
        if not tables:
            raise InputError("It holds no table: only images, or else it is cut short.")
        names = _distinct([part.name for part in tables])
        part = tables[chosen(names, settings)]
        if part.fileinfo()["datLoc"] + part.size > path.stat().st_size:
            raise InputError("It is cut short.")
        reader.check_size(part.header["NAXIS2"], part.header["TFIELDS"], 16)
        stored = astropy.table.Table.read(part, unit_parse_strict="silent", mask_invalid=False, astropy_native=True)
        _mask_scaled(stored, part)
        for number, column in enumerate(stored.columns.values(), 1):
            column.info.description = column.info.description or str(part.header.get(f"TCOMM{number}", ""))
        return as_one_of(_converted(stored, kind, settings, reader), names, settings)


def read_votable(path: Path, settings: ImportSettings, reader: TableReader) -> Table | PackedFile:
    if packed := compressed_within(path):
        return packed
    from astropy.io import votable

    reader.check_size(path.stat().st_size // 8, 1, 32)
    content = path.read_bytes()
    plain = content.replace(b"\0", b"")  # UTF-16 too.
    if b"VOTABLE" not in plain[: 2**16]:
        raise InputError("It is not a VOTable.")
    if any(mark in plain for mark in (b"href", b"<!E", b"<!A")) and REACHES_OUTSIDE.search(plain):
        raise InputError("It refers to data outside itself, which Ashwood does not fetch.")
    for rows in re.findall(rb"""\snrows\s*=\s*["'](\d+)""", plain):  # astropy makes room for so many at once.
        reader.check_size(int(rows), plain.count(b"FIELD ") or 1, 16)
    kind = "a VOTable"
    with as_damage(kind):
        if not (tables := list(votable.parse(io.BytesIO(content), verify="ignore").iter_tables())):
            raise InputError("It holds no table.")
        names = _distinct([table.name or "" for table in tables])
        stored = tables[chosen(names, settings)].to_table(use_names_over_ids=True)
    return as_one_of(_converted(stored, kind, settings, reader), names, settings)


def _read_text(path: Path, kind: str, settings: ImportSettings, reader: TableReader, **how: Any) -> Table:
    import astropy.table

    reader.check_size(path.stat().st_size // 4, 1, 64)
    with as_damage(kind):
        stored = astropy.table.Table.read(path, **how)
    return _converted(stored, kind, settings, reader)


def read_ecsv(path: Path, settings: ImportSettings, reader: TableReader) -> Table | None:
    """Its first line says what it is, whatever the file is called."""
    if not first_bytes(path, 16).removeprefix(b"\xef\xbb\xbf").startswith(b"# %ECSV"):
        return None
    return _read_text(path, "an ECSV file", settings, reader, format="ecsv", engine="pyarrow")


def read_ipac(path: Path, settings: ImportSettings, reader: TableReader) -> Table | None:
    """After its keywords come the names between bars, and then the types or the data."""
    lines = [line for line in first_bytes(path).splitlines() if line.strip() and not line.startswith(b"\\")]
    has_bars = [line.startswith(b"|") for line in lines[:5]]
    if not has_bars or not has_bars[0] or all(has_bars):  # In Markdown, the data have bars too.
        return None
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(lines[0]) + 2, 0))
        if b"\n" in (tail := file.read()) and tail.rpartition(b"\n")[2].strip():  # A short last row, with no line end.
            raise InputError("It is cut short.")
    encoding = settings.encoding or "utf-8"
    return _read_text(path, "an IPAC table", settings, reader, format="ascii.ipac", guess=False, encoding=encoding)
