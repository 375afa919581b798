"""The log of failures. It holds frames and exception types, and never a message, which may quote the user's cells."""

import faulthandler
import logging
import threading
import traceback
from contextlib import closing, suppress
from pathlib import Path

from ashwood.system.folders import user_folder

MOST_BYTES = 2**20  # Then it becomes ashwood.log.1, in place of the one before.

_logger = logging.getLogger("ashwood.failures")
_logger.propagate = False  # A program that calls Ashwood gets the exception, and has a log of its own.
_writing = threading.Lock()


class ChildError(Exception):
    """A failure in another process. `frames` is what `frames_of` gave there."""

    def __init__(self, message: str = "", frames: str = "") -> None:
        super().__init__(message)
        self.frames = frames


def log_path() -> Path:
    return user_folder("data") / "ashwood.log"


def frames_of(error: BaseException) -> str:
    """Of an exception and of those that led to it, the last first."""
    lines, waiting, seen = [], [error], set[int]()
    while waiting:
        if id(error := waiting.pop(0)) in seen:
            continue
        seen.add(id(error))
        lines.append(f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins."))
        places = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        lines += [f'  File "{code.co_filename}", line {line}, in {code.co_name}' for code, line in places]
        if isinstance(error, SyntaxError) and error.filename:  # The faulty file never got a frame.
            lines.append(f'  File "{error.filename}", line {error.lineno}')
        if isinstance(error, ChildError) and error.frames:
            lines.append(f"In its own process: {error.frames}")
        if cause := error.__cause__ or error.__context__:
            waiting.append(cause)
        if isinstance(error, BaseExceptionGroup):
            waiting += error.exceptions
    return "\n".join(lines)


def log_failure(doing: str, error: BaseException) -> None:
    """`doing` must hold no text of the user's. A log that cannot be written is no further failure."""
    from logging.handlers import RotatingFileHandler

    with _writing, suppress(OSError):
        log_path().parent.mkdir(0o700, parents=True, exist_ok=True)
        # Open for one record only, since several processes share the file and any of them may rotate it.
        handler = RotatingFileHandler(log_path(), "a", MOST_BYTES, 1, "utf-8", errors="backslashreplace")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s\n"))
        with closing(handler):
            _logger.addHandler(handler)
            try:
                _logger.error("%s: %s", doing, frames_of(error))
            finally:
                _logger.removeHandler(handler)


def log_crashes() -> None:
    """Have a fault in compiled code leave its frames too. This holds for the whole process, so it must be ours."""
    with suppress(OSError):
        log_path().parent.mkdir(0o700, parents=True, exist_ok=True)
        faulthandler.enable(log_path().open("ab"))  # Which keeps the file open.
