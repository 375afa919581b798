"""A stranger's sampler behind every estimator."""

import numpy as np
import pytest

import ashwood
import problems
from plugins.installing import tutorial
from support import PINES

MODEL, LN_Z = "x[2] ~ Normal(0, 2)\nloglik += -0.5*sum((x - 1)^2)", -np.log(5) - 0.2
EXACT = "0.8 + np.sqrt(0.8) * rng.standard_normal((data.steps, {}, 2))"


def sampler(body, more=""):
    return f"""
import dataclasses
import numpy as np
from ashwood.api import *
@dataclasses.dataclass(frozen=True)
class Options:
    draws: float = 1.0
    steps: int = 7
def sample(data, options):
    rng, model = np.random.default_rng(data.seed), data.model
    free = lambda x: x / (model.to_parameters(np.ones((1, 2)))[0, 0])
    {body}
@hookimpl
def samplers():
    return [Sampler("theirs", "Theirs", sample, Options, citation="Them (2020).")]
{more}
"""


@pytest.fixture
def install(plugin_folder):
    return lambda text: (plugin_folder / "theirs.py").write_text(text)


@pytest.mark.parametrize("estimator", ["auto", "harmonic-mixture", "harmonic-flow", "bridge"])
def test_the_manuals_sampler(install, estimator):
    install(tutorial(1))
    result = ashwood.evidence(MODEL, None, estimator, sampler="metropolis", steps=600)
    assert result.verdict == "reliable", result.warnings
    assert abs(result.ln_z - LN_Z) < 4 * result.ln_z_error + 1e-3
    assert result.options["sampler"] == "metropolis" and "emcee" not in result.run.citation


def test_a_chain_is_lengthened_until_it_passes(install):
    install(tutorial(1))
    result = ashwood.evidence(problems.radiata("density"), PINES, sampler="metropolis")
    steps, trace = len(result.run.result.chain.points), result.run.trace
    assert result.verdict == "reliable" and steps > 192
    assert (np.diff(trace.curves["acceptance"].x) > 0).all() and trace.curves["acceptance"].x[-1] == steps


def test_one_long_chain_is_cut_into_blocks(install):
    install(sampler(f"return Samples(free({EXACT.format(1)}))"))
    result = ashwood.evidence(MODEL, None, "harmonic-mixture", sampler="theirs", steps=20_000)
    assert result.verdict == "reliable" and abs(result.ln_z - LN_Z) < 4 * result.ln_z_error
    assert len(result.run.result.per_chain) == 20 and result.run.citation.endswith("Them (2020).")


@pytest.mark.parametrize(
    "points",
    [f"free(0.5 * ({EXACT.format(64)}))", "np.repeat(data.starts[None], data.steps, axis=0)"],
    ids=["another density", "no movement"],
)
def test_wrong_draws_are_doubted(install, points):
    install(sampler(f"return Samples({points})"))
    assert ashwood.evidence(MODEL, None, "harmonic-mixture", sampler="theirs", steps=400).verdict == "doubtful"


def test_draws_from_a_small_pool_are_doubted(install):
    pool = "free(0.8 + np.sqrt(0.8) * rng.standard_normal((20_000, 2)))"
    install(sampler(f"return Samples(rng.choice({pool}, (data.steps, 64)))"))
    result = ashwood.evidence(MODEL, None, "bridge", sampler="theirs", steps=400)
    assert result.verdict == "doubtful" and "resampled from one pool" in " ".join(result.warnings)


def test_a_chain_that_misses_a_minor_peak_is_doubted(install):
    text = "x[2] ~ Normal(0, 5)\nloglik += logaddexp(log(0.96) - 2*sum((x - 4)^2), log(0.04) - 2*sum((x + 4)^2))"
    install(sampler("return Samples(free(4 / 1.01 + rng.normal(0, 4.04**-0.5, (data.steps, 4, 2))))"))
    result = ashwood.evidence(text, sampler="theirs", steps=600)
    assert result.verdict == "doubtful" and "missed part of the posterior" in " ".join(result.warnings)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return np.zeros((data.steps, 8, 2))", "ashwood.api.Samples"),
        ("return Samples(np.zeros((8, data.steps, 2)))", "shape"),
        ("return Samples(np.full((data.steps, 8, 2), np.nan))", "not finite"),
        ("return Samples(np.zeros((data.steps, 8, 2)), np.zeros((data.steps, 8)))", "not the model's"),
        (
            f"x = free({EXACT.format(8)}); return Samples(x, [model.log_density(x[-1])] * data.steps)",
            "not the model's",
        ),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_fault_names_the_sampler(install, body, said):
    install(sampler(body))
    with pytest.raises(RuntimeError, match=f"^theirs failed.*{said}"):
        ashwood.evidence(MODEL, sampler="theirs")


def test_namesake_options_stay_apart(install):
    estimator = """
@dataclasses.dataclass(frozen=True)
class Own:
    sampler: str = "slice"
    draws: int = 3
def estimate(data, options):
    raise InputError(f"{options.sampler} {options.draws} {len(data.chain.points)} {data.chain.points.max():.0f}")
@hookimpl
def estimators():
    return [Estimator("own", "Own", estimate, Own)]
"""
    install(sampler("return Samples(options.draws + rng.normal(0, 1e-3, (data.steps, options.steps, 2)))", estimator))
    with pytest.raises(ashwood.InputError, match=f"^walk 5 {30 * 9} 2$"):
        ashwood.evidence(
            MODEL,
            None,
            "own",
            sampler="walk",
            draws=5,
            chain_sampler="theirs",
            steps=40,
            sampler_steps=9,
            sampler_draws=2,
        )


def test_an_edited_sampler_draws_afresh(install):
    install(sampler(f"return Samples(free({EXACT.format(16)}))"))
    first = ashwood.evidence(MODEL, sampler="theirs", steps=200)
    install(sampler(f"return Samples(free({EXACT.format(24)}))"))
    for name, walkers in (("theirs", 24), ("emcee", 128)):
        assert (
            ashwood.evidence(MODEL, sampler=name, steps=200, earlier=first).run.result.chain.points.shape[1] == walkers
        )


def test_its_own_numbers_stay_out_of_a_copy_and_its_absence_is_named(install, plugin_folder, tmp_path, cli):
    install(sampler(f"yield Progress(1, values={{'secret': 1.0}}); return Samples(free({EXACT.format(16)}))"))
    result = ashwood.evidence(MODEL, sampler="theirs", steps=200, save=(path := tmp_path / "s.h5"))
    ashwood.share(path, tmp_path / "copy.h5")
    assert b"secret" in path.read_bytes() and b"secret" not in (tmp_path / "copy.h5").read_bytes()
    assert ashwood.open_session(tmp_path / "copy.h5").runs[0].diagnostics == result.diagnostics
    assert cli("show", path, "--again", result.id).status == 0
    (plugin_folder / "theirs.py").unlink()
    cli("show", path, "--again", result.id).refused("needs the plugin theirs")
    cli("evidence", "--model-text", MODEL, "--set", "sampler=theirs").refused("no sampler 'theirs'", "emcee")


def test_the_hosts_cross_checks_cannot_be_chosen(cli):
    cli("evidence", "--model-text", MODEL, "--estimator", "ashwood.exploration").refused("no estimator")
