"""A model's text without its comments, and without numbers that were copied from single rows."""

import re
from contextlib import suppress

import numpy as np

from ashwood.api import InputError, Table, Vector
from ashwood.models.syntax import TOKEN
from ashwood.models.templates import range_of
from ashwood.sessions.copies.categories import LEAST_ROWS, identifies
from ashwood.tables.names import find_column

LEAST_DIGITS = 4  # A shorter number equals some cell by chance, and to hide it would tell as much.
AS_WRITTEN = 5e-8  # Templates write eight digits.
YEAR = re.compile(r"(19|20)\d\d")  # An origin of time, more likely than a row's secret.
NUMBER = r"[-+]?[\d.]+(?:e[-+]?\d+)?"


def _used_columns(text: str, table: Table) -> dict[str, Vector]:
    names = set[str | None]()
    for token in TOKEN.finditer(text):
        with suppress(InputError):
            names.add(find_column(table, token[0].strip("`")) if token.lastgroup in ("name", "quoted") else None)
    columns = {name: table.numbers(name) for name in names if name and name not in table.levels}
    return {name: values[~np.isnan(values)] for name, values in columns.items() if not np.isnan(values).all()}


def screened_text(text: str, table: Table | None, keep_comments: bool) -> str:
    named = _used_columns(text, table) if table else {}
    columns, ids = named.values(), [values for name, values in named.items() if table and identifies(table, name)]
    ranges = {*map(range_of, columns), *((f"{values.min():.8g}", f"{values.max():.8g}") for values in columns)}

    def is_an_id(token: re.Match[str]) -> bool:
        before, after = token.string[: token.start()].rstrip(), token.string[token.end() :].lstrip()
        is_compared = before.endswith(("==", "!=")) or after.startswith(("==", "!="))
        return is_compared and any(float(token[0]) in values for values in ids)

    def is_a_cell(number: str) -> bool:
        if len(re.sub(r"[eE].*|\.", "", number).strip("0")) < LEAST_DIGITS or YEAR.fullmatch(number):
            return False
        matches = (np.isclose(np.abs(values), float(number), rtol=AS_WRITTEN, atol=0).sum() for values in columns)
        return any(0 < count < LEAST_ROWS for count in matches)

    def screened(token: re.Match[str]) -> str:
        if token[0].startswith("#") and not keep_comments:
            return ""
        return "hidden" if token.lastgroup == "number" and (is_a_cell(token[0]) or is_an_id(token)) else token[0]

    def without_extremes(prior: re.Match[str]) -> str:
        return "Uniform(hidden, hidden)" if prior.groups() in ranges else prior[0]

    # The template of a peak lets its centre range from the least x to the greatest.
    return TOKEN.sub(screened, re.sub(rf"(?<=centre ~ )Uniform\(({NUMBER}), ({NUMBER})\)", without_extremes, text))
