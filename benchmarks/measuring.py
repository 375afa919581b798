"""Clocks, fresh processes and tables."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
SHARED = HERE.parents[1] / "shared"
SEED = int(os.environ.setdefault("ASHWOOD_BENCHMARK_SEED", str(time.time_ns() % 10**6)))


def timed(work, repeats=1):
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds)), result


def peak_bytes():
    """This process's own. `getrusage` would count its parent's too."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def apart(function, *arguments, cores=None):
    """Call a function of these benchmarks in a fresh process, for its own peak memory or start-up."""
    pin = f"import os; os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{cores}]); " if cores else ""
    code = f"{pin}import json, {function.__module__} as m; print(json.dumps(m.{function.__name__}(*{arguments!r})))"
    done = subprocess.run([sys.executable, "-c", code], cwd=HERE, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def command(*words):
    return subprocess.run([sys.executable, "-m", "ashwood", *map(str, words)], stdout=subprocess.DEVNULL).returncode


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    shown = (
        f"{cell:.3g}"
        if isinstance(cell, float) and abs(cell) < 1000
        else f"{cell:,.0f}"
        if isinstance(cell, float)
        else str(cell)
        for cell in cells
    )
    print(f"| {' | '.join(shown)} |", flush=True)
