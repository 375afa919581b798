"""The one table reader, which the host uses itself and hands to reader plugins."""

import csv
import datetime
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ashwood.api import ImportSettings, Table, date_text
from ashwood.tables import limits

DAY = datetime.timedelta(days=1)


def _written(cell: object) -> object:
    if isinstance(cell, float):
        if cell.is_integer() and -1e15 < cell < 1e15:
            return int(cell)
        # With an exponent, a true number cannot be mistaken for one with thousands.
        return text if "e" in (text := repr(cell)) else f"{text}e0"
    return date_text(cell / DAY, "time") if isinstance(cell, datetime.timedelta) else cell


class HostTableReader:
    """Meets `ashwood.api.TableReader`. pandas is imported only when a table is read."""

    def __init__(self, report: Callable[[float], None] | None = None) -> None:
        self._report = report or (lambda _: None)

    def text(self, path: Path | bytes, settings: ImportSettings) -> Table:
        from ashwood.tables.text.delimited import read_delimited

        return read_delimited(path, settings, self._report)

    def cells(self, rows: Iterable[Sequence[object]], settings: ImportSettings) -> Table:
        text = io.StringIO()
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        for row in rows:
            writer.writerow(map(_written, row))
            self._report(0.0)
        return self.text(text.getvalue().encode(), replace(settings, separator="tab", encoding="utf_8"))

    def frame(self, frame: Any, settings: ImportSettings) -> Table:
        from ashwood.tables.frames import table_from_frame

        return table_from_frame(frame, settings)

    @contextmanager
    def datasets(self, path: Path) -> Iterator[dict[str, Any]]:
        from ashwood.system.hdf5 import each_dataset, reading

        with reading(path) as file:
            yield dict(each_dataset(file))

    def check_size(self, rows: int, columns: int, bytes_per_cell: int = 8) -> None:
        limits.check_size(rows, columns, bytes_per_cell)
