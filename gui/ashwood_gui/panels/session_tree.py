"""The left column: tables, models and runs, with the notes on what is selected."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QPlainTextEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from ashwood.engine.workspace import out_of_date
from ashwood.records.session import Run, Session
from ashwood.views.sentences import headline
from ashwood_gui import theme
from ashwood_gui.hub import Hub
from ashwood_gui.widgets.layouts import stack
from ashwood_gui.widgets.sheet_view import Index
from ashwood_gui.widgets.text import tooltip

ID, STATUS, COLOUR = (Qt.ItemDataRole.UserRole + offset for offset in range(3))
PROGRESS_MILLISECONDS = 200


def status_line(run: Run, stale: bool) -> str:
    result, mark = run.evidence, "✓" if run.trusted else "■" if run.status == "stopped" else "!"
    state = result.verdict if result else run.status
    value = f", ln Z {result.ln_z:.2f}" if result and result.verdict != "refused" else ""
    return f"{mark} {'out of date, ' * stale}{state}{value}"


class _RunDelegate(QStyledItemDelegate):
    """A run has its colour, its name, and below them its status or progress."""

    def __init__(self, tree: QTreeWidget, hub: Hub) -> None:
        super().__init__(tree)
        self._hub = hub

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(60, (1 + bool(index.data(STATUS))) * option.fontMetrics.height() + 7)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if not (status := index.data(STATUS)):
            option.rect.adjust(10 * bool(index.data(ID)), 0, 0, 0)
            return super().paint(painter, option, index)
        colours, box, line = theme.colours(), option.rect, option.fontMetrics.height()
        selected, run = bool(option.state & QStyle.StateFlag.State_Selected), self._hub.session.runs.get(index.data(ID))
        painter.save()
        painter.fillRect(box, colours.accent if selected else colours.paper)
        painter.fillRect(QRect(box.x(), box.y(), 9, box.height()), colours.paper)
        painter.fillRect(QRect(box.x() + 2, box.y() + 3, 5, box.height() - 6), colours.of_run(index.data(COLOUR)))
        tone = colours.alarm if status.startswith("!") else colours.faint
        if run and run.status == "running":
            (status, fraction), tone = self._hub.runner.progress(run.id), colours.faint
            bar, ink = QRect(box.x() + 13, box.bottom() - 3, box.width() - 18, 3), colours.good.lighter(130)
            painter.fillRect(bar, colours.window)
            start = (
                0 if fraction is not None else self._hub.runner.seconds(run.id) % 2 * 0.4
            )  # With no known end, it slides.
            width = 0.2 if fraction is None else min(max(fraction, 0), 1)
            painter.fillRect(QRect(bar.x() + int(start * bar.width()), bar.y(), int(width * bar.width()), 3), ink)
        for place, (text, colour) in enumerate(((index.data(), colours.ink), (status, tone))):
            painter.setPen(colours.paper if selected else colour)
            text = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width() - 15)
            painter.drawText(box.x() + 13, box.y() + 2 + place * line + option.fontMetrics.ascent(), text)
        painter.restore()


class SessionPanel(QWidget):
    def __init__(self, hub: Hub) -> None:
        super().__init__()
        self._hub, self._syncing = hub, False
        self.items: dict[str, QTreeWidgetItem] = {}
        self._shown: dict[str, tuple[Any, ...]] = {}
        self.tree, self.notes = QTreeWidget(), QPlainTextEdit(tabChangesFocus=True)
        self.notes.setAcceptDrops(False)
        self.tree.setAccessibleName("Session")
        self.tree.setHeaderHidden(True)
        self.tree.setIndentation(0)
        self.tree.setRootIsDecorated(False)
        self.tree.setItemsExpandable(False)
        self.tree.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.tree.setItemDelegate(_RunDelegate(self.tree, hub))
        self._groups = {name: QTreeWidgetItem(self.tree, [name.capitalize()]) for name in ("tables", "models", "runs")}
        for group in self._groups.values():
            font = group.font(0)
            font.setBold(True)
            group.setFont(0, font)
            group.setFlags(Qt.ItemFlag.ItemIsEnabled)
            group.setExpanded(True)
        self.notes.setAccessibleName("Notes")
        self.notes.setMaximumHeight(5 * self.fontMetrics().height())
        self.setLayout(stack(self.tree, self.notes, grows=self.tree, margin=4))
        self._progress = QTimer(self, interval=PROGRESS_MILLISECONDS)
        self._progress.timeout.connect(self.tree.viewport().update)
        self.tree.itemSelectionChanged.connect(self._selected)
        self.tree.itemClicked.connect(self._selected)
        self.tree.itemChanged.connect(self._renamed)
        self.notes.textChanged.connect(self._noted)
        hub.changed.connect(self._sync)

    def _sync(self) -> None:
        if self._syncing:
            return
        self._syncing, session = True, self._hub.session
        for name, group in self._groups.items():
            self._sync_group(group, getattr(session, name), session)
        if {item.data(0, ID) for item in self.tree.selectedItems()} != set(self._hub.selection):
            self._show_selection()
        self._sync_notes()
        self._progress.start() if self._hub.runner.running else self._progress.stop()
        self._syncing = False

    def _sync_group(self, group: QTreeWidgetItem, records: dict[str, Any], session: Session) -> None:
        for place in reversed(range(group.childCount())):
            if (child := group.child(place)) and (key := child.data(0, ID)) not in records:
                group.takeChild(place)
                del self.items[key], self._shown[key]
        for place, (key, record) in enumerate(records.items()):
            if key not in self.items:
                item = self.items[key] = QTreeWidgetItem()
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setData(0, ID, key)
                group.insertChild(place, item)
            stale = isinstance(record, Run) and out_of_date(session, record)
            if self._shown.get(key) != (shown := (record, stale, place)):
                self._shown[key], item = shown, self.items[key]
                item.setText(0, record.name)
                item.setToolTip(
                    0, tooltip(f"{record.name}\n{headline(record)}" if isinstance(record, Run) else record.name)
                )
                if isinstance(record, Run):
                    item.setData(0, STATUS, status_line(record, stale))
                    item.setData(0, Qt.ItemDataRole.AccessibleDescriptionRole, status_line(record, stale))
                    item.setData(0, COLOUR, place if record.colour is None else record.colour)
        group.setHidden(not records)

    def _show_selection(self) -> None:
        chosen, indices = QItemSelection(), [self.tree.indexFromItem(self.items[key]) for key in self._hub.selection]
        for index in indices:
            chosen.select(index, index)
        self.tree.selectionModel().select(chosen, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if indices:
            self.tree.selectionModel().setCurrentIndex(indices[0], QItemSelectionModel.SelectionFlag.NoUpdate)

    def _noted_run(self) -> Run | None:
        return self._hub.selected_runs[0] if len(self._hub.selection) == 1 and self._hub.selected_runs else None

    def _sync_notes(self) -> None:
        owner = self._noted_run() or self._hub.session
        self.notes.setPlaceholderText(f"Notes on this {'run' if isinstance(owner, Run) else 'session'}")
        if self.notes.toPlainText() != owner.notes:
            self.notes.setPlainText(owner.notes)

    def _noted(self) -> None:
        if not self._syncing:
            text, run = self.notes.toPlainText(), self._noted_run()
            workspace = self._hub.workspace
            workspace.put(replace(run, notes=text)) if run else workspace.change(replace(self._hub.session, notes=text))

    def _selected(self) -> None:
        if not self._syncing:
            items = sorted(self.tree.selectedItems(), key=lambda item: item is not self.tree.currentItem())
            self._hub.select([item.data(0, ID) for item in items])

    def _renamed(self, item: QTreeWidgetItem) -> None:
        if not self._syncing and (record := self._hub.workspace.item(item.data(0, ID))):
            self._shown[record.id] = ()
            self._hub.workspace.put(replace(record, name=item.text(0).strip() or record.name))

    def rename(self) -> None:
        if self._hub.selection:
            self.tree.editItem(self.items[self._hub.selection[0]])
