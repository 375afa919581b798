"""The list of methods, and the options of the chosen one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QListWidget, QListWidgetItem, QWidget

from ashwood.api import InputError
from ashwood.engine.methods import FOLDS, SEED, obstacle, options_of
from ashwood.engine.plugin_host import Offer
from ashwood.records.requests import Request
from ashwood_gui.hub import Hub
from ashwood_gui.widgets.forms import OptionsForm
from ashwood_gui.widgets.layouts import stack
from ashwood_gui.widgets.text import described, label, tooltip

MOST_VISIBLE = 8
USABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


class MethodPanel(QWidget):
    """Each method keeps the options that were typed for it, table by table."""

    def __init__(self, hub: Hub, kind: str) -> None:
        super().__init__()
        self._hub, self._kind, self._offers = hub, kind, list[Offer]()
        self._request, self._showcase = Request(""), 0
        self._typed: dict[tuple[str, str], dict[str, Any]] = {}
        self._form_of: tuple[object, ...] = ()
        self.list, self.summary, self.form = QListWidget(), label(kind="hint"), OptionsForm(())
        described(self.list, "Methods")
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.itemSelectionChanged.connect(self._show_form)
        self.shared = OptionsForm([*[FOLDS] * (kind == "solver"), SEED])
        self.shared.edited.connect(self._grey_out)
        title = label("Method", "heading")
        title.setToolTip(tooltip("Ctrl-click selects several, to run them side by side."))
        self._layout = stack(title, self.list, self.summary, self.form, self.shared)
        self.setLayout(self._layout)
        hub.plugins_changed.connect(self._list_methods)
        self._list_methods()

    @property
    def chosen(self) -> list[Offer]:
        """The one whose form shows comes first."""
        rows = sorted(
            map(self.list.row, self.list.selectedItems()), key=lambda row: (row != self.list.currentRow(), row)
        )
        return [self._offers[row] for row in rows]

    def choose(self, *ids: str) -> None:
        rows = [row for wanted in ids for row, offer in enumerate(self._offers) if offer.id == wanted] or [0]
        self.list.blockSignals(True)
        self.list.setCurrentRow(rows[0])
        for row in range(self.list.count()):
            self.list.item(row).setSelected(row in rows)
        self.list.blockSignals(False)
        self._show_form()

    def _list_methods(self) -> None:
        before = [offer.id for offer in self.chosen]
        self.list.blockSignals(True)
        self.list.clear()
        self._offers = self._hub.registry.offers(self._kind, wait=False)
        for offer in self._offers:
            QListWidgetItem(offer.label, self.list)
        self.list.setFixedHeight(
            min(len(self._offers), MOST_VISIBLE) * self.list.sizeHintForRow(0)
            + 4
            + 8 * (len(self._offers) > MOST_VISIBLE)
        )
        self.choose(*before)
        self._grey_out()

    def use(self, request: Request) -> None:
        """What the methods would be asked, but for their own options."""
        self._request, showcase = request, self._hub.showcases.get(request.table)
        if showcase and id(showcase) != self._showcase and (own := self._suggested()):
            self._showcase = id(showcase)
            self.choose(own[0].method)
        self._grey_out()
        self._show_form()

    def _suggested(self) -> list[Request]:
        showcase = self._hub.showcases.get(self._request.table)
        return (
            [item for item in showcase.requests if item.is_regression == (self._kind == "solver")] if showcase else []
        )

    def _grey_out(self) -> None:
        request = replace(self._request, folds=self.shared.typed().get("folds", "0").strip() not in ("", "0"))
        for row, offer in enumerate(self._offers):
            reason, item = obstacle(offer, request), self.list.item(row)
            item.setFlags(Qt.ItemFlag.NoItemFlags if reason else USABLE)
            item.setToolTip(tooltip(f"Cannot be used here. {reason}" if reason else offer.summary))
        if not self.chosen:
            self.choose()

    def _options(self, offer: Offer) -> dict[str, Any]:
        """As typed, or else as the example suggests. An example's noise and stopping rule suit every solver."""
        own = next((item.options for item in self._suggested() if item.method == offer.id), None)
        if own is None and (suggested := self._suggested()) and offer.source.built_in:
            own = {name: value for name, value in suggested[0].options.items() if name in ("sigma", "stop")}
        known = {option.name for option in options_of(offer, self._request.model is not None)}
        given = self._typed.get((self._request.table, offer.id), own or {})
        return {name: value for name, value in given.items() if name in known}

    def _show_form(self) -> None:
        if not (chosen := self.chosen):
            return
        offer, samples = chosen[0], self._request.model is not None
        self.summary.setText(offer.summary + f" {len(chosen)} methods will run." * (len(chosen) > 1))
        if (wanted := (offer, samples, self._request.table, self._showcase)) != self._form_of:
            old, self._form_of = self.form, wanted
            self.form = OptionsForm(options_of(offer, samples), self._options(offer))
            self.form.edited.connect(self._remember)
            self._layout.replaceWidget(old, self.form)
            old.hide()
            old.deleteLater()
            QWidget.setTabOrder(self.list, self.form)

    def _remember(self) -> None:
        self._typed[self._request.table, self.chosen[0].id] = self.form.typed()

    def requests(self, offers: Sequence[Offer] = ()) -> list[Request]:
        """For these methods, or else the chosen ones."""
        if not (offers := offers or self.chosen):
            raise InputError("Choose a method.")
        shared = replace(self._request, **self.shared.values())
        return [replace(shared, method=offer.id, options=self._options(offer)) for offer in offers]
