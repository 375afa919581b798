"""The tables below the plots."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QTabBar, QWidget

from ashwood.api import InputError
from ashwood.engine.options import Option
from ashwood.storage.atomic import write_text
from ashwood.views import exports
from ashwood.views.comparison import model_key
from ashwood.views.sheets import Sheet
from ashwood_gui.hub import Hub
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

    def __init__(self, hub: Hub) -> None:
        super().__init__()
        self._hub, self.sheets, self._wanted = hub, dict[str, Sheet](), ""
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
        self.sheets = {sheet.title: sheet for sheet in sheets}
        self.tabs.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(0)
        for title in self.sheets:
            self.tabs.addTab(title)
        title = self._wanted if self._wanted in self.sheets else next(iter(self.sheets), "")
        self.tabs.setCurrentIndex(list(self.sheets).index(title) if title else -1)
        self.tabs.blockSignals(False)
        self._show(self.sheets.get(title) or Sheet("", {"": ()}))

    def _show(self, sheet: Sheet) -> None:
        self.view.show_sheet(sheet)
        self._owner.setText(
            self.fontMetrics().elidedText("" if sheet.keys else self.lead, Qt.TextElideMode.ElideRight, 130)
        )

    def turn_to(self, title: str) -> None:
        self._wanted = title
        self.show_sheets(list(self.sheets.values()))

    def _turned(self, index: int) -> None:
        self._wanted = self.tabs.tabText(index)
        self._show(self.sheets[self._wanted])

    def pick_coefficient(self, name: str) -> None:
        if (sheet := self.sheets.get("Coefficients")) and name in sheet.columns["Predictor"]:
            if self.sheet is not sheet:
                self.turn_to(sheet.title)
            self.view.pick(sheet.columns["Predictor"].index(name))

    def _picked(self, index: int) -> None:
        if "Predictor" in self.sheet.columns:
            self.coefficient_picked.emit(self.sheet.columns["Predictor"][index])

    def _opened(self, index: int) -> None:
        if self.sheet.keys:
            self._hub.select([self.sheet.keys[index]])

    def _set_odds(self, run_id: str, text: str) -> None:
        session = self._hub.session
        try:
            odds = session.prior_odds | {model_key(session.runs[run_id]): ODDS.parse(text)}
        except InputError as error:
            return self._hub.complain(str(error))
        self._hub.workspace.change(replace(session, prior_odds=odds))

    def copy(self) -> None:
        QGuiApplication.clipboard().setText(exports.to_csv(self.sheet, self.view.rows.shown, "\t"))

    def export(self) -> None:
        sheet, rows = self.sheet, self.view.rows.shown
        if not sheet.title:
            return self._hub.complain("There is no table to export.")
        if path := prompts.path_to_save(self, "Export the table", sheet.title, KINDS):
            suffix = path.suffix.lower()
            encoding = "utf-8-sig" if suffix == ".csv" else "utf-8"  # Without the mark, Excel garbles accents.
            self._hub.tasks.start(
                lambda _: write_text(path, exports.FORMATS[suffix](sheet, rows), encoding),
                label=f"Writing {path.name}",
                needs=(),
                can_stop=False,
            )
