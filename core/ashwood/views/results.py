"""What is shown of a run, whatever its kind. Each kind's own sentences, tables and figures are in its folder."""

from dataclasses import replace
from typing import assert_never

from ashwood.api import Truth
from ashwood.records.problems import ChainProblem, ModelProblem, Question, RegressionProblem
from ashwood.records.results import EvidenceResult, RegressionResult
from ashwood.records.session import Run
from ashwood.views.evidence import figures as evidence_figures
from ashwood.views.evidence.sentences import evidence_headline
from ashwood.views.evidence.sheets import comparison_sheet, evidence_sheets
from ashwood.views.figures import FigureMaker
from ashwood.views.regression import figures as regression_figures
from ashwood.views.regression.sentences import regression_headline
from ashwood.views.regression.sheets import regression_runs, regression_sheets
from ashwood.views.selection import RunSelection
from ashwood.views.sheets import Sheet
from ashwood.wording import sentences

WITHOUT_RESULT = {"running": "Running…", "stopped": "Stopped before it had a result.", "failed": "The run failed."}
PAGES: dict[Question, dict[str, tuple[FigureMaker, ...]]] = {
    "regression": regression_figures.PAGES,
    "evidence": evidence_figures.PAGES,
}


def headline(run: Run, truth: Truth | None = None) -> str:
    """The plain sentence that opens a result: what was found, and whether to trust it."""
    if run.result is None or run.status in WITHOUT_RESULT:
        return WITHOUT_RESULT.get(run.status, "The run has no result.")
    match run.result:
        case RegressionResult():
            return regression_headline(run.result, run.status)
        case EvidenceResult():
            return evidence_headline(run, run.result, truth)
        case _:
            assert_never(run.result)


def sheets_of_run(selection: RunSelection, run: Run) -> list[Sheet]:
    """Its warnings go with its numbers. The checks explain themselves."""
    match run.result:
        case None:
            return []
        case RegressionResult():
            sheets = regression_sheets(run.result, selection.data(run), selection.truth(run))
        case EvidenceResult():
            sheets = evidence_sheets(run.result, selection.truth(run))
        case _:
            assert_never(run.result)
    warnings = sentences(run.warnings)
    return [sheet if sheet.kind == "checks" else replace(sheet, warnings=warnings) for sheet in sheets if sheet]


def sheets_of_all(selection: RunSelection) -> list[Sheet]:
    """With a row for each run."""
    return [sheet for sheet in (regression_runs(selection), comparison_sheet(selection)) if sheet]


def illustrations(run: Run) -> tuple[tuple[FigureMaker, ...], ...]:
    """The figures that a report gives a run, page by page."""
    match run.problem:
        case RegressionProblem():
            return regression_figures.IN_A_REPORT
        case ModelProblem() | ChainProblem():
            return evidence_figures.IN_A_REPORT
        case _:
            assert_never(run.problem)
