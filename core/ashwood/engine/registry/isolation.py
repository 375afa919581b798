"""Calls a plugin. A third party's runs in a supervised child process, so a hang or a crash costs one run."""

import io
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ashwood.api import InputError, Progress, Steps, finish
from ashwood.engine.registry import hosting
from ashwood.engine.registry.contract import ContractError
from ashwood.engine.registry.hosting import PluginItem, PluginSource
from ashwood.system import signals
from ashwood.system.log import ChildError

LEAST_MAPPED_BYTES = 2**18
LOADING_SECONDS = 20
_mapped: dict[int, str] = {}
_mapping = threading.Lock()


class PluginError(ChildError):
    def __init__(self, message: str, traceback: str = "", frames: str = "") -> None:
        super().__init__(message, frames)
        self.traceback = traceback


class MethodError(Exception):
    """A solver, estimator or sampler failed. The message names it."""


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="ashwood-", ignore_cleanup_errors=True)
    signals.tidying.append(folder.cleanup)  # It holds the user's data.
    return folder


def _forget(key: int) -> None:
    with suppress(OSError):
        os.unlink(_mapped.pop(key))


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        """A large array is written once, for as long as it lives, and every child maps that file."""
        if not isinstance(value, np.ndarray) or value.nbytes < LEAST_MAPPED_BYTES:
            return None
        with _mapping:
            if id(value) not in _mapped:
                np.save(path := Path(_scratch().name) / f"{uuid.uuid4().hex}.npy", value)
                _mapped[id(value)] = str(path)
                weakref.finalize(value, _forget, id(value))
            return _mapped[id(value)]


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With whatever it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _death(code: int | None) -> PluginError:
    if code is not None and code < 0:
        return PluginError(f"Its process crashed ({signal.strsignal(-code)}).")
    return PluginError(f"Its process exited with status {code} before it gave a result.")


def _supervise(task: Any, seconds: float = np.inf) -> Steps[Any]:
    _Pickler(packed := io.BytesIO(), protocol=5).dump(task)
    # -P keeps the working directory off the path.
    command = [sys.executable, "-P", "-m", "ashwood.engine.registry.child"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    messages: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
    assert process.stdin and process.stdout
    inbox, outbox = process.stdin, process.stdout

    def converse() -> None:
        try:
            inbox.write(packed.getbuffer())
            inbox.flush()
            while True:
                messages.put(pickle.load(outbox))
        except Exception:  # The pipe closed, or was cut in mid-message.
            messages.put(("closed", None))

    listener = threading.Thread(target=converse, name="ashwood-listen", daemon=True)
    listener.start()
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            try:
                kind, content = messages.get(timeout=0.03)
            except queue.Empty:
                if process.poll() is not None:
                    _kill(process)  # Something that it started may hold the pipe open.
                kind, content = "progress", Progress()
            if kind == "result":
                return content
            if kind == "closed":
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
                raise _death(process.returncode)
            if kind == "input":
                raise InputError(content[0]) from PluginError(*content)
            if kind == "error":
                raise PluginError(*content)
            yield content
        raise PluginError(f"It did not load within {seconds:g} seconds.")
    finally:
        _kill(process)
        listener.join(1)
        if not listener.is_alive():
            with suppress(OSError), inbox, outbox:
                pass


def discover(source: PluginSource) -> Steps[tuple[PluginItem, ...]]:
    found: tuple[PluginItem, ...] = yield from _supervise(source, LOADING_SECONDS)
    return found


def failure_of(method: PluginItem, error: Exception) -> str:
    cause = str(error) if isinstance(error, PluginError | ContractError) else f"{type(error).__name__}: {error}"
    return f"{method.id} failed. {cause}"


def call(method: PluginItem, given: Any, options: dict[str, Any]) -> Steps[Any]:
    """Run a solver, estimator or sampler."""
    try:
        if method.source.built_in:
            return (yield from hosting.perform(method, given, options, None))
        return (yield from _supervise((method, given, options)))
    except InputError:
        raise
    except Exception as error:
        raise MethodError(failure_of(method, error)) from error


def fetch(
    item: PluginItem, given: Any, options: dict[str, Any], report: Callable[[float], None], apart: bool = False
) -> Any:
    """Call a reader, example or simulator. `report` may raise to cancel. A built-in one may be run `apart` too."""
    if item.source.built_in and not apart:
        return finish(hosting.perform(item, given, options, report))
    try:
        return finish(_supervise((item, given, options)), lambda _: report(0.0))
    except PluginError as error:
        raise InputError(f"The plugin {item.source.name} failed. {error}") from error
