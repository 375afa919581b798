"""Results on standard output."""

import json
from typing import Any

from ashwood.records.session import Session
from ashwood.views import sheets
from ashwood.views.exports import printable, to_terminal
from ashwood.views.scene import Scene
from ashwood.views.sentences import comparison_headline, headline
from ashwood.views.summary import summarise

MOST_ROWS, MOST_DETAILED = 20, 6


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_runs(session: Session, as_json: bool) -> None:
    runs = tuple(session.runs.values())
    if as_json:
        return print_json({"runs": summarise(runs, session.prior_odds, session.genomes)})
    everything, parts = Scene(session, runs), [session.notes]
    for run in runs:
        scene = Scene(session, (run,))
        lines = [f"{run.name} [{run.status}, {run.seconds:.2f} s]", headline(run, scene.truth(run)), run.notes]
        parts.append("\n".join(filter(None, [*lines, *(f"Warning: {warning}" for warning in run.warnings)])))
        for make in sheets.SHEETS if len(runs) <= MOST_DETAILED else ():
            if make not in (*sheets.OF_ALL_RUNS, sheets.diagnostics) and (sheet := make(scene)):
                parts.append(to_terminal(sheet, len(sheet) if make is sheets.predictions else MOST_ROWS))
    for make in sheets.OF_ALL_RUNS:
        if (sheet := make(everything)) and (len(sheet) > 1 or make is sheets.regression_runs):
            parts.append(to_terminal(sheet, len(sheet)))
    parts += [
        comparison_headline(everything.compared),
        *dict.fromkeys(f"Warning: {text}" for row in everything.compared for text in row.warnings),
    ]
    print(printable("\n\n".join(filter(None, parts)) or "The session has no runs."))
