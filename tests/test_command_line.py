"""The public contract."""

import re

import numpy as np
import pytest

import ashwood
from ashwood_resources import FOLDER
from support import DIABETES, PINES, ROOT, python, values


def test_fit_has_the_contracts_keys(cli):
    done = cli("fit", DIABETES, "--response", "y", "--predictors", "bmi:s2,s5", "--covariates", "sex", "--json")
    [run] = done.runs
    assert done.status == 0
    assert {"method", "status", "warnings", "seconds", "response", "n", "iterations", "intercept"} <= set(run)
    assert {"residual_sd", "objective", "coefficients", "credible_sets"} <= set(run)
    assert [item["name"] for item in run["coefficients"]] == ["bmi", "bp", "s1", "s2", "s5"]
    np.testing.assert_array_equal(
        values(run), values(ashwood.fit(DIABETES, "y", predictors="bmi:s2,s5", covariates="sex"))
    )


def test_a_run_that_did_not_converge_is_printed_with_status_3(cli):
    raw = (
        "--no-intercept",
        "--no-standardize",
        "--set",
        "sigma=1",
        "--set",
        "stop=step",
        "--set",
        "max_iterations=5000",
    )
    done = cli(
        "fit", FOLDER / "data" / "duplicated.csv", "--response", "y", "--solver", "parallel-fixed-g", *raw, "--json"
    )
    assert (done.status, done.runs[0]["status"]) == (3, "diverged")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("fit", "absent.csv", "--response", "y"), "no file"),
        (("fit", DIABETES), "--response"),
        (("fit", DIABETES, "--response", "bmii"), "Did you mean 'bmi'"),
        (("fit", DIABETES, "--response", "y", "--solver", "lasso"), "no solver 'lasso'"),
        (("fit", DIABETES, "--response", "y", "--set", "tolerance"), "OPTION=VALUE"),
        (("fit", DIABETES, "--response", "y", "--seed", "-1"), "seed must be at least 0"),
        (("fit", DIABETES, "--response", "y", "--save", "absent/s.h5"), "no folder"),
        (("evidence",), "either model files"),
        (
            ("evidence", "--model-text", "a ~ Normal(0, 1)\\nstrenght ~ Normal(a, 1)", "--data", PINES),
            "column strength",
        ),
        (("show", DIABETES), "not an HDF5 file"),
        (("plugins", "new", "../x"), "cannot name a plugin"),
        (("fitt",), "no file or command"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(cli, words, cause):
    cli(*words).refused(cause)


def test_python_imports_no_qt_and_leaves_jax_as_it_was():
    code = """
import sys, ashwood.api
assert not {"pandas", "scipy", "jax", "numba", "h5py"} & set(sys.modules)
ashwood.fit([[1, 0], [2, 1], [3, 0], [4, 1], [5, 1]], [1, 2, 3, 4, 6])
ashwood.evidence("a ~ Normal(0, 1)\\nloglik += -a^2")
import jax
print("PySide6" in sys.modules, jax.numpy.ones(1).dtype)
"""
    assert python(code).split() == ["False", "float32"]


def test_help_imports_nothing_slow():
    code = """
import sys
from ashwood.cli.main import main
try:
    main(["--help"])
finally:
    print("numpy" in sys.modules)
"""
    assert python(code).endswith("False\n")


def test_report_is_self_contained_and_escapes_names(tmp_path):
    table = ashwood.open_session(ROOT / "tests" / "sessions" / "format-1.h5").tables["table"]
    ashwood.fit(table.rename(columns={"x1": "<script>x</script>"}), "y", save=tmp_path / "s.h5")
    ashwood.evidence("a ~ Normal(0, 1)\ny ~ Normal(a*x2, 2)", table, steps=50, save=tmp_path / "s.h5")
    python(
        "import sys; from ashwood.cli.main import main; sys.exit(main())",
        "report",
        tmp_path / "s.h5",
        "--output",
        tmp_path / "r.html",
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(\w+:)', page)) == {"data:"} and page.count("<img") >= 4
    assert all(text in page for text in ("Carbonetto", "Run a longer chain", "Ashwood 0."))


@pytest.mark.parametrize("page", ["python.md", "model-text.md"])
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in (DIABETES, PINES):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    blocks, known = re.findall(r"```(python|model)\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL), {}
    assert blocks
    for kind, code in blocks:
        if kind == "python":
            exec(code, known)
        else:
            assert ashwood.evidence(code, PINES if "strength" in code else None).verdict == "reliable"
