"""A result table that sorts, filters and exports."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QTableView

from ashwood.views.sheets import MEANINGS, Sheet
from ashwood_gui import theme
from ashwood_gui.widgets.text import tooltip

type Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
EDITABLE = "Prior odds"
ALARMING = frozenset({"warning", "Warning", "doubtful", "refused", "diverged", "cycling", "stalled", "limit", "failed"})
MEASURED_ROWS, WIDEST = 30, 420


class SheetModel(QAbstractTableModel):
    odds_edited = Signal(str, str)  # The run's id, and the text.

    def __init__(self) -> None:
        super().__init__()
        self.sheet, self.headers = Sheet("", {"": ()}), [""]
        self.shown = self._ordered = np.arange(0)  # Rows of the sheet.
        self._sorting: tuple[str, bool] | None = None
        self._wanted = ""

    def show(self, sheet: Sheet) -> None:
        self.beginResetModel()
        if sheet.title != self.sheet.title:
            self._sorting = None
        self.sheet, self.headers = sheet, list(sheet.columns)
        self._arrange()
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = (self.headers[column], order == Qt.SortOrder.DescendingOrder) if column >= 0 else None
        self.show(self.sheet)

    def filter(self, wanted: str) -> None:
        self._wanted = wanted.strip().casefold()
        self.show(self.sheet)

    def _arrange(self) -> None:
        rows, columns = self.sheet.rows(), self.sheet.columns
        if self._sorting and self._sorting[0] in columns:
            values, descending = columns[self._sorting[0]], self._sorting[1]
            if isinstance(values, np.ndarray):  # Missing values go last either way.
                rows = np.argsort(-values if descending else values, kind="stable")
            else:
                rows = np.array(sorted(range(len(values)), key=values.__getitem__, reverse=descending), np.int64)
        if self._wanted:
            texts = [values for values in columns.values() if not isinstance(values, np.ndarray)]
            matches = [[self._wanted in cell.casefold() for cell in values] for values in texts]
            rows = rows[np.any(matches, axis=0)[rows]] if texts else rows
        self.shown = rows

    def rowCount(self, parent: Index = QModelIndex()) -> int:
        return 0 if parent.isValid() else len(self.shown)

    def columnCount(self, parent: Index = QModelIndex()) -> int:
        return 0 if parent.isValid() else len(self.headers)

    def text(self, row: int, column: int) -> str:
        return self.sheet.text(self.headers[column], int(self.shown[row]))

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role in (Role.DisplayRole, Role.EditRole):
            return self.text(index.row(), index.column())
        is_number = isinstance(self.sheet.columns[self.headers[index.column()]], np.ndarray)
        if role == Role.TextAlignmentRole and is_number:
            return RIGHT
        if role == Role.ForegroundRole and not is_number and self.text(index.row(), index.column()) in ALARMING:
            return theme.colours().alarm
        if role == Role.ToolTipRole:
            meaning = self.sheet.text("Meaning", int(self.shown[index.row()])) if "Meaning" in self.headers else ""
            return tooltip(meaning if not index.column() and meaning else self.text(index.row(), index.column()))
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Role.TextAlignmentRole:
            return RIGHT if isinstance(self.sheet.columns[self.headers[section]], np.ndarray) else LEFT
        if orientation == Qt.Orientation.Horizontal and role in (Role.DisplayRole, Role.ToolTipRole):
            header = self.headers[section]
            return header if role == Role.DisplayRole else tooltip(MEANINGS.get(header, ""))
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        editable = self.headers[index.column()] == EDITABLE
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if editable else Qt.ItemFlag.NoItemFlags)

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        self.odds_edited.emit(self.sheet.keys[self.shown[index.row()]], str(value))
        return True


class SheetView(QTableView):
    picked = Signal(int)  # A row of the sheet.
    opened = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.rows = SheetModel()
        self.setModel(self.rows)
        self.setAccessibleName("Results")
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setAlternatingRowColors(True)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.selectionModel().currentRowChanged.connect(self._moved)
        self.doubleClicked.connect(self._opened)

    def show_sheet(self, sheet: Sheet) -> None:
        if sheet.title != self.rows.sheet.title:
            self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.rows.show(sheet)
        measure, count = self.fontMetrics().horizontalAdvance, min(self.rows.rowCount(), MEASURED_ROWS)
        for column, header in enumerate(self.rows.headers):
            widest = max(map(measure, [header, *(self.rows.text(row, column) for row in range(count))]))
            self.setColumnWidth(column, min(widest + 16, 3 * WIDEST if column == len(sheet.columns) - 1 else WIDEST))

    def pick(self, row: int) -> None:
        """Select a row of the sheet, without a signal."""
        if len(places := np.flatnonzero(self.rows.shown == row)):
            self.blockSignals(True)
            self.selectRow(int(places[0]))
            self.blockSignals(False)

    def _moved(self, index: QModelIndex) -> None:
        if index.isValid():
            self.picked.emit(int(self.rows.shown[index.row()]))

    def _opened(self, index: QModelIndex) -> None:
        if self.rows.headers[index.column()] != EDITABLE:
            self.opened.emit(int(self.rows.shown[index.row()]))
