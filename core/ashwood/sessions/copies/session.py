"""Builds the copy without the data, run by run, and an account of what stays in it."""

import hmac
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, assert_never

from ashwood.api import InputError, Notice, Table, Truth, listing
from ashwood.records.digests import table_digest
from ashwood.records.problems import ChainProblem, ModelProblem, ModelText, Problem, RegressionProblem
from ashwood.records.results import POOLED, EvidenceResult, RegressionResult
from ashwood.records.session import DataSet, Run, Runs, Session, Tables
from ashwood.sessions.copies import evidence, regression
from ashwood.sessions.copies.account import Copy, described
from ashwood.sessions.copies.basis import Basis, Examiner
from ashwood.sessions.copies.categories import LEAST_ROWS, Shown, shown_categories
from ashwood.sessions.copies.coarsening import coarsened
from ashwood.sessions.copies.isolating import isolating_columns
from ashwood.sessions.copies.messages import screened_warnings
from ashwood.sessions.copies.model_text import screened_text
from ashwood.sessions.copies.public import has_built_in_trace, is_built_in, public, public_curves
from ashwood.sessions.copies.steps import screened_facts
from ashwood.sessions.reading import SessionFile
from ashwood.sessions.writing import save_copy
from ashwood.tables.names import find_column, select_columns


class _Caution(NamedTuple):
    has_samples: bool  # The fits rest on different rows.
    coarsen: bool


class _Copier:
    def __init__(self, session: Session, shown: Shown, hide: set[str], keep_notes: bool) -> None:
        self._tables, self._shown, self._hide, self._keep_notes = session.tables, shown, hide, keep_notes
        self._secret = secrets.token_bytes(16)
        self._dropped: dict[Basis, set[str]] = {}

    def alias(self, digest: str) -> str:
        """A digest confirms a guess at the data, and a short column can be guessed. Equal ones stay equal."""
        return hmac.digest(self._secret, digest.encode(), "sha256").hex()[:16] if digest else ""

    def _table(self, key: str) -> Table | None:
        return self._tables[key].table if key in self._tables else None

    def table_id(self, key: str) -> str:
        """Python names a table by its digest."""
        table = self._table(key)
        return self.alias(key) if table and table_digest(table).startswith(key) else key

    def notes(self, text: str) -> str:
        return text if self._keep_notes else ""

    def model(self, model: ModelText) -> ModelText:
        text = screened_text(model.text, self._table(model.table), self._keep_notes)
        return public(model, text=text, table=self.table_id(model.table))

    def truth(self, truth: Truth, table: Table | None, names: set[str]) -> Truth:
        coefficients = {name: value for name, value in truth.coefficients.items() if name in names}
        ln_z = {screened_text(text, table, self._keep_notes): value for text, value in truth.ln_z.items()}
        return public(truth, coefficients=coefficients, ln_z=ln_z)

    def data(self, data: DataSet, names: set[str]) -> DataSet:
        return public(
            data,
            id=self.table_id(data.id),
            table=None,
            reading=data.reading and evidence.screened_reading(data.reading, self._hide),
            truth=data.truth and self.truth(data.truth, data.table, names),
            stripped_genome=data.genome and public(data.genome),
        )

    def _problem(self, problem: Problem) -> Problem:
        match problem:
            case RegressionProblem():
                return public(problem, table=self.table_id(problem.table))
            case ModelProblem():
                return public(problem, model=self.model(problem.model))
            case ChainProblem():
                reading = evidence.screened_reading(problem.reading, self._hide)
                return public(problem, table=self.table_id(problem.table), reading=reading)
            case _:
                assert_never(problem)

    def dropped(self, basis: Basis) -> set[str]:
        """The columns that a regression loses whole, beside its groupings."""
        if basis not in self._dropped:
            gone = basis.scant | self._hide
            if fitted := basis.fitted:
                gone |= isolating_columns(fitted.adjustment, fitted.table, fitted.rows, self._shown, gone)
            self._dropped[basis] = gone
        return self._dropped[basis]

    def run(self, run: Run, basis: Basis, caution: _Caution) -> Run:
        bare = public(
            run,
            request=public(run.request, problem=self._problem(run.problem)),
            notes=self.notes(run.notes),
            warnings=tuple(screened_warnings(run)),
            screened=True,
        )
        if run.result is None:
            return bare
        if has_built_in_trace(run):
            bare = replace(bare, trace=public(run.trace, curves=public_curves(run, run.trace.curves)))
        match run.result:
            case RegressionResult():
                return self._with_regression(bare, run, run.result, basis, caution)
            case EvidenceResult():
                return self._with_evidence(bare, run, run.result, basis.parameters)
            case _:
                assert_never(run.result)

    def _with_regression(self, bare: Run, run: Run, result: RegressionResult, basis: Basis, caution: _Caution) -> Run:
        isolating = self.dropped(basis) - self._hide  # Their spread would give their effects.
        with_spread = {use.column for use in basis.uses if use.may_show_spread} - isolating
        shown = {} if run.screened else self._shown
        # A product holds the exact means of its factors.
        gone = self.dropped(basis).union(
            result.adjustment.predictors.products if caution.coarsen and not run.screened else ()
        )
        fit = regression.screened_regression(run, result, shown, gone, with_spread, self.alias)
        fit = coarsened(fit) if caution.coarsen and not run.screened else fit
        table = basis.fitted.table if basis.fitted else None
        has_other_rows = caution.has_samples or bool(table and table.rows != result.adjustment.rows)
        fit = replace(fit, table=screened_facts(result.table, table, has_other_rows))
        trace = bare.trace
        if fit.names == result.names and run.trace.paths and is_built_in(run):
            trace = replace(trace, paths=public(run.trace.paths))
        return replace(bare, warnings=(*bare.warnings, *_about_terms(result, fit)), trace=trace, result=fit)

    def _with_evidence(self, bare: Run, run: Run, result: EvidenceResult, found: evidence.Parameters | None) -> Run:
        is_unsafe = found is not None and (found.singles_out or not self._hide.isdisjoint(found.numeric))
        stay, is_chain = set(result.names), isinstance(run.problem, ChainProblem)
        if found:
            stay = {name for name in stay if not is_unsafe and found.may_stay(name, self._shown)}
        elif is_chain and not run.screened:
            stay = evidence.plain_in_a_chain(result.names, self._hide)

        def may_show_spread(vector: str, length: int) -> bool:
            use = found.by_category.get(vector) if found else None
            return not is_unsafe and (use.may_show_spread if use else length >= LEAST_ROWS)

        kept = evidence.screened_evidence(run, result, stay.__contains__, may_show_spread, self.alias)
        trace, warnings = bare.trace, bare.warnings
        if run.trace.walkers and has_built_in_trace(run) and not is_chain:
            trace = replace(trace, walkers=evidence.screened_walkers(run.trace.walkers, kept.names))
        if not set(result.names) <= set(kept.names):
            warnings += (Notice("hidden_parameters"),)
        return replace(bare, warnings=warnings, trace=trace, result=kept)


