"""The process in which a third-party plugin runs. It reads one task, sends its progress and result, and exits."""

import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from typing import IO, Any

import numpy as np

from ashwood.api import InputError, Progress
from ashwood.engine.registry import hosting
from ashwood.system.log import frames_of, log_crashes

UNTHROTTLED = 500  # After this many reports, at most one is sent in each PAUSE.
PAUSE = 0.005


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, path: Any) -> Any:
        return np.asarray(np.load(path, mmap_mode="r"))


def _die_with_parent(inbox: IO[bytes]) -> None:
    """The pipe closes when the parent dies. A shell can wait for that even if the plugin never lets a thread run."""

    def watch() -> None:
        os.read(inbox.fileno(), 1)
        os._exit(1)

    if sys.platform == "win32":
        threading.Thread(target=watch, daemon=True).start()
    else:  # Process 0 is this whole group, with whatever the plugin has started.
        subprocess.Popen(["/bin/sh", "-c", "read line; kill -9 0"], stdin=inbox)


def _serve(inbox: IO[bytes], outbox: IO[bytes]) -> None:
    def send(*message: Any) -> None:
        outbox.write(pickle.dumps(message, protocol=5))
        outbox.flush()

    try:
        task = _Unpickler(inbox).load()
        _die_with_parent(inbox)
        if isinstance(task, hosting.PluginSource):
            return send("result", hosting.items_of(task))
        steps, sent, last = hosting.perform(*task, report=None), 0, 0.0  # type: ignore[misc]
        held: Progress | None = None
        while True:
            try:
                held = next(steps)
            except StopIteration as end:
                send("progress", held or Progress())
                return send("result", end.value)
            if sent < UNTHROTTLED or time.monotonic() > last + PAUSE:
                send("progress", held)
                sent, last, held = sent + 1, time.monotonic(), None
    except InputError as error:
        send("input", (str(error), "", frames_of(error)))
    except BaseException as error:  # sys.exit too.
        send("error", (f"{type(error).__name__}: {error}", traceback.format_exc(), frames_of(error)))


if __name__ == "__main__":
    # The plugin may print or read as it likes, so the pipes move out of its way.
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    log_crashes()
    _serve(*pipes)
    os._exit(0)
