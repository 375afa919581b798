"""Excel and OpenDocument workbooks."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from ashwood.api import ImportSettings, InputError, Table, TableReader, listing

MOST_WORKBOOK_BYTES = 2 * 2**30  # After decompression.


def _address(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        column, letters = column // 26 - 1, chr(ord("A") + column % 26) + letters
    return f"{letters}{row + 1}"


def _blank_errors(rows: list[list[Any]], error: type) -> list[str]:
    """Makes the cells that hold errors missing, and gives a note that names them."""
    found = []
    for place, row in enumerate(rows):
        for column, cell in enumerate(row) if error in map(type, row) else ():
            if type(cell) is error:
                found.append(f"{_address(place, column)} ({row[column].value})")
                row[column] = "#N/A"
    return [f"{len(found):,} cell(s) hold an error, and were taken as missing: {listing(found, 10)}."] if found else []


def read(path: Path, settings: ImportSettings, reader: TableReader) -> Table:
    import python_calamine

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_WORKBOOK_BYTES:
                raise InputError(f"The workbook expands to more than the limit of {MOST_WORKBOOK_BYTES >> 30} GB.")
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            hidden = {
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.visible != python_calamine.SheetVisibleEnum.Visible
            }
            wanted = [
                name for name in book.sheet_names if name.strip().lower() == (settings.sheet or "").strip().lower()
            ]
            if settings.sheet and not wanted:
                raise InputError(f"There is no sheet {settings.sheet!r}. The sheets are {listing(book.sheet_names)}.")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in wanted or book.sheet_names
                if wanted or name not in hidden
            }
            # A cover sheet holds a few lines of text in one column.
            filled = [name for name, sheet in sheets.items() if sheet.height > 2 and sheet.width > 1] or list(sheets)[
                :1
            ]
            reader.check_size(sheets[filled[0]].total_height + 1, sheets[filled[0]].total_width + 1, 64)
            rows, names = (
                sheets[filled[0]].to_python(skip_empty_area=False, preserve_errors=True),
                tuple(book.sheet_names),
            )
    except python_calamine.CalamineError as error:
        raise InputError(f"The workbook is damaged or protected ({error}).") from error
    errors = _blank_errors(rows, python_calamine.CellError)
    margin = (sheets[filled[0]].start or (0, 0))[1]
    table = reader.cells((row[margin:] for row in rows), replace(settings, sheet=filled[0]))
    note = [f"Read the sheet {filled[0]}; {listing(filled[1:])} also hold(s) data."] if len(filled) > 1 else []
    return replace(table, sheets=names, notes=(*table.notes, *errors, *note))
