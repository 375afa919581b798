"""Results on standard output."""

import json
from typing import Any

from ashwood.records.session import Session
from ashwood.views.evidence.sentences import comparison_headline, comparison_warnings
from ashwood.views.exports import printable, to_terminal
from ashwood.views.results import headline, sheets_of_all, sheets_of_run
from ashwood.views.selection import RunSelection
from ashwood.views.summary import summarise
from ashwood.wording import sentences

MOST_ROWS, MOST_DETAILED = 20, 6


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_runs(session: Session, as_json: bool) -> None:
    runs = tuple(session.runs.values())
    if as_json:
        return print_json({"runs": summarise(runs, session.prior_odds, session.genomes)})
    everything, parts = RunSelection(session, runs), [session.notes]
    for run in runs:
        lines = [f"{run.name} [{run.status}, {run.seconds:.2f} s]", headline(run, everything.truth(run)), run.notes]
        parts.append("\n".join(filter(None, [*lines, *(f"Warning: {text}" for text in sentences(run.warnings))])))
        for sheet in sheets_of_run(everything, run) if len(runs) <= MOST_DETAILED else ():
            if sheet.kind != "checks":
                parts.append(to_terminal(sheet, len(sheet) if sheet.kind == "predictions" else MOST_ROWS))
    for sheet in sheets_of_all(everything):
        if len(sheet) > 1 or sheet.kind != "comparison":
            parts.append(to_terminal(sheet, len(sheet)))
    parts.append(comparison_headline(everything.compared))
    parts += [f"Warning: {text}" for text in comparison_warnings(everything.compared)]
    print(printable("\n\n".join(filter(None, parts)) or "The session has no runs."))
