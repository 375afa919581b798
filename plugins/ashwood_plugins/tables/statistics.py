"""SPSS, Stata and SAS, through pyreadstat, which leaves out the values that a file declares missing."""

import mmap
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ashwood.api import MILLISECONDS_A_DAY, ImportSettings, InputError, Table, TableReader
from ashwood_plugins.tables.parts import as_damage, labelled, table_of


class Clock(NamedTuple):
    """How a program counts in the columns that have certain display formats."""

    formats: str
    milliseconds: int  # In one of its units.
    origin: str = ""  # Empty for a time of day, or a duration.


# pyreadstat converts only some of these formats, and one cell at a time.
SPSS = (
    Clock(r"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR)[\d.]*", 1000, "1582-10-14"),
    Clock(r"[DM]?TIME[\d.]*", 1000),
)
STATA = (Clock(r"%-?t[cC].*", 1, "1960-01-01"), Clock(r"%-?t?d.*", MILLISECONDS_A_DAY, "1960-01-01"))
SAS = (
    Clock(r"(DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|[BE]8601D[TNZX]|IS8601D[TNZ])[\d.]*", 1000, "1960-01-01"),
    Clock(r"(TIME|TIMEAMPM|HHMM|MMSS|TOD|HOUR|[BE]8601TM|IS8601TM)[\d.]*", 1000),
    Clock(
        r"(DATE|NLDATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|MONYY|YYMON|W(EEK|ORD)DAT[EX]|JULIAN|[BE]8601DA|IS8601DA)[\d.]*",
        MILLISECONDS_A_DAY,
        "1960-01-01",
    ),
)


def _moments(values: Any, clock: Clock) -> Any:
    elapsed = np.round(values * clock.milliseconds).astype("timedelta64[ms]")
    return np.datetime64(clock.origin, "ms") + elapsed if clock.origin else elapsed


def _read(
    call: Callable[..., Any], kind: str, clocks: tuple[Clock, ...], settings: ImportSettings, reader: TableReader
) -> Table:
    import pyarrow

    call = partial(call, encoding=settings.encoding, output_format="dict")
    with as_damage(kind):
        about = call(metadataonly=True)[1]
        reader.check_size(max(about.number_rows or 0, 0), about.number_columns, 48)
        cells, about = call(disable_datetime_conversion=True)
        columns = []
        for name in about.column_names:
            is_text = about.readstat_variable_types[name] == "string"
            values = pyarrow.array(cells.pop(name), pyarrow.large_string() if is_text else pyarrow.float64())
            values = values.to_pandas().array if is_text else values.to_numpy(zero_copy_only=False, writable=True)
            shown_as = about.original_variable_types.get(name) or ""
            if not is_text and (clock := next((each for each in clocks if re.fullmatch(each.formats, shown_as)), None)):
                values = _moments(values, clock)
            elif not is_text and (period := re.match(r"%-?t([mqh])", shown_as)):  # Stata's months, quarters and halves.
                months = (values * {"m": 1, "q": 3, "h": 6}[period[1]]).astype("timedelta64[M]")
                values = (np.datetime64("1960-01") + months).astype("datetime64[ms]")
            else:
                is_ordinal = about.variable_measure.get(name) == "ordinal"
                values = labelled(name, values, about.variable_value_labels.get(name, {}), settings, is_ordinal)
            columns.append((name, values))
    return table_of(columns, settings, reader, about.column_labels, value_labels=about.variable_value_labels)


def read_spss(path: Path, settings: ImportSettings, reader: TableReader) -> Table:
    import pyreadstat

    def read_portable(encoding: str | None, **options: Any) -> Any:
        return pyreadstat.read_por(path, **options)

    call = read_portable if path.suffix.lower() == ".por" else partial(pyreadstat.read_sav, path)
    return _read(call, "an SPSS file", SPSS, settings, reader)


def read_stata(path: Path, settings: ImportSettings, reader: TableReader) -> Table:
    import pyreadstat

    return _read(partial(pyreadstat.read_dta, path), "a Stata file", STATA, settings, reader)


def _check_whole(path: Path) -> None:
    """A transport file does not say how many rows it has. But only blanks follow the last, to a multiple of 80."""
    import pyreadstat

    with (
        as_damage("a SAS transport file"),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        width = sum(
            pyreadstat.read_xport(path, metadataonly=True, output_format="dict")[1].variable_storage_width.values()
        )
        rest = (len(content) - content.find(b"HEADER RECORD*******OBS") - 80) % width
        if len(content) % 80 or content[len(content) - rest :].strip(b" "):
            raise InputError("It is damaged or cut short.")


def read_sas(path: Path, settings: ImportSettings, reader: TableReader) -> Table:
    """SAS keeps the labels of values in a catalogue beside the data."""
    import pyreadstat

    if path.suffix.lower() == ".xpt":
        _check_whole(path)
        return _read(partial(pyreadstat.read_xport, path), "a SAS transport file", SAS, settings, reader)
    catalogue = next(filter(Path.is_file, (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))), None)

    def call(**options: Any) -> Any:
        cells, about = pyreadstat.read_sas7bdat(path, **options)
        labels = pyreadstat.read_sas7bcat(catalogue)[1].value_labels if catalogue else {}
        about.variable_value_labels = {name: labels.get(key, {}) for name, key in about.variable_to_label.items()}
        return cells, about

    return _read(call, "a SAS file", SAS, settings, reader)
