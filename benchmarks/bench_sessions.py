"""Large sessions beside small ones: adding a run, and opening them in the window."""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from measuring import SEED, apart, heading, peak_bytes, row, timed
from support import DIABETES, PINES

MODEL = "a ~ Normal(3000, 1000)\nb ~ Normal(185, 50)\ns ~ HalfNormal(500)\nstrength ~ Normal(a + b*(density - 28), s)"
COMMANDS = {
    "regression": ["fit", str(DIABETES), "--response", "y"],
    "evidence": ["evidence", "--model-text", MODEL, "--data", str(PINES)],
}
REPEATS = 7


def one_run(kind, **settings):
    import ashwood

    return (
        ashwood.fit(DIABETES, "y", **settings) if kind == "regression" else ashwood.evidence(MODEL, PINES, **settings)
    )


def write_session(kind, count, path):
    """One real run, many times over. Each gets large arrays of its own, which the file cannot share."""
    from ashwood.records.session import Runs
    from ashwood.sessions.reading import load_session
    from ashwood.sessions.writing import add_to_file

    run = one_run(kind, seed=SEED, save=(path := Path(path))).run

    def another(number):
        found, shift = run.result, 1e-9 * number
        if kind == "evidence":
            chain = replace(found.chain, points=found.chain.points + shift, log_density=found.chain.log_density + shift)
            found = replace(found, chain=chain, posterior=found.posterior + shift, target=found.target + shift)
        return replace(run, id=f"run{number}", name=f"run {number}", result=found)

    add_to_file(path, replace(load_session(path), runs=Runs(map(another, range(1, count)))))


def peak_of_command(words):
    from ashwood.cli.main import main

    main(words)
    return peak_bytes() / 1e6


def adding(kind, path):
    """Seconds and peak megabytes as a command, and seconds from Python once that is warm.

    A small session is put back as it was. A large one may grow, since copying it would disturb the disk.
    """
    before = path.read_bytes() if path.stem.endswith("-20") else None
    seconds, peak = timed(lambda: apart(peak_of_command, [*COMMANDS[kind], "--save", str(path)]))
    warm, _ = timed(lambda: one_run(kind, save=path))
    if before:
        path.write_bytes(before)
    return seconds, peak, warm


def opening(path):
    """Seconds from the launch, and from the wish to open in a window that is there, until the last run is drawn."""
    import psutil
    from PySide6.QtWidgets import QApplication

    from ashwood_gui import application
    from bench_window import watch

    application.prepare(QApplication(["ashwood", *([] if os.environ.get("DISPLAY") else ["-platform", "offscreen"])]))
    window = application.open_window([Path(path)], warm=False)

    def is_drawn():
        return window.results.plots.figures and (window.repaint() or True)

    watch(window, lambda: None, is_drawn)
    at_launch = time.time() - psutil.Process().create_time()
    watch(window, lambda: None)
    watch(window, window.documents.new)
    window.results.plots.show_figures([], False)
    seconds, gaps = watch(window, lambda: window.open([Path(path)]), is_drawn)
    watch(window, window.close)
    return at_launch, seconds, float(gaps.max())


def compare(label, measure, paths):
    """In turns, so that a drift of the machine hits both alike."""
    os.sync()
    small, large = np.median([[measure(path) for path in paths] for _ in range(REPEATS)], axis=0)
    for name, few, many in zip(label, small, large, strict=True):
        row(name, few, many, many / few)


def main():
    with tempfile.TemporaryDirectory() as folder:

        def sessions(kind, *counts):
            paths = [Path(folder) / f"{kind}-{count}.h5" for count in counts]
            for count, path in zip(counts, paths, strict=True):
                apart(write_session, kind, count, str(path))
            small, large = (path.stat().st_size / 1e6 for path in paths)
            row(f"{kind.capitalize()}: the file, MB", small, large, large / small)
            return paths

        heading("Adding one run to a session", "Measure", "20 runs", "600 runs", "Ratio")
        for kind in COMMANDS:
            labels = [f"{kind.capitalize()}: {name}" for name in ("command, s", "command, peak MB", "warm Python, s")]
            compare(labels, lambda path, kind=kind: adding(kind, path), sessions(kind, 20, 600))

        heading("Opening a session in the window", "Measure", "500 runs", "5,000 runs", "Ratio")
        labels = ["From the launch, s", "In an open window, s", "Its longest stall, ms"]
        compare(labels, lambda path: apart(opening, str(path)), sessions("regression", 500, 5000))
