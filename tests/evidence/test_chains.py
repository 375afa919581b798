"""Draws from other programs."""

import emcee
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ashwood
from references import public
from support import PINES

PINE = pd.read_csv(PINES)
COVARIANCE = np.array([[1, 0.6, 0], [0.6, 2, -0.5], [0, -0.5, 0.5]])


def pine_posterior(theta):
    alpha, beta, tau = theta.T[..., None]
    with np.errstate(all="ignore"):
        line = alpha + beta * (PINE.density - PINE.density.mean()).to_numpy()
        prior = stats.gamma.logpdf(tau, 3, scale=1 / 180000) + stats.norm.logpdf(alpha, 3000, (0.06 * tau) ** -0.5)
        total = (prior + stats.norm.logpdf(beta, 185, (6 * tau) ** -0.5))[:, 0]
        return np.nan_to_num(total + stats.norm.logpdf(PINE.strength, line, tau**-0.5).sum(axis=1), nan=-np.inf)


def write_emcee(path, log_posterior, start, steps, planned):
    """Sampled in memory, which is quicker, then put in the file that emcee itself lays out."""
    sampler = emcee.EnsembleSampler(*start.shape, log_posterior, vectorize=True)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), steps)
    backend = emcee.backends.HDFBackend(path)
    backend.reset(*start.shape)
    backend.grow(planned, None)
    with backend.open("a") as file:
        file["mcmc/chain"][:steps], file["mcmc/log_prob"][:steps] = sampler.get_chain(), sampler.get_log_prob()
        file["mcmc"].attrs["iteration"] = steps
    assert backend.get_chain().shape[0] == steps


def gaussian_draws(count=40_000):
    """ln Z is 7."""
    x = np.random.default_rng(0).multivariate_normal([0, 1, 2], COVARIANCE, count)
    return pd.DataFrame(x, columns=list("abc")).assign(
        lp=stats.multivariate_normal.logpdf(x, [0, 1, 2], COVARIANCE) + 7
    )


def test_cobaya(cli):
    done = cli("evidence", "--chain", public("data/chains/cb_single_chain.1.txt"), "--json")
    [run] = done.runs
    assert (done.status, run["verdict"]) == (0, "reliable")
    assert abs(run["ln_z"] + 1.91713) < min(0.05, 3 * run["ln_z_error"])


@pytest.mark.parametrize("planned", [2500, 6000])
def test_emcee_file_whole_or_stopped_early(cli, tmp_path, planned):
    start = [3000, 185, 1e-5] * (1 + 0.1 * np.random.default_rng(0).standard_normal((48, 3)))
    write_emcee(tmp_path / "pines.h5", pine_posterior, start, 2500, planned)
    with h5py.File(tmp_path / "pines.h5", "a"):  # The sampler still has it open.
        done = cli("evidence", "--chain", tmp_path / "pines.h5", "--json", "--normalized")
    assert done.runs[0]["verdict"] == "reliable", done.runs[0]["warnings"]
    assert done.runs[0]["ln_z"] == pytest.approx(-310.128, abs=0.03)
    unconfirmed = cli("evidence", "--chain", tmp_path / "pines.h5", "--json")
    assert (unconfirmed.status, unconfirmed.runs[0]["verdict"]) == (3, "doubtful")


@pytest.mark.parametrize(("dimension", "truth"), [(2, -4.153587), (5, -10.383969)])
def test_a_peak_in_a_corner(cli, tmp_path, dimension, truth):
    def in_box(x):
        return np.where(((x > 0) & (x < 10)).all(axis=1), -0.5 * (x**2).sum(axis=1), -np.inf)

    write_emcee(tmp_path / "c.h5", in_box, np.random.default_rng(0).random((64, dimension)), 4000, 4000)
    [undeclared] = cli("evidence", "--chain", tmp_path / "c.h5", "--json", "--normalized").runs
    assert undeclared["ln_z"] - dimension * np.log(10) == pytest.approx(truth, abs=0.03)
    assert any("undeclared bound" in warning for warning in undeclared["warnings"])
    [boxed] = cli(
        "evidence", "--chain", tmp_path / "c.h5", "--json", "--normalized", "--bound", "x*=0:10", "--box-prior"
    ).runs
    assert boxed["ln_z"] == pytest.approx(truth, abs=0.03)


@pytest.mark.parametrize(
    ("factor", "stored_as", "cause"), [(-1, "-lp", "wrong sign"), (-2, "-2lp", "twice"), (2, "2lp", "twice")]
)
def test_a_wrong_sign_or_factor_is_named(factor, stored_as, cause):
    draws = gaussian_draws()
    right, stored = ashwood.evidence_from_chain(draws, normalized=True), draws.assign(lp=factor * draws.lp)
    assert right.verdict == "reliable" and right.ln_z == pytest.approx(7, abs=0.01)
    wrong = ashwood.evidence_from_chain(stored, normalized=True)
    assert (wrong.verdict, wrong.ln_z) == ("refused", None)
    assert cause in wrong.warnings[0] and f"--stored-as={stored_as}" in wrong.warnings[0]
    assert ashwood.evidence_from_chain(stored, normalized=True, stored_as=stored_as).ln_z == pytest.approx(right.ln_z)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.assign(lp=t.lp + 0.15 * t.a**2), "missing prior term"),
        (lambda t: t.assign(d=t.a * t.b), "derived"),
        (lambda t: t.assign(d=np.exp(t.a)), "derived"),
        (lambda t: t.assign(c=np.exp(t.c)), "Jacobian of c"),
        (lambda t: t.drop(columns="b"), ""),
    ],
)
def test_a_log_posterior_that_does_not_fit_the_draws(change, cause):
    result = ashwood.evidence_from_chain(change(gaussian_draws()), normalized=True)
    assert result.verdict != "reliable" and cause in " ".join(result.warnings)


