"""The models to compare."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from ashwood.records.catalogue import free_name, new_id
from ashwood.records.problems import ModelText
from ashwood_gui.dialogs.templates import TemplateDialog
from ashwood_gui.state.app_state import AppState, Subject
from ashwood_gui.widgets import prompts
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.text import button, described, label

MOST_VISIBLE = 5


def _read(paths: list[Path]) -> dict[str, str]:
    from ashwood.tables.text.source import read_text

    return {path.stem: read_text(path) for path in paths}


class SubjectsPanel(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._unticked = state, set[str]()
        self._listed: list[tuple[str, str]] = []
        self.list = QListWidget()
        described(self.list, "Models", "The ticked models are run and compared. Click one to edit it.")
        self.list.itemChanged.connect(self._ticked)
        self.list.itemActivated.connect(self._edit)
        self.list.itemSelectionChanged.connect(self._edit)
        self.template = button("Template…", self.from_template, "Make models by point and click.")
        buttons = (
            self.template,
            button("New", self.new, "Type a model."),
            button("Open…", self.open, "Read models from text files."),
        )
        for each in buttons:
            each.setMinimumWidth(40)
        self._buttons = holder(row(*buttons))
        self.setLayout(stack(label("Models", "heading"), self.list, self._buttons))

    @property
    def ticked(self) -> list[Subject]:
        return [subject for subject in self._state.subjects if subject.id not in self._unticked]

    def refresh(self) -> None:
        data, listed = self._state.data, [(subject.id, subject.name) for subject in self._state.subjects]
        self._buttons.setVisible(not (data and data.reading))
        self.template.setEnabled(bool(data and data.table))
        self.list.setVisible(bool(listed))
        self.list.blockSignals(True)
        if listed != self._listed:
            self._listed = listed
            self.list.clear()
            for key, name in listed:
                tick = Qt.CheckState.Unchecked if key in self._unticked else Qt.CheckState.Checked
                QListWidgetItem(name, self.list).setCheckState(tick)
            self.list.setFixedHeight(min(len(listed), MOST_VISIBLE) * max(self.list.sizeHintForRow(0), 0) + 6)
        if subject := self._state.subject:
            self.list.setCurrentRow([key for key, _ in listed].index(subject.id))
        self.list.blockSignals(False)

    def _ticked(self, item: QListWidgetItem) -> None:
        key = self._listed[self.list.row(item)][0]
        if item.checkState() == Qt.CheckState.Checked:
            self._unticked.discard(key)
        else:
            self._unticked.add(key)

    def _edit(self) -> None:
        if self.list.currentRow() >= 0:
            self._state.select([self._listed[self.list.currentRow()][0]])

    def add(self, texts: dict[str, str]) -> None:
        data, models = self._state.data, []
        taken = {subject.name for subject in self._state.subjects}
        for name, text in texts.items():
            free = free_name(taken, [name], partial("{} ({})".format, name))
            models.append(ModelText(new_id(), free, text, data.id if data and not data.reading else ""))
        self._state.workspace.put(*models)
        self._state.select([models[0].id])

    def new(self) -> None:
        self.add({"model": ""})

    def open(self) -> None:
        if paths := prompts.paths_to_open(self, "Open models", "Models (*.txt *.model);;All files (*)"):
            self.open_paths(paths)

    def open_paths(self, paths: list[Path]) -> None:
        self._state.tasks.start(lambda _: _read(paths), self.add)

    def from_template(self) -> None:
        if (data := self._state.data) and data.table and not data.reading:
            dialog = TemplateDialog(self, data.table, data.roles)
            dialog.made.connect(self.add)
            dialog.open()
        else:
            self._state.complain("A template needs a table. Open one first.")
