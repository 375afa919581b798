import subprocess
import sys
import time
from contextlib import closing

import bed_reader
import numpy as np
import pandas as pd
import psutil
import pytest

import ashwood
from ashwood.engine.execution.executors import Executor
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.batch import Batch, for_responses
from ashwood_algorithms.regression import designs, ridge
from support import request_on, running, sparse_problem, values

COUNT = 12


@pytest.fixture
def traits(tmp_path):
    X, _, _ = sparse_problem(120, 200)
    Y = X[:, :COUNT] + np.random.default_rng(1).standard_normal((120, COUNT))
    table = pd.concat([pd.DataFrame(Y).add_prefix("trait"), pd.DataFrame(X).add_prefix("x")], axis=1)
    table.to_csv(tmp_path / "traits.csv", index=False)
    return tmp_path / "traits.csv"


def batch(path, executor, solver="auto"):
    session, request = request_on(table := ashwood.read_table(path), solver)
    return Batch(Registry(), session, for_responses(table, "trait*", [request]), executor)


def test_a_batch_equals_separate_fits_and_survives_a_bad_response(traits, cli, tmp_path, home):
    table = pd.read_csv(traits).assign(trait3=1.0)
    table.loc[:9, "trait5"] = np.nan
    table.to_csv(traits, index=False)
    done = cli(
        "batch", traits, "--responses", "trait*", "--solver", "auto,ridge", "--json", "--save", tmp_path / "s.h5"
    )
    assert done.status == 1 and len(done.runs) == len(ashwood.open_session(tmp_path / "s.h5").runs) == 2 * COUNT
    for run in done.runs:
        if run["response"] == "trait3":
            assert run["status"] == "failed" and "constant" in run["warnings"][0]
        else:
            alone = ashwood.fit(table, run["response"], run["method"], predictors="x*")
            np.testing.assert_allclose(values(run), values(alone), atol=1e-9)
    assert not list(home.glob("data/journal/*"))


def test_work_on_the_predictors_is_done_once(traits, monkeypatch):
    calls, eigh = [], ridge._eigh
    monkeypatch.setattr(ridge, "_eigh", lambda matrix: (calls.append(len(matrix)), eigh(matrix))[1])
    assert len(ashwood.api.finish(batch(traits, Executor(2)).steps())) == COUNT
    assert calls.count(120) == 1


def test_an_interrupted_batch_resumes(traits):
    first = batch(traits, Executor(1))
    with closing(first.steps()) as steps:
        while len(first.runs) < 5:
            next(steps)
    second = batch(traits, Executor(1))
    runs = ashwood.api.finish(second.steps())
    assert (second.resumed, len(runs)) == (5, COUNT)
    assert {run.id for run in first.runs} < {run.id for run in runs}
    pd.read_csv(traits)[1:].to_csv(traits, index=False)
    changed = batch(traits, Executor(1))
    ashwood.api.finish(changed.steps())
    assert changed.resumed == 0


def test_a_cluster_gives_the_local_result_even_if_a_worker_dies(traits, tmp_path):
    import distributed

    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": None,
        "local_directory": str(tmp_path),
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        remote, victim = batch(traits, Executor(scheduler=cluster.scheduler_address)), cluster.workers[0].pid
        for _ in remote.steps():
            if len(remote.runs) >= 2 and victim:
                psutil.Process(victim).kill()
                victim = None
        remote.forget()
        folded = ashwood.api.finish(cross_validated(traits, Executor(scheduler=cluster.scheduler_address)))
    local = ashwood.api.finish(batch(traits, Executor()).steps())
    assert len(remote.runs) == COUNT and not {run.id for run in local} & {run.id for run in remote.runs}
    for one, other in zip(remote.runs, local, strict=True):
        np.testing.assert_allclose(one.result.mean, other.result.mean, atol=1e-9)
    here = ashwood.api.finish(cross_validated(traits, Executor()))
    assert folded.result.cross_validation.rmse == pytest.approx(here.result.cross_validation.rmse)


