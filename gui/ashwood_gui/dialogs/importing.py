"""How to read a file, with a preview of the result."""

from dataclasses import asdict, replace
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from ashwood.api import ImportSettings, InputError, Table
from ashwood.engine.inputs.files import open_table
from ashwood.records.options import describe
from ashwood.views.data.reading import how_it_was_read, warnings_about
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.state.app_state import AppState
from ashwood_gui.state.tasks import Task
from ashwood_gui.widgets.forms import OptionsForm
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.table_view import TableView
from ashwood_gui.widgets.text import button, label, notice, say

ONLY_FOR_TEXT = ("separator", "encoding")


def _bears_on(setting: str, table: Table | None) -> bool:
    if table is None or table.settings is None:
        return True
    if setting == "sheet":
        return bool(table.sheets)
    has_lines = table.settings.header_row is not None  # An SPSS file, say, has none.
    return has_lines and not (table.sheets and setting in ONLY_FOR_TEXT)


class ImportDialog(Dialog):
    read = Signal(object)  # The table.

    def __init__(self, parent: QWidget, state: AppState, origin: Path | bytes, table: Table | None) -> None:
        super().__init__(
            parent, f"Read {origin.name if isinstance(origin, Path) else 'the pasted cells'}", "Use this table"
        )
        self._state, self._origin = state, origin
        self._reading: Task | None = None
        settings, sheets = (table.settings or ImportSettings(), table.sheets) if table else (ImportSettings(), ())
        self._types = dict(settings.types)
        options = [
            replace(item, kind="choice", choices=sheets) if item.name == "sheet" and sheets else item
            for item in describe(ImportSettings, only_documented=True)
            if _bears_on(item.name, table)
        ]
        self.form, self.view = OptionsForm(options, asdict(settings)), TableView()
        self._sheet = settings.sheet
        self.summary, self.warnings = label(kind="hint"), notice("warning")
        self.as_number = button("Number", lambda: self._set_type("number"), "Any text in them is taken as missing.")
        self.as_text = button("Text", lambda: self._set_type("text"), "Their values are categories.")
        self.as_date = button("Date", lambda: self._set_type("date"), "Any other text in them is taken as missing.")
        self.verbatim = button(
            "Verbatim", lambda: self._set_type("verbatim"), "Text that keeps its letter case and NA."
        )
        self._pause = QTimer(self, singleShot=True, interval=250)
        self._pause.timeout.connect(self._start)
        self.form.edited.connect(self._edited)
        side = holder(
            stack(
                self.form,
                label("Read the selected columns as"),
                row(self.as_number, self.as_date),
                row(self.as_text, self.verbatim),
                None,
            )
        )
        side.setFixedWidth(250)
        body = holder(row(side, stack(self.summary, self.warnings, self.view, grows=self.view)))
        self.lay_out(body, grows=body)
        self.resize(900, 480)
        if table:
            self._show(table)
        else:
            self._start()

    def _edited(self) -> None:
        sheet = self.form.typed().get("sheet") or None
        if sheet != self._sheet:  # What held for one sheet need not for another.
            self._sheet, self._types = sheet, {}
            self.form.set_values(dict.fromkeys(("header_row", "units_row", "decimal")))
        self.confirm.setEnabled(False)
        self._pause.start()

    def _set_type(self, kind: str) -> None:
        self._types |= dict.fromkeys(self.view.names(), kind)  # type: ignore[arg-type]
        self._start()

    def _start(self) -> None:
        self._stop()
        self.confirm.setEnabled(False)
        try:
            settings = ImportSettings(**self.form.values(), types=dict(self._types))
        except InputError:
            return  # The form says why.
        self.summary.setText("Reading…")
        registry, origin = self._state.registry, self._origin
        self._reading = self._state.tasks.start(
            lambda task: open_table(registry, origin, settings, task.report), self._show, self._failed
        )

    def _stop(self) -> None:
        if self._reading:
            self._reading.cancel()

    def _show(self, table: Table) -> None:
        self.view.show_table(table, {})
        self.summary.setText(how_it_was_read(table))
        say(self.warnings, "\n".join(warnings_about(table)[:3]))
        say(self.error, "")
        self.confirm.setEnabled(True)

    def _failed(self, message: str) -> None:
        self._types = {}  # They may name columns that other settings do not give.
        self.view.show_table(None, {})
        self.summary.clear()
        say(self.error, message)

    def act(self) -> None:
        self.read.emit(self.view.cells.table)

    def done(self, result: int) -> None:
        self._stop()
        super().done(result)
