"""Runs the benchmarks, or those that are named, and prints Markdown tables. They need Linux and ../shared."""

import importlib
import os
import platform
import sys
import tempfile

from measuring import HERE, SEED

SUITES = ("solvers", "calibration", "estimators", "accuracy", "files", "sessions", "batches", "interfaces", "window")

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SUITES):
        sys.exit(f"There is no benchmark {min(unknown)}. There are {', '.join(SUITES)}.")
    sys.path.append(str(HERE.parent / "tests"))
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"ASHWOOD_HOME": home, "PYTHONPATH": str(HERE.parent / "tests")}
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, seed {SEED}.")
        for name in sys.argv[1:] or SUITES:
            importlib.import_module(f"bench_{name}").main()