def test_a_lost_scheduler_gets_one_message(traits, tmp_path, home):
    def start(module, *words):
        return subprocess.Popen([sys.executable, "-m", module, *words], stderr=subprocess.PIPE, text=True, cwd=tmp_path)

    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    scheduler = start("dask", "scheduler", *local, "--port", "0")
    address = next(line.split()[-1] for line in scheduler.stderr if "Scheduler at:" in line)
    worker = start("dask", "worker", address, *local, "--no-nanny", "--local-directory", ".")
    try:
        command = start("ashwood", "batch", traits, "--responses", "trait*", "--cv", "20", "--scheduler", address)
        while command.poll() is None and not list(home.glob("data/journal/*.h5")):
            time.sleep(0.02)
    finally:
        for process in (scheduler, worker):
            process.kill()
            process.communicate()
    message = command.communicate()[1]
    assert command.returncode == 1 and len(message.splitlines()) == 1 and "lost its workers or its scheduler" in message
    assert list(home.glob("data/journal/*.h5"))


def cross_validated(path, executor):

    return running(*request_on(ashwood.read_table(path), response="trait0", folds=3), executor=executor).steps()


def test_an_unreachable_scheduler(traits, cli):
    import socket

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # Ours, and not listening.
        began, address = time.monotonic(), f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        cli("batch", traits, "--responses", "trait*", "--scheduler", address).refused("No Dask scheduler answers")
    assert time.monotonic() - began < 10


@pytest.mark.parametrize("solver", ["auto", "mr-ash", "parallel-lbfgs", "serial"])
@pytest.mark.parametrize("shape", [(150, 400), (300, 80)])
def test_plink_genotypes_stay_compact_and_give_the_dense_result(tmp_path, cli, monkeypatch, solver, shape):
    (n, p), rng = shape, np.random.default_rng(0)
    genotypes = rng.binomial(2, 0.3, shape).astype(float)
    people = pd.DataFrame(
        {"IID": [f"p{i}" for i in range(n)], "sex": rng.choice(["f", "m"], n), "w": rng.uniform(1, 2, n)}
    )
    people["height"] = genotypes[:, 7] - genotypes[:, 50] + (people.sex == "m") + rng.standard_normal(n)
    genotypes[rng.random(shape) < 0.01] = np.nan
    about = {
        "iid": people.IID,
        "sid": [f"rs{j}" for j in range(p)],
        "chromosome": np.repeat(["1", "X"], p // 2),
        "bp_position": np.arange(p) * 10,
    }
    bed_reader.to_bed(tmp_path / "g.bed", genotypes, about)
    people[2:].sample(frac=1, random_state=0).to_csv(tmp_path / "pheno.txt", sep=" ", index=False)
    table = pd.concat([people, pd.DataFrame(genotypes, columns=about["sid"])], axis=1)[2:]
    dense = ashwood.fit(table, "height", solver, covariates="sex", weights="w")

    monkeypatch.setattr(designs, "MOST_DENSE_BYTES", 0)
    monkeypatch.setattr(designs, "GROUP_CELLS", 5000)
    monkeypatch.setattr(designs, "DenseDesign", None)
    roles = ("--response", "height", "--covariates", "sex", "--weights", "w")
    [run] = cli("fit", tmp_path / "g.bed", "--join", tmp_path / "pheno.txt", *roles, "--solver", solver, "--json").runs
    np.testing.assert_allclose(values(run), values(dense), atol=1e-4)
    assert {key: run["coefficients"][-1][key] for key in ("chromosome", "position")} == {
        "chromosome": "X",
        "position": 10 * (p - 1),
    }


def test_a_fit_that_would_not_fit_in_memory_says_so(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: type("Memory", (), {"available": 10**8}))
    with pytest.raises(ashwood.InputError, match=r"needs about 0\.\d GB of memory, and 0\.1 GB is free"):
        ashwood.fit(np.zeros((3000, 3000), np.int8), np.arange(3000.0))
