"""Many responses, and genotypes that would not fit as floats."""

import tempfile
from pathlib import Path

import bed_reader
import numpy as np

import ashwood
from ashwood.api import Table, finish
from ashwood.engine.execution.executors import Executor
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.batch import Batch, for_responses
from ashwood.records.problems import RegressionProblem, Roles
from ashwood.records.requests import Request
from ashwood.records.session import DataSet, Session, Tables
from ashwood.tables.joining import join_tables
from designs import predictors, response
from measuring import SEED, apart, heading, peak_bytes, row, timed


def fifty(solver, together):
    rng = np.random.default_rng(SEED)
    X = predictors("independent", 1000, 5000, rng)
    Y = np.array([response(X, 20, 0.5, rng)[0] for _ in range(50)]).T
    ashwood.fit(X[:100, :200], Y[:100, 0], solver)
    if not together:
        return timed(lambda: [ashwood.fit(X, y, solver) for y in Y.T])[0]
    table = Table((*(f"y{j}" for j in range(50)), *(f"x{j}" for j in range(5000))), (Y, X), np.arange(5050))
    requests = for_responses(table, "y*", [Request(RegressionProblem("t", Roles()), solver)])
    batch = Batch(Registry(), Session(Tables([DataSet("t", "t", table)])), requests, Executor())
    seconds = timed(lambda: finish(batch.steps()))[0]
    batch.forget()
    return seconds


def from_bed(folder, solver):
    def fit():
        table = join_tables(ashwood.read_table(f"{folder}/g.bed"), ashwood.read_table(f"{folder}/trait.csv"))
        return table, ashwood.fit(table, "y", solver)

    seconds, (table, result) = timed(fit)
    one_pass = timed(lambda: max(table.blocks, key=np.size).sum(axis=0, dtype=np.int32), 3)[0]
    return seconds, one_pass, peak_bytes() / 1e9, int((result.run.result.pip[:20] > 0.9).sum())


def main():
    heading(
        "50 responses on 1,000 x 5,000",
        "Solver",
        "Separate fits (s)",
        "Batch (s)",
        "Ratio",
        "Batch on one core (s)",
        "Gain from two",
    )
    for solver in ("auto", "mr-ash"):
        separate, batch, single = (
            apart(fifty, solver, False),
            apart(fifty, solver, True, cores=2),
            apart(fifty, solver, True, cores=1),
        )
        row(solver, separate, batch, batch / separate, single, single / batch)

    heading(
        "From a .bed file to a fit",
        "Genotypes",
        "Solver",
        "Seconds",
        "One pass over the bytes",
        "Peak GB",
        "Of 20 effects, found",
    )
    rng = np.random.default_rng(SEED)
    for n, p in ((5000, 10_000), (5000, 100_000)):
        with tempfile.TemporaryDirectory() as folder:
            genotypes = (rng.integers(0, 2, (p, n), np.int8) + rng.integers(0, 2, (p, n), np.int8)).T
            y, ids = genotypes[:, :20].sum(axis=1) * 0.3 + rng.standard_normal(n), [f"p{i}" for i in range(n)]
            bed_reader.to_bed(Path(folder) / "g.bed", genotypes, {"iid": ids})
            (Path(folder) / "trait.csv").write_text("IID,y\n" + "".join(map("{},{}\n".format, ids, y, strict=True)))
            for solver in ("mr-ash", "auto"):
                row(f"{n:,} x {p:,}", solver, *apart(from_bed, folder, solver))
