"""What the window remembers between starts."""

from functools import cache
from pathlib import Path

from PySide6.QtCore import QSettings

from ashwood.engine.execution.executors import Executor
from ashwood.system.folders import user_folder

MOST_RECENT = 8


@cache
def _opened(path: Path) -> QSettings:
    return QSettings(str(path), QSettings.Format.IniFormat)


def preferences() -> QSettings:
    return _opened(user_folder("config") / "window.ini")


def recent_files() -> list[Path]:
    return [Path(line) for line in str(preferences().value("recent", "")).splitlines()]


def remember_file(path: Path) -> None:
    paths = list(dict.fromkeys([path.absolute(), *recent_files()]))[:MOST_RECENT]
    preferences().setValue("recent", "\n".join(map(str, paths)))


def executor() -> Executor:
    return Executor(int(str(preferences().value("jobs", 0))), str(preferences().value("scheduler", "")))
