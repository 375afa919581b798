"""A bound model as vectorised jax functions, in float64."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ashwood.api import InputError, Matrix, Notice, Vector
from ashwood.models.functions import Array, jax_backend, numpy_backend
from ashwood.models.program import Evaluated, Program

BATCH_CELLS = 2**23  # Bounds each temporary array, whatever the number of rows.
CALL_CELLS = 2**14


class CompiledModel:
    """Meets `ashwood.api.Model`. Every call is padded to one batch size, so each function compiles once."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.names, self.cost = program.names, program.cost
        self._batch = int(np.clip(BATCH_CELLS // self.cost, 1, 128 if self.cost < 200 else 64))
        self._lock = threading.Lock()
        self._compiled: list[Future[Callable[[Matrix], Matrix]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModel, (self.program,)  # Another process compiles its own copy.

    def centred(self) -> CompiledModel | None:
        """The same model with its hierarchical normals centred, if it has any."""
        return self._centred

    def in_coordinates(self, centred: bool) -> CompiledModel:
        """Those of a chain or an exploration, which record whether they were centred."""
        return (self.centred() or self) if centred else self

    @cached_property  # So that it compiles once.
    def _centred(self) -> CompiledModel | None:
        found = any(line.is_hierarchy and line.family == "Normal" for line in self.program.lines)
        return CompiledModel(replace(self.program, centred=True)) if found else None

    def _compile(self, gradient: bool) -> Callable[[Matrix], Matrix]:
        """A function of any number of points."""
        import jax

        # Data are arguments: as constants they would slow the compiler, and land in its disk cache.
        constants, dimension, batch = self.program.constants, len(self.names), self._batch
        large = {index: value for index, value in enumerate(constants) if value.size > 1}
        # A call costs as much as a batch of a small model, so one call may loop over several batches.
        batches = 1 if gradient else int(np.clip(CALL_CELLS // (batch * dimension), 1, 32))

        def terms(points: Array, data: dict[int, Array]) -> Array:
            return self.program.log_terms(jax_backend(), points, [data.get(i, x) for i, x in enumerate(constants)]).T

        def looped(points: Array, count: Array, data: dict[int, Array]) -> Array:
            if gradient:
                return jax.grad(lambda own: terms(own, data).sum())(points[0])
            empty = jax.numpy.zeros((batches, batch, 2))
            return jax.lax.fori_loop(0, count, lambda i, found: found.at[i].set(terms(points[i], data)), empty)

        # One core beside the data beats a GPU at these batch sizes, and gives the same digits everywhere.
        with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
            data = jax.device_put(large, jax.devices("cpu")[0])
            compiled = jax.jit(looped).lower(np.zeros((batches, batch, dimension)), np.int32(1), data).compile()

        def call(points: Matrix) -> Matrix:
            padded = np.zeros((max(-(-len(points) // (batches * batch)), 1), batches, batch, dimension))
            padded.reshape(-1, dimension)[: len(points)] = points
            counts = np.minimum(-(-len(points) // batch) - batches * np.arange(len(padded)), batches).astype(np.int32)
            with jax.enable_x64(True):
                parts = [compiled(piece, count, data) for piece, count in zip(padded, counts, strict=True)]
            return np.vstack([np.asarray(part, np.float64).reshape(batches * batch, -1) for part in parts])[
                : len(points)
            ]

        return call

    def start_compiling(self) -> None:
        """The density and its gradient, side by side in the background."""
        with self._lock:
            if not self._compiled:
                jax_backend()  # Two threads must not import jax at once.
                compiler = ThreadPoolExecutor(2, "ashwood-compile")
                self._compiled = [compiler.submit(self._compile, wanted) for wanted in (False, True)]
                compiler.shutdown(wait=False)

    def _call(self, gradient: bool, points: Matrix) -> Matrix:
        self.start_compiling()
        return self._compiled[gradient].result()(points)

    def log_terms(self, points: Matrix) -> tuple[Vector, Vector]:
        terms = self._call(False, points)
        prior, likelihood = np.where(np.isfinite(terms), terms, -np.inf).T
        return prior, likelihood

    def log_density(self, points: Matrix) -> Vector:
        prior, likelihood = self.log_terms(points)
        return prior + likelihood

    def gradient(self, points: Matrix) -> Matrix:
        return self._call(True, points)

    def steps(self, points: Matrix, from_cube: bool = False) -> Iterator[Evaluated]:
        """Evaluate line by line with NumPy, which needs no compiling."""
        lines = self.program.evaluate(numpy_backend(), points, from_cube=from_cube)
        while True:
            with np.errstate(all="ignore"):
                step = next(lines, None)
            if step is None:
                return
            yield step

    def _priors(self, points: Matrix, from_cube: bool) -> Matrix:
        result, left = np.empty(points.shape), len(self.names)
        for step in self.steps(points, from_cube) if left else ():
            if step.line.kind == "prior":
                result[:, step.line.start : step.line.start + step.line.length] = step.free if from_cube else step.value
                if not (left := left - step.line.length):
                    break
        return result

    def _in_batches(self, points: Matrix, from_cube: bool) -> Matrix:
        pieces = np.array_split(points, len(points) * self.cost // BATCH_CELLS + 1)
        return np.concatenate([self._priors(piece, from_cube) for piece in pieces])

    def from_unit_cube(self, cube: Matrix) -> Matrix:
        return np.clip(np.nan_to_num(self._in_batches(cube, from_cube=True)), -1e100, 1e100)

    def to_parameters(self, points: Matrix) -> Matrix:
        return self._in_batches(points, from_cube=False)

    def log_jacobian(self, points: Matrix) -> Vector:
        """log |d parameters / d points|."""
        totals = []
        for piece in np.array_split(points, len(points) * self.cost // BATCH_CELLS + 1):
            priors = [step for step in self.steps(piece) if step.line.kind == "prior" and step.distribution]
            totals.append(
                sum(
                    (step.log_density - step.distribution.log_density(step.value)).sum(axis=1)
                    for step in priors
                    if step.distribution
                )
            )
        return np.concatenate(totals)

    def exact_ln_z(self) -> float:
        """Of a model with no parameters."""
        ln_z = sum(float(step.log_density.sum()) for step in self.steps(np.zeros((1, 0))))
        if not np.isfinite(ln_z):
            raise InputError(f"The model's log likelihood is {ln_z}, so it has no evidence.")
        return ln_z

    def undefined_region(self) -> Notice | None:
        """Where and how often the model gives NaN under its prior, if it ever does."""
        count = int(np.clip(BATCH_CELLS // 8 // self.cost, 16, 1024))
        points = self.from_unit_cube(np.random.default_rng(0).random((count, len(self.names))))
        undefined, rounded, lines = np.zeros(count, bool), np.zeros(count, bool), []
        for step in self.steps(points):
            values = step.value if step.log_density is None else step.log_density
            if step.line.kind == "prior":  # A vague prior reaches numbers too small or large for a float.
                rounded |= np.any((step.value == 0) | np.isinf(step.value), axis=1) & ~undefined
            fresh = ~undefined & ~rounded & np.isnan(values).any(axis=1)
            if fresh.any():
                lines.append(step.line.number)
            if step.log_density is not None:
                undefined |= fresh | (np.any(values == np.inf, axis=1) & ~rounded)
        if not undefined.any():
            return None
        where = f"Line {lines[0]}" if lines else "The model"
        if undefined.all():
            return Notice("undefined_everywhere", {"where": where, "count": count})
        parameters = self.to_parameters(points)
        ranks = parameters.argsort(axis=0).argsort(axis=0)
        culprit = int(np.argmax(np.abs(ranks[undefined].mean(axis=0) - ranks[~undefined].mean(axis=0))))
        low, high = np.sort(parameters[undefined, culprit])[[0, -1]].tolist()
        share, name = float(undefined.mean()), self.names[culprit]
        return Notice("undefined_region", {"where": where, "share": share, "parameter": name, "low": low, "high": high})
