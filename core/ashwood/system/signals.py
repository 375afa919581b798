"""Ctrl-C and requests to terminate. An exception thrown at a random place can damage a file, so none is."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

INTERRUPTED = 130
ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

tidying: list[Callable[[], object]] = []  # What must be done even when the process ends at once.
ending = threading.Event()  # The window sets it once a signal has come, so that its threads wait for no one else.


def end_process(*_: object) -> NoReturn:
    """Without unwinding: compilers and imports swallow or garble an exception, and their threads delay the exit."""
    for number in ENDING:
        signal.signal(number, signal.SIG_IGN)
    try:
        for tidy in tidying:
            tidy()
        with suppress(OSError):
            os.write(2, b"ashwood: interrupted.\n")
    finally:
        os._exit(INTERRUPTED)


def handle_ending(handler: Callable[..., object]) -> None:
    """A signal that is ignored, as under nohup, stays so."""
    for number in ENDING:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)


class _Abandoned(BaseException):
    """Unwinds the work, so that the signal finds it tidied up."""


@contextmanager
def held() -> Iterator[Callable[[], None]]:
    """Deliver these signals only after the block. It gets a function to call wherever it is safe to give up.

    A program with handlers of its own may mean to go on, so for those the block is never given up.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()  # No other is ever interrupted.
    handlers = {number: signal.getsignal(number) for number in ENDING if on_main_thread}
    handlers = {number: handler for number, handler in handlers.items() if handler not in (None, signal.SIG_IGN)}
    caught: list[int] = []
    abandoned = False

    def give_up_if_asked() -> None:
        if any(handlers[number] in (signal.SIG_DFL, signal.default_int_handler, end_process) for number in caught):
            raise _Abandoned

    try:
        for number in handlers:
            signal.signal(number, lambda number, _: caught.append(number))
        yield give_up_if_asked
    except _Abandoned:
        abandoned = True
    finally:
        for number, handler in reversed(handlers.items()):  # Ctrl-C's comes last, since it may raise at once.
            signal.signal(number, handler)
        for number in caught:
            signal.raise_signal(number)
    if abandoned:  # A container's first process outlives the signal, and must not take the work for done.
        raise SystemExit(INTERRUPTED)
