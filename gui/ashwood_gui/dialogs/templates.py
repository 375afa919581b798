"""Models by point and click."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHeaderView, QLineEdit, QPlainTextEdit, QSpinBox, QTableWidget, QTableWidgetItem, QWidget

from ashwood.api import InputError, Table
from ashwood.models import templates
from ashwood.models.outline import outline
from ashwood.records.options import Option
from ashwood.records.problems import Roles
from ashwood.tables.names import select_columns
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.widgets.forms import Chooser, add_row, form_layout
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.text import PATTERNS, described, label, say

NOISES: tuple[templates.Noise, ...] = ("unknown", "column", "constant")
NOISE_SD = Option("noise sd", "float", 1.0, above=0)


class TemplateDialog(Dialog):
    made = Signal(object)  # Texts by name.

    def __init__(self, parent: QWidget, table: Table, roles: Roles) -> None:
        super().__init__(parent, "Models from a template", "Make the models")
        self._table, self._edited = table, dict[str, str]()
        self._plan: templates.Draft | None = None
        self.shape, self.observed, self.along = Chooser("Shape"), Chooser("y", "The observed column."), Chooser("x")
        self.noise, self.errors = Chooser("Noise"), Chooser("Error column", "Each row's noise sd.")
        self.columns, self.curve, self.sd = QLineEdit(), QLineEdit(placeholderText="a*exp(-x/tau) + c"), QLineEdit("1")
        self.degree = QSpinBox(minimum=1, maximum=10, value=3)
        described(self.columns, "Predictors", PATTERNS)
        described(self.curve, "Curve", "Every name that is not a column becomes a parameter.")
        described(self.degree, "Highest degree")
        described(self.sd, "Noise sd")
        self.priors, self.text = QTableWidget(0, 1), QPlainTextEdit(readOnly=True)
        described(self.priors, "Priors", "Double-click a prior to change it.")
        described(self.text, "Model text")
        self.priors.setHorizontalHeaderLabels(["Prior"])
        self.priors.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._list_choices(roles)
        self._form = form_layout()
        for field in (
            self.shape,
            self.observed,
            self.along,
            self.columns,
            self.degree,
            self.curve,
            self.noise,
            self.errors,
            self.sd,
        ):
            add_row(self._form, field)
            (field.currentIndexChanged if isinstance(field, Chooser) else field.textChanged).connect(self._draft)
        self.priors.itemChanged.connect(self._prior_edited)
        hint = label(
            "The evidence depends on the priors. These start at the scale of the data: change them to what you "
            "believed before seeing it.",
            "hint",
        )
        top = row(holder(stack(self._form, None)), holder(stack(self.priors, hint)))
        top.setStretch(0, 1)
        top.setStretch(1, 1)
        self.lay_out(top, self.text)
        self.resize(760, 520)
        self._draft()

    def _list_choices(self, roles: Roles) -> None:
        names = [name for name in self._table.names if name not in (*self._table.labels, *self._table.levels)]
        y, x, errors = templates.guess_columns(names, roles.response, roles.errors)
        self.shape.set_choices(list(templates.SHAPES.values()))
        self.noise.set_choices(["Unknown sd", "An error column", "A known sd"])
        self.noise.setCurrentIndex(bool(errors))
        for chooser, name in ((self.observed, y), (self.along, x), (self.errors, errors)):
            chooser.set_choices(names, name)
        self.columns.setText(x)

    def _choices(self) -> templates.Choices:
        shape, noise = list(templates.SHAPES)[self.shape.currentIndex()], NOISES[self.noise.currentIndex()]
        several, noisy = shape in ("linear", "logistic"), shape != "logistic"
        for field, shown in (
            (self.along, not several and shape != "typed"),
            (self.columns, several),
            (self.degree, shape == "polynomials"),
            (self.curve, shape == "typed"),
            (self.noise, noisy),
            (self.errors, noisy and noise == "column"),
            (self.sd, noisy and noise == "constant"),
        ):
            self._form.setRowVisible(field, shown)
        x = select_columns(self._table, self.columns.text()) if several else (self.along.value(),)
        sd = NOISE_SD.parse(self.sd.text()) if noise == "constant" else 1.0
        return templates.Choices(
            shape, self.observed.value(), x, self.degree.value(), self.curve.text(), noise, self.errors.value(), sd
        )

    def _draft(self) -> None:
        try:
            self._plan = templates.draft(self._table, self._choices())
        except InputError as error:
            self._plan = None
            say(self.error, str(error))
        priors = self._plan.priors if self._plan else {}
        self.priors.blockSignals(True)
        self.priors.setRowCount(len(priors))
        self.priors.setVerticalHeaderLabels(list(priors))
        for place, (name, prior) in enumerate(priors.items()):
            self.priors.setItem(place, 0, QTableWidgetItem(self._edited.get(name, prior)))
        self.priors.blockSignals(False)
        self._write()

    def _prior_edited(self, item: QTableWidgetItem) -> None:
        assert self._plan
        self._edited[list(self._plan.priors)[item.row()]] = item.text()
        self._write()

    def _write(self) -> None:
        self._texts = templates.texts(self._plan, self._edited) if self._plan else {}
        self.text.setPlainText("\n".join(f"# {name}\n{text}" for name, text in self._texts.items()))
        self.confirm.setEnabled(bool(self._texts))
        if self._texts:
            say(self.error, "")

    def act(self) -> None:
        for text in self._texts.values():
            outline(text, self._table)
        self.made.emit(self._texts)
