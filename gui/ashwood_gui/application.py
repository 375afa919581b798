"""Starts Qt and the window."""

import atexit
import gc
import os
import sys
import traceback
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from ashwood.api import InputError, finish
from ashwood.engine.running import preloading
from ashwood.system import signals
from ashwood.system.log import log_failure
from ashwood_gui import theme
from ashwood_gui.menus import Menus
from ashwood_gui.state.tasks import Task
from ashwood_gui.window import Window
from ashwood_resources import FOLDER

SWITCH_SECONDS = 0.0005  # How long a worker may keep the interpreter while the window waits for it.


class Collector(QObject):
    """Python's own collector may free a Qt object on a worker thread, and crash. This one runs on the window's."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._tasks = window.state.tasks
        self.preloading_task: Task | None = None
        gc.disable()
        self._timer = QTimer(self, interval=250)
        self._timer.timeout.connect(self._collect)
        self._timer.start()

    def _collect(self) -> None:
        young, middle, old = gc.get_count()
        if self.preloading_task:  # Libraries are loading. They stay for good, so no collection need ever look at them.
            gc.freeze()
            self.preloading_task = self.preloading_task if self.preloading_task in self._tasks.active else None
        elif old and self._tasks.idle:
            gc.collect()
        elif young > 1000:
            gc.collect(int(middle > 8))


def prepare(application: QApplication) -> None:
    application.setApplicationName("Ashwood")
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(FOLDER / "icon.svg")))
    sys.setswitchinterval(SWITCH_SECONDS)
    theme.apply()


def open_window(paths: list[Path], warm: bool = True) -> Window:
    """The window shows first, and the slow imports follow in the background."""
    window = Window()
    Menus(window)
    state, collector = window.state, Collector(window)
    QApplication.styleHints().colorSchemeChanged.connect(window.follow_system)

    def begin() -> None:
        window.open(paths)
        window.documents.recovery.offer()
        state.reload_plugins()
        if warm:
            collector.preloading_task = state.tasks.start(
                lambda task: finish(preloading.warm_up(state.registry), task.listen), needs=()
            )

    window.show()
    QTimer.singleShot(50, window, begin)
    return window


def run_window(paths: list[str]) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError("There is no screen for the window (DISPLAY is not set). See ashwood --help for the commands.")
    application = QApplication(["ashwood"])
    prepare(application)
    window = open_window(list(map(Path, paths)))

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        traceback.print_exception(kind, error, trace)
        log_failure("The window", error)
        window.state.complain(
            f"Something went wrong in Ashwood, and your session is as it was. {kind.__name__}: {error}"
        )

    def interrupted(*_: object) -> None:
        """There is no one to ask, so unsaved work is left for recovery."""
        signals.handle_ending(lambda *_: None)
        signals.ending.set()
        window.state.runner.stop_all()
        window.documents.recovery.autosave(now=True)
        window.state.tasks.drain(1)
        application.exit(signals.INTERRUPTED)

    sys.excepthook = report
    signals.handle_ending(interrupted)
    window.closed.connect(application.quit)
    status = application.exec()
    if not window.state.tasks.idle:  # A thread is inside a long call, and tearing Python down around it would crash.
        atexit._run_exitfuncs()
        os._exit(status)
    return status
