"""Brings files and pasted cells into the session."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from ashwood.api import ChainFile, ChainReading, ImportSettings, InputError, Table
from ashwood.engine.inputs import files
from ashwood.engine.registry.plugins import Registry
from ashwood.preparation.kinds import own_steps
from ashwood.records.catalogue import new_id
from ashwood.records.session import DataSet
from ashwood.tables.roles import guessed_roles
from ashwood_gui.dialogs.importing import ImportDialog
from ashwood_gui.preferences import remember_file
from ashwood_gui.state import preparing
from ashwood_gui.state.app_state import AppState
from ashwood_gui.state.tasks import Task
from ashwood_gui.widgets import prompts

KINDS = (
    "Tables, chains and sessions (*.csv *.tsv *.txt *.dat *.xlsx *.xls *.ods *.parquet *.sav *.zsav *.por *.dta "
    "*.sas7bdat *.xpt *.rds *.RData *.rdata *.rda *.fits *.fit *.vot *.xml *.ecsv *.tbl *.bed *.gz *.zip *.zst *.bz2 "
    "*.xz *.h5 *.hdf5 *.nc *.npz)"
    ";;All files (*)"
)
type Origin = Path | bytes


def _name(origin: Origin) -> str:
    return origin.name if isinstance(origin, Path) else "Pasted cells"


def _read(registry: Registry, origins: list[Origin], task: Task) -> Table | ChainFile | None:
    """None for a session."""
    from ashwood.sessions.reading import claims_to_be_session

    first, paths = origins[0], [origin for origin in origins if isinstance(origin, Path)]
    if isinstance(first, bytes):
        return files.open_table(registry, first, ImportSettings(), task.report)
    if claims_to_be_session(first):
        return None
    found = files.open_any(registry, first, ImportSettings(), task.report)
    if isinstance(found, ChainFile) and len(paths) > 1:
        return files.open_chains(registry, paths, ImportSettings(), task.report)
    return found


class Opener:
    def __init__(self, window: QWidget, state: AppState, open_session: Callable[[Path], None]) -> None:
        self._window, self._state, self._open_session = window, state, open_session

    def choose(self) -> None:
        self.open(prompts.paths_to_open(self._window, "Open", KINDS))

    def open(self, paths: list[Path]) -> None:
        for group in files.grouped(path.absolute() for path in paths):
            self._start([*group])

    def paste(self) -> None:
        if text := QGuiApplication.clipboard().text():
            self._start([text.encode(errors="replace")])
        else:
            self._state.complain("The clipboard holds no cells.")

    def _start(self, origins: list[Origin]) -> None:
        remedy = ("Import settings…", partial(self._ask_how, origins[0], None))
        self._state.tasks.start(
            partial(_read, self._state.registry, origins),
            partial(self._add, origins),
            lambda message: self._state.complain(message, remedy if files.has_settings(origins[0]) else None),
            f"Reading {_name(origins[0])}",
        )

    def _add(self, origins: list[Origin], found: Table | ChainFile | None) -> None:
        origin = origins[0]
        if len(origins) > 1 and not isinstance(found, ChainFile):  # They are not chains, so each stands alone.
            self._start(origins[1:])
            origins = origins[:1]
        if found is None:
            assert isinstance(origin, Path)
            return self._open_session(origin)
        if isinstance(found, ChainFile):
            data = DataSet(new_id(), _name(origin), found.table, reading=files.as_draws(found.table, found.reading))
        else:
            data = DataSet(new_id(), _name(origin), found, guessed_roles(found))
        if len(origins) == 1:
            self._state.workspace.origins[data.id] = origin
            if isinstance(origin, Path):
                remember_file(origin)
        self._state.add_data(data)

    def change_reading(self) -> None:
        data = self._state.data
        if not (data and data.table and data.table.settings and data.id in self._state.workspace.origins):
            raise InputError("Only a table that was read from text or a workbook just now can be read another way.")
        self._ask_how(self._state.workspace.origins[data.id], data)

    def _ask_how(self, origin: Origin, old: DataSet | None) -> None:
        dialog = ImportDialog(
            self._window, self._state, origin, (old.table.source or old.table) if old and old.table else None
        )
        dialog.read.connect(partial(self._replace, old) if old else partial(self._add, [origin]))
        dialog.open()

    def _replace(self, old: DataSet, table: Table) -> None:
        """It goes through the steps of the old one."""
        if old.table is None or table is (old.table.source or old.table):
            return
        steps, state = own_steps(old.table), self._state

        def take(found: Table) -> None:
            state.attempt(lambda: preparing.replace_table(state, old.id, found, " (read again)"))

        if not steps:
            return take(table)
        state.tasks.start(
            lambda _: preparing.with_new_steps(table, steps),
            take,
            label="Preparing the table",
        )

    def toggle_draws(self) -> None:
        """The same columns, taken as posterior draws, or draws taken as an ordinary table."""
        data = self._state.data
        if not (data and data.table):
            raise InputError("Open a table first.")
        reading = None if data.reading else files.as_draws(data.table, ChainReading())
        self._state.add_data(
            DataSet(new_id(), f"{data.name} ({'draws' if reading else 'table'})", data.table, reading=reading)
        )
