"""The gallery, and simulated data."""

from typing import Any

from PySide6.QtWidgets import QListWidget, QStackedWidget, QWidget

from ashwood.engine import warming
from ashwood.engine.examples import open_example
from ashwood.engine.plugin_host import Offer
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.hub import Hub
from ashwood_gui.widgets.forms import Chooser, OptionsForm
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.text import button, label


def start_example(hub: Hub, offer: Offer, options: dict[str, Any] | None = None) -> None:
    hub.tasks.start(
        lambda task: open_example(offer, options or {}, task.report),
        hub.add_showcase,
        label=f"Opening {offer.label}",
        needs=warming.FOR_FILES,
    )


class Gallery(QWidget):
    def __init__(self, hub: Hub) -> None:
        super().__init__()
        self._hub, self._offers = hub, list[Offer]()
        self.list, self.summary = QListWidget(), label()
        self.list.setSpacing(3)
        self.list.setAccessibleName("Examples")
        self.summary.setMinimumHeight(4 * self.fontMetrics().height())
        self.open = button("Open the example", self._open)
        self.list.currentRowChanged.connect(self._describe)
        self.list.itemActivated.connect(self._open)
        self.setLayout(stack(self.list, self.summary, row(self.open, None), grows=self.list))
        hub.plugins_changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        if (offers := self._hub.registry.offers("example", wait=False)) != self._offers:
            self.list.clear()
            self._offers = offers
            self.list.addItems([offer.label for offer in offers])
            self.list.setCurrentRow(0)

    def _describe(self, place: int) -> None:
        self.summary.setText(self._offers[place].summary if place >= 0 else "")

    def _open(self) -> None:
        start_example(self._hub, self._offers[self.list.currentRow()])


class SimulateDialog(Dialog):
    def __init__(self, parent: QWidget, hub: Hub) -> None:
        super().__init__(parent, "Simulate data", "Simulate")
        self._hub, self._offers = hub, hub.registry.offers("simulator", wait=False)
        self.kind, pages = Chooser("Kind of data"), QStackedWidget()
        self.kind.offer([offer.label for offer in self._offers])
        self.forms = [OptionsForm(offer.options) for offer in self._offers]
        for offer, form in zip(self._offers, self.forms, strict=True):
            pages.addWidget(holder(stack(label(offer.summary, "hint"), form, None)))
        self.kind.currentIndexChanged.connect(pages.setCurrentIndex)
        self.lay_out(self.kind, pages, label("The truth is kept, and drawn beside the estimates.", "hint"))
        self.setMinimumWidth(400)

    def act(self) -> None:
        place = self.kind.currentIndex()
        start_example(self._hub, self._offers[place], self.forms[place].values())
