"""A session as one self-contained HTML page."""

import base64
from collections.abc import Callable, Iterable, Iterator
from html import escape

from ashwood.api import listing
from ashwood.engine.registry.plugins import version
from ashwood.preparation.kinds import in_words
from ashwood.records.options import as_text
from ashwood.records.problems import model_of
from ashwood.records.provenance import out_of_date
from ashwood.records.session import DataSet, Run, Session
from ashwood.views.evidence.sentences import comparison_headline
from ashwood.views.exports import to_html
from ashwood.views.figures import Figure
from ashwood.views.results import PAGES, headline, illustrations, sheets_of_all, sheets_of_run
from ashwood.views.selection import RunSelection
from ashwood.views.sheets import Sheet
from ashwood.wording import sentences

type Draw = Callable[[list[Figure]], bytes]  # To PNG.
MOST_ROWS, MOST_ILLUSTRATED = 40, 12
STYLE = """body{font:15px/1.45 system-ui,sans-serif;max-width:62em;margin:2em auto;padding:0 1em;color:#1c1c1c}
table{border-collapse:collapse;font-size:13px;margin:.5em 0}
td,th{padding:.2em .7em;text-align:left;border-bottom:1px solid #ddd}
.n{text-align:right}img{max-width:100%}pre{background:#f4f4f4;padding:.7em;white-space:pre-wrap}
.warning{border-left:4px solid #D55E00;padding-left:.7em}.small{color:#555;font-size:13px}
h2{border-bottom:1px solid #aaa;margin-top:2em}"""


def _paragraphs(texts: Iterable[str], kind: str = "") -> Iterator[str]:
    return (f'<p class="{kind}">{escape(text)}</p>' for text in texts if text)


def _image(draw: Draw, figures: list[Figure]) -> Iterator[str]:
    if figures:
        described = escape(", ".join(figure.title for figure in figures if figure.title) or "Corner plot")
        yield f'<img alt="{described}" src="data:image/png;base64,{base64.b64encode(draw(figures)).decode()}">'


def _sheet(sheet: Sheet) -> Iterator[str]:
    most = len(sheet) if sheet.keys else MOST_ROWS
    yield f"<h4>{escape(sheet.title)}</h4>{to_html(sheet, sheet.rows()[:most])}"
    if len(sheet) > most:
        yield from _paragraphs([f"The first {most} of {len(sheet):,} rows."], "small")


def _data(data: DataSet) -> Iterator[str]:
    table = data.table
    size = (
        f"{table.rows:,} rows and {len(table.names):,} columns: {listing(table.names, 15)}."
        if table
        else "The data are not in this copy."
    )
    yield f"<h3>{escape(data.name)}</h3>"
    yield from _paragraphs([size, data.about])
    if table and table.steps:
        yield from _paragraphs([f"Steps: {'; '.join(map(in_words, table.steps))}."])


def _run(session: Session, run: Run, draw: Draw | None) -> Iterator[str]:
    selection, request = RunSelection(session, (run,)), run.request
    yield f"<h3>{escape(run.name)}</h3>"
    yield from _paragraphs([headline(run, selection.truth(run)), run.notes])
    yield from _paragraphs(sentences(run.warnings), "warning")
    if out_of_date(session, run.problem):
        yield from _paragraphs(["The roles or the model have changed since this run."], "warning")
    if model := model_of(run.problem):
        yield f"<pre>{escape(model.text)}</pre>"
    if draw:
        for makers in illustrations(run):
            yield from _image(draw, [figure for make in makers for figure in make(selection)])
    for sheet in sheets_of_run(selection, run):
        yield from _sheet(sheet)
    options = "".join(f", {name} = {as_text(value)}" for name, value in request.options.items() if value is not None)
    versions = f"Ashwood {run.versions.get('ashwood', '')}; plugin {run.plugin} {run.versions.get('plugin', '')}"
    if run.sampler_plugin:
        versions = (
            f"{versions.rstrip()}; sampler's plugin {run.sampler_plugin} {run.versions.get('sampler', '')}".rstrip()
        )
    yield from _paragraphs(
        [f"Method {request.method}: seed = {request.seed}{options}. {run.seconds:.2f} s. {versions}.", run.citation],
        "small",
    )


def _body(session: Session, title: str, draw: Draw) -> Iterator[str]:
    everything = RunSelection(session, tuple(session.runs.values()))
    yield f"<h1>{escape(title)}</h1>"
    yield from _paragraphs(session.notes.splitlines())
    if session.tables:
        yield "<h2>Data</h2>"
    for data in session.tables.values():
        yield from _data(data)
    if sheets := sheets_of_all(everything):
        yield "<h2>Comparison</h2>"
        yield from _paragraphs([comparison_headline(everything.compared)])
        for sheet in sheets:
            yield from _sheet(sheet)
            yield from _paragraphs(sheet.warnings, "warning")
        yield from _image(draw, [figure for make in PAGES["evidence"]["compare"] for figure in make(everything)])
    yield "<h2>Runs</h2>"
    for index, run in enumerate(session.runs.values()):
        yield from _run(session, run, draw if index < MOST_ILLUSTRATED else None)
    shortened = f" Only the first {MOST_ILLUSTRATED} runs have figures." if len(session.runs) > MOST_ILLUSTRATED else ""
    yield from _paragraphs([f"Written by Ashwood {version()}.{shortened}"], "small")


def report(session: Session, title: str, draw: Draw) -> str:
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
    head += f"<title>{escape(title)}</title>"
    body = "\n".join(_body(session, title, draw))
    return f'<!doctype html>\n<html lang="en"><head>{head}<style>{STYLE}</style></head><body>\n{body}\n</body></html>\n'
