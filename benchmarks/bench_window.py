"""The real window: start-up, live plots and stalls. It uses the screen if there is one, and else draws offscreen."""

import gc
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from ashwood.engine.running.jobs import make_job
from ashwood.engine.running.running_job import run_job
from ashwood.records.problems import ModelProblem, ModelText, RegressionProblem, Roles
from measuring import SEED, heading, row, timed

LAUNCH = """
import os, sys
from PySide6.QtCore import QTimer
from ashwood_gui import application
from ashwood.cli.main import main
opening = application.open_window
def opened(paths):
    window = opening(paths)
    QTimer.singleShot(0, lambda: (window.repaint(), os._exit(0)))
    return window
application.open_window = opened
main([])
"""


def watch(window, act, until=None, interval=5):
    """Seconds until the work ends, and the gaps in milliseconds between ticks of a 5 ms timer."""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    ticks, loop, timer = (
        [time.perf_counter()],
        QEventLoop(),
        QTimer(interval=interval, timerType=Qt.TimerType.PreciseTimer),
    )
    done = until or (lambda: window.state.tasks.idle)
    timer.timeout.connect(
        lambda: (ticks.append(time.perf_counter()), ticks[-1] - ticks[0] > 0.015 and done() and loop.quit())
    )
    timer.start()
    act()
    loop.exec()
    timer.stop()
    return ticks[-1] - ticks[0], 1000 * np.diff(ticks)


def live(window):
    import problems
    from ashwood.library.tables import as_table
    from ashwood.records.catalogue import new_id
    from ashwood.records.requests import Request
    from ashwood.records.session import DataSet
    from ashwood_gui.state import launching
    from designs import predictors, response

    state, rng, requests = window.state, np.random.default_rng(SEED), []
    for kind, n, p, solvers in (
        ("ar1", 2000, 20_000, ("mr-ash", "auto", "parallel-lbfgs", "ridge")),
        ("ar1", 300, 200, ("serial", "parallel", "parallel-fixed-g", "parallel-rescaled")),
    ):
        y, _ = response(
            X := predictors(kind if n > 300 else "independent", n * (10 if n == 300 else 1), p, rng), 20, 0.5, rng
        )
        state.add_data(data := DataSet(new_id(), f"{len(X):,} x {p:,}", as_table(np.c_[y, X]), Roles("x1")))
        endless = {"tolerance": 1e-300, "max_iterations": 3000} if n == 300 else {}
        requests += [Request(RegressionProblem(data.id, data.roles), solver, endless) for solver in solvers]
    problem = problems.problem("Misra1a")
    state.add_data(data := DataSet(new_id(), "Misra1a", as_table(problem.data)))
    state.workspace.put(model := ModelText(new_id(), "Misra1a", problem.text, data.id))
    requests += [Request(ModelProblem(model), item.id) for item in state.registry.items("estimator")]

    frames = []
    state.runner.frame.connect(lambda: frames.append(0))
    heading(
        "Runs in the window",
        "Method",
        "Data",
        "Seconds",
        "Without a window",
        "Ratio",
        "Frames a second",
        "99th-percentile stall (ms)",
    )
    for request in requests:
        data, trials = state.session.tables[request.problem.table], []
        # The first compiles. The last measures stalls, since so quick a timer itself slows the run.
        for interval in (100, 100, 100, 100, 5):
            # A fresh table forgets the work on X.
            state.workspace.put(data := replace(data, table=replace(data.table)))
            alone = run_job(
                make_job(state.registry, state.session, request, afresh=True).on(replace(data.table))
            ).seconds
            gc.collect(0)  # So that both runs find the same memory free.
            frames.clear()
            _, gaps = watch(window, lambda: launching.run(state, [request]), interval=interval)  # noqa: B023
            trials.append((state.session.runs[state.selection[0]].seconds, alone, len(frames), gaps))
            state.delete(state.selection)
        seconds, alone, count = np.median([trial[:3] for trial in trials[1:-1]], axis=0)
        stall = np.percentile(trials[-1][3], 99)
        row(request.method, data.name, seconds, alone, seconds / alone, count / seconds, stall)


def large_tables(window):
    from ashwood_gui.plots import export
    from designs import write_table

    heading(
        "The longest stall with large tables (ms)",
        "Table",
        "Load",
        "Scroll",
        "Select by pattern",
        "Run",
        "Sort",
        "Plots",
        "Export plots",
    )
    page, results = window.data_page, window.regression
    for kind, n, p in (("genotypes", 1000, 20_000), ("numbers", 1_000_000, 20)):
        with tempfile.TemporaryDirectory() as folder:
            write_table(path := Path(folder) / "table.csv", kind, n, p, np.random.default_rng(SEED))
            steps = [
                [lambda: window.open([path])],
                [
                    lambda bar=bar: bar.setValue(bar.maximum() // 2)
                    for bar in (page.view.verticalScrollBar(), page.view.horizontalScrollBar())
                ],
                [lambda: page.pattern.setText("x*"), page.buttons["predictors"].click, page.pattern.clear],
                [window.regression_controls.run.click],
                [
                    lambda column=column: results.tables.view.horizontalHeader().setSortIndicator(
                        column, results.tables.view.horizontalHeader().sortIndicatorOrder()
                    )
                    for column in (0, 1)
                ],
                [lambda index=index: results.tabs.setCurrentIndex(index) for index in (1, 2, 3, 4, 5, 0)],
                [lambda: export.as_bytes(export.Picture(results.plots.figures), ".png")],
            ]
            row(f"{n:,} x {p:,}", *(max(watch(window, act)[1].max() for act in acts) for acts in steps))


def preparing_a_table(window):
    from ashwood.api import TableStep
    from ashwood.library.tables import as_table
    from ashwood.records.session import DataSet
    from ashwood_gui.state import preparing
    from bench_formats import survey

    state, page = window.state, window.data_page
    table = as_table(survey(1_000_000, np.random.default_rng(SEED)))
    watch(window, lambda: state.add_data(DataSet("survey", "survey", table)))
    heading("Preparing 1,000,000 x 20", "Action", "Seconds", "Longest stall (ms)")
    for name, act in {
        "Compute": lambda: preparing.add_steps(state, [TableStep("compute", "z = log(age) - x1^2")]),
        "Filter": lambda: preparing.add_steps(state, [TableStep("filter", 'age >= 20 and arm != "low"')]),
        "Undo": lambda: preparing.undo(state),
        "Descriptives": lambda: page.tabs.setCurrentWidget(page.descriptives),
        "Histogram": lambda: page.tabs.setCurrentWidget(page.plot),
        "Scatter": lambda: page.plot.choose(["visit", "x1"]),
        "Points by group": lambda: page.plot.choose(["arm", "x1"]),
    }.items():
        seconds, gaps = watch(window, act)
        row(name, seconds, gaps.max())


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "xcb" if "DISPLAY" in os.environ else "offscreen")
    from PySide6.QtWidgets import QApplication

    from ashwood_gui import application

    heading(f"Start-up ({os.environ['QT_QPA_PLATFORM']})", "Step", "Seconds")
    row(
        "From launch to a painted window",
        timed(lambda: subprocess.run([sys.executable, "-c", LAUNCH], check=True), 5)[0],
    )
    application.prepare(QApplication([]))
    window = application.open_window([])
    watch(window, lambda: None, lambda: not window.state.tasks.idle)
    seconds, gaps = watch(window, lambda: None)
    row("Warming in the background", seconds)
    row("Its longest stall", gaps.max() / 1000)
    live(window)
    large_tables(window)
    preparing_a_table(window)
    window.state.tasks.drain(5)
