"""The plots of evidence runs."""

from dataclasses import replace

import numpy as np

from ashwood.api import Matrix, Truth
from ashwood.records.results import Predictive
from ashwood.views.comparison import model_name
from ashwood.views.figures import FAINT, INK, MOST_OVERLAID, Figure, Layer, Maker, curves
from ashwood.views.scene import Scene
from ashwood.views.sentences import true_ln_z

MOST_TRACES, MOST_CORNER, MOST_PANELS, CORNER_DRAWS = 4, 6, 6, 1500


def walkers(scene: Scene, most: int = MOST_TRACES) -> list[Figure]:
    run = scene.runs[0]
    if not (found := run.trace.walkers):
        return []
    return [
        Figure(
            f"Walkers of {run.name}",
            "Step",
            name,
            [Layer("line", found.steps, found.values[:, :, j].T, scene.colour(run), style="faint")],
        )
        for j, name in enumerate(found.names[:most])
    ]


def per_chain(scene: Scene) -> list[Figure]:
    layers = [
        Layer("points", np.arange(1.0, len(values) + 1), values, scene.colour(run), run.name * (len(scene.runs) > 1))
        for run in scene.runs[:MOST_OVERLAID]
        if run.evidence and (values := run.evidence.per_chain) is not None
    ]
    return [Figure("Each chain's estimate", "Chain", "ln Z", layers)] if layers else []


