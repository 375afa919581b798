"""Where batches, folds and sweeps run."""

from dataclasses import asdict

from PySide6.QtWidgets import QWidget

from ashwood.engine.execution.executors import Executor
from ashwood.records.options import describe
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.preferences import executor, preferences
from ashwood_gui.widgets.forms import OptionsForm
from ashwood_gui.widgets.text import label

ABOUT = (
    "Batches, cross-validation, new seeds and prior sensitivity run on threads (0 jobs means one for each core), or on "
    "the Dask cluster whose scheduler you name, such as tcp://host:8786. The data are sent to that cluster."
)


class SettingsDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Settings", "Save")
        self.form = OptionsForm(describe(Executor), asdict(executor()))
        self.lay_out(label(ABOUT, "hint"), self.form)
        self.setMinimumWidth(420)

    def act(self) -> None:
        for name, value in self.form.values().items():
            preferences().setValue(name, str(value).strip())
