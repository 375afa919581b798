"""Simulated data sets, which keep their truth."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ashwood.api import ExampleData, ExampleRun, InputError, Matrix, Simulator, Table, Truth, hookimpl, option

ASHWOOD_API = 1

MOST_CELLS = 200_000_000


@dataclass(frozen=True)
class RegressionOptions:
    n: int = option(200, "Rows.", minimum=5, maximum=10**7)
    p: int = option(500, "Predictors.", minimum=1, maximum=10**6)
    correlation: Literal["independent", "equal", "ar1", "duplicated", "trend"] = option(
        "independent",
        "equal: the same for every pair. ar1: falling with distance. duplicated: each column twice. trend: ramps.",
    )
    rho: float = option(0.9, "The correlation, for equal and ar1.", minimum=0, maximum=0.9999)
    effects: int = option(5, "How many predictors have an effect.", minimum=0)
    signal: float = option(0.5, "The share of the response's variance that they explain.", minimum=0, maximum=0.999999)
    seed: int = option(0, "The same seed gives the same data.", minimum=0)


@dataclass(frozen=True)
class PolynomialOptions:
    coefficients: tuple[float, ...] = option((-2.0, -1.0, 0.2, 0.5), "From the constant term up, for x from -3 to 3.")
    noise: float = option(2.0, "The sd of each point.", above=0)
    points: int = option(20, "How many points.", minimum=3, maximum=10**6)
    seed: int = option(0, "The same seed gives the same data.", minimum=0)


def predictors(options: RegressionOptions, rng: np.random.Generator) -> Matrix:
    n, p, rho = options.n, options.p, options.rho
    if options.correlation == "trend":
        return np.maximum(np.arange(1.0, n + 1)[:, None] - np.linspace(0, n, p, endpoint=False), 0)
    X = rng.standard_normal((p, n)).T
    if options.correlation == "equal":
        X = np.sqrt(1 - rho) * X + np.sqrt(rho) * rng.standard_normal((n, 1))
    if options.correlation == "duplicated":
        X[:, p - p // 2 :] = X[:, : p // 2]
    for j in range(1, p if options.correlation == "ar1" else 0):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    return X


def simulate_regression(options: RegressionOptions) -> ExampleData:
    """The noise has sd 1."""
    if options.effects > options.p or options.n * options.p > MOST_CELLS:
        raise InputError(f"There can be at most one effect for each predictor, and {MOST_CELLS:,} cells.")
    rng = np.random.default_rng(options.seed)
    X, b = predictors(options, rng), np.zeros(options.p)
    b[rng.choice(options.p, options.effects, replace=False)] = rng.standard_normal(options.effects)
    b *= np.sqrt(options.signal / (1 - options.signal)) / ((X @ b).std() or 1)
    names, mean = [f"x{j + 1}" for j in range(options.p)], X @ b
    table = Table(("y", *names), ((mean + rng.standard_normal(options.n))[:, None], X), np.arange(options.p + 1))
    return ExampleData(
        table, "y", runs=(ExampleRun("auto"),), truth=Truth(dict(zip(names, b.tolist(), strict=True)), mean)
    )


def polynomial_model(degree: int, bound: float) -> str:
    priors = [f"a{power} ~ Uniform({-bound:g}, {bound:g})\n" for power in range(degree + 1)]
    terms = ["a0", "a1*x", *(f"a{power}*x^{power}" for power in range(2, degree + 1))][: degree + 1]
    return f"{''.join(priors)}y ~ Normal({' + '.join(terms)}, sigma)\n"


def simulate_polynomial(options: PolynomialOptions) -> ExampleData:
    if not 1 <= (count := len(options.coefficients)) <= 10:
        raise InputError("Give from 1 to 10 coefficients.")
    x, errors = np.linspace(-3, 3, options.points), np.full(options.points, options.noise)
    mean = np.vander(x, count, increasing=True) @ options.coefficients
    table = Table.from_columns({"x": x, "y": np.random.default_rng(options.seed).normal(mean, errors), "sigma": errors})
    bound = 2 * max(map(abs, options.coefficients)) or 1
    models = {f"degree {degree}": polynomial_model(degree, bound) for degree in range(max(count - 3, 0), count + 1)}
    truth = Truth({f"a{power}": value for power, value in enumerate(options.coefficients)}, mean)
    return ExampleData(table, models=models, runs=tuple(ExampleRun("auto", model=name) for name in models), truth=truth)


@hookimpl
def simulators() -> list[Simulator]:
    return [
        Simulator(
            "regression",
            "Regression",
            "A few effects among many predictors, with noise of sd 1.",
            RegressionOptions,
            simulate_regression,
        ),
        Simulator(
            "polynomial",
            "Polynomial",
            "Noisy points on a curve, with models of neighbouring degrees.",
            PolynomialOptions,
            simulate_polynomial,
        ),
    ]
