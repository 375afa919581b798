"""Whether the default solver's probabilities and sets mean what they say."""

import numpy as np
import pandas as pd

import ashwood
import rivals
from designs import calibration, predictors, response
from measuring import SEED, SHARED, heading, row

# For each: rows, predictors, the range of the number of effects, and data sets.
SETTINGS = {
    "sparse": [(200, 200, (1, 10), 600), (300, 1000, (1, 20), 400), (500, 5000, (5, 30), 150)],
    "up to half": [(100, 10, (1, 5), 600), (200, 25, (1, 12), 400), (200, 50, (1, 25), 300)],
}


def main():
    rng = np.random.default_rng(SEED)
    X = pd.read_csv(SHARED / "data" / "n3finemapping.csv.gz").to_numpy()[:, 1:]
    Y, truths = map(
        np.array, zip(*(response(X, 1 + i % 5, (0.1, 0.2, 0.4)[i % 3], rng) for i in range(300)), strict=True)
    )
    found = {solver: [ashwood.fit(X, y, solver).run.result.credible_sets for y in Y] for solver in ("auto", "mr-ash")}
    heading("Credible sets on real genotypes, 300 simulated responses", "Method", "Coverage", "Power")
    for name, all_sets in (found | {"susie": rivals.regression(X, Y.T, X[:2], "susie")["sets"]}).items():
        pairs = list(zip(all_sets, truths, strict=True))
        covered = [b[list(members)].any() for sets, b in pairs for members in sets]
        caught = sum(np.count_nonzero(b[list({j for members in sets for j in members})]) for sets, b in pairs)
        row(name, float(np.mean(covered)), caught / np.count_nonzero(truths))

    heading("Pure noise, 200 data sets each", "Size", "Share with a probability above 0.9 or an lfsr under 0.05")
    for n, p in ((100, 10), (200, 50), (100, 500), (500, 2000)):
        results = [ashwood.fit(rng.standard_normal((n, p)), rng.standard_normal(n)).run.result for _ in range(200)]
        row(f"{n} x {p:,}", float(np.mean([(each.pip > 0.9).any() or (each.lfsr < 0.05).any() for each in results])))

    heading(
        "Mean inclusion probability / share of true effects, by band",
        "Size",
        "Effects",
        "0-0.1",
        "-0.3",
        "-0.5",
        "-0.7",
        "-0.9",
        "-1",
    )
    for n, p, (least, most), count in (setting for group in SETTINGS.values() for setting in group):
        pips, truths = [], []
        for _ in range(count):
            y, b = response(X := predictors("independent", n, p, rng), rng.integers(least, most + 1), 0.5, rng)
            pips.append(ashwood.fit(X, y).run.result.pip)
            truths.append(b != 0)
        bands = calibration(np.concatenate(pips), np.concatenate(truths))
        row(f"{n} x {p:,}", f"{least} to {most}", *(f"{mean:.2f} / {share:.2f}" for mean, share, _ in bands))
