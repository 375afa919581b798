"""Loads libraries and compiled code ahead of need, for a window that must open before they are there."""

import importlib
import threading
from collections.abc import Iterable

import numpy as np

from ashwood.api import Progress, Steps, Table
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.jobs import make_job
from ashwood.engine.running.running_job import RunningJob
from ashwood.records.problems import ModelProblem, ModelText, Question, RegressionProblem, Roles
from ashwood.records.requests import Request
from ashwood.records.session import DataSet, Session, Tables

FOR_FILES = (
    "pyarrow",
    "pandas",
    "h5py",
    "filelock",
    "ashwood.tables.text.delimited",
    "ashwood.preparation.steps",
    "ashwood.sessions.writing",
)
FOR_MODELS = ("scipy.special",)
FOR_REGRESSION = (*FOR_MODELS, "scipy.linalg", "numba", "ashwood.engine.regression.solving")
FOR_EVIDENCE = (*FOR_REGRESSION, "scipy.stats", "scipy.fft", "emcee", "jax", "jax.scipy.special")
FOR_QUESTIONS: dict[Question, tuple[str, ...]] = {"regression": FOR_REGRESSION, "evidence": FOR_EVIDENCE}

_importing = threading.Lock()
_loaded: set[str] = set()


def load(modules: Iterable[str]) -> None:
    """One at a time: two threads that enter one large package by different doors can see it half made."""
    for name in modules:
        if name not in _loaded:
            with _importing:
                importlib.import_module(name)
                _loaded.add(name)


def warm_up(registry: Registry) -> Steps[None]:
    """Small runs of the default methods, which leave their compiled loops in memory."""
    for name in (*FOR_FILES, *FOR_REGRESSION):
        load([name])
        yield Progress()
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.standard_normal((100, 200)))
    X[:, 0] += 2 * X[:, 1]
    session = Session(Tables([DataSet("warm", "warm", Table(tuple(map(str, range(200))), (X,), np.arange(200)))]))
    yield from RunningJob(make_job(registry, session, Request(RegressionProblem("warm", Roles("0")), "mr-ash"))).steps()
    for name in FOR_EVIDENCE:
        load([name])
        yield Progress()
    model = ModelText("warm", "warm", "x[2] ~ Uniform(-5, 5)\nloglik += -sum(x^2)")
    yield from RunningJob(make_job(registry, Session(), Request(ModelProblem(model), "auto"))).steps()
