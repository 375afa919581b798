"""The left column: tables, models and runs, with the notes on what is selected."""

from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractListModel, QItemSelection, QItemSelectionModel, QModelIndex, QRect, Qt, QTimer
from PySide6.QtGui import QFont, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QPlainTextEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from ashwood.records.provenance import out_of_date
from ashwood.records.session import RunEntry, with_name
from ashwood.views.results import headline
from ashwood_gui import theme
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.layouts import stack
from ashwood_gui.widgets.sheet_view import Index
from ashwood_gui.widgets.text import tooltip

Role = Qt.ItemDataRole
ID, STATUS, COLOUR, ALARM = Role.UserRole, Role.AccessibleDescriptionRole, Role.UserRole + 1, Role.UserRole + 2
PROGRESS_MILLISECONDS = 200


class StatusLine(NamedTuple):
    text: str
    is_alarming: bool


def status_line(entry: RunEntry, stale: bool) -> StatusLine:
    trusted = entry.status == "converged" and entry.verdict in (None, "reliable")
    is_alarming = not trusted and entry.status != "stopped"
    mark = "!" if is_alarming else "✓" if trusted else "■"
    value = "" if entry.ln_z is None else f", ln Z {entry.ln_z:.2f}"
    return StatusLine(f"{mark} {'out of date, ' if stale else ''}{entry.verdict or entry.status}{value}", is_alarming)


class _Rows(QAbstractListModel):
    """Headings, each above its items. Only the rows that can be seen are ever worked out."""

    def __init__(self, parent: QWidget, state: AppState) -> None:
        super().__init__(parent)
        self._state = state
        self.keys: list[str] = []
        self.headings: dict[int, str] = {}
        self.first_run = 0

    def sync(self) -> bool:
        """Returns whether the rows have changed."""
        session, keys, headings = self._state.session, list[str](), {}
        for heading, items in (("Tables", session.tables), ("Models", session.models), ("Runs", session.runs)):
            if items:
                headings[len(keys)] = heading
                keys += ["", *items]
        if keys == self.keys:
            return False
        only_longer = keys[: len(self.keys)] == self.keys  # Then a name that is being edited stays open.
        if only_longer:
            self.beginInsertRows(QModelIndex(), len(self.keys), len(keys) - 1)
        else:
            self.beginResetModel()
        self.keys, self.headings, self.first_run = keys, headings, len(keys) - len(session.runs)
        if only_longer:
            self.endInsertRows()
        else:
            self.endResetModel()
        return True

    def rowCount(self, parent: Index = QModelIndex()) -> int:
        return 0 if parent.isValid() else len(self.keys)

    def flags(self, index: Index) -> Qt.ItemFlag:
        own = Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable
        return Qt.ItemFlag.ItemIsEnabled | (Qt.ItemFlag.NoItemFlags if index.row() in self.headings else own)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if heading := self.headings.get(index.row()):
            bold = QFont()
            bold.setBold(True)
            return heading if role == Role.DisplayRole else bold if role == Role.FontRole else None
        session, key = self._state.session, self.keys[index.row()]
        run = session.runs.entries.get(key)
        if not (item := run or session.tables.entries.get(key) or session.models.get(key)):
            return None
        match role:
            case Role.DisplayRole | Role.EditRole:
                return item.name
            case Role.ToolTipRole:
                is_read = run and not session.runs.unread([key])
                return tooltip(f"{item.name}\n{headline(session.runs[key])}" if is_read else item.name)
            case _ if role == ID:
                return key
            case _ if role in (STATUS, ALARM) and run:
                outline = session.runs.outline(key)  # A run that proved damaged has failed, whatever its entry says.
                listed = session.runs.entry_for(outline) if outline.status == "failed" else run
                line = status_line(listed, out_of_date(session, outline.problem))
                return line.text if role == STATUS else line.is_alarming
            case _ if role == COLOUR and run:
                return index.row() - self.first_run if run.colour is None else run.colour
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        record, name = self._state.workspace.item(self.keys[index.row()]), str(value).strip()
        if record and name and name != record.name:
            self._state.workspace.put(with_name(record, name))
        return True


