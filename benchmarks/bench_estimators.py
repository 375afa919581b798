"""The estimators beside harmonic, nautilus and dynesty. The process is warm, and the model is new to it."""

import tempfile
from pathlib import Path

import numpy as np

import ashwood
import problems
import rivals
from ashwood_resources import FOLDER
from measuring import SEED, apart, heading, row, timed

PROBLEMS = {"gauss5": "gauss5", "cubic": "poly_cubic_box4", "radiata": "radiata_m1"}
ESTIMATORS = ("auto", "harmonic-flow", "harmonic-mixture", "bridge", "smc", "laplace")


def ours(name, estimator):
    ashwood.evidence("x[2] ~ Normal(0, 1)\nloglik += -sum(x^2)", None, estimator)
    problem = problems.problem(name)
    seconds, result = timed(lambda: ashwood.evidence(problem.text, problem.data, estimator, seed=SEED))
    return seconds, result.ln_z, result.ln_z_error, result.verdict


def main():
    heading("Estimators", "Problem", "Method", "Seconds", "Times faster than emcee + harmonic", "Miss", "Quoted error")
    for short, name in PROBLEMS.items():
        truth = problems.problem(name).ln_z
        peers = {
            peer: rivals.evidence(peer, short, FOLDER / "data", SEED) for peer in ("harmonic", "nautilus", "dynesty")
        }
        for estimator in ESTIMATORS:
            seconds, ln_z, error, _ = apart(ours, name, estimator)
            row(short, estimator, seconds, peers["harmonic"][0] / seconds, f"{abs(ln_z - truth):.4f}", f"{error:.4f}")
        for peer, (seconds, ln_z) in peers.items():
            row("", peer, seconds, peers["harmonic"][0] / seconds, f"{abs(ln_z - truth):.4f}", "")

    heading("A million imported draws in ten dimensions", "Method", "Seconds", "Miss")
    samples = np.random.default_rng(SEED).standard_normal((100, 10_000, 10))
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "draws.npz", samples=samples, log_posterior=-0.5 * (samples**2).sum(axis=2))
        ashwood.evidence_from_chain({"x": samples[0, :, 0], "lp": -0.5 * samples[0, :, 0] ** 2})
        seconds, result = timed(lambda: ashwood.evidence_from_chain(path, normalized=True))
        for name, (taken, ln_z) in {
            "auto": (seconds, result.ln_z),
            "harmonic, 2 epochs": rivals.evidence("harmonic-chain", path),
        }.items():
            row(name, taken, f"{abs(ln_z - 5 * np.log(2 * np.pi)):.4f}")
