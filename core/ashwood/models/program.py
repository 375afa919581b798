"""A model bound to its data, and its evaluation by NumPy or jax."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ashwood.api import Indices, Notice
from ashwood.models.distributions import DISTRIBUTIONS, Distribution, Normal
from ashwood.models.functions import FUNCTIONS, Array, Backend


class Term(NamedTuple):
    """An expression with everything that depends only on the data already worked out."""

    kind: Literal["constant", "name", "function", "take"]
    key: str | int  # A name, or a position in the program's constants.
    length: int
    children: tuple[Term, ...] = ()


class Line(NamedTuple):
    kind: Literal["prior", "definition", "observation", "term"]
    name: str
    number: int
    terms: tuple[Term, ...]  # For an observation, the column comes last.
    family: str = ""
    start: int = 0  # A prior's coordinates.
    length: int = 1

    @property
    def is_hierarchy(self) -> bool:
        """A vector whose prior has parameters of its own."""
        return self.kind == "prior" and self.length > 1 and any(term.kind != "constant" for term in self.terms)


class Evaluated(NamedTuple):
    line: Line
    value: Array
    log_density: Array = None  # Of each element. NaN where the distribution's arguments are invalid.
    distribution: Distribution | None = None
    free: Array = None


@dataclass(frozen=True, eq=False)
class Program:
    lines: tuple[Line, ...]
    constants: tuple[Array, ...]
    names: tuple[str, ...]
    columns: tuple[str, ...]
    rows: Indices  # The table's rows that have no missing value.
    warnings: tuple[Notice, ...]
    cost: int
    prior_width: float = 1.0
    centred: bool = False  # Hierarchical normals are their own coordinates, which suits groups with plenty of data.

    def evaluate(
        self, ops: Backend, points: Array, constants: Sequence[Array] | None = None, from_cube: bool = False
    ) -> Iterator[Evaluated]:
        """Each line in turn, priors before the likelihood. `points` are free coordinates, or prior quantiles."""
        known: dict[str | int, Array] = dict(enumerate(constants or self.constants))

        def value(term: Term) -> Array:
            operands = [value(child) for child in term.children]
            if term.kind == "function":
                return FUNCTIONS[str(term.key), len(operands)].apply(ops, *operands)
            return operands[0][:, known[term.key]] if term.kind == "take" else known[term.key]

        for line in self.lines:
            values = [value(term) for term in line.terms]
            if line.kind == "definition":
                known[line.name] = values[0]
                yield Evaluated(line, values[0])
            elif line.kind == "term":
                yield Evaluated(line, values[0], values[0])
            elif line.kind == "observation":
                distribution, x = DISTRIBUTIONS[line.family](ops, *values[:-1]), values[-1]
                inside = ops.xp.where(distribution.supports(x), distribution.log_density(x), -np.inf)
                each = ops.xp.where(distribution.valid(), inside, np.nan)
                yield Evaluated(line, x, ops.xp.broadcast_to(each, (len(each), line.length)), distribution)
            else:
                prior = self._prior(ops, line, values, points[:, line.start : line.start + line.length], from_cube)
                known[line.name] = prior.value
                yield prior

    def _prior(self, ops: Backend, line: Line, arguments: list[Array], u: Array, from_cube: bool) -> Evaluated:
        distribution = DISTRIBUTIONS[line.family](ops, *arguments)
        if self.prior_width != 1 and not line.is_hierarchy:
            distribution = DISTRIBUTIONS[line.family](ops, *distribution.widened(self.prior_width))
        u = distribution.free_quantile(u) if from_cube else u
        if self.centred and line.is_hierarchy and isinstance(distribution, Normal):
            x = u = distribution.constrain(u) if from_cube else u
            log_density = distribution.log_density(x)
        else:
            x, log_density = distribution.constrain(u), distribution.free_log_density(u)
        return Evaluated(line, x, ops.xp.where(distribution.valid(), log_density, np.nan), distribution, u)

    def log_terms(self, ops: Backend, points: Array, constants: Sequence[Array] | None = None) -> Array:
        """Two rows: the log prior and the log likelihood."""
        totals = [ops.xp.zeros(len(points))] * 2
        for step in self.evaluate(ops, points, constants):
            if step.log_density is not None:
                side = int(step.line.kind != "prior")
                totals[side] = totals[side] + step.log_density.sum(axis=-1)
        return ops.xp.stack(totals)
