"""What the readers share."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ashwood.api import ImportSettings, InputError, Table, TableReader, Vector, listing

NO_ANSWER = re.compile(
    r"(?i)(don.?t|do not|not) know|refus|declin|missing|unknown|not (appl|asked|answer|stated|sure)|inapplic"
    r"|no (answer|response)|prefer not|skip|^(dk|na|n/a)$|wei(ß|ss) nicht|keine angabe|ne sait pas|no sabe"
)


@contextmanager
def as_damage(kind: str) -> Iterator[None]:
    """Around a library's call. A damaged file can make it raise nearly anything, and warn at length first."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"It is damaged, or is not {kind} ({cause}).") from error


def first_bytes(path: Path, count: int = 2**16) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def chosen(names: Sequence[str], settings: ImportSettings) -> int:
    """Among a file's tables: the one that `sheet` names, or else the first. An only table needs no name."""
    if len(names) == 1:
        return 0
    wanted = (settings.sheet or names[0]).strip().lower()
    for index, name in enumerate(names):
        if name.strip().lower() == wanted:
            return index
    raise InputError(f"There is no table {settings.sheet!r}. The file holds {listing(names, 20)}.")


def as_one_of(table: Table, names: Sequence[str], settings: ImportSettings) -> Table:
    """Says which of a file's tables it is, if there are several."""
    if len(names) < 2:
        return table
    name = names[chosen(names, settings)]
    others = listing([other for other in names if other != name])
    notes = () if settings.sheet else (f"Read {name}. The file also holds {others} (see --sheet).",)
    own = replace(table.settings or settings, sheet=name)
    return replace(table, sheets=tuple(names), settings=own, notes=(*table.notes, *notes))


def _doubted(values: Vector, labels: dict[Any, str]) -> tuple[float, ...]:
    """Among plain numbers, codes that the file does not declare missing, though their labels or signs suggest it."""
    codes = {float(code): label for code, label in labels.items() if not isinstance(code, str) and code in values}
    others = values[~np.isin(values, list(codes))]
    is_scale = (others < 0).any() or any(code > 0 and -code in codes for code in codes)  # As from -3 to 3.
    return tuple(code for code, label in codes.items() if NO_ANSWER.search(label) or (code < 0 and not is_scale))


def table_of(
    columns: Sequence[tuple[str, Any]],
    settings: ImportSettings,
    reader: TableReader,
    descriptions: Sequence[str | None] = (),
    units: Sequence[str | None] = (),
    value_labels: Mapping[str, dict[Any, str]] | None = None,
) -> Table:
    """Names may repeat. The descriptions and units are in the order of the columns."""
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(values for _, values in columns)), copy=False)
    frame.columns = pd.Index([name for name, _ in columns], dtype=object)
    table = reader.frame(frame, settings)

    def by_name(texts: Sequence[str | None]) -> dict[str, str]:
        return {
            name: " ".join(text.split())
            for name, text in zip(table.names, texts, strict=False)
            if text and text != name
        }

    numeric = {
        name: own
        for name, own in (value_labels or {}).items()
        if name in table.positions and name not in (*table.levels, *table.truth_words)
    }
    doubted = {name: codes for name, own in numeric.items() if (codes := _doubted(table.numbers(name), own))}
    return replace(table, descriptions=by_name(descriptions), units=by_name(units), doubted_codes=doubted)


def labelled(name: str, values: Any, labels: dict[Any, str], settings: ImportSettings, ordered: bool = False) -> Any:
    """Codes by their labels, if every one in use has a label. A scale that names only its ends stays numbers."""
    import pandas as pd

    if not labels or any(
        key.strip().lower() == name.lower() and kind == "number" for key, kind in settings.types.items()
    ):
        return values
    codes, used = pd.factorize(values, sort=True)
    names = [labels.get(code) for code in used.tolist()]
    if not names or not all(names):
        return values
    places, categories = pd.factorize(pd.Index(names))  # Two codes may share a label.
    return pd.Categorical.from_codes(np.append(places, -1)[codes], pd.Index(categories), ordered=ordered)
