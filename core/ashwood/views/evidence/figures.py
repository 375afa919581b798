"""The plots of evidence runs."""

from dataclasses import replace

import numpy as np

from ashwood.api import Matrix, Table, Truth
from ashwood.records.results import EvidenceResult, Predictive
from ashwood.records.session import Run
from ashwood.views.comparison import model_name
from ashwood.views.data.reading import axis_title
from ashwood.views.evidence.sentences import true_ln_z
from ashwood.views.figures import (
    FAINT,
    INK,
    MOST_OVERLAID,
    Figure,
    FigureMaker,
    Layer,
    curve_kind,
    curves,
    legend_label,
)
from ashwood.views.selection import RunSelection

MOST_TRACES, MOST_CORNER, MOST_PANELS, CORNER_DRAWS = 4, 6, 6, 1500


def walkers(selection: RunSelection, most: int = MOST_TRACES) -> list[Figure]:
    run = selection.runs[0]
    if not (found := run.trace.walkers):
        return []
    return [
        Figure(
            f"Walkers of {run.name}",
            "Step",
            name,
            [Layer("line", found.steps, found.values[:, :, j].T, selection.colour(run), style="faint")],
        )
        for j, name in enumerate(found.names[:most])
    ]


def per_chain(selection: RunSelection) -> list[Figure]:
    layers = [
        Layer(
            "points", np.arange(1.0, len(values) + 1), values, selection.colour(run), legend_label(run, selection.runs)
        )
        for run in selection.runs[:MOST_OVERLAID]
        if isinstance(run.result, EvidenceResult) and (values := run.result.per_chain) is not None
    ]
    return [Figure("Each chain's estimate", "Chain", "ln Z", layers)] if layers else []