def _about_terms(whole: RegressionResult, copy: RegressionResult) -> list[Notice]:
    before, after, notices = regression.columns_of(whole), regression.columns_of(copy), []
    if pooled := [column for column, levels in after.items() if levels != before[column]]:
        notices.append(Notice("pooled_categories", {"pooled": POOLED, "columns": listing(pooled)}))
    if rebased := [column for column in pooled if copy.adjustment.predictors.baselines.get(column) == POOLED]:
        notices.append(Notice("pooled_baseline", {"columns": listing(rebased)}))
    if gone := [column for column in before if column not in after]:
        notices.append(Notice("hidden_terms", {"columns": listing(gone)}))
    if count := len(whole.adjustment.predictors.pairs) - len(copy.adjustment.predictors.pairs):
        notices.append(Notice("hidden_products", {"count": count}))
    return notices


def _named_columns(session: Session, lists: Sequence[str]) -> set[str]:
    """A slip of the pen must not leave a column in."""
    tables, found = [data.table for data in session.tables.values() if data.table], set[str]()
    if lists and any(entry.screened for entry in session.runs.entries.values()):
        raise InputError(
            "Some runs come from a copy without the data, in which no more can be hidden. Use the original."
        )
    for listed in lists:
        for item in [listed] if any(find_column(table, listed) for table in tables) else listed.split(","):
            matches = set[str]()
            for table in tables:
                with suppress(InputError):
                    matches.update(select_columns(table, [item]))
            if not matches:
                raise InputError(f"No table of the session has a column {item.strip()!r} to hide.")
            found |= matches
    return found


def without_data(
    session: Session,
    hide: Sequence[str] = (),
    keep_notes: bool = False,
    report: Callable[[float], None] = lambda _: None,
) -> Copy:
    """`hide` names more columns to treat as groupings. `report` may raise to cancel."""
    hidden, examiner, bases, runs = _named_columns(session, hide), Examiner(session.tables), [], []
    for run in session.runs.one_by_one():
        bases.append(examiner.basis_of(run))
        report(0.5 * len(bases) / len(session.runs))
    shown = shown_categories((use for basis in bases for use in basis.uses), hidden)
    copier, fitted = _Copier(session, shown, hidden, keep_notes), [basis.fitted for basis in bases if basis.fitted]
    samples = {(each.table.in_source(each.rows).tobytes(), each.weighted_by) for each in fitted}
    has_samples = len(samples) > 1 or any(entry.screened for entry in session.runs.entries.values())
    # A step may change a single cell, as a cap on an outlier does. Two exact means would then give that cell.
    caution = _Caution(has_samples, has_samples or any(each.table.steps for each in fitted))
    for run, basis in zip(session.runs.one_by_one(), bases, strict=True):
        if not basis.obstacle:
            runs.append(copier.run(run, basis, caution))
        report(0.5 + 0.5 * len(runs) / len(session.runs))
    names = {name for run in runs if run.result for name in run.result.names}
    copy = public(
        session,
        tables=Tables(copier.data(data, names) for data in session.tables.values()),
        models={key: copier.model(model) for key, model in session.models.items()},
        runs=Runs(runs),
        prior_odds={copier.table_id(key): odds for key, odds in session.prior_odds.items()},
        truths={key: copier.truth(truth, None, names) for key, truth in session.truths.items()},
        notes=copier.notes(session.notes),
    )
    dropped = set[str]().union(*map(copier.dropped, dict.fromkeys(bases)))
    return described(copy, bases, shown, dropped - hidden, hidden, keep_notes)


def check_apart(source: Path | None, output: Path) -> None:
    if source and source.exists() and output.exists() and output.samefile(source):
        raise InputError(f"{output.name} is the session's own file, which would lose its data. Choose another name.")


def share_file(source: Path, output: Path, hide: Sequence[str], keep_notes: bool) -> Copy:
    check_apart(source, output)
    with SessionFile(source) as file:
        copy = without_data(file.session(), hide, keep_notes)
    save_copy(copy.session, output)
    return copy
