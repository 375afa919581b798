"""Loads libraries and compiled code ahead of need, for a window that must open before they are there."""

import importlib
import threading
from collections.abc import Iterable

import numpy as np

from ashwood.api import Progress, Steps, Table
from ashwood.engine.jobs import Job
from ashwood.engine.registry import Registry
from ashwood.records.requests import ModelText, Request, Roles

FOR_FILES = ("pyarrow", "pandas", "h5py", "filelock", "ashwood.storage.delimited", "ashwood.sessions.writing")
FOR_MODELS = ("scipy.special",)
FOR_REGRESSION = (*FOR_MODELS, "scipy.linalg", "numba", "ashwood.engine.regression")
FOR_EVIDENCE = (*FOR_REGRESSION, "scipy.stats", "scipy.fft", "emcee", "jax", "jax.scipy.special")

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
    for p in (4, 80):  # Few predictors take another road than many.
        X = np.asfortranarray(rng.standard_normal((40, p + 1)))
        X[:, 0] += 2 * X[:, 1]
        table = Table(tuple(map(str, range(p + 1))), (X,), np.arange(p + 1))
        yield from Job(registry.find("solver", "auto"), Request("auto", table="warm", roles=Roles("0")), table).steps()
    for name in FOR_EVIDENCE:
        load([name])
        yield Progress()
    model = ModelText("warm", "warm", "x[2] ~ Uniform(-5, 5)\nloglik += -sum(x^2)")
    yield from Job(registry.find("estimator", "auto"), Request("auto", model=model), None).steps()
