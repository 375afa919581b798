import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import ashwood
import problems
from ashwood.library.tables import as_table
from ashwood.models import templates
from ashwood.models.binding import bind
from ashwood.models.compiled import CompiledModel
from ashwood.models.preview import preview
from ashwood.wording import sentences
from support import POLYNOMIAL

CONTINUOUS = {
    "Normal(mean=1, sd=2)": stats.norm(1, 2),
    "Uniform(-1, 3)": stats.uniform(-1, 4),
    "LogUniform(0.1, 30)": stats.loguniform(0.1, 30),
    "HalfNormal(2)": stats.halfnorm(scale=2),
    "LogNormal(0.3, 0.7)": stats.lognorm(0.7, scale=np.exp(0.3)),
    "Gamma(rate=2, shape=3)": stats.gamma(3, scale=0.5),
    "InverseGamma(3, 2)": stats.invgamma(3, scale=2),
    "Exponential(3)": stats.expon(scale=1 / 3),
    "Beta(2, 5)": stats.beta(2, 5),
    "Cauchy(1, 2)": stats.cauchy(1, 2),
    "HalfCauchy(2)": stats.halfcauchy(scale=2),
    "StudentT(4, 1, 2)": stats.t(4, 1, 2),
    "Laplace(1, 2)": stats.laplace(1, 2),
    "TruncatedNormal(1, 2, 0, 4)": stats.truncnorm(-0.5, 1.5, 1, 2),
    "TruncatedNormal(0, 1, 6, inf)": stats.truncnorm(6, np.inf),
}
DISCRETE = {
    "Bernoulli(0.3)": stats.bernoulli(0.3),
    "Binomial(9, 0.3)": stats.binom(9, 0.3),
    "Poisson(4.5)": stats.poisson(4.5),
    "NegativeBinomial(4, 2.5)": stats.nbinom(2.5, 2.5 / 6.5),
}
TABLE = as_table(
    pd.DataFrame({"x": [1.0, 2, 3], "y": [2.0, 4, 7], "sigma": [1.0, 0, 1], "my z": [0.0, 1, 2], "g": list("aba")})
)


@pytest.mark.parametrize("text", CONTINUOUS | DISCRETE)
def test_likelihood_matches_scipy(text):
    family = (CONTINUOUS | DISCRETE)[text]
    y = family.rvs(20, random_state=0)
    result = ashwood.evidence(f"y ~ {text}", {"y": y})
    assert result.ln_z == pytest.approx((family.logpmf if text in DISCRETE else family.logpdf)(y).sum(), rel=1e-10)
    assert (result.ln_z_error, result.verdict) == (0, "reliable")


@pytest.mark.parametrize("text", CONTINUOUS)
def test_prior_is_normalised_and_matches_scipy(text):
    model, family = CompiledModel(bind(f"a ~ {text}\nloglik += 0", None)), CONTINUOUS[text]
    quantiles = np.linspace(1e-4, 1 - 1e-4, 20_001)
    free = model.from_unit_cube(quantiles[:, None])
    np.testing.assert_allclose(np.sort(model.to_parameters(free)[:, 0]), family.ppf(quantiles), rtol=1e-6, atol=1e-9)
    inner = slice(100, -100)
    mass = integrate.simpson(np.exp(model.log_density(free[inner])), x=free[inner, 0])
    assert mass == pytest.approx(np.ptp(quantiles[inner]), abs=1e-4)


