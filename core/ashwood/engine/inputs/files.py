"""Opens a file of the user's as a table or as posterior draws, with whichever reader claims it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ashwood.api import ChainFile, ChainReading, ImportSettings, InputError, PackedFile, Table, listing
from ashwood.engine.registry import isolation
from ashwood.engine.registry.hosting import PluginItem
from ashwood.engine.registry.plugins import Registry
from ashwood.sessions.checks import check_table
from ashwood.tables.editing import renumbered
from ashwood.tables.names import find_column
from ashwood.tables.reader import HostTableReader

type Report = Callable[[float], None]
PLAIN_TEXT = (".csv", ".tsv", ".txt", ".gz")
MOST_NESTING = 3
LEAST_READ_APART = 2**20  # Bytes. Less takes no longer than a frame.
BINARY = (".h5", ".hdf5", ".nc", ".npz", ".bed", ".parquet")
LOG_POSTERIOR = (
    "lp",
    "lp__",
    "log_posterior",
    "log_prob",
    "logpost",
    "logp",
    "log_post",
    "lnprob",
    "ln_posterior",
    "lnpost",
    "logprob",
    "lnp",
)
NEGATED = ("minuslogpost", "neg_log_posterior", "-lp")
WEIGHT = ("weight", "weights")
CHAIN = ("chain", "walker", ".chain", "chain_id")
COUNTERS = ("draw", "step", "iteration", "iter", "sample", ".draw", ".iteration")


def _silent(_: float) -> None:
    pass


class Opening(NamedTuple):
    """What goes with the reading of one file."""

    registry: Registry
    gives: tuple[str, ...]
    report: Report
    stored: int  # The size of the file as the user has it.


def _readers(how: Opening, path: Path) -> list[PluginItem]:
    """A user's own plugin comes before Ashwood's for a table, and unpacking comes last."""
    # Plain text does not wait for third-party plugins to be discovered.
    readers = how.registry.items("reader", wait=path.suffix.lower() not in PLAIN_TEXT)
    own = [
        each for each in readers if each.gives[0] in (*how.gives, "file") and path.name.lower().endswith(each.suffixes)
    ]
    return sorted(
        own, key=lambda each: ("chain", "table", "file").index(each.gives[0]) if each.source.built_in else 0.5
    )


def _within(how: Opening, packed: PackedFile, settings: ImportSettings, depth: int) -> Table | ChainFile:
    from ashwood.engine.inputs.unpacking import unpacked

    if depth == MOST_NESTING:
        raise InputError(f"It is compressed more than {MOST_NESTING} times over.")
    with unpacked(packed, how.stored, how.report) as path:
        found = _read(how, path, replace(settings, sheet=None) if packed.members else settings, depth + 1)
    if isinstance(found, ChainFile) or not packed.members:
        return found
    others = listing([name for name in packed.members if name != packed.name])
    notes = () if settings.sheet else (f"Read {packed.name}. The archive also holds {others} (see --sheet).",)
    chosen = replace(found.settings or settings, sheet=packed.name)
    return replace(found, sheets=packed.members, settings=chosen, notes=(*found.notes, *notes))


def _read(how: Opening, path: Path, settings: ImportSettings, depth: int = 0) -> Table | ChainFile:
    # Whoever follows the progress must stay awake meanwhile.
    is_watched = how.report is not _silent and path.stat().st_size > LEAST_READ_APART
    for reader in _readers(how, path):
        found = isolation.fetch(reader, (path, settings), {}, how.report, apart=is_watched and reader.needs_process)
        if isinstance(found, PackedFile):
            return _within(how, found, settings, depth)
        if found is not None:
            table = found.table if isinstance(found, ChainFile) else found
            if table.source_rows is not None and len(table.source_rows) != table.rows:  # The reader cut some.
                table = renumbered(table)
            if not reader.source.built_in:
                check_table(table)
            return replace(found, table=table) if isinstance(found, ChainFile) else table
    return HostTableReader(how.report).text(path, settings)


def _opened(
    registry: Registry, path: Path, settings: ImportSettings, gives: tuple[str, ...], report: Report
) -> Table | ChainFile:
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a file." if path.is_dir() else f"There is no file {path}.")
    try:
        return _read(Opening(registry, gives, report, path.stat().st_size), path, settings)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror or error}.") from error


def _several_rows(table: Table, origin: Path | bytes) -> Table:
    if table.rows < 2:
        raise InputError(f"{origin.name if isinstance(origin, Path) else 'The table'} has only one row of data.")
    return table


def open_table(
    registry: Registry, path: Path | bytes, settings: ImportSettings, report: Report = _silent, to_predict: bool = False
) -> Table:
    """Bytes are cells that were pasted. A single row is a table only to predict."""
    found = (
        HostTableReader(report).text(path, settings)
        if isinstance(path, bytes)
        else _opened(registry, path, settings, ("table",), report)
    )
    table = found.table if isinstance(found, ChainFile) else found
    return table if to_predict else _several_rows(table, path)


def open_any(registry: Registry, path: Path, settings: ImportSettings, report: Report = _silent) -> Table | ChainFile:
    found = _opened(registry, path, settings, ("chain", "table"), report)
    return found if isinstance(found, ChainFile) else _several_rows(found, path)


def as_draws(table: Table, reading: ChainReading) -> ChainReading:
    """Fill in whatever a reading leaves open, from the names that such columns usually have."""

    def first(names: Sequence[str]) -> str | None:
        return next(filter(None, (find_column(table, name) for name in names)), None)

    if not reading.log_posterior:
        stored_as = (
            "-lp" if reading.stored_as == "lp" and not first(LOG_POSTERIOR) and first(NEGATED) else reading.stored_as
        )
        reading = replace(reading, log_posterior=first((*LOG_POSTERIOR, *NEGATED)), stored_as=stored_as)
    reading = replace(reading, weight=reading.weight or first(WEIGHT), chain=reading.chain or first(CHAIN))
    used = [find_column(table, name) for name in (reading.log_posterior, reading.weight, reading.chain) if name]
    taken = {*used, *table.labels, *table.dates, *table.truth_words, *(set(table.levels) - set(table.faults))}
    others = [
        name for name in table.names if name not in taken and name.lower() not in COUNTERS and not name.endswith("__")
    ]
    return replace(reading, parameters=reading.parameters or tuple(others))


def has_settings(origin: Path | bytes) -> bool:
    """Whether import settings could change how it is read."""
    return isinstance(origin, bytes) or (origin.is_file() and origin.suffix.lower() not in BINARY)


def grouped(paths: Iterable[Path]) -> list[list[Path]]:
    """Files that differ only by a final number, as the chains of one run do. One PLINK set counts once."""
    groups: dict[object, list[Path]] = {}
    for path in dict.fromkeys(p.with_suffix(".bed") if p.suffix in (".bim", ".fam") else p for p in paths):
        groups.setdefault((path.parent, re.sub(r"([._-]|chain)\d+$", r"\1", path.stem), path.suffix), []).append(path)
    return list(groups.values())


def open_chains(
    registry: Registry, paths: Sequence[Path], settings: ImportSettings, report: Report = _silent
) -> ChainFile:
    """Several files are chains of one posterior."""
    opened = [open_any(registry, path, settings, report) for path in dict.fromkeys(paths)]
    files = [found if isinstance(found, ChainFile) else ChainFile(found, ChainReading()) for found in opened]
    first = files[0]
    if len(files) == 1:
        return first
    for path, file in zip(paths, files, strict=False):
        if set(file.table.names) != set(first.table.names) or file.reading != first.reading:
            raise InputError(
                f"{path.name} and {paths[0].name} differ in their columns or priors, so they are not chains of "
                "one run. To compare them, give them names that differ by more than a number."
            )
        if file.table.faults:
            raise InputError(f"{path.name}: {next(iter(file.table.faults.values()))}")
    name = as_draws(first.table, first.reading).chain or "chain"
    columns = {key: np.concatenate([file.table.numbers(key) for file in files]) for key in first.table.names}
    own = [
        np.unique(file.table.numbers(name), return_inverse=True)[1] if name in columns else np.zeros(file.table.rows)
        for file in files
    ]
    offsets = np.cumsum([0] + [codes.max() + 1 for codes in own])
    columns[name] = np.concatenate([codes + offset for codes, offset in zip(own, offsets, strict=False)])
    notes = tuple(dict.fromkeys(note for file in files for note in file.table.notes))
    notes += (f"Took {listing([path.name for path in paths])} as chains of one run.",)
    notices = tuple(notice for file in files for notice in file.table.notices)
    table = Table.from_columns(columns, labels=(*first.table.labels, *first.table.levels), notes=notes, notices=notices)
    return ChainFile(table, replace(first.reading, chain=name))
