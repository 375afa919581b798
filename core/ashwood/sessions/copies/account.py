"""What a copy holds and what it leaves out, in words."""

from collections import Counter
from dataclasses import dataclass

from ashwood.api import listing
from ashwood.preparation.kinds import in_words
from ashwood.records.results import HIDDEN_STEP, POOLED, EvidenceResult, RegressionResult
from ashwood.records.session import Session
from ashwood.sessions.copies.basis import Basis
from ashwood.sessions.copies.categories import LEAST_ROWS, Shown
from ashwood.sessions.copies.regression import columns_of

MOST_LISTED = 20


@dataclass(frozen=True)
class Copy:
    session: Session
    stays: list[str]
    left_out: list[str]
    categories: dict[str, tuple[str, ...]]  # Those whose names and estimates stay, by column.

    def account(self) -> str:
        named = [f"The categories of {column}: {', '.join(levels)}." for column, levels in self.categories.items()]
        stays, left_out = (["- " + line for line in lines] for lines in ([*self.stays, *named], self.left_out))
        return "\n".join(["What stays:", *stays, "", "What is left out:", *left_out])


def _stays(copy: Session) -> list[str]:
    lines = [
        f"The results of {len(copy.runs):,} run(s), with their options: estimates, evidences and checks.",
        "The names of tables, columns, models and runs, and the text of the models.",
        "The number of rows in each regression, and the means of its columns, so that the copy can predict.",
    ]
    fits = (run.result for run in copy.runs.values() if isinstance(run.result, RegressionResult))
    if steps := dict.fromkeys(in_words(step) for fit in fits for step in fit.table.steps if step.kind != HIDDEN_STEP):
        lines.append(f"These steps, with any mean or sd that they took: {'; '.join(steps)}.")
    evidences = (run.result for run in copy.runs.values() if isinstance(run.result, EvidenceResult))
    if names := dict.fromkeys(name for result in evidences for name in result.names):
        lines.append(f"The parameters {', '.join(names)}.")
    return lines


def _left_out(bases: list[Basis], shown: Shown, dropped: set[str], asked: set[str]) -> list[str]:
    lines = [
        "The tables, and every value of a row: residuals, fitted values, predictions and small folds' errors.",
        "Chains, other plugins' own curves and numbers, and any warning that could quote a cell.",
    ]
    if any(basis.fitted and basis.fitted.table.steps for basis in bases):
        lines.append("Filters, and any other step that names a category or could quote a cell.")
    if groupings := [column for column, levels in shown.items() if not levels]:
        lines.append(f"Every name and estimate within {listing(groupings, MOST_LISTED)}. Where safe, the spread stays.")
    uses = [use for basis in bases for use in basis.uses if shown[use.column]]
    if thinned := list(dict.fromkeys(use.column for use in uses if use.counts.keys() - shown[use.column])):
        lines.append(
            f"In {listing(thinned, MOST_LISTED)}: each category with fewer than {LEAST_ROWS} rows or only one person, "
            "and any other from which it could be worked out."
        )
    if dropped:
        few = f"single out fewer than {LEAST_ROWS} rows"
        lines.append(f"The coefficients of {listing(sorted(dropped), MOST_LISTED)}, wherever they {few}.")
    if count := sum(bool(basis.parameters and basis.parameters.singles_out) for basis in bases):
        lines.append(f"All parameters of {count:,} run(s) whose model treats a few rows or one person apart.")
    if others := sorted(asked - shown.keys()):
        lines.append(f"Estimates that depend on {listing(others, MOST_LISTED)}, as you asked.")
    obstacles = Counter(basis.obstacle for basis in bases if basis.obstacle)
    return lines + [f"{count:,} run(s) {obstacle}." for obstacle, count in obstacles.items()]


def described(
    copy: Session, bases: list[Basis], shown: Shown, dropped: set[str], asked: set[str], keep_notes: bool
) -> Copy:
    stays, left_out = _stays(copy), _left_out(bases, shown, dropped, asked)
    (stays if keep_notes else left_out).append("Your notes, and the comments in models.")
    of_models = (basis for basis in bases if basis.parameters and not basis.parameters.singles_out)
    categories = {use.column: shown[use.column] for basis in of_models for use in basis.uses if shown[use.column]}
    for fit in (run.result for run in copy.runs.values() if isinstance(run.result, RegressionResult)):
        for column, levels in columns_of(fit).items():
            if named := [level for level in levels if level != POOLED]:
                categories[column] = tuple(dict.fromkeys([*categories.get(column, ()), *named]))
    return Copy(copy, stays, left_out, categories)
