"""Tables as text, in which a user's own text stays text. Warnings go with their numbers."""

import csv
import html
import io
import re
from collections.abc import Iterable, Iterator

import numpy as np

from ashwood.views.sheets import Sheet

LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "±": r"$\pm$",
    "\n": " ",
}
LATEX_ESCAPES = str.maketrans(LATEX | {mark: "\\" + mark for mark in "&%$#_{}"})


def _shown(sheet: Sheet, rows: Iterable[int] | None) -> Iterator[list[str]]:
    return ([sheet.text(heading, row) for heading in sheet.columns] for row in (sheet.rows() if rows is None else rows))


def _numeric(sheet: Sheet) -> list[bool]:
    return [isinstance(values, np.ndarray) for values in sheet.columns.values()]


def inert(text: str) -> str:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{text}" if re.match(r"\s*[=+\-@]|[\t\r]", text) else text


def _in_full(cell: str | float) -> str:
    if isinstance(cell, str):
        return inert(cell)
    return "" if np.isnan(cell) else repr(float(cell)).removesuffix(".0")


def to_csv(sheet: Sheet, rows: Iterable[int] | None = None, separator: str = ",") -> str:
    """With every digit. Warnings fill the first row of a last column."""
    writer = csv.writer(text := io.StringIO(), delimiter=separator)
    writer.writerow(map(inert, [*sheet.headers, "Warning"] if sheet.warnings else sheet.headers))
    for place, row in enumerate(sheet.rows() if rows is None else rows):
        cells = [_in_full(values[row]) for values in sheet.columns.values()]
        if sheet.warnings:
            cells.append("" if place else inert(" ".join(sheet.warnings)))
        writer.writerow(cells)
    return text.getvalue()


def to_markdown(sheet: Sheet, rows: Iterable[int] | None = None) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", " ".join(text.split()))

    lines = [
        map(escaped, sheet.headers),
        ["---:" if right else "---" for right in _numeric(sheet)],
        *(map(escaped, row) for row in _shown(sheet, rows)),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "".join(
        f"\nWarning: {escaped(text)}\n" for text in sheet.warnings
    )


def to_latex(sheet: Sheet, rows: Iterable[int] | None = None) -> str:
    header, *body = (
        " & ".join(cell.translate(LATEX_ESCAPES) for cell in row) + r" \\"
        for row in (sheet.headers, *_shown(sheet, rows))
    )
    alignment = "".join("r" if right else "l" for right in _numeric(sheet))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join([*lines, *(rf"\par Warning: {text.translate(LATEX_ESCAPES)}" for text in sheet.warnings)]) + "\n"


def to_html(sheet: Sheet, rows: Iterable[int] | None = None) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        parts = (
            f"<{tag}{' class=n' if right else ''}>{html.escape(cell)}</{tag}>"
            for cell, right in zip(cells, _numeric(sheet), strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>\n"

    return f"<table>\n{line('th', sheet.headers)}{''.join(line('td', row) for row in _shown(sheet, rows))}</table>"


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def to_terminal(sheet: Sheet, most: int) -> str:
    cells = [sheet.headers, *_shown(sheet, sheet.rows()[:most])]
    cells = [[cell if len(cell) <= 70 else f"{cell[:67]}..." for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, _numeric(sheet), strict=True)
        ).rstrip()
        for row in cells
    ]
    if len(sheet) > most:
        lines.append(f"... and {len(sheet) - most:,} more rows (--json gives them all)")
    return "\n".join(lines)


FORMATS = {".csv": to_csv, ".tex": to_latex, ".md": to_markdown}
