"""The list of methods, and the options of the chosen one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QListWidget, QListWidgetItem, QWidget

from ashwood.api import InputError
from ashwood.engine.evidence.options import DEFAULT_SAMPLER, chain_option_name, chain_options
from ashwood.engine.registry.hosting import PluginItem
from ashwood.engine.running.methods import FOLDS, METHOD_KINDS, SEED, needs_sampler, obstacle, options_of
from ashwood.records.options import Option
from ashwood.records.problems import Problem, Question, RegressionProblem
from ashwood.records.requests import Request
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.forms import OptionsForm
from ashwood_gui.widgets.layouts import stack
from ashwood_gui.widgets.text import described, label, tooltip

MOST_VISIBLE = 8
USABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


class MethodPanel(QWidget):
    """Each method keeps the options that were typed for it, table by table."""

    def __init__(self, state: AppState, question: Question) -> None:
        super().__init__()
        self._state, self._question, self._listed = state, question, list[PluginItem]()
        self._problem: Problem | None = None
        self._example = 0
        self._typed: dict[tuple[str, str], dict[str, Any]] = {}
        self._form_of: tuple[object, ...] = ()
        self.list, self.summary, self.form = QListWidget(), label(kind="hint"), OptionsForm(())
        described(self.list, "Methods")
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.itemSelectionChanged.connect(self._show_form)
        self.shared = OptionsForm([FOLDS, SEED] if question == "regression" else [SEED])
        self.shared.edited.connect(self._grey_out)
        self._suggested_folds: int | None = 0  # None once the user has typed others.
        title = label("Method", "heading")
        title.setToolTip(tooltip("Ctrl-click selects several, to run them side by side."))
        self._layout = stack(title, self.list, self.summary, self.form, self.shared)
        self.setLayout(self._layout)
        state.plugins_changed.connect(self._list_methods)
        self._list_methods()

    @property
    def chosen(self) -> list[PluginItem]:
        """The one whose form shows comes first."""
        rows = sorted(
            map(self.list.row, self.list.selectedItems()), key=lambda row: (row != self.list.currentRow(), row)
        )
        return [self._listed[row] for row in rows]

    def choose(self, *ids: str) -> None:
        rows = [row for wanted in ids for row, method in enumerate(self._listed) if method.id == wanted] or [0]
        self.list.blockSignals(True)
        self.list.setCurrentRow(rows[0])
        for row in range(self.list.count()):
            self.list.item(row).setSelected(row in rows)
        self.list.blockSignals(False)
        self._show_form()

    def _list_methods(self) -> None:
        before = [method.id for method in self.chosen]
        self.list.blockSignals(True)
        self.list.clear()
        self._listed = self._state.registry.items(METHOD_KINDS[self._question], wait=False)
        for method in self._listed:
            QListWidgetItem(method.label, self.list)
        margin = 12 if len(self._listed) > MOST_VISIBLE else 4  # Part of the next row shows that there are more.
        self.list.setFixedHeight(min(len(self._listed), MOST_VISIBLE) * self.list.sizeHintForRow(0) + margin)
        self.choose(*before)
        self._grey_out()

    @property
    def _table(self) -> str:
        return self._problem.table if self._problem else ""

    def use(self, problem: Problem) -> None:
        """What the methods would be asked."""
        self._problem, example = problem, self._state.examples.get(problem.table)
        if example and id(example) != self._example and (own := self._suggested()):
            self._example = id(example)
            self.choose(own[0].method)
        self._grey_out()
        self._show_form()

    def suggest_folds(self, count: int) -> None:
        if self.shared.typed()["folds"] != str(self._suggested_folds):
            self._suggested_folds = None
        else:
            self._suggested_folds = count
            self.shared.set_values({"folds": count})

    def _suggested(self) -> list[Request]:
        example = self._state.examples.get(self._table)
        return [item for item in example.requests if item.problem.question == self._question] if example else []

    def _grey_out(self) -> None:
        problem = self._problem
        if isinstance(problem, RegressionProblem) and self.shared.typed()["folds"].strip() not in ("", "0"):
            problem = replace(problem, folds=2)  # Any number will do, and what is typed may not be one yet.
        for row, method in enumerate(self._listed):
            reason, item = obstacle(method, problem) if problem else "", self.list.item(row)
            item.setFlags(Qt.ItemFlag.NoItemFlags if reason else USABLE)
            item.setToolTip(tooltip(f"Cannot be used here. {reason}" if reason else method.summary))
        if not self.chosen:
            self.choose()

    def _given(self, method: PluginItem) -> dict[str, Any]:
        """As typed, or else as the example suggests. An example's noise and stopping rule suit every solver."""
        own = next((item.options for item in self._suggested() if item.method == method.id), None)
        if own is None and (suggested := self._suggested()) and method.source.built_in:
            own = {name: value for name, value in suggested[0].options.items() if name in ("sigma", "stop")}
        return self._typed.get((self._table, method.id), own or {})

    def _fields(self, method: PluginItem) -> tuple[Option, ...]:
        """The sampler is a choice among those that are loaded, and brings its own options."""
        if not (self._problem and needs_sampler(method, self._problem)):
            return method.options
        samplers = {item.id: item for item in self._state.registry.items("sampler", wait=False)}
        sampler = samplers.get(chain_options(method, self._given(method)).sampler) or samplers[DEFAULT_SAMPLER]
        return tuple(
            replace(option, kind="choice", choices=tuple(samplers), advanced=len(samplers) == 1)
            if option.name == chain_option_name("sampler", method)
            else option
            for option in options_of(method, sampler)
        )

    def _options(self, method: PluginItem) -> dict[str, Any]:
        """As the form shows them. A sampler that is no longer loaded is no choice."""
        known = {option.name: option for option in self._fields(method)}
        given = {name: value for name, value in self._given(method).items() if name in known}
        name = chain_option_name("sampler", method)
        if name in given and given[name] not in known[name].choices:
            del given[name]
        return given

    def _show_form(self) -> None:
        if not (chosen := self.chosen):
            return
        method, fields = chosen[0], self._fields(chosen[0])
        self.summary.setText(f"{method.summary} {len(chosen)} methods will run." if len(chosen) > 1 else method.summary)
        if (wanted := (method, fields, self._table, self._example)) != self._form_of:
            old, self._form_of = self.form, wanted
            self.form = OptionsForm(fields, self._options(method))
            self.form.edited.connect(self._remember)
            self._layout.replaceWidget(old, self.form)
            old.hide()
            old.deleteLater()
            QWidget.setTabOrder(self.list, self.form)

    def _remember(self) -> None:
        self._typed[self._table, self.chosen[0].id] = self.form.typed()
        self._show_form()

    def requests(self, methods: Sequence[PluginItem] = ()) -> list[Request]:
        """For these methods, or else the chosen ones."""
        if not (methods := methods or self.chosen) or not (problem := self._problem):
            raise InputError("Choose a method.")
        shared = self.shared.values()
        if isinstance(problem, RegressionProblem):
            problem = replace(problem, folds=shared["folds"])
        return [Request(problem, method.id, self._options(method), shared["seed"]) for method in methods]
