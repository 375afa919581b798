"""A form made from a list of options."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLabel, QLineEdit, QListView, QToolButton, QWidget

from ashwood.api import InputError
from ashwood.records.options import Option, as_text
from ashwood_gui.widgets.layouts import holder, stack
from ashwood_gui.widgets.text import described, label, notice, say

NAMES = {"folds": "Cross-validation folds", "missing": "Missing values"}
type Field = QCheckBox | QComboBox | QLineEdit


class Chooser(QComboBox):
    """Stays quick and narrow with a hundred thousand names. The first entry may stand for none."""

    def __init__(self, name: str, help: str = "", blank: str | None = None) -> None:
        super().__init__()
        self._blank, self._names = blank, QStringListModel(self)
        self.names: Sequence[str] = ()
        self.setView(view := QListView())
        view.setUniformItemSizes(True)
        self.setModel(self._names)
        self.setStyleSheet("combobox-popup: 0")  # The other kind of list measures every entry.
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setMaxVisibleItems(20)
        described(self, name, help)

    def set_choices(self, names: Sequence[str], current: str | None = None) -> None:
        if names is not self.names:
            self.names = names
            self._names.setStringList(list(names) if self._blank is None else [self._blank, *names])
        self.choose(current)

    def choose(self, name: str | None) -> None:
        self.setCurrentIndex(self.names.index(name) + (self._blank is not None) if name in self.names else 0)

    def value(self) -> str:
        index = self.currentIndex() - (self._blank is not None)
        return self.names[index] if index >= 0 else ""


def form_layout() -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout


def add_row(layout: QFormLayout, field: QWidget) -> None:
    name = label(field.accessibleName(), wrap=False)
    name.setToolTip(field.toolTip())
    layout.addRow(name, field)


class Fold(QWidget):
    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self.toggle = QToolButton(autoRaise=True, arrowType=Qt.ArrowType.RightArrow)
        self.toggle.setCheckable(True)
        self.toggle.setText(title)
        self.toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._content = content
        content.hide()
        self.toggle.toggled.connect(self._show)
        self.setLayout(stack(self.toggle, content))

    def _show(self, shown: bool) -> None:
        self.toggle.setArrowType(Qt.ArrowType.DownArrow if shown else Qt.ArrowType.RightArrow)
        self._content.setVisible(shown)


def _field(option: Option, blank: str) -> Field:
    name = NAMES.get(option.name) or option.name.replace("_", " ").capitalize()
    if option.kind == "choice" or (option.kind == "bool" and option.optional):
        chooser = Chooser(name, option.help, blank if option.optional else None)
        chooser.set_choices(option.choices or ("true", "false"))
        return chooser
    field = QCheckBox() if option.kind == "bool" else QLineEdit(placeholderText="automatic" if option.optional else "")
    described(field, name, option.help)
    return field


class OptionsForm(QWidget):
    """A value that is wrong is explained below its field."""

    edited = Signal()

    def __init__(
        self, options: Sequence[Option], values: Mapping[str, Any] | None = None, blank: str = "automatic"
    ) -> None:
        super().__init__()
        self._options = {option.name: option for option in options}
        self.fields = {option.name: _field(option, blank) for option in options}
        self._errors: dict[str, QLabel] = {}
        usual, rare = form_layout(), form_layout()
        for name, field in self.fields.items():
            add_row(layout := rare if self._options[name].advanced else usual, field)
            layout.addRow(self._errors.setdefault(name, notice("error")))
            layout.setRowVisible(self._errors[name], False)
            changed = partial(self._edited, name, layout)
            if isinstance(field, QLineEdit):
                field.textEdited.connect(changed)
            else:
                (field.clicked if isinstance(field, QCheckBox) else field.activated).connect(changed)
        self._fold = Fold("More options", holder(rare))
        self.setLayout(stack(usual, self._fold))
        self._fold.setVisible(bool(rare.rowCount()))
        self.set_values({name: option.default for name, option in self._options.items()} | dict(values or {}))

    def set_values(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            field = self.fields.get(name)
            if isinstance(field, QCheckBox):
                field.setChecked(bool(value))
            elif isinstance(field, Chooser):
                field.choose(as_text(value))
            elif isinstance(field, QLineEdit):
                field.setText(as_text(value))

    def typed(self) -> dict[str, Any]:
        """As they stand, right or wrong."""
        return {
            name: field.isChecked()
            if isinstance(field, QCheckBox)
            else (field.value() if isinstance(field, Chooser) else field.property("text"))
            for name, field in self.fields.items()
        }

    def values(self) -> dict[str, Any]:
        """Raises InputError for the first that is wrong."""
        return {name: self._options[name].parse(value) for name, value in self.typed().items()}

    def _edited(self, name: str, layout: QFormLayout, *_: object) -> None:
        try:
            self._options[name].parse(self.typed()[name])
            say(self._errors[name], "")
        except InputError as error:
            say(self._errors[name], str(error))
        layout.setRowVisible(self._errors[name], bool(self._errors[name].text()))
        self.edited.emit()
