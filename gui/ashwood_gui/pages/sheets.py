"""The tables below the plots."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QTabBar, QWidget

from ashwood.api import InputError
from ashwood.records.options import Option
from ashwood.records.problems import subject_of
from ashwood.system.atomic import write_text
from ashwood.views import exports
from ashwood.views.sheets import NO_SHEET, Sheet
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets import prompts
from ashwood_gui.widgets.layouts import row, stack
from ashwood_gui.widgets.sheet_view import SheetView
from ashwood_gui.widgets.text import button, described, label

KINDS = {".csv": "CSV", ".tex": "LaTeX", ".md": "Markdown"}
ODDS = Option("prior odds", "float", 1.0, above=0)


def tab_bar(name: str) -> QTabBar:
    bar = QTabBar(documentMode=True, expanding=False, drawBase=False)
    bar.setAccessibleName(name)
    return bar


class SheetArea(QWidget):
    coefficient_picked = Signal(str)

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self.sheets, self._wanted = state, dict[str, Sheet](), ""
        self.tabs, self.view = tab_bar("Tables"), SheetView()
        self._owner, self.lead = label(kind="hint", wrap=False), ""
        self.filter = QLineEdit(placeholderText="Filter", clearButtonEnabled=True)
        self.filter.setMaximumWidth(110)
        described(self.filter, "Filter", "Show only the rows whose names hold this text.")
        self.filter.textChanged.connect(self.view.rows.filter)
        self.tabs.currentChanged.connect(self._turned)
        self.view.picked.connect(self._picked)
        self.view.opened.connect(self._opened)
        self.view.rows.odds_edited.connect(self._set_odds, Qt.ConnectionType.QueuedConnection)
        QShortcut(QKeySequence.StandardKey.Copy, self.view, self.copy, context=Qt.ShortcutContext.WidgetShortcut)
        save = button("Export…", self.export, "Save this table as CSV, LaTeX or Markdown.")
        layout = stack(row(self.tabs, self._owner, self.filter, save, grows=self.tabs), self.view, grows=self.view)
        layout.setSpacing(2)
        self.setLayout(layout)

    @property
    def sheet(self) -> Sheet:
        return self.view.rows.sheet

    def show_sheets(self, sheets: list[Sheet]) -> None:
        self.sheets = {sheet.kind: sheet for sheet in sheets}
        self.tabs.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(0)
        for sheet in sheets:
            self.tabs.addTab(sheet.title)
        kind = self._wanted if self._wanted in self.sheets else next(iter(self.sheets), "")
        self.tabs.setCurrentIndex(list(self.sheets).index(kind) if kind else -1)
        self.tabs.blockSignals(False)
        self._show(self.sheets.get(kind, NO_SHEET))

    def _show(self, sheet: Sheet) -> None:
        self.view.show_sheet(sheet)
        self._owner.setText(
            self.fontMetrics().elidedText("" if sheet.keys else self.lead, Qt.TextElideMode.ElideRight, 130)
        )

    def turn_to(self, kind: str) -> None:
        self._wanted = kind
        self.show_sheets(list(self.sheets.values()))

    def _turned(self, index: int) -> None:
        self._wanted = list(self.sheets)[index]
        self._show(self.sheets[self._wanted])

    def pick_coefficient(self, name: str) -> None:
        if sheet := next((sheet for sheet in self.sheets.values() if name in sheet.coefficients), None):
            if self.sheet is not sheet:
                self.turn_to(sheet.kind)
            self.view.pick(sheet.coefficients.index(name))

    def _picked(self, index: int) -> None:
        if self.sheet.coefficients:
            self.coefficient_picked.emit(self.sheet.coefficients[index])

    def _opened(self, index: int) -> None:
        if self.sheet.keys:
            self._state.select([self.sheet.keys[index]])

    def _set_odds(self, run_id: str, text: str) -> None:
        session = self._state.session
        try:
            odds = session.prior_odds | {subject_of(session.runs[run_id].problem): ODDS.parse(text)}
        except InputError as error:
            return self._state.complain(str(error))
        self._state.workspace.change(replace(session, prior_odds=odds))

    def copy(self) -> None:
        QGuiApplication.clipboard().setText(exports.to_csv(self.sheet, self.view.rows.shown, "\t"))

    def export(self) -> None:
        sheet, rows = self.sheet, self.view.rows.shown
        if sheet is NO_SHEET:
            return self._state.complain("There is no table to export.")
        if path := prompts.path_to_save(self, "Export the table", sheet.title, KINDS):
            suffix = path.suffix.lower()
            encoding = "utf-8-sig" if suffix == ".csv" else "utf-8"  # Without the mark, Excel garbles accents.
            self._state.tasks.start(
                lambda _: write_text(path, exports.FORMATS[suffix](sheet, rows), encoding),
                label=f"Writing {path.name}",
                needs=(),
                can_stop=False,
            )