def corner(selection: RunSelection) -> list[Figure]:
    run = selection.runs[0]
    if not (result := run.result_if(EvidenceResult)) or result.posterior is None:
        return []
    clouds: list[tuple[Matrix, int, str]] = [(result.posterior, selection.colour(run), "Posterior")]
    clouds += [] if result.target is None else [(result.target, selection.colour(run) + 1, "Target")]
    names, figures = result.names[:MOST_CORNER], []
    sparse = [(points[:: len(points) // CORNER_DRAWS + 1], colour) for points, colour, _ in clouds]
    ends = np.percentile(result.posterior[:, : len(names)], [0.05, 99.95], axis=0).T
    ranges = [(float(low), float(high if high > low else low + 1)) for low, high in ends]
    for row, name in enumerate(names):
        edges, last, layers = np.linspace(*ranges[row], num=31), row == len(names) - 1, []
        for points, colour, label in clouds:
            shares = np.repeat(np.histogram(points[:, row], edges)[0] / len(points), 2)
            layers.append(Layer("line", np.repeat(edges, 2)[1:-1], shares, colour, label))
        title, share = (run.name, "Share") if row == 0 else ("", "")
        figures.append(Figure(title, name if last else "", share, layers, x_range=ranges[row], cell=(row, row)))
        for column in range(row):
            dots = [Layer("dots", points[:, column], points[:, row], colour) for points, colour in sparse]
            figure = Figure("", names[column] if last else "", name if column == 0 else "", dots, cell=(row, column))
            figures.append(replace(figure, x_range=ranges[column], y_range=ranges[row]))
    return figures


def curve_figure(title: str, found: Predictive, colour: int, table: Table | None, truth: Truth | None = None) -> Figure:
    """The data with their error bars, under the model's curves."""
    layers = [
        Layer("band", found.x, found.band[0], colour, high=found.band[2]),
        Layer("line", found.x, found.curves, colour, style="faint"),
        Layer("intervals", found.x, found.y - found.errors, FAINT, high=found.y + found.errors),
        Layer("points", found.x, found.y, INK, "Data", keys=table.in_source(found.rows) if table else found.rows),
        Layer("line", found.x, found.band[1], colour),
    ]
    if truth and truth.mean is not None:
        layers.append(Layer("line", found.x, truth.mean[found.rows], INK, "Truth", style="dashed"))
    if table is None:
        return Figure(title, found.x_label, found.y_label, layers)
    figure = Figure(title, axis_title(table, found.x_label), axis_title(table, found.y_label), layers)
    return replace(figure, x_dates=table.dates.get(found.x_label), y_dates=table.dates.get(found.y_label))


def predictions(selection: RunSelection, with_residuals: bool = True) -> list[Figure]:
    """One panel for each model."""
    rows = sorted(selection.compared, key=lambda row: row.prior_width == 1)
    models, figures = {model_name(row.run): row for row in rows}, []
    for name, row in list(models.items())[:MOST_PANELS]:
        run = row.run
        if found := row.result.predictive:
            table = data.table if (data := selection.data(run)) else None
            figures.append(curve := curve_figure(name, found, selection.colour(run), table, selection.truth(run)))
            gaps = found.y - found.band[1]
            layers = [
                Layer("intervals", found.x, gaps - found.errors, FAINT, high=gaps + found.errors),
                Layer(
                    "points",
                    found.x,
                    gaps,
                    selection.colour(run),
                    keys=table.in_source(found.rows) if table else found.rows,
                ),
            ]
            if with_residuals:
                residuals = Figure(f"{name}: residuals", curve.x_label, "Residual", layers, reference="zero")
                figures.append(replace(residuals, x_dates=curve.x_dates))
    return figures


def _marked(name: str, run: Run) -> str:
    return name if run.trusted else f"{name} (doubtful)"


def probabilities(selection: RunSelection) -> list[Figure]:
    rows = [row for row in selection.compared if row.probability >= 0 and row.prior_width == 1]
    layers = [
        Layer("bars", np.array([float(place)]), np.array([row.probability]), selection.colour(row.run))
        for place, row in enumerate(rows)
    ]
    ticks = {float(place): _marked(model_name(row.run), row.run) for place, row in enumerate(rows)}
    return [Figure("Model probability", "Model", "Probability", layers, ticks=ticks, y_range=(0, 1))] if layers else []


def estimates(selection: RunSelection) -> list[Figure]:
    rows = [row for row in selection.compared if row.result.verdict != "refused" and row.prior_width == 1][:40]
    layers = []
    for place, (run, result, *_) in enumerate(rows):
        x, y, (below, above) = np.array([float(place)]), np.array([result.ln_z]), result.error_range
        layers += [
            Layer("intervals", x, y - below, selection.colour(run), high=y + above),
            Layer("points", x, y, selection.colour(run), names=[run.name], keys=np.zeros(1, int)),
        ]
        if not np.isnan(truth := true_ln_z(run, selection.truth(run))):
            layers.append(
                Layer(
                    "line", x + np.array([-0.3, 0.3]), np.full(2, truth), INK, "" if place else "Truth", style="dashed"
                )
            )
    ticks = {float(place): _marked(row.run.name, row.run) for place, row in enumerate(rows)}
    return [Figure("ln Z, with its error", "Run", "ln Z", layers, ticks=ticks)] if layers else []


def sensitivity(selection: RunSelection) -> list[Figure]:
    rows = sorted(
        (row for row in selection.compared if row.result.verdict != "refused"),
        key=lambda row: row.prior_width,
    )
    if len({row.prior_width for row in rows}) < 2:
        return []
    layers = []
    for name in dict.fromkeys(model_name(row.run) for row in rows):
        own = [row for row in rows if model_name(row.run) == name]
        x, y = np.array([(row.prior_width, row.result.ln_z) for row in own]).T
        colour, doubted = selection.colour(own[0].run), np.array([not row.run.trusted for row in own])
        layers += [Layer("line", x, y, colour, name), Layer("points", x, y, colour)]
        if doubted.any():
            layers.append(Layer("points", x[doubted], y[doubted], FAINT, "Doubtful"))
    return [Figure("Prior sensitivity", "Prior width, times the stated one", "ln Z", layers, log_x=True)]


def overview(selection: RunSelection) -> list[Figure]:
    if any(run.status == "running" for run in selection.runs) or not selection.compared:
        return [*walkers(selection, 2), *curves(selection)][:4]
    figures = [
        *(sensitivity(selection) or probabilities(selection) or estimates(selection)),
        *predictions(selection, with_residuals=False),
    ]
    histories = curves(selection, lambda name: curve_kind(name).plot in ("loss", "running ln Z"))
    return [*figures, *histories, *walkers(selection, 2)][: max(len(figures), 4)]


IN_A_REPORT = ((predictions,), (corner,), (curves,))
PAGES: dict[str, tuple[FigureMaker, ...]] = {
    "overview": (overview,),
    "compare": (probabilities, estimates, sensitivity),
    "predictions": (predictions,),
    "posterior": (corner,),
    "walkers": (walkers,),
    "estimate": (curves, per_chain),
}
