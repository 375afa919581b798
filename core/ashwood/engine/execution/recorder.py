"""Records a method's progress within a fixed amount of memory, for one thread to write and another to draw."""

import threading
import time
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from ashwood.api import Curve, Indices, Matrix, Progress, Vector
from ashwood.engine.registry.contract import MOST_NAMES
from ashwood.records.results import Result
from ashwood.records.session import Paths, Trace, Walkers

MOST_POINTS, MOST_FRAMES, MOST_STEPS = 1500, 600, 300
KEPT_COEFFICIENTS, SHOWN_PARAMETERS, SHOWN_WALKERS = 200, 8, 8
INTERIM_SECONDS = 0.2  # Curves are always fresh. The fit so far costs more to make and to draw.
INTERIM_PATIENCE = 25  # An interim result waits this many times its own cost for the next.


class Thinned[Item]:
    """Evenly spaced items, and always the last. The spacing stays odd, so a flip between two answers still shows."""

    def __init__(self, most: int) -> None:
        self._most, self._stride, self._seen = most, 1, 0
        self.items: list[Item] = []

    def add(self, item: Item) -> None:
        if (self._seen - 1) % self._stride:
            self.items.pop()  # It was there only as the last.
        if len(self.items) == self._most:  # A multiple of three, so this item is on the wider spacing too.
            self.items, self._stride = self.items[::3], 3 * self._stride
        self.items.append(item)
        self._seen += 1


class Recorder:
    def __init__(self, live: bool = False) -> None:
        """If it is `live`, someone is watching, and the fit so far is kept up to date."""
        self._live, self._due = live, 0.0
        self.interim: Result | None = None
        self.interim_paths: Paths | None = None
        self._describe: Callable[[Vector], Result] | None = None
        self._lock = threading.Lock()
        self._series: dict[str, Thinned[tuple[float, float]]] = {}
        self._curves: dict[str, Curve] = {}
        self._frames = Thinned[tuple[float, Indices, Vector]](MOST_FRAMES)
        self._walkers = Thinned[tuple[float, Matrix]](MOST_STEPS)
        self._iteration = 0
        self.revision, self.stage = 0, ""
        self.fraction: float | None = None
        self._units: tuple[Indices, Vector, float] | None = None
        self._parameters: tuple[tuple[str, ...], Callable[[Matrix], Matrix]] | None = None

    @property
    def iterations(self) -> int:
        return self._iteration

    def use_units(self, columns: Indices, factors: Vector, objective_shift: float) -> None:
        self._units = columns, factors, objective_shift

    def use_interim(self, describe: Callable[[Vector], Result]) -> None:
        """`describe` makes a result of the coefficients so far."""
        self._describe = describe

    def use_parameters(self, names: tuple[str, ...], convert: Callable[[Matrix], Matrix]) -> None:
        self._parameters = names[:SHOWN_PARAMETERS], convert

    def show_chain(self, points: Matrix) -> None:
        """Show a finished chain, steps x walkers x parameters, in place of the walkers seen so far."""
        walkers = Thinned[tuple[float, Matrix]](MOST_STEPS)
        for step in range(0, len(points), len(points) // MOST_STEPS + 1):
            walkers.add((step + 1, points[step, :SHOWN_WALKERS]))
        self._walkers, self._iteration = walkers, 0
        self.revision += 1

    def add(self, progress: Progress) -> None:
        self.stage = progress.stage or self.stage
        self.fraction = self.fraction if progress.fraction is None and not progress.stage else progress.fraction
        values = progress.values
        if progress.objective is not None:
            values = {"objective": progress.objective + (self._units[2] if self._units else 0)} | values
        if not (values or progress.curves or progress.coefficients is not None or progress.walkers is not None):
            return
        with self._lock:
            self._iteration = self._iteration + 1 if progress.iteration is None else progress.iteration
            if progress.walkers is not None and self._walkers.items and self._iteration <= self._walkers.items[-1][0]:
                self._walkers = Thinned(MOST_STEPS)  # The sampler has begun again, for a longer chain.
                self._series = {name: points for name, points in self._series.items() if name not in values}
            for name, value in values.items():
                if name not in self._series and len(self._series) < MOST_NAMES:
                    self._series[name] = Thinned(MOST_POINTS)
                if name in self._series:
                    self._series[name].add((self._iteration, value))
            self._curves |= {
                k: v for k, v in progress.curves.items() if k in self._curves or len(self._curves) < MOST_NAMES
            }
            if progress.coefficients is not None and self._units:
                self._add_frame(progress.coefficients, *self._units[:2])
            if progress.walkers is not None:
                self._walkers.add(
                    (self._iteration, np.resize(progress.walkers, (SHOWN_WALKERS, progress.walkers.shape[1])))
                )
            self.revision += 1
        if self._live and self._describe and progress.coefficients is not None and time.perf_counter() > self._due:
            began = time.perf_counter()
            self.interim, self.interim_paths = self._describe(progress.coefficients), self.paths()
            self._due = began + max(INTERIM_SECONDS, INTERIM_PATIENCE * (time.perf_counter() - began))

    def _add_frame(self, coefficients: Vector, columns: Indices, factors: Vector) -> None:
        largest: Any = slice(None)
        if len(columns) > KEPT_COEFFICIENTS:
            largest = np.sort(np.argpartition(-np.abs(coefficients), KEPT_COEFFICIENTS)[:KEPT_COEFFICIENTS])
        self._frames.add((self._iteration, columns[largest], coefficients[largest] * factors[largest]))

    def paths(self) -> Paths | None:
        with self._lock:
            frames = list(self._frames.items)
        if not (frames and self._units):
            return None
        iterations, columns, values = zip(*frames, strict=True)
        kept = np.array(columns if len(self._units[0]) > KEPT_COEFFICIENTS else columns[:1])
        return Paths(np.array(iterations, dtype=np.float64), kept, np.array(values))

    def trace(self, paths: Paths | None) -> Trace:
        with self._lock:
            series = {name: list(points.items) for name, points in self._series.items()}
            steps, curves = list(self._walkers.items), dict(self._curves)
        flat = {name: np.fromiter(chain.from_iterable(points), np.float64) for name, points in series.items()}
        curves = {
            name: Curve(both[::2].copy(), both[1::2].copy(), "Iteration", "iterations") for name, both in flat.items()
        } | curves
        walkers = None
        steps = [step for step in steps if step[1].shape == steps[-1][1].shape]
        if steps and self._parameters:
            (names, convert), free = self._parameters, np.array([points for _, points in steps])
            shown = convert(free.reshape(-1, free.shape[2])).reshape(free.shape)[..., : len(names)]
            walkers = Walkers(names, np.array([step for step, _ in steps], dtype=np.float64), shown.copy())
        return Trace(curves, paths, walkers)
