"""A result table that sorts, filters and exports."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QTableView

from ashwood.views.sheets import NO_SHEET, Heading, Sheet
from ashwood_gui import theme
from ashwood_gui.widgets.text import tooltip

type Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter

MEASURED_ROWS, WIDEST = 30, 420


class SheetModel(QAbstractTableModel):
    odds_edited = Signal(str, str)  # The run's id, and the text.

    def __init__(self) -> None:
        super().__init__()
        self.sheet, self.headings = NO_SHEET, list(NO_SHEET.columns)
        self.shown = self._ordered = np.arange(0)  # Rows of the sheet.
        self._sorting: tuple[Heading, bool] | None = None
        self._wanted = ""

    def show(self, sheet: Sheet) -> None:
        self.beginResetModel()
        if sheet.kind != self.sheet.kind:
            self._sorting = None
        self.sheet, self.headings = sheet, list(sheet.columns)
        self._arrange()
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = (self.headings[column], order == Qt.SortOrder.DescendingOrder) if column >= 0 else None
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
        return 0 if parent.isValid() else len(self.headings)

    def text(self, row: int, column: int) -> str:
        return self.sheet.text(self.headings[column], int(self.shown[row]))

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role in (Role.DisplayRole, Role.EditRole):
            return self.text(index.row(), index.column())
        sheet, heading, row = self.sheet, self.headings[index.column()], int(self.shown[index.row()])
        if role == Role.TextAlignmentRole and isinstance(sheet.columns[heading], np.ndarray):
            return RIGHT
        if role == Role.ForegroundRole and heading in sheet.alarms and sheet.alarms[heading][row]:
            return theme.colours().alarm
        if role == Role.ToolTipRole:
            meaning = sheet.meanings[row] if sheet.meanings and not index.column() else ""
            return tooltip(meaning or sheet.text(heading, row))
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Role.TextAlignmentRole:
            return RIGHT if isinstance(self.sheet.columns[self.headings[section]], np.ndarray) else LEFT
        if orientation == Qt.Orientation.Horizontal and role in (Role.DisplayRole, Role.ToolTipRole):
            heading = self.headings[section]
            return heading.text if role == Role.DisplayRole else tooltip(heading.meaning)
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        editable = self.headings[index.column()] == self.sheet.odds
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
        if sheet.kind != self.rows.sheet.kind:
            self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.rows.show(sheet)
        measure, count = self.fontMetrics().horizontalAdvance, min(self.rows.rowCount(), MEASURED_ROWS)
        for column, header in enumerate(sheet.headers):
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
        if self.rows.headings[index.column()] != self.rows.sheet.odds:
            self.opened.emit(int(self.rows.shown[index.row()]))
