"""Whether the default solver's probabilities, sets and intervals mean what they say."""

from itertools import combinations

import numpy as np
import pandas as pd

import ashwood
import rivals
from designs import calibration, predictors, response
from measuring import SEED, SHARED, heading, row
from real_data import FILES, as_numbers

# For each: rows, predictors, the numbers of effects to draw from, and data sets.
SETTINGS = [
    (100, 10, range(6), 600),
    (200, 10, range(11), 400),
    (200, 30, (0, 1, 2, 4, 8), 600),
    (150, 30, range(16), 300),
    (200, 2000, (0, 1, 2, 5, 10, 20), 400),
    (300, 2000, range(41), 200),
]


def real(name):
    return pd.read_csv(SHARED / "data" / FILES[name])


def sets(rng):
    X = as_numbers(real("n3finemapping"))
    Y, truths = map(
        np.array, zip(*(response(X, 1 + i % 5, (0.1, 0.2, 0.4)[i % 3], rng) for i in range(300)), strict=True)
    )
    found = {solver: [ashwood.fit(X, y, solver).run.result.credible_sets for y in Y] for solver in ("auto", "mr-ash")}
    heading("Credible sets on real genotypes, 300 simulated responses", "Method", "Coverage", "Power")
    for name, all_sets in (found | {"susie": rivals.regression(X, Y.T, X[:2], "susie")["sets"]}).items():
        pairs = list(zip(all_sets, truths, strict=True))
        covered = [b[list(members)].any() for own, b in pairs for members in own]
        caught = sum(np.count_nonzero(b[list({j for members in own for j in members})]) for own, b in pairs)
        row(name, float(np.mean(covered)), caught / np.count_nonzero(truths))


def noise(rng):
    heading("Pure noise, 200 data sets each", "Size", "Share with a probability above 0.9 or an lfsr under 0.05")
    for n, p in ((100, 10), (200, 50), (100, 500), (500, 2000)):
        results = [ashwood.fit(rng.standard_normal((n, p)), rng.standard_normal(n)).run.result for _ in range(200)]
        row(f"{n} x {p:,}", float(np.mean([(each.pip > 0.9).any() or (each.lfsr < 0.05).any() for each in results])))


def probabilities(rng):
    titles = "Size", "Effects", "0-0.1", "-0.3", "-0.5", "-0.7", "-0.9", "-1", "Left out as dense"
    heading("Mean inclusion probability / share of true effects, by band", *titles)
    for n, p, counts, repeats in SETTINGS:
        pips, truths = [], []
        for _ in range(repeats):
            y, b = response(X := predictors("independent", n, p, rng), rng.choice(counts), rng.uniform(0.2, 0.7), rng)
            pips.append(ashwood.fit(X, y).run.result.pip)
            truths.append(b != 0)
        bands = (f"{mean:.2f} / {share:.2f}" for mean, share, _ in calibration(np.ravel(pips), np.ravel(truths)))
        effects = f"0 to {counts[-1]}" if isinstance(counts, range) else ", ".join(map(str, counts))
        row(f"{n} x {p:,}", effects, *bands, f"{np.isnan(pips).mean():.0%}")


def intervals(rng):
    titles = "Predictors", "Coverage: 3 effects", "All have effects", "Largest gap between two of four seeds"
    heading("95% intervals for coefficients on real predictors, and the real response's probabilities", *titles)
    for name in FILES:
        X = as_numbers(table := real(name))
        X = X[:, X.std(axis=0) > 0]
        X, coverages = X / X.std(axis=0), []
        for effects in (3, X.shape[1]):
            covered = []
            for _ in range(40):
                y, b = response(X, effects, rng.uniform(0.3, 0.8), rng)
                low, high = ashwood.fit(X, y).run.result.interval.T
                covered.append((low <= b) & (b <= high))
            coverages.append(float(np.mean(covered)))
        results = [ashwood.fit(table, "y", seed=SEED + step).run.result for step in range(4)]
        gaps = [np.nanmax(np.abs(np.r_[a.pip - b.pip, a.lfsr - b.lfsr])) for a, b in combinations(results, 2)]
        row(name, *coverages, f"{max(gaps):.3f}")


def main():
    for part in (sets, noise, probabilities, intervals):
        part(np.random.default_rng(SEED))
