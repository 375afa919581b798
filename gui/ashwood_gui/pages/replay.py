"""A slider through a solver's iterations."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QSlider, QWidget

from ashwood.api import Vector
from ashwood_gui.widgets.layouts import row
from ashwood_gui.widgets.text import button, described, label

PLAY_MILLISECONDS = 150


class Replay(QWidget):
    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._iterations: Vector | None = None
        self.slider, self._place = QSlider(Qt.Orientation.Horizontal), label(kind="hint", wrap=False)
        described(self.slider, "Replay", "Show the fit as it stood at an earlier iteration.")
        self.play = button("Replay", self._toggle, "Play the iterations from the start.")
        self._timer = QTimer(self, interval=PLAY_MILLISECONDS)
        self._timer.timeout.connect(self._advance)
        self.slider.valueChanged.connect(self._moved)
        self._place.setMinimumWidth(self.fontMetrics().horizontalAdvance("Iteration 10,000"))
        self.setLayout(row(self.play, self.slider, self._place, grows=self.slider))
        self.hide()

    @property
    def iteration(self) -> float | None:
        """None at the end."""
        at_end = self.slider.value() == self.slider.maximum()
        return None if self._iterations is None or at_end else float(self._iterations[self.slider.value()])

    def set_iterations(self, iterations: Vector | None) -> None:
        if iterations is not self._iterations:
            self._iterations, last = iterations, 0 if iterations is None else len(iterations) - 1
            self.slider.blockSignals(True)
            self.slider.setRange(0, last)
            self.slider.setValue(last)
            self.slider.blockSignals(False)
            self._place.setText("Final")
            self._pause()
            self.setVisible(last > 0)

    def _pause(self) -> None:
        self._timer.stop()
        self.play.setText("Replay")

    def _toggle(self) -> None:
        if self._timer.isActive():
            return self._pause()
        if self.iteration is None:
            self.slider.setValue(0)
        self.play.setText("Pause")
        self._timer.start()

    def _advance(self) -> None:
        self.slider.setValue(self.slider.value() + 1)

    def _moved(self) -> None:
        self._place.setText("Final" if self.iteration is None else f"Iteration {self.iteration:,.0f}")
        if self.iteration is None:
            self._pause()
        self.moved.emit()
