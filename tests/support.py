"""What many tests need."""

import dataclasses
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.jobs import make_job
from ashwood.engine.running.running_job import RunningJob
from ashwood.records.problems import RegressionProblem, Roles
from ashwood.records.requests import Request
from ashwood.records.session import DataSet, Session, Tables
from ashwood_resources import FOLDER

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "reference" / "tables"
DIABETES, PINES, POLYNOMIAL = (FOLDER / "data" / f"{name}.csv" for name in ("diabetes", "radiata_pine", "polynomial"))


def request_on(table, solver="auto", response="y", folds=0):
    """A session with one table, and a request to fit it."""
    session = Session(Tables([DataSet("t", "t", table)]))
    return session, Request(RegressionProblem("t", Roles(response), folds), solver)


def running(session, request, **settings):
    return RunningJob(make_job(Registry(), session, request, **settings))


def cells(sheet, title):
    [found] = [values for heading, values in sheet.columns.items() if heading.text == title]
    return found


def values(result, key="mean"):
    coefficients = result["coefficients"] if isinstance(result, dict) else result.coefficients
    return np.array([item[key] for item in coefficients], dtype=float)


def sparse_problem(n, p, effects=3, seed=0, size=1.0):
    rng = np.random.default_rng(seed)
    X, b = rng.standard_normal((n, p)), np.zeros(p)
    b[:effects] = size * (-1) ** np.arange(effects)
    return X, X @ b + rng.standard_normal(n), b


def frame(X, y):
    return pd.concat(
        [pd.Series(y, name="y"), pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(X.shape[1])])], axis=1
    )


def python(code, *words, **settings):
    """In a process of its own."""
    done = subprocess.run([sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_same(one, other, where="value"):
    """Exactly, through every record and array."""
    if isinstance(one, np.ndarray):
        assert (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes()), where
    elif dataclasses.is_dataclass(one):
        assert type(one) is type(other), where
        for field in dataclasses.fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name), f"{where}.{field.name}")
    elif isinstance(one, Mapping):
        assert list(one) == list(other), where
        for key in one:
            assert_same(one[key], other[key], f"{where}[{key!r}]")
    elif isinstance(one, tuple | list):
        assert len(one) == len(other), where
        for index, pair in enumerate(zip(one, other, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    else:
        assert one == other or (one != one and other != other), where