def test_weights_are_honoured():
    draws = gaussian_draws(20_000)
    counted = draws.assign(weight=np.random.default_rng(1).integers(0, 4, len(draws)))
    expanded = draws.loc[draws.index.repeat(counted.weight)].reset_index(drop=True)
    one, other = (ashwood.evidence_from_chain(table, normalized=True) for table in (counted, expanded))
    assert (one.ln_z, one.ln_z_error) == (other.ln_z, other.ln_z_error)
    wide = np.random.default_rng(2).normal(0, 1.5, (40_000, 2))
    lp = stats.norm.logpdf(wide).sum(axis=1)
    weighted = {
        "a": wide[:, 0],
        "b": wide[:, 1],
        "lp": lp,
        "weight": np.exp(lp - stats.norm.logpdf(wide, 0, 1.5).sum(axis=1)),
    }
    result = ashwood.evidence_from_chain(weighted, normalized=True)
    assert result.ln_z == pytest.approx(0, abs=0.01) and result.parameters[0].sd == pytest.approx(1, abs=0.02)


def test_getdist_files(cli, tmp_path):
    draws = gaussian_draws()
    for number in (1, 2):
        part = draws[number - 1 :: 2]
        np.savetxt(
            tmp_path / f"run_{number}.txt", np.c_[np.ones(len(part)), -part.lp, part.a, part.b, part.c, part.a * part.b]
        )
    (tmp_path / "run.paramnames").write_text("a \\alpha\nb b\nc c\nproduct* a b\n")
    (tmp_path / "run.ranges").write_text("a -30 30\nb N N\n")
    [run] = cli("evidence", "--chain", tmp_path / "run_1.txt", tmp_path / "run_2.txt", "--normalized", "--json").runs
    assert [item["name"] for item in run["parameters"]] == ["a", "b", "c"]
    assert run["verdict"] == "reliable" and run["ln_z"] == pytest.approx(7, abs=0.01)


def test_npz_and_plain_table(cli, tmp_path):
    draws = gaussian_draws()
    np.savez(
        tmp_path / "d.npz", theta=draws.to_numpy()[:, :3].reshape(20, -1, 3), height=draws.lp.to_numpy().reshape(20, -1)
    )
    cli("evidence", "--chain", tmp_path / "d.npz").refused("--log-posterior", "height")
    draws.rename(columns={"lp": "height"}).to_csv(tmp_path / "d.csv", sep=";", decimal=",")
    for name in ("d.npz", "d.csv"):
        [run] = cli("evidence", "--chain", tmp_path / name, "--log-posterior", "height", "--normalized", "--json").runs
        assert run["verdict"] == "reliable" and run["ln_z"] == pytest.approx(7, abs=0.01)


def test_stan_and_arviz(cli):
    few = cli("evidence", "--chain", public("data/chains/bernoulli_output_1.csv"), "--json", "--normalized")
    assert (few.status, few.runs[0]["verdict"], few.runs[0]["ln_z"]) == (3, "refused", None)
    assert "10 draws" in few.runs[0]["warnings"][0]
    for name, count in (("logistic_output_1.csv", 2), ("centered_eight.nc", 10)):
        for vouched in ([], ["--normalized"]):
            [run] = cli("evidence", "--chain", public(f"data/chains/{name}"), "--json", *vouched).runs
            assert run["verdict"] == "doubtful" and len(run["parameters"]) == count


def test_an_unconfirmed_chain_stays_out_of_bayes_factors():
    draws = gaussian_draws(8000)
    sure = [ashwood.evidence_from_chain(draws.assign(lp=draws.lp + shift), normalized=True) for shift in (0, 1)]
    rows = ashwood.compare(*sure, ashwood.evidence_from_chain(draws))
    assert [row.probability for row in rows] == [pytest.approx(1 / (1 + np.e)), pytest.approx(1 / (1 + 1 / np.e)), None]


def test_an_estimator_that_needs_the_model_is_refused():
    with pytest.raises(ashwood.InputError, match="needs the model itself"):
        ashwood.evidence_from_chain(gaussian_draws(1000), "bridge")


def test_several_files_are_compared_unless_they_are_numbered(cli, tmp_path):
    draws = gaussian_draws()
    for names, part in ((("wide", "run_1"), draws[::2]), (("narrow", "run_2"), draws[1::2].eval("lp = lp - 0.4"))):
        for name in names:
            part.to_csv(tmp_path / f"{name}.csv", index=False)
    apart = cli("evidence", "--chain", tmp_path / "wide.csv", tmp_path / "narrow.csv", "--normalized", "--json").runs
    assert [run["ln_bayes_factor"] for run in apart] == pytest.approx([0, -0.4], abs=0.02)
    [pooled] = cli("evidence", "--chain", tmp_path / "run_1.csv", tmp_path / "run_2.csv", "--normalized", "--json").runs
    assert pooled["verdict"] == "doubtful" and "not chains of one posterior" in " ".join(pooled["warnings"])
