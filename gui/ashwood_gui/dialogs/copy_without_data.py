"""Shows what a copy without the data will hold, and writes it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QPlainTextEdit, QWidget

from ashwood.engine.running import preloading
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.state.app_state import AppState
from ashwood_gui.state.tasks import Task
from ashwood_gui.widgets import prompts
from ashwood_gui.widgets.layouts import holder, stack
from ashwood_gui.widgets.text import described, label

if TYPE_CHECKING:
    from ashwood.sessions.copies.account import Copy


class CopyDialog(Dialog):
    chosen = Signal(object, object)  # The copy, and where it goes.

    def __init__(self, parent: QWidget, state: AppState, name: str) -> None:
        super().__init__(parent, "Save a copy without the data", "Save…")
        self._state, self._name, self._session = state, name, state.runner.settled(state.session)
        self._copy: Copy | None = None
        self._task: Task | None = None
        self.account, self.columns = QPlainTextEdit(readOnly=True, tabChangesFocus=True), QListWidget()
        self.keep_notes = QCheckBox("Keep my notes, and the comments in models")
        described(self.account, "What stays in the copy")
        described(self.columns, "Columns whose categories stay")
        self.columns.setMaximumHeight(5 * self.fontMetrics().height())
        self._choices = holder(stack(label("Untick a column whose categories identify people:"), self.columns))
        self._choices.hide()
        self.lay_out(self.account, self._choices, self.keep_notes, grows=self.account)
        self.resize(44 * self.fontMetrics().height(), 32 * self.fontMetrics().height())
        self.columns.itemChanged.connect(self._prepare)
        self.keep_notes.toggled.connect(self._prepare)
        self.finished.connect(self._stop)
        self._prepare()

    def _stop(self) -> None:
        if self._task:
            self._task.cancel()

    def _prepare(self) -> None:
        items = [self.columns.item(row) for row in range(self.columns.count())]
        hide = [item.text() for item in items if item.checkState() == Qt.CheckState.Unchecked]
        session, keep_notes = self._session, self.keep_notes.isChecked()

        def prepare(task: Task) -> Copy:
            from ashwood.sessions.copies.session import without_data

            return without_data(session, hide, keep_notes, task.report)

        self._stop()
        self.confirm.setEnabled(False)
        self.account.setPlainText("Checking every run…")
        needs = (*preloading.FOR_FILES, *preloading.FOR_REGRESSION, "scipy.sparse")
        self._task = self._state.tasks.start(prepare, self._show, self.account.setPlainText, needs=needs)

    def _show(self, copy: Copy) -> None:
        if self._copy is None:
            self.columns.blockSignals(True)
            for column in copy.categories:
                QListWidgetItem(column, self.columns).setCheckState(Qt.CheckState.Checked)
            self.columns.blockSignals(False)
            self._choices.setVisible(bool(copy.categories))
        self._copy = copy
        self.account.setPlainText(copy.account())
        self.confirm.setEnabled(True)

    def act(self) -> None:
        if path := prompts.path_to_save(self, self.windowTitle(), f"{self._name} without data", prompts.SESSION_FILES):
            self.chosen.emit(self._copy, path)
