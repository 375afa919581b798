"""Runs the benchmarks, or those that are named, and prints Markdown tables. They need Linux and ../shared."""

import os
import platform
import subprocess
import sys
import tempfile

from measuring import HERE, SEED

SUITES = (
    "solvers",
    "calibration",
    "families",
    "estimators",
    "accuracy",
    "files",
    "formats",
    "sessions",
    "batches",
    "interfaces",
    "window",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SUITES):
        sys.exit(f"There is no benchmark {min(unknown)}. There are {', '.join(SUITES)}.")
    with tempfile.TemporaryDirectory() as home:
        os.environ["ASHWOOD_HOME"] = home
        os.environ["PYTHONPATH"] = os.pathsep.join(map(str, (HERE, HERE.parent / "tests")))
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        print(
            f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, seed {SEED}.",
            flush=True,
        )
        for name in sys.argv[1:] or SUITES:  # Each in a fresh process, which the earlier ones have not warmed.
            subprocess.run([sys.executable, "-c", f"import bench_{name}; bench_{name}.main()"], check=True)
