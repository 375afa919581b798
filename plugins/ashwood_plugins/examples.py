"""The gallery."""

import json
from functools import partial
from typing import Any

import numpy as np

from ashwood.api import Example, ExampleData, ExampleRun, ImportSettings, Table, TableReader, Truth, hookimpl
from ashwood_plugins.family_examples import family_examples
from ashwood_plugins.simulators import polynomial_model
from ashwood_resources import FOLDER

ASHWOOD_API = 1

GAUSSIAN = "# Five standard normals, not normalised, in a box\nx[5] ~ Uniform(-10, 10)\nloglik += -0.5*sum(x**2)\n"
PINE = """# Radiata pine: strength against {0}
tau   ~ Gamma(3, 180000)
alpha ~ Normal(3000, 1/sqrt(0.06*tau))
beta  ~ Normal(185, 1/sqrt(6*tau))
line  = alpha + beta*({0} - mean({0}))
strength ~ Normal(line, 1/sqrt(tau))
"""
PINE_LN_Z = {"density": -310.128286, "adjusted_density": -301.704602}  # Conjugate, so known in closed form.
POLYNOMIAL_LN_Z = {"linear": -61.6100, "quadratic": -64.0819, "cubic": -48.2786, "quartic": -52.2094}
BAD_FLOW = {
    "temperature": 0.99,
    "learning_rate": 0.1,
    "epochs": 5,
    "layers": 10,
    "hidden": (64, 64),
    "spline_range": 10.0,
}


def _table(reader: TableReader, name: str) -> Table:
    return reader.text(FOLDER / "data" / f"{name}.csv", ImportSettings())


def _as_in_notebook(method: str, **options: Any) -> ExampleRun:
    return ExampleRun(method, {"sigma": 1.0, "stop": "step"} | options)


def _notebook(name: str, runs: tuple[ExampleRun, ...], reader: TableReader) -> ExampleData:
    table = _table(reader, name)
    coefficients = json.loads((FOLDER / "data" / "true_coefficients.json").read_bytes())[name]
    mean = np.array(coefficients) @ np.array([table.numbers(column) for column in table.names[1:]])
    return ExampleData(
        table, "y", True, runs=runs, truth=Truth(dict(zip(table.names[1:], coefficients, strict=True)), mean)
    )


def _diabetes(reader: TableReader) -> ExampleData:
    return ExampleData(_table(reader, "diabetes"), "y", runs=(ExampleRun("auto"),))


def _gaussian(_: TableReader) -> ExampleData:
    runs = tuple(ExampleRun(method, model="Gaussian") for method in ("auto", "harmonic-mixture"))
    return ExampleData(
        models={"Gaussian": GAUSSIAN},
        runs=runs,
        truth=Truth(ln_z={GAUSSIAN: 5 * float(np.log(np.sqrt(2 * np.pi) / 20))}),
    )


def _polynomial(reader: TableReader) -> ExampleData:
    table = _table(reader, "polynomial")
    models = {name: polynomial_model(degree, 4) for degree, name in enumerate(POLYNOMIAL_LN_Z, 1)}
    coefficients = {"a0": -2.0, "a1": -1.0, "a2": 0.2, "a3": 0.5}
    mean = np.vander(table.numbers("x"), 4, increasing=True) @ list(coefficients.values())
    truth = Truth(coefficients, mean, {models[name]: ln_z for name, ln_z in POLYNOMIAL_LN_Z.items()})
    return ExampleData(table, models=models, runs=tuple(ExampleRun("auto", model=name) for name in models), truth=truth)


def _pines(runs: tuple[ExampleRun, ...], reader: TableReader) -> ExampleData:
    models = {run.model: PINE.format(run.model) for run in runs}
    truth = Truth(ln_z={text: PINE_LN_Z[name] for name, text in models.items()})
    return ExampleData(_table(reader, "radiata_pine"), models=models, runs=runs, truth=truth)


@hookimpl
def examples() -> list[Example]:
    parallel, from_truth = _as_in_notebook("parallel"), partial(_as_in_notebook, start="truth")
    duplicated = (parallel, from_truth("parallel-fixed-g"), from_truth("parallel-rescaled"), from_truth("serial"))
    uncorrelated = (_as_in_notebook("serial"), _as_in_notebook("serial", rescale=True))
    trend = (_as_in_notebook("serial"), ExampleRun("ridge", {"sigma": 1.0}), ExampleRun("auto"))
    return [
        Example(
            "diabetes",
            "Diabetes: which measurements matter?",
            "Disease progression in 442 patients against ten measurements (Efron and others, 2004). Body mass, blood "
            "pressure and s5 stand out. The serum measurements are correlated, so they share their probability.",
            _diabetes,
        ),
        *family_examples(),
        Example(
            "toy",
            "Solvers: a toy problem",
            "Ten independent predictors, all with an effect. The parallel update converges in nine steps, and the "
            "estimates lie along the truth.",
            partial(_notebook, "toy", (parallel,)),
        ),
        Example(
            "sparse",
            "Solvers: sparse effects",
            "The same predictors, but half of the effects are zero. The learned prior pulls those to zero and leaves "
            "the others almost alone: see the shrinkage plot.",
            partial(_notebook, "sparse", (parallel,)),
        ),
        Example(
            "duplicated",
            "Solvers: duplicated columns",
            "Every column appears twice, so both copies correct the same residual. Two parallel solvers diverge, and "
            "the rescaled one flips between two answers: replay it with the slider. Serial finds the sum of each "
            "pair, which is all that the data can tell.",
            partial(_notebook, "duplicated", duplicated),
        ),
        Example(
            "uncorrelated",
            "Solvers: uncorrelated columns",
            "Serial updates converge in four sweeps. With rescaling they never meet the notebook's stopping rule, "
            "because each sweep undoes the last rescaling.",
            partial(_notebook, "toy", uncorrelated),
        ),
        Example(
            "trend",
            "Solvers: trend filtering",
            "Each column is a ramp, so neighbours are almost identical. Serial stalls far from the ridge answer, while "
            "the automatic solver finds the jump. Compare the curves with the truth.",
            partial(_notebook, "trend", trend),
        ),
        Example(
            "gaussian",
            "Evidence: a Gaussian in a box",
            "Five dimensions and no data, with ln Z known exactly. Each estimate should lie within about two of its "
            "errors of the truth.",
            _gaussian,
        ),
        Example(
            "polynomial",
            "Evidence: which polynomial?",
            "Twenty noisy points from a cubic. The quartic fits a little better but pays for its extra coefficient. "
            "Prior sensitivity shows that the ranking holds for other widths.",
            _polynomial,
        ),
        Example(
            "radiata",
            "Evidence: radiata pines",
            "Is the strength of 42 pine specimens better explained by density, or by density adjusted for resin "
            "(Williams, 1959)? The adjusted model wins by a ln Bayes factor of 8.42.",
            partial(_pines, tuple(ExampleRun("auto", model=name) for name in PINE_LN_Z)),
        ),
        Example(
            "bad-flow",
            "Evidence: a badly trained flow",
            "This flow learns far too fast and is barely concentrated. See its losses, the corner plot and the failed "
            "checks. Then repair it: set the learning rate to 0.002 and the temperature to 0.8.",
            partial(_pines, (ExampleRun("harmonic-flow", BAD_FLOW, "density"),)),
        ),
    ]
