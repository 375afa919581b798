import shlex
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from PySide6.QtGui import QGuiApplication, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QTableView

import problems
from ashwood.library.results import Result
from ashwood.records.results import EvidenceResult
from ashwood.views.figures import Figure, Layer
from ashwood_gui.plots import export
from ashwood_gui.plots.view import FigureView
from support import DIABETES, PINES, values
from window.driving import LEFT


def test_table_and_plots_point_at_each_other(user):
    user.drop(DIABETES)
    user.run()
    plots, table = user.window.regression.plots, user.window.regression.tables.view
    table.sortByColumn(0, table.horizontalHeader().sortIndicatorOrder().AscendingOrder)
    table.selectRow(1)
    canvas = plots.canvases[0]
    at = plots.mapFromScene(canvas.mapToScene(canvas.marks()[0]))
    assert plots.hit(at).text.startswith("bmi\n")
    table.selectRow(0)
    user.qtbot.mouseClick(plots.viewport(), LEFT, pos=at)
    assert table.rows.text(table.currentIndex().row(), 0) == "bmi"
    user.type(user.window.regression.tables.filter, "B")
    assert [table.rows.text(row, 0) for row in range(table.rows.rowCount())] == ["bmi", "bp"]


def test_the_slider_replays_a_flip(user):
    user.menu("Solvers: duplicated columns")
    user.run("Parallel, rescaled")
    slider, seen = user.window.regression.replay.slider, []
    for frame in (90, 91, 92):
        slider.setValue(frame)
        seen.append(user.figures()["Estimate against truth"].layers[0].y)
    assert np.abs(seen[0] - seen[2]).max() < 0.01 < 0.1 < np.abs(seen[0] - seen[1]).max()


@pytest.mark.parametrize("kind", ["points", "line"])
def test_wild_values_and_a_million_points(qtbot, prepared, kind):
    qtbot.addWidget(view := FigureView())
    view.show()
    x, y = np.arange(1e6), np.random.default_rng(0).standard_normal(10**6)
    y[:4] = np.inf, -1.7e308, np.nan, 1e100
    for log in (False, True):
        view.show_figures([Figure("t", "x", "y", [Layer(kind, x, y)], log_y=log)])
        view.grab()
        [canvas] = view.canvases
        assert len(canvas.placed()[0].x) < 30_000 and 1 < canvas.viewRange()[1][1] / (100 if log else 1e100) < 1.2
        assert log or canvas.hidden == 2


def test_exports_agree_on_where_the_data_are(prepared):
    picture = export.Picture(
        [Figure("A <b> title", "x", "y", [Layer("points", np.array([0.0, 1, 4]), np.array([0.0, 3, 4]), 1)])]
    )
    image, svg = QImage.fromData(export.as_bytes(picture, ".png")), export.as_bytes(picture, ".svg")
    drawn = QImage(image.size(), QImage.Format.Format_RGB32)
    with QPainter(drawn) as painter:
        QSvgRenderer(svg).render(painter)

    def orange(of):
        pixels = np.frombuffer(of.convertToFormat(QImage.Format.Format_RGB32).constBits().tobytes(), np.uint8).reshape(
            of.height(), -1, 4
        )
        return np.argwhere((pixels[..., 2] > 200) & (pixels[..., 0] < 60))

    assert len(orange(image)) > 300
    np.testing.assert_allclose(orange(drawn).mean(axis=0), orange(image).mean(axis=0), atol=12)
    assert "A <b> title" in "".join(ET.fromstring(svg).itertext()) and b"<image" not in svg
    assert export.as_bytes(picture, ".pdf").startswith(b"%PDF")


def test_exports_from_the_menus(user, tmp_path, cli):
    user.drop(PINES)
    user.add_model(problems.radiata("density"))
    [run] = user.run(steps=600)
    for name, file in (("plots", "p.svg"), ("table", "t.tex"), ("table", "t.md"), ("chain", "chain.txt")):
        user.menu(f"Export the {name}", tmp_path / file)
    user.menu("Write a report", tmp_path / "r.html")
    user.menu("Copy the plots")
    assert not user.message and not QGuiApplication.clipboard().image().isNull()
    assert all(f"{run.result.ln_z:.4f}" in (tmp_path / file).read_text("utf-8") for file in ("t.tex", "t.md", "r.html"))
    [back] = cli("evidence", "--chain", tmp_path / "chain.txt", "--normalized", "--json").runs
    assert back["verdict"] == "reliable" and back["ln_z"] == pytest.approx(-310.128, abs=0.03)


@pytest.mark.parametrize("source", ["file", "example", "model", "chain"])
def test_copied_text_reproduces_the_run(user, tmp_path, cli, capsys, source):
    if source == "file":
        (path := tmp_path / "it's $x.csv").write_text(DIABETES.read_text().replace(",", ";").replace("age", "-a b"))
        user.drop(path)
        user.type(user.window.controls.roles.lists["covariates"], "-a b, sex")
        [run] = user.run("Serial", prior_sd=0.3, folds=3, seed=7)
    elif source == "example":
        user.menu("Solvers: duplicated columns")
        [run] = user.run("Serial")
        user.answers += ["Save the session", tmp_path / "s.h5"]
    elif source == "model":
        user.drop(PINES)
        user.add_model("# It's a \\nu model\n" + problems.radiata("density"))
        [run] = user.run("Bridge sampling", steps=200, seed=2)
    else:
        x = np.random.default_rng(0).standard_normal(4000)
        np.savez(tmp_path / "d.npz", x=x, lp=-(x**2) / 2)
        user.drop(tmp_path / "d.npz")
        user.window.evidence.chain.bounds.item(0, 0).setText("-9")
        [run] = user.run()
    user.menu("Copy as command")
    [commanded] = cli(*shlex.split(QGuiApplication.clipboard().text())[1:], "--json").runs
    user.menu("Copy as Python")
    exec(QGuiApplication.clipboard().text(), scope := {})
    for repeat in (commanded, scope["result"].record):
        if run.result_if(EvidenceResult):
            assert repeat["ln_z"] == run.result.ln_z
        else:
            np.testing.assert_allclose(values(repeat), values(Result(run)), rtol=1e-12)


def test_every_control_has_a_name_and_every_option_a_tooltip(user):
    user.drop(DIABETES)
    for item in (*user.state.registry.items("solver"), *user.state.registry.items("estimator")):
        assert item.summary and item.citation and all(option.help for option in item.options)
    for kind in (QLineEdit, QComboBox, QAbstractButton):
        for widget in user.window.findChildren(kind):
            own = widget.isVisible() and not isinstance(widget.parent(), QLineEdit | QTableView)
            assert not own or widget.accessibleName() or widget.property("text"), widget
