"""Times harmonic, nautilus and dynesty. Runs in the peers' own environment and prints one JSON object.

Usage: evidence.py PEER PROBLEM REFERENCE_FOLDER SEED, or evidence.py harmonic-chain FILE.npz
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy import special


def normal(value, mean, sd):
    return -0.5 * ((value - mean) / sd) ** 2 - np.log(sd) - 0.5 * np.log(2 * np.pi)


def box(half_width, dimension):
    def log_prior(theta):
        return np.where((np.abs(theta) < half_width).all(-1), -dimension * np.log(2 * half_width), -np.inf)

    return log_prior, lambda cube: half_width * (2 * cube - 1)


def gauss5(folder):
    return lambda theta: -0.5 * (theta**2).sum(-1), *box(10, 5), np.zeros(5), np.ones(5)


def cubic(folder):
    x, y, sigma = np.loadtxt(folder / "polynomial.csv", delimiter=",", skiprows=1).T
    powers = x ** np.arange(4)[:, None]
    centre = np.linalg.lstsq(powers.T, y)[0]
    return lambda theta: normal(y, theta @ powers, sigma).sum(-1), *box(4, 4), centre, np.full(4, 0.1)


def radiata(folder):
    _, strength, density, _ = np.loadtxt(folder / "radiata_pine.csv", delimiter=",", skiprows=1).T

    def log_likelihood(theta):
        alpha, beta, tau = np.moveaxis(theta[..., None], -2, 0)
        return normal(strength, alpha + beta * (density - density.mean()), np.abs(tau) ** -0.5).sum(-1)

    def log_prior(theta):
        alpha, beta, tau = theta[..., 0], theta[..., 1], np.abs(theta[..., 2])
        total = 3 * np.log(180000) - np.log(2) + 2 * np.log(tau) - 180000 * tau
        total = total + normal(alpha, 3000, (0.06 * tau) ** -0.5) + normal(beta, 185, (6 * tau) ** -0.5)
        return np.where(theta[..., 2] > 0, total, -np.inf)

    def from_cube(cube):
        tau = special.gammaincinv(3, cube[..., 2]) / 180000
        z = special.ndtri(cube)
        return np.stack([3000 + z[..., 0] / np.sqrt(0.06 * tau), 185 + z[..., 1] / np.sqrt(6 * tau), tau], -1)

    return log_likelihood, log_prior, from_cube, np.array([3000, 185, 1e-5]), np.array([50, 10, 1e-6])


# Walkers, steps, burn-in, epochs and batch size, as in harmonic's tutorials.
HARMONIC = {"gauss5": (30, 5000, 2000, 15, 256), "cubic": (32, 1000, 500, 10, 64), "radiata": (60, 1500, 1000, 10, 64)}


def learned_harmonic_mean(samples, log_posterior, epochs, batch_size):
    import harmonic

    chains = harmonic.Chains(samples.shape[-1])
    chains.add_chains_3d(np.ascontiguousarray(samples), np.ascontiguousarray(log_posterior))
    training, inference = harmonic.utils.split_data(chains, training_proportion=0.5)
    flow = harmonic.model.RQSplineModel(samples.shape[-1], standardize=True, temperature=0.8)
    flow.fit(training.samples, epochs=epochs, batch_size=batch_size, verbose=False)
    estimate = harmonic.Evidence(inference.nchains, flow)
    estimate.add_chains(inference)
    return -float(estimate.ln_evidence_inv)


def run(peer, name, folder, seed):
    log_likelihood, log_prior, from_cube, centre, spread = globals()[name](Path(folder))
    rng = np.random.default_rng(int(seed))
    if peer == "harmonic":
        walkers, steps, burn_in, epochs, batch_size = HARMONIC[name]
        sampler = emcee.EnsembleSampler(
            walkers, len(centre), lambda t: log_likelihood(t) + log_prior(t), vectorize=True
        )
        sampler.run_mcmc(centre + spread * rng.standard_normal((walkers, len(centre))), steps)
        samples, log_posterior = sampler.get_chain(discard=burn_in), sampler.get_log_prob(discard=burn_in)
        return learned_harmonic_mean(samples.swapaxes(0, 1), log_posterior.T, epochs, batch_size)
    if peer == "nautilus":
        sampler = nautilus.Sampler(from_cube, log_likelihood, n_dim=len(centre), vectorized=True, seed=int(seed))
        sampler.run()
        return float(sampler.log_z)
    sampler = dynesty.NestedSampler(log_likelihood, from_cube, len(centre), rstate=rng)
    sampler.run_nested(print_progress=False)
    return float(sampler.results.logz[-1])


if __name__ == "__main__":
    import dynesty
    import emcee
    import harmonic  # noqa: F401  (imports stay off the clock)
    import nautilus

    started = time.perf_counter()
    if sys.argv[1] == "harmonic-chain":
        chain = np.load(sys.argv[2])
        ln_z = learned_harmonic_mean(chain["samples"], chain["log_posterior"], epochs=2, batch_size=256)
    else:
        ln_z = run(*sys.argv[1:])
    print(json.dumps({"ln_z": ln_z, "seconds": time.perf_counter() - started}))
