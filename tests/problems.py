"""Evidence problems with a known ln Z, each with its model text."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

import references
from references import public, reference

PUBLIC_TABLES = ("pima.csv", "eight_schools.csv")
DEGREES = {"linear": 1, "quadratic": 2, "cubic": 3, "quartic": 4}
PIMA = ["pregnancies", "glucose", "bmi", "pedigree", "age"]


class Problem(NamedTuple):
    text: str
    data: pd.DataFrame | None
    ln_z: float
    error: float = 0.0
    check: dict | None = None


def polynomial(degree, bound):
    terms = " + ".join(f"a[{power}]*x^{power}" for power in range(degree + 1))
    return f"a[{degree + 1}] ~ Uniform(-{bound}, {bound})\ny ~ Normal({terms}, sigma)"


def radiata(column):
    return f"""alpha ~ Normal(3000, 1/sqrt(0.06*tau))
beta ~ Normal(185, 1/sqrt(6*tau))
tau ~ Gamma(3, 180000)
strength ~ Normal(alpha + beta*({column} - mean({column})), 1/sqrt(tau))"""


def pima(count, sd):
    terms = "".join(f" + t[{index}]*{name}" for index, name in enumerate(PIMA[:count], 1))
    return f"t[{count + 1}] ~ Normal(0, {sd})\ndiabetes ~ Bernoulli(logistic(t[0]{terms}))"


def correlated(d):
    """An AR(1) series has a tridiagonal precision."""
    return f"""x[{d}] ~ Uniform(-20, 20)
s = linspace(0.5, 2, {d})
z = x/s
loglik += -0.5*z[0]^2 - sum((z[1:] - 0.8*z[:-1])^2)/0.72 - sum(log(s)) - {d - 1}*log(0.6) - {d}/2*log(2*pi)"""


def gaussian(d, low):
    return f"x[{d}] ~ Uniform({low}, 10)\nloglik += -0.5*sum(x^2)"


TEXTS = {
    "gauss5": gaussian(5, -10),
    "corner2": gaussian(2, 0),
    "corner5": gaussian(5, 0),
    **{
        f"poly_{name}_box{bound}": polynomial(degree, bound) for name, degree in DEGREES.items() for bound in (1, 4, 40)
    },
    "radiata_m1": radiata("density"),
    "radiata_m2": radiata("adjusted_density"),
    **{f"pima_m{m}{suffix}": pima(3 + m, sd) for m in (1, 2) for suffix, sd in (("", 10), ("_tau1", 1))},
    **{
        f"normal_gamma_{k}": f"mu ~ Normal(0, 1/sqrt({k}*tau))\ntau ~ Gamma(0.001, 0.001)\ny ~ Normal(mu, 1/sqrt(tau))"
        for k in ("0.0001", "0.001", "0.01", "0.1", "1")
    },
    "rosenbrock2": "a ~ Uniform(-10, 10)\nb ~ Uniform(-5, 15)\nloglik += -(100*(b - a^2)^2 + (1 - a)^2)",
    "rastrigin2": "x[2] ~ Uniform(-6, 6)\nloglik += -(20 + sum(x^2 - 10*cos(2*pi*x)))",
    "two_modes": (
        "x[2] ~ Uniform(-15, 15)\nloglik += logaddexp(log(3) - 2*sum((x + 5)^2), log(0.25) - sum((x - "
        "5)^2)/2) - log(2*pi)"
    ),
    "gauss32_correlated": correlated(32),
    "gauss64_correlated": correlated(64),
    "eight_schools": "mu ~ Normal(0, 5)\ntau ~ HalfCauchy(5)\nt[8] ~ Normal(mu, tau)\ny ~ Normal(t[school], sigma)",
    "funnel10": "v ~ Normal(0, 3)\nx[9] ~ Normal(0, exp(v/2))\nloglik += 0",
}
NIST_NAMES = ("Misra1a", "Chwirut2", "BoxBOD", "Gauss1", "Thurber")


def _marginal(y, bases, sds):
    """ln p(y) for unit noise and normal amplitudes of the columns of each matrix in `bases`."""
    scaled = bases * sds
    precision, scores = np.eye(len(sds)) + scaled.mT @ scaled, y @ scaled
    fit = np.vecdot(scores, np.linalg.solve(precision, scores[..., None])[..., 0])
    return 0.5 * (fit - y @ y - np.linalg.slogdet(precision)[1] - len(y) * np.log(2 * np.pi))


def _by_quadrature(text, x, y, low, high, basis, sds):
    """Amplitudes are integrated exactly, and the one other parameter on a fine grid."""
    grid = low + (high - low) * (np.arange(40_000) + 0.5) / 40_000
    values = np.concatenate([_marginal(y, basis(part[:, None]), np.array(sds)) for part in np.split(grid, 20)])
    return Problem(text, pd.DataFrame({"x": x, "y": y}), float(special.logsumexp(values) - np.log(len(grid))))


def sinusoid(seed=1):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 40, 60))
    y = 1.1 * np.sin(7.3 * x + 1) + rng.standard_normal(len(x))
    text = "w ~ Uniform(0.1, 20)\na ~ Normal(0, 2)\nb ~ Normal(0, 2)\ny ~ Normal(a*sin(w*x) + b*cos(w*x), 1)"
    return _by_quadrature(text, x, y, 0.1, 20, lambda w: np.stack([np.sin(w * x), np.cos(w * x)], -1), [2, 2])


def faint_line(seed=1):
    x = np.linspace(0, 100, 400)

    def basis(centre):
        line = np.exp(-0.5 * ((x - centre) / 0.3) ** 2)
        return np.stack(np.broadcast_arrays(line, np.exp(-0.5 * ((x - 50) / 30) ** 2), 1.0), -1)

    y = basis(63.2) @ [2.8, 10, 3] + np.random.default_rng(seed).standard_normal(len(x))
    text = """c ~ Uniform(0, 100)\nh ~ Normal(0, 3)\nb ~ Normal(0, 20)\nfloor ~ Normal(0, 10)
y ~ Normal(h*exp(-0.5*((x - c)/0.3)^2) + b*exp(-0.5*((x - 50)/30)^2) + floor, 1)"""
    return _by_quadrature(text, x, y, 0, 100, basis, [3, 20, 10])


SIMULATED = {"sinusoid": sinusoid, "faint_line": faint_line}
NAMES = (*TEXTS, *NIST_NAMES, *SIMULATED)


def problem(name):
    if name in SIMULATED:
        return SIMULATED[name]()
    if name in NIST_NAMES:
        known = json.loads(public("data/nist/problems.json").read_bytes())[name]
        priors = [f"{b} ~ Uniform{tuple(entry['prior_uniform'])}" for b, entry in known["parameters"].items()]
        text = "\n".join(
            [*priors, f"s ~ LogUniform{tuple(known['sigma_prior_loguniform'])}", f"y ~ Normal({known['model']}, s)"]
        )
        return Problem(text, pd.read_csv(public(f"data/nist/{known['data']}")), known["ln_z"], known["ln_z_error"])
    known = references.known("evidence_problems.json")["problems"][name]
    data = None
    if file := known.get("data"):
        data = pd.read_csv(public(f"reference/evidence/{file}") if file in PUBLIC_TABLES else reference(file))
    return Problem(TEXTS[name], data, known["ln_z"], known["ln_z_error"], known["check"])
