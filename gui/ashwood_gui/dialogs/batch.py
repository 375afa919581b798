"""Many responses by several solvers."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from ashwood.api import InputError
from ashwood.engine.registry.hosting import PluginItem
from ashwood.engine.running.batch import for_responses
from ashwood.records.requests import Request
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.state import launching
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.text import PATTERNS, described, label

type RequestMaker = Callable[[Sequence[PluginItem]], list[Request]]

ABOUT = (
    "Each response is fitted with the table's other roles, and with the options that each solver has in the window. "
    "No response is a predictor of another. A batch that is stopped resumes when it is started again."
)


class BatchDialog(Dialog):
    def __init__(
        self, parent: QWidget, state: AppState, chosen: list[PluginItem], requests: RequestMaker, responses: str
    ) -> None:
        super().__init__(parent, "Fit many responses", "Run")
        self._state, self._requests = state, requests
        self.responses, self.solvers = QLineEdit(responses, placeholderText="trait*", maxLength=2**26), QListWidget()
        described(self.responses, "Responses", PATTERNS)
        described(self.solvers, "Solvers")
        self._listed = state.registry.items("solver", wait=False)
        for solver in self._listed:
            tick = Qt.CheckState.Checked if solver in chosen else Qt.CheckState.Unchecked
            QListWidgetItem(solver.label, self.solvers).setCheckState(tick)
        self.lay_out(label("Responses"), self.responses, label("Solvers"), self.solvers, label(ABOUT, "hint"))
        self.setMinimumWidth(420)

    def act(self) -> None:
        ticks = [self.solvers.item(row).checkState() for row in range(len(self._listed))]
        solvers = [solver for solver, tick in zip(self._listed, ticks, strict=True) if tick == Qt.CheckState.Checked]
        data = self._state.data
        if not (solvers and data and data.table):
            raise InputError("Tick at least one solver.")
        requests = for_responses(data.table, self.responses.text(), self._requests(solvers))
        launching.run_batch(self._state, requests, "Batch")