class _RunDelegate(QStyledItemDelegate):
    """A run has its colour, its name, and below them its status or progress."""

    def __init__(self, view: QTableView, state: AppState) -> None:
        super().__init__(view)
        self._state = state

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if not (status := index.data(STATUS)):
            option.rect.adjust(10 if index.data(ID) else 0, 0, 0, 0)
            return super().paint(painter, option, index)
        colours, box, line = theme.colours(), option.rect, option.fontMetrics.height()
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        run = self._state.session.runs.entries.get(index.data(ID))
        painter.save()
        painter.fillRect(box, colours.accent if selected else colours.paper)
        painter.fillRect(QRect(box.x(), box.y(), 9, box.height()), colours.paper)
        painter.fillRect(QRect(box.x() + 2, box.y() + 3, 5, box.height() - 6), colours.of_run(index.data(COLOUR)))
        tone = colours.alarm if index.data(ALARM) else colours.faint
        if run and run.status == "running":
            (status, fraction), tone = self._state.runner.progress(run.id), colours.faint
            bar, ink = QRect(box.x() + 13, box.bottom() - 3, box.width() - 18, 3), colours.good.lighter(130)
            painter.fillRect(bar, colours.window)
            # With no known end, it slides.
            start = 0 if fraction is not None else self._state.runner.seconds(run.id) % 2 * 0.4
            width = 0.2 if fraction is None else min(max(fraction, 0), 1)
            painter.fillRect(QRect(bar.x() + int(start * bar.width()), bar.y(), int(width * bar.width()), 3), ink)
        for place, (text, colour) in enumerate(((index.data(), colours.ink), (status, tone))):
            painter.setPen(colours.paper if selected else colour)
            text = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width() - 15)
            painter.drawText(box.x() + 13, box.y() + 2 + place * line + option.fontMetrics.ascent(), text)
        painter.restore()


class SessionPanel(QWidget):
    """A table view of one column: unlike a tree or a list, it takes no time for the rows that it does not show."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._syncing = state, False
        self.rows, self.view, self.notes = _Rows(self, state), QTableView(), QPlainTextEdit(tabChangesFocus=True)
        self.notes.setAcceptDrops(False)
        self.view.setAccessibleName("Session")
        self.view.setModel(self.rows)
        self.view.setShowGrid(False)
        self.view.setWordWrap(False)
        self.view.setTabKeyNavigation(False)
        self.view.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        self.view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.view.setItemDelegate(_RunDelegate(self.view, state))
        self.view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.view.horizontalHeader().hide()
        self.view.verticalHeader().setMinimumSectionSize(1)
        self.view.verticalHeader().hide()
        self.notes.setAccessibleName("Notes")
        self.notes.setMaximumHeight(5 * self.fontMetrics().height())
        self.setLayout(stack(self.view, self.notes, grows=self.view, margin=4))
        self._progress = QTimer(self, interval=PROGRESS_MILLISECONDS)
        self._progress.timeout.connect(self.view.viewport().update)
        self.view.selectionModel().selectionChanged.connect(self._selected)
        self.view.clicked.connect(self._selected)
        self.notes.textChanged.connect(self._noted)
        state.changed.connect(self._sync)

    def index_of(self, key: str) -> QModelIndex:
        return self.rows.index(self.rows.keys.index(key))

    def _sync(self) -> None:
        if self._syncing:
            return
        self._syncing = True
        if self.rows.sync():
            line = self.fontMetrics().height()
            self.view.verticalHeader().setDefaultSectionSize(2 * line + 7)
            for place in range(self.rows.first_run):
                self.view.setRowHeight(place, line + 7)
        if set(self._selection()) != set(self._state.selection):
            self._show_selection()
        self._sync_notes()
        self.view.viewport().update()
        if self._state.runner.running:
            self._progress.start()
        else:
            self._progress.stop()
        self._syncing = False

    def _selection(self) -> list[str]:
        chosen = self.view.selectionModel().selection()
        ranges = map(chosen.at, range(chosen.count()))
        return [key for part in ranges for key in self.rows.keys[part.top() : part.bottom() + 1] if key]

    def _show_selection(self) -> None:
        wanted, chosen = set(self._state.selection), QItemSelection()
        for is_wanted, run in groupby(enumerate(self.rows.keys), lambda row: row[1] in wanted):
            if is_wanted:
                places = [place for place, _ in run]
                chosen.select(self.rows.index(places[0]), self.rows.index(places[-1]))
        self.view.selectionModel().select(chosen, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if wanted:
            lead = self.index_of(self._state.selection[0])
            self.view.selectionModel().setCurrentIndex(lead, QItemSelectionModel.SelectionFlag.NoUpdate)

    def _noted_run(self) -> str:
        return "".join(self._state.selected_run_ids) if len(self._state.selection) == 1 else ""

    def _sync_notes(self) -> None:
        session, key = self._state.session, self._noted_run()
        text = session.runs.outline(key).notes if key else session.notes
        self.notes.setPlaceholderText(f"Notes on this {'run' if key else 'session'}")
        if self.notes.toPlainText() != text:
            self.notes.setPlainText(text)

    def _noted(self) -> None:
        if self._syncing:
            return
        workspace, text = self._state.workspace, self.notes.toPlainText()
        if key := self._noted_run():
            workspace.put(replace(workspace.session.runs[key], notes=text))
        else:
            workspace.change(replace(workspace.session, notes=text))

    def _selected(self) -> None:
        if not self._syncing:
            current = self.view.currentIndex().data(ID)
            self._state.select(sorted(self._selection(), key=lambda key: key != current))

    def rename(self) -> None:
        if self._state.selection:
            self.view.edit(self.index_of(self._state.selection[0]))
