"""Whole commands, and the smaller features beside their floors."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import ashwood
import problems
from ashwood.library.tables import as_table
from designs import predictors, response, write_table
from measuring import SEED, command, heading, row, timed
from plugins.installing import solver
from support import DIABETES, PINES

SOLVERS = ("mr-ash", "auto", "parallel-lbfgs", "ridge", "serial", "parallel", "parallel-fixed-g", "parallel-rescaled")


def commands(folder, rng):
    write_table(wide := folder / "wide.csv", "genotypes", 1000, 20_000, rng)
    heading("Whole commands, with warm caches", "Command", "Seconds")
    row("Python alone", timed(lambda: subprocess.run([sys.executable, "-c", ""]), 5)[0])
    for name, words in {
        "--help": ["--help"],
        "fit, diabetes": ["fit", DIABETES, "--response", "y"],
        "fit, diabetes, --save": ["fit", DIABETES, "--response", "y", "--save", folder / "s.h5"],
        "fit, 1,000 x 20,000, --json": ["fit", wide, "--response", "y", "--json"],
        "evidence, radiata": ["evidence", "--model-text", problems.radiata("density"), "--data", PINES],
        "show": ["show", folder / "s.h5"],
        "report, six runs": ["report", folder / "s.h5", "--output", folder / "r.html"],
    }.items():
        assert command(*words) == 0
        row(name, timed(lambda: command(*words), 5)[0])  # noqa: B023


def growth(rng):
    heading("Seconds as the matrix grows tenfold", "Step", "1,000 x 100", "10,000 x 100", "400 x 2,000", "400 x 20,000")
    cases = []
    for n, p in ((1000, 100), (10_000, 100), (400, 2000), (400, 20_000)):
        y, _ = response(X := predictors("independent", n, p, rng), 10, 0.5, rng)
        cases.append((X, y, ashwood.fit(X, y)))
    steps = {"Floor: copy X": lambda X, y, _: X.copy()}
    steps |= {
        name: lambda X, y, _, name=name: ashwood.fit(X, y, name, **{"max_iterations": 100} if name[0] in "s" else {})
        for name in SOLVERS
    }
    steps["auto, with 5 folds"] = lambda X, y, _: ashwood.fit(X, y, cv=5)
    steps["Predict every row"] = lambda X, y, fitted: fitted.predict(X)
    for name, step in steps.items():
        label = f"{name}, at most 100 sweeps" if name == "serial" else name
        row(label, *(timed(lambda: step(*case), 3)[0] for case in cases))  # noqa: B023


def third_party(folder, rng):
    os.environ["ASHWOOD_PLUGIN_DIR"] = str(folder)
    (folder / "theirs.py").write_text(solver("return Fit(data.X.transposed_times(data.y) * 0)"))
    table = as_table(rng.standard_normal((500, 10_001)))
    heading("A third-party solver that does nothing, on 500 x 10,000", "Run", "Seconds")
    for name in ("First", "Second"):
        row(name, ashwood.fit(table, "x1", "theirs").seconds)
    row("Floor: start Python with NumPy", timed(lambda: subprocess.run([sys.executable, "-c", "import numpy"]), 3)[0])
    del os.environ["ASHWOOD_PLUGIN_DIR"]


def main():
    rng = np.random.default_rng(SEED)
    with tempfile.TemporaryDirectory() as folder:
        commands(Path(folder), rng)
        growth(rng)
        third_party(Path(folder), rng)
