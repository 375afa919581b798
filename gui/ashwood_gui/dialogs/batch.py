"""Many responses by several solvers."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from ashwood.api import InputError
from ashwood.engine.batch import for_responses
from ashwood_gui import launching
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.hub import Hub
from ashwood_gui.pages.data import PATTERNS
from ashwood_gui.panels.methods import MethodPanel
from ashwood_gui.widgets.text import described, label

ABOUT = (
    "Each response is fitted with the table's other roles, and with the options that each solver has in the window. "
    "No response is a predictor of another. A batch that is stopped resumes when it is started again."
)


class BatchDialog(Dialog):
    def __init__(self, parent: QWidget, hub: Hub, methods: MethodPanel, responses: str) -> None:
        super().__init__(parent, "Fit many responses", "Run")
        self._hub, self._methods = hub, methods
        self.responses, self.solvers = QLineEdit(responses, placeholderText="trait*", maxLength=2**26), QListWidget()
        described(self.responses, "Responses", PATTERNS)
        described(self.solvers, "Solvers")
        self._offers = hub.registry.offers("solver", wait=False)
        for offer in self._offers:
            state = Qt.CheckState.Checked if offer in methods.chosen else Qt.CheckState.Unchecked
            QListWidgetItem(offer.label, self.solvers).setCheckState(state)
        self.lay_out(label("Responses"), self.responses, label("Solvers"), self.solvers, label(ABOUT, "hint"))
        self.setMinimumWidth(420)

    def act(self) -> None:
        states = [self.solvers.item(row).checkState() for row in range(len(self._offers))]
        offers = [offer for offer, state in zip(self._offers, states, strict=True) if state == Qt.CheckState.Checked]
        data = self._hub.data
        if not (offers and data and data.table):
            raise InputError("Tick at least one solver.")
        items = [
            launching.item_for(self._hub, request)._replace(truth=None) for request in self._methods.requests(offers)
        ]
        launching.run_batch(self._hub, for_responses(data.table, self.responses.text(), items), "Batch")
