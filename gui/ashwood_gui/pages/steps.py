"""The steps of the current table, and the buttons that add them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QListWidget, QWidget

from ashwood.api import Table, TableStep
from ashwood.preparation.kinds import in_words, own_steps
from ashwood_gui.dialogs.steps import HINTS, CategoriesDialog, StackDialog, TextDialog
from ashwood_gui.state import preparing
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.text import button

MOST_SHOWN = 4


class StepsPanel(QWidget):
    def __init__(self, state: AppState, selected: Callable[[], list[str]]) -> None:
        super().__init__()
        self._state, self._steps = state, tuple[TableStep, ...]()
        # By the words on a button and in the menu, each with its help.
        self.commands: dict[str, tuple[Callable[[], object], str]] = {
            "Filter rows…": (partial(self._type, "filter"), "Keep the rows that meet a condition."),
            "Compute…": (partial(self._type, "compute"), "Add or replace a column."),
            "Categories…": (lambda: CategoriesDialog(self, state, selected()).open(), "Recode, merge or order them."),
            "Missing code…": (partial(self._type, "missing-code"), "Name a value that means missing."),
            "Stack…": (lambda: StackDialog(self, state, selected()).open(), "Turn wide columns into long form."),
            "Transpose": (lambda: preparing.add_steps(state, [TableStep("transpose")]), "Turn rows into columns."),
        }
        self.buttons = {
            text: button(text, partial(state.attempt, act), help) for text, (act, help) in self.commands.items()
        }
        for each in self.buttons.values():
            each.setMinimumWidth(50)
        self.list = QListWidget()
        self.list.setAccessibleName("Steps")
        self.list.itemActivated.connect(self._edit)
        self.list.currentRowChanged.connect(self._enable)
        self.edit = button("Edit…", self._edit, "Change the selected step.")
        self.remove = button("Remove", self._remove, "Take out the selected step, and repeat the others.")
        self._listed = holder(row(self.list, self.edit, self.remove, grows=self.list))
        self.setLayout(stack(row(*self.buttons.values()), self._listed))

    def show_steps(self, table: Table | None) -> None:
        self._steps = own_steps(table) if table else ()
        self.list.clear()
        self.list.addItems([f"{number}. {in_words(step)[:300]}" for number, step in enumerate(self._steps, 1)])
        self.list.setCurrentRow(len(self._steps) - 1)
        self.list.setFixedHeight(max(self.list.sizeHintForRow(0), 0) * min(len(self._steps), MOST_SHOWN) + 6)
        self._listed.setVisible(bool(self._steps))

    def _enable(self, place: int) -> None:
        self.edit.setEnabled(0 <= place < len(self._steps) and self._steps[place].kind in HINTS)

    def _type(self, kind: str, place: int | None = None) -> None:
        TextDialog(self, self._state, kind, place).open()

    def _edit(self) -> None:
        if self.edit.isEnabled():
            self._type(self._steps[self.list.currentRow()].kind, self.list.currentRow())

    def _remove(self) -> None:
        preparing.set_steps(
            self._state, [step for place, step in enumerate(self._steps) if place != self.list.currentRow()]
        )
