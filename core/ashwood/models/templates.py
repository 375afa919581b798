"""Model text by point and click. Priors start at the scale of the data, for the user to edit."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ashwood.api import InputError, Table, Vector
from ashwood.models.functions import CONSTANTS
from ashwood.models.syntax import parse, quoted
from ashwood.tables.codes import refuse_codes
from ashwood.tables.names import column, find_column

Noise = Literal["unknown", "column", "constant"]
ERROR_NAME = re.compile(r"(?i)(y[ _]?)?(sigma|sd|se|err(or)?s?|unc(ertainty)?)([ _]?y)?|dy")
SHAPES = {
    "polynomials": "Polynomials of degree 1 to k",
    "linear": "Linear regression",
    "logistic": "Logistic regression",
    "exponential": "Exponential",
    "power": "Power law",
    "peak": "Peak on a background",
    "sinusoid": "Sinusoid",
    "typed": "A curve that I type",
}


@dataclass(frozen=True)
class Choices:
    shape: str
    y: str
    x: tuple[str, ...]
    degree: int = 3
    curve: str = ""
    noise: Noise = "unknown"
    noise_column: str = ""
    noise_sd: float = 1.0


class Draft(NamedTuple):
    """Curves by model name. Models share the priors of the parameters that they share."""

    curves: dict[str, str]
    priors: dict[str, str]
    observation: str  # With {} for the curve.


def guess_columns(names: Sequence[str], y: str, errors: str) -> tuple[str, str, str]:
    """y, x and the errors, as far as they are not given. Without telling names, x comes first and y second."""
    errors = errors or next((name for name in names if ERROR_NAME.fullmatch(name) and name != y), "")
    others = [name for name in names if name not in (y, errors)]
    x = next((name for name in others if name.lower() in ("x", "t", "time")), next(iter(others), ""))
    return y or next((name for name in others if name != x), x), x, errors


def _numbers(table: Table, name: str) -> Vector:
    if (name := column(table, name)) in table.levels or name in table.faults:
        raise InputError(table.faults.get(name, f"{name} holds text, and a template needs numbers."))
    refuse_codes(table, [name])
    values = table.numbers(name)
    if not len(values := values[~np.isnan(values)]) or not np.ptp(values):
        raise InputError(f"{name} does not vary.")
    return values


def _place(value: float, scale: float, least_digits: int) -> str:
    """To a thousandth of the scale, though the value be a Julian date."""
    needed = math.ceil(math.log10(abs(value) / scale)) + 3 if value else 0
    return f"{value:.{min(max(needed, least_digits), 17)}g}"


def range_of(values: Vector) -> tuple[str, str]:
    span = float(np.ptp(values)) or 1.0
    return _place(values.min(), span, 8), _place(values.max(), span, 8)


def _normal(mean: float, sd: float) -> str:
    return f"Normal({_place(mean, sd, 4)}, {sd:.2g})"


def draft(table: Table, choices: Choices) -> Draft:
    priors: dict[str, str] = {}

    def parameter(name: str, prior: str) -> str:
        while find_column(table, name):
            name += "_"
        priors[name] = prior
        return name

    if not choices.x and choices.shape != "typed":
        raise InputError("Choose at least one column for x.")
    y, shape = _numbers(table, choices.y), choices.shape
    spread, size, level = (1.0, 1.0, 0.0) if shape == "logistic" else (y.std(), np.abs(y).max(), y.mean())
    if shape == "typed":
        if not choices.curve.strip():
            raise InputError("Type the curve, such as a*exp(-x/tau) + c.")
        statements = parse(f"curve = {choices.curve}")
        for node in statements[0].value.names():
            if node.text not in CONSTANTS and not find_column(table, node.text):
                priors[quoted(node.text)] = _normal(0, 2 * size)
        curves = {"typed": choices.curve.strip()}
    elif shape in ("linear", "logistic"):
        terms = [parameter("a", _normal(level, 2.5 * spread))]
        for index, name in enumerate(choices.x, 1):
            slope = parameter(f"b{index}", _normal(0, spread / _numbers(table, name).std()))
            terms.append(f"{slope}*({quoted(name)} - mean({quoted(name)}))")
        curves = {f"{shape} on {', '.join(choices.x[:3])}": " + ".join(terms)}
    else:
        x, name = _numbers(table, choices.x[0]), quoted(choices.x[0])
        span, gap = np.ptp(x), np.ptp(x) / len(x)
        if shape == "polynomials":
            # About the middle of the data, where the coefficients are least entangled.
            middle = (x.min() + x.max()) / 2
            base = (
                name if abs(middle) < span / 4 else f"({name} {'+-'[int(middle > 0)]} {_place(abs(middle), span, 6)})"
            )
            terms = [parameter("a0", _normal(level, 3 * spread))]
            for power in range(1, choices.degree + 1):
                coefficient = parameter(f"a{power}", _normal(0, 3 * spread / (span / 2) ** power))
                terms.append(f"{coefficient}*{base}" + (f"^{power}" if power > 1 else ""))
            curves = {f"degree {degree}": " + ".join(terms[: degree + 1]) for degree in range(1, choices.degree + 1)}
        elif shape == "exponential":
            first, rate = parameter("a", _normal(0, size)), parameter("rate", _normal(0, 4 / span))
            curves = {shape: f"{first}*exp({rate}*({name} - min({name})))"}
        elif shape == "power":
            if x.min() <= 0:
                raise InputError(f"A power law needs {choices.x[0]} to be above zero in every row.")
            middling, exponent = parameter("a", _normal(0, size)), parameter("exponent", _normal(0, 3))
            curves = {"power law": f"{middling}*({name}/{np.median(x):.3g})^{exponent}"}
        else:
            floor, height = (
                parameter("background", _normal(level, 2 * spread)),
                parameter("height", f"HalfNormal({np.ptp(y):.2g})"),
            )
            if shape == "peak":
                centre, width = (
                    parameter("centre", f"Uniform({', '.join(range_of(x))})"),
                    parameter("width", f"LogUniform({gap / 2:.2g}, {span / 2:.2g})"),
                )
                wave = f"exp(-0.5*(({name} - {centre})/{width})^2)"
            else:
                frequency, phase = (
                    parameter("frequency", f"Uniform({0.25 / span:.2g}, {0.5 / gap:.2g})"),
                    parameter("phase", "Uniform(-pi, pi)"),
                )
                wave = f"sin(2*pi*{frequency}*({name} - mean({name})) + {phase})"
            curves = {"background only": floor, shape: f"{floor} + {height}*{wave}"}
    if shape == "logistic":
        return Draft(curves, priors, f"{quoted(choices.y)} ~ Bernoulli(logistic({{}}))")
    noise = {"column": quoted(choices.noise_column), "constant": repr(choices.noise_sd)}.get(choices.noise)
    noise = noise or parameter("noise", f"LogUniform({spread / 1000:.2g}, {3 * spread:.2g})")
    return Draft(curves, priors, f"{quoted(choices.y)} ~ Normal({{}}, {noise})")


def texts(plan: Draft, edited: Mapping[str, str]) -> dict[str, str]:
    """Each model's text, with the user's priors in place of the suggested ones."""
    models = {}
    for name, curve in plan.curves.items():
        before, _, after = plan.observation.rpartition("{}")
        line = before + curve + after
        used = {quoted(node.text) for node in parse(line)[0].value.names()}
        models[name] = (
            "".join(f"{key} ~ {edited.get(key, prior)}\n" for key, prior in plan.priors.items() if key in used)
            + line
            + "\n"
        )
    return models