@pytest.mark.parametrize("name", problems.TEXTS)
def test_reference_check_point(name):
    problem = problems.problem(name)
    model = CompiledModel(bind(problem.text, None if problem.data is None else as_table(problem.data)))
    theta, free = np.array(problem.check["theta"]), np.zeros((1, len(model.names)))
    # Each free coordinate raises its own parameter, so bisection finds the point, parents first.
    for _ in range(3):
        low, high = np.full_like(free, -60), np.full_like(free, 60)
        for j in np.argsort([name_ not in ("tau", "v") for name_ in model.names], kind="stable")[
            : 3 if len(theta) < 11 else 0
        ]:
            for _ in range(60):
                free[0, j] = (low[0, j] + high[0, j]) / 2
                (low if model.to_parameters(free)[0, j] < theta[j] else high)[0, j] = free[0, j]
        rest = np.abs(model.to_parameters(free) - theta) > 1e-9 * np.abs(theta)
        low, high = np.where(rest, -60, free), np.where(rest, 60, free)
        for _ in range(60):
            free = (low + high) / 2
            below = model.to_parameters(free) < theta
            low, high = np.where(below, free, low), np.where(below, high, free)
    terms = dict.fromkeys(("prior", "other"), 0.0)
    for step in model.steps(free):
        terms["prior" if step.line.kind == "prior" else "other"] += (
            0 if step.log_density is None else step.log_density.sum()
        )
    found = terms["prior"] - model.log_jacobian(free)[0], terms["other"]
    assert found == pytest.approx((problem.check["ln_prior"], problem.check["ln_likelihood"]), abs=1e-6)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-2^2 + 2**3**2", 508),
        ("sum(x*`my z`) - mean(x)", 6),
        ("sd(x) + max(x) + min(1, 2)", 5),
        ("sum(where(x > 1.5, y, 0))", 11),
        ("sum(x[1:]) + x[0] + x[-1]", 9),
        ("sum(linspace(0, 1, 3))", 1.5),
        ("logaddexp(0, 0) + log(logistic(0)) + erf(0) + cos(pi) + log10(100)", 1),
    ],
)
def test_expressions(expression, value):
    assert ashwood.evidence(f"loglik += {expression}", TABLE).ln_z == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a ~ Normal(0, 1)\nb = a*2", "no likelihood"),
        ("a ~ Normal(0, 1)\nyy ~ Normal(a, 1)", "Line 2, column 1: yy is not a column.*Did you mean the column y"),
        ("sigma ~ HalfNormal(5)\ny ~ Normal(0, sigma)", "looks like a prior"),
        ("a ~ Uniform(0, inf)\ny ~ Normal(a, 1)", "improper"),
        ("a ~ Normal(0, 1)\ny ~ Normal(a, sigma)", "row 2"),
        ("a ~ Normal(0, 1)\ny ~ Normal(a +, 1)", "Line 2, column 15"),
        ("a ~ Normal(b, 1)\nb ~ Normal(a, 1)\ny ~ Normal(a, 1)", "depend on each other"),
        ("a ~ Normall(0, 1)\ny ~ Normal(a, 1)", "Did you mean Normal"),
        ("a[5] ~ Normal(0, 1)\ny ~ Normal(a[g], 1)", "2 categories"),
        ("a[x] ~ Normal(0, 1)\ny ~ Normal(a[`my z`], 1)", "each of 1, 2, 3, but my z holds 0, 1, 2"),
        ("a ~ Beta(1, 1)\ny ~ Bernoulli(a)", "For Bernoulli, y must be"),
        ("loglik += __import__('os').system('true')", "Line 1"),
        ("loglik += " + "(" * 500 + "1" + ")" * 500, "nest"),
        ("loglik += 1" + "+1" * 20_000, "characters"),
        ("a[1000000] ~ Normal(0, 1)\nloglik += sum(a)", "from 1 to 500"),
        ("loglik += sum(linspace(0, 1, 1e9))", "from 1 to 10,000"),
    ],
    ids=lambda value: value[:30],
)
def test_slips_are_errors(text, cause):
    with pytest.raises(ashwood.InputError, match=cause):
        bind(text, TABLE)


def test_an_undefined_region_is_described():
    [warning] = sentences(preview("a ~ Uniform(-1, 3)\ny ~ Normal(sqrt(a), 1)", TABLE).warnings)
    assert "Line 2" in warning and "where a lies between -0.9" in warning
    assert float(warning.split("over ")[1].split("%")[0]) == pytest.approx(25, abs=4)


def test_underflow_in_a_vague_prior_is_not_called_undefined():
    assert not preview(
        "tau ~ Gamma(0.001, 0.001)\nmu ~ Normal(0, 1/sqrt(tau))\ny ~ Normal(mu, 1/sqrt(tau))", TABLE
    ).warnings


@pytest.mark.parametrize("shape", templates.SHAPES)
def test_templates_give_valid_models(shape):
    data = pd.read_csv(POLYNOMIAL).rename(columns={"x": "time (s)"}).assign(a=1.0)
    data = data.assign(**{"time (s)": data["time (s)"] + 4, "y": data.y > 0 if shape == "logistic" else data.y})
    table, choices = as_table(data), templates.Choices(shape, "y", ("time (s)",), curve="k*exp(-`time (s)`/t)")
    for text in templates.texts(templates.draft(table, choices), {}).values():
        read = preview(text, table)
        assert "y" in read.columns and read.parameters and read.prior_curves is not None
