"""Builds the copy without the data, run by run, and an account of what stays in it."""

import hmac
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ashwood.api import InputError, Table, Truth, listing
from ashwood.records.digests import table_digest
from ashwood.records.names import find_column, select_columns
from ashwood.records.requests import ModelText, Request
from ashwood.records.results import POOLED, EvidenceResult
from ashwood.records.session import DataSet, Run, Runs, Session, Tables
from ashwood.sessions.copies import evidence, regression
from ashwood.sessions.copies.account import Copy, described
from ashwood.sessions.copies.basis import Basis, Examiner
from ashwood.sessions.copies.categories import LEAST_ROWS, Shown, shown_categories
from ashwood.sessions.copies.coarsening import coarsened
from ashwood.sessions.copies.isolating import isolating_columns
from ashwood.sessions.copies.messages import screened_warnings
from ashwood.sessions.copies.model_text import screened_text
from ashwood.sessions.copies.public import is_built_in, public, public_curves
from ashwood.sessions.reading import SessionFile
from ashwood.sessions.writing import save_copy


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

    def _request(self, request: Request) -> Request:
        return public(
            request,
            table=self.table_id(request.table),
            model=request.model and self.model(request.model),
            reading=request.reading and evidence.screened_reading(request.reading, self._hide),
        )

    def dropped(self, basis: Basis) -> set[str]:
        """The columns that a regression loses whole, beside its groupings."""
        if basis not in self._dropped:
            gone = basis.scant | self._hide
            if fitted := basis.fitted:
                gone |= isolating_columns(fitted.adjustment, fitted.table, fitted.rows, self._shown, gone)
            self._dropped[basis] = gone
        return self._dropped[basis]

    def run(self, run: Run, basis: Basis, coarsen: bool) -> Run:
        bare = public(run, request=self._request(run.request), notes=self.notes(run.notes), screened=True)
        warnings, trace = screened_warnings(run), public(run.trace, curves=public_curves(run, run.trace.curves))
        if run.regression:
            isolating = self.dropped(basis) - self._hide  # Their spread would give their effects.
            with_spread = {use.column for use in basis.uses if use.may_show_spread} - isolating
            shown = {} if run.screened else self._shown
            fit = regression.screened_regression(run, shown, self.dropped(basis), with_spread, self.alias)
            fit = coarsened(fit) if coarsen and not run.screened else fit
            if fit.names == run.regression.names and run.trace.paths and is_built_in(run):
                trace = replace(trace, paths=public(run.trace.paths))
            warnings += _about_terms(run, replace(bare, regression=fit))
            return replace(bare, warnings=tuple(warnings), trace=trace, regression=fit)
        if run.evidence:
            found = self._evidence(run, basis.parameters)
            if run.trace.walkers and is_built_in(run) and not run.request.reading:
                trace = replace(trace, walkers=evidence.screened_walkers(run.trace.walkers, found.names))
            if not set(run.evidence.names) <= set(found.names):
                warnings.append("This copy hides the parameters that could describe single rows or small groups.")
            return replace(bare, warnings=tuple(warnings), trace=trace, evidence=found)
        return replace(bare, warnings=tuple(warnings))

    def _evidence(self, run: Run, found: evidence.Parameters | None) -> EvidenceResult:
        assert run.evidence
        is_unsafe = found is not None and (found.singles_out or not self._hide.isdisjoint(found.numeric))
        stay = set(run.evidence.names)
        if found:
            stay = {name for name in stay if not is_unsafe and found.may_stay(name, self._shown)}
        elif run.request.reading and not run.screened:
            stay = evidence.plain_in_a_chain(run.evidence.names, self._hide)

        def may_show_spread(vector: str, length: int) -> bool:
            use = found.by_category.get(vector) if found else None
            return not is_unsafe and (use.may_show_spread if use else length >= LEAST_ROWS)

        return evidence.screened_evidence(run, stay.__contains__, may_show_spread, self.alias)


def _about_terms(run: Run, copy: Run) -> list[str]:
    before, after, notes = regression.columns_of(run), regression.columns_of(copy), []
    if pooled := [column for column, levels in after.items() if levels != before[column]]:
        notes.append(f"In this copy, {POOLED} pools the smallest categories of {listing(pooled)}.")
    baselines = copy.regression.adjustment.predictors.baselines if copy.regression else {}
    if rebased := [column for column in pooled if baselines.get(column) == POOLED]:
        notes.append(f"The others in {listing(rebased)} are measured against it. The copy does not say which matter.")
    if gone := [column for column in before if column not in after]:
        notes.append(
            f"The fit also had {listing(gone)}, which this copy hides. Predictions hold them at their average."
        )
    return notes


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
    samples = {(each.rows.tobytes(), each.weighted_by) for each in fitted}
    coarsen = len(samples) > 1 or any(entry.screened for entry in session.runs.entries.values())
    for run, basis in zip(session.runs.one_by_one(), bases, strict=True):
        if not basis.obstacle:
            runs.append(copier.run(run, basis, coarsen))
        report(0.5 + 0.5 * len(runs) / len(session.runs))
    names = {name for run in runs if (result := run.regression or run.evidence) for name in result.names}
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
