"""The default estimator on every problem with a known evidence, over five seeds."""

import numpy as np

import ashwood
import problems
from measuring import SEED, heading, row


def main():
    heading(
        "The default estimator, five seeds each",
        "Problem",
        "Reliable",
        "Worst miss",
        "Scatter",
        "Quoted error",
        "Seconds",
    )
    everything = []
    for name in problems.NAMES:
        problem = problems.problem(name)
        results = [ashwood.evidence(problem.text, problem.data, seed=SEED + step) for step in range(5)]
        miss, error, reliable, seconds = np.array(
            [(each.ln_z - problem.ln_z, each.ln_z_error, each.verdict == "reliable", each.seconds) for each in results]
        ).T
        everything.append((miss, np.hypot(error, problem.error), reliable))
        figures = (np.abs(miss).max(), np.sqrt(np.mean(miss**2)), error.mean())
        row(name, int(reliable.sum()), *(f"{figure:.4f}" for figure in figures), float(np.median(seconds)))
    miss, error, reliable = np.concatenate(everything, axis=1)
    heading(
        "In all", "Runs", "Reliable", "Within two errors", "Worst reliable miss", "Root mean square of miss / error"
    )
    shares = (f"{share.mean():.1%}" for share in (reliable, np.abs(miss) < 2 * error))
    row(len(miss), *shares, np.abs(miss[reliable > 0]).max(), np.sqrt(np.mean((miss / error) ** 2)))