def corner(scene: Scene) -> list[Figure]:
    run = scene.runs[0]
    if not (result := run.evidence) or result.posterior is None:
        return []
    clouds: list[tuple[Matrix, int, str]] = [(result.posterior, scene.colour(run), "Posterior")]
    clouds += [] if result.target is None else [(result.target, scene.colour(run) + 1, "Target")]
    names, figures = result.names[:MOST_CORNER], []
    sparse = [(points[:: len(points) // CORNER_DRAWS + 1], colour) for points, colour, _ in clouds]
    ends = np.percentile(result.posterior[:, : len(names)], [0.05, 99.95], axis=0).T
    ranges = [(float(low), float(high if high > low else low + 1)) for low, high in ends]
    for row, name in enumerate(names):
        edges, last, layers = np.linspace(*ranges[row], num=31), row == len(names) - 1, []
        for points, colour, label in clouds:
            shares = np.repeat(np.histogram(points[:, row], edges)[0] / len(points), 2)
            layers.append(Layer("line", np.repeat(edges, 2)[1:-1], shares, colour, label))
        title = run.name * (row == 0)
        figures.append(Figure(title, name * last, "Share" * (row == 0), layers, x_range=ranges[row], cell=(row, row)))
        for column in range(row):
            dots = [Layer("dots", points[:, column], points[:, row], colour) for points, colour in sparse]
            figure = Figure("", names[column] * last, name * (column == 0), dots, cell=(row, column))
            figures.append(replace(figure, x_range=ranges[column], y_range=ranges[row]))
    return figures


def curve_figure(title: str, found: Predictive, colour: int, truth: Truth | None = None) -> Figure:
    """The data with their error bars, under the model's curves."""
    layers = [
        Layer("band", found.x, found.band[0], colour, high=found.band[2]),
        Layer("line", found.x, found.curves, colour, style="faint"),
        Layer("intervals", found.x, found.y - found.errors, FAINT, high=found.y + found.errors),
        Layer("points", found.x, found.y, INK, "Data", keys=found.rows),
        Layer("line", found.x, found.band[1], colour),
    ]
    if truth and truth.mean is not None:
        layers.append(Layer("line", found.x, truth.mean[found.rows], INK, "Truth", style="dashed"))
    return Figure(title, found.x_label, found.y_label, layers)


def predictions(scene: Scene, with_residuals: bool = True) -> list[Figure]:
    """One panel for each model."""
    models = {
        model_name(run): run for run in sorted(scene.runs, key=lambda run: run.request.prior_width == 1) if run.evidence
    }
    figures = []
    for name, run in list(models.items())[:MOST_PANELS]:
        if run.evidence and (found := run.evidence.predictive):
            figures.append(curve_figure(name, found, scene.colour(run), scene.truth(run)))
            gaps = found.y - found.band[1]
            layers = [
                Layer("intervals", found.x, gaps - found.errors, FAINT, high=gaps + found.errors),
                Layer("points", found.x, gaps, scene.colour(run), keys=found.rows),
            ]
            figures += [
                Figure(f"{name}: residuals", found.x_label, "Residual", layers, reference="zero")
            ] * with_residuals
    return figures


def probabilities(scene: Scene) -> list[Figure]:
    rows = [row for row in scene.compared if row.probability >= 0 and row.run.request.prior_width == 1]
    layers = [
        Layer("bars", np.array([float(place)]), np.array([row.probability]), scene.colour(row.run))
        for place, row in enumerate(rows)
    ]
    ticks = {
        float(place): model_name(row.run) + " (doubtful)" * (not row.run.trusted) for place, row in enumerate(rows)
    }
    return [Figure("Model probability", "Model", "Probability", layers, ticks=ticks, y_range=(0, 1))] if layers else []


def estimates(scene: Scene) -> list[Figure]:
    rows = [row for row in scene.compared if row.result.verdict != "refused" and row.run.request.prior_width == 1][:40]
    layers = []
    for place, (run, result, *_) in enumerate(rows):
        x, y, (below, above) = np.array([float(place)]), np.array([result.ln_z]), result.error_range
        layers += [
            Layer("intervals", x, y - below, scene.colour(run), high=y + above),
            Layer("points", x, y, scene.colour(run), names=[run.name], keys=np.zeros(1, int)),
        ]
        if not np.isnan(truth := true_ln_z(run, scene.truth(run))):
            layers.append(
                Layer("line", x + np.array([-0.3, 0.3]), np.full(2, truth), INK, "Truth" * (not place), style="dashed")
            )
    ticks = {float(place): row.run.name + " (doubtful)" * (not row.run.trusted) for place, row in enumerate(rows)}
    return [Figure("ln Z, with its error", "Run", "ln Z", layers, ticks=ticks)] if layers else []


def sensitivity(scene: Scene) -> list[Figure]:
    rows = sorted(
        (row for row in scene.compared if row.result.verdict != "refused"), key=lambda row: row.run.request.prior_width
    )
    if len({row.run.request.prior_width for row in rows}) < 2:
        return []
    layers = []
    for name in dict.fromkeys(model_name(row.run) for row in rows):
        own = [row for row in rows if model_name(row.run) == name]
        x, y = np.array([(row.run.request.prior_width, row.result.ln_z) for row in own]).T
        colour, doubted = scene.colour(own[0].run), np.array([not row.run.trusted for row in own])
        layers += [Layer("line", x, y, colour, name), Layer("points", x, y, colour)]
        layers += [Layer("points", x[doubted], y[doubted], FAINT, "Doubtful")] * bool(doubted.any())
    return [Figure("Prior sensitivity", "Prior width, times the stated one", "ln Z", layers, log_x=True)]


def overview(scene: Scene) -> list[Figure]:
    if any(run.status == "running" for run in scene.runs) or not scene.compared:
        return [*walkers(scene, 2), *curves(scene)][:4]
    figures = [
        *(sensitivity(scene) or probabilities(scene) or estimates(scene)),
        *predictions(scene, with_residuals=False),
    ]
    return [*figures, *curves(scene, lambda name: name.endswith(("loss", "running ln Z"))), *walkers(scene, 2)][
        : max(len(figures), 4)
    ]


PAGES: dict[str, tuple[Maker, ...]] = {
    "Overview": (overview,),
    "Compare": (probabilities, estimates, sensitivity),
    "Predictions": (predictions,),
    "Posterior": (corner,),
    "Walkers": (walkers,),
    "Estimate": (curves, per_chain),
}
