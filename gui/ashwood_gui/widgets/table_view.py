"""A data table of any size. Only the cells on screen are ever formatted."""

from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from ashwood.api import Table
from ashwood.tables.columns import kind_of
from ashwood.views.data.reading import titled
from ashwood_gui import theme
from ashwood_gui.widgets.sheet_view import RIGHT, Index, Role
from ashwood_gui.widgets.text import tooltip

MEASURED_ROWS, MEASURED_COLUMNS, WIDEST, LONGEST_LABEL = 10, 100, 220, 26


def _shortened(label: str) -> str:
    """The whole of it shows under the pointer."""
    return label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1]}…"


class TableModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table: Table | None = None
        self.roles: dict[str, str] = {}
        self.selected: set[int] = set()

    def rowCount(self, parent: Index = QModelIndex()) -> int:
        return self.table.rows if self.table and not parent.isValid() else 0

    def columnCount(self, parent: Index = QModelIndex()) -> int:
        return len(self.table.names) if self.table and not parent.isValid() else 0

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if self.table is None:
            return None
        if role == Role.DisplayRole:
            return self.table.cell(index.row(), self.table.names[index.column()])[:200]
        if role == Role.TextAlignmentRole and self.table.names[index.column()] not in self.table.levels:
            return RIGHT
        if role == Role.BackgroundRole and index.column() in self.selected:
            tint = QColor(theme.colours().accent)
            tint.setAlpha(60)
            return tint
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical or self.table is None:
            rows = self.table.source_rows if self.table else None
            return (section if rows is None else int(rows[section])) + 1 if role == Role.DisplayRole else None
        name = self.table.names[section]
        if role == Role.DisplayRole:
            lines = [titled(name, self.table.units, {}), kind_of(self.table, name)]
            lines[1:1] = [_shortened(self.table.descriptions.get(name, ""))] if self.table.descriptions else []
            return "\n".join([*lines, self.roles.get(name, "–")] if self.roles else lines)
        if role == Role.ToolTipRole:
            return tooltip(
                "\n".join(filter(None, (name, self.table.descriptions.get(name), self.table.faults.get(name))))
            )
        if role == Role.ForegroundRole and (name in self.table.faults or self.roles.get(name) == "response"):
            return theme.colours().alarm if name in self.table.faults else theme.colours().accent
        return None


class TableView(QTableView):
    """Selects whole columns. It keeps that selection itself, since Qt's visits every row of each."""

    selected = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.cells, self._anchor = TableModel(), 0
        self.setModel(self.cells)
        self.setAccessibleName("Data")
        self.setAccessibleDescription("Click a column, or press Space, to select it. Shift and Ctrl select several.")
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # Keeps an exponent in sight.
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        line = self.fontMetrics().height()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(line + 6)
        self.horizontalHeader().sectionClicked.connect(self.click_column)
        self.clicked.connect(self._click_cell)

    def show_table(self, table: Table | None, roles: dict[str, str]) -> None:
        self.cells.roles = roles
        if table is not self.cells.table:
            self.cells.beginResetModel()
            self.cells.table, self.cells.selected, self._anchor = table, set(), 0
            self.cells.endResetModel()
            self._fit_columns(table)
            digits = len(str((table.source_length or table.rows) if table else 0))
            self.verticalHeader().setFixedWidth(self.fontMetrics().horizontalAdvance("0" * digits) + 14)
            self.selected.emit()
        self.horizontalHeader().viewport().update()

    def _fit_columns(self, table: Table | None) -> None:
        """Each is wide enough for all the digits of its first rows."""
        header, measure = self.horizontalHeader(), self.fontMetrics().horizontalAdvance
        header.setFixedHeight((4 if table and table.descriptions else 3) * self.fontMetrics().height() + 8)
        header.setDefaultSectionSize(usual := measure("-0.123456789") + 14)
        for place, name in enumerate(table.names[:MEASURED_COLUMNS] if table else ()):
            assert table
            cells = [table.cell(row, name)[:60] for row in range(min(table.rows, MEASURED_ROWS))]
            texts = (
                *cells,
                titled(name, table.units, {}),
                _shortened(table.descriptions.get(name, "")),
            )
            header.resizeSection(place, min(max(usual, max(map(measure, texts)) + 16), WIDEST))

    def names(self) -> list[str]:
        return [self.cells.table.names[index] for index in sorted(self.cells.selected)] if self.cells.table else []

    def select(self, columns: Iterable[int]) -> None:
        self.cells.selected = set(columns)
        self.viewport().update()
        self.selected.emit()

    def click_column(self, column: int) -> None:
        held = QGuiApplication.keyboardModifiers()
        if held & Qt.KeyboardModifier.ShiftModifier:
            return self.select(range(min(column, self._anchor), max(column, self._anchor) + 1))
        self._anchor = column
        self.select(self.cells.selected ^ {column} if held & Qt.KeyboardModifier.ControlModifier else [column])

    def _click_cell(self, index: QModelIndex) -> None:
        self.click_column(index.column())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.currentIndex().isValid():
            self.click_column(self.currentIndex().column())
        else:
            super().keyPressEvent(event)
