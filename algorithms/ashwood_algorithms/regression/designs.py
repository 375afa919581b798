"""Builds a design from stored columns: filled, centred, weighted, freed of covariates and scaled."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ashwood.api import MISSING_WHOLE, DenseDesign, Design, Indices, Matrix, Progress, SharedWork, Steps, Vector
from ashwood_algorithms.compiled import compiled

GROUP_CELLS = 2**17  # Stays in a core's cache.
MOST_DENSE_BYTES = 2**27  # Beyond this, columns of bytes are decoded as they are needed.
EXPLAINED = 1e-10  # Of a column's variance, left by the covariates.


@compiled
def _gather(block: NDArray[Any], rows: Indices, slots: Indices, places: Indices, maps: Matrix, out: Matrix) -> None:
    """Row k of `maps` is a column's (fill, offset, factor); `out` holds one column to a row."""
    missing = MISSING_WHOLE if block.itemsize == 1 else np.nan
    tile = len(rows) if block.strides[0] == block.itemsize else 32  # Across a row-major block, a few rows at a time.
    for start in range(0, len(rows), tile):
        some = rows[start : start + tile]
        for k in range(len(slots)):
            source, target = block[:, slots[k]], out[places[k], start : start + tile]
            fill, offset, factor = maps[places[k], 0], maps[places[k], 1], maps[places[k], 2]
            if len(some) == len(source):  # Every row, which vectorises.
                for i in range(len(some)):
                    value = np.float64(source[i])
                    target[i] = ((fill if value == missing or value != value else value) - offset) * factor
            else:
                for i in range(len(some)):
                    value = np.float64(source[some[i]])
                    target[i] = ((fill if value == missing or value != value else value) - offset) * factor


@compiled
def _centre(columns: Matrix, roots: Vector, intercept: bool) -> Matrix:
    """Fill, centre and weight each row in place. Returns their means, sums of squares, gaps and largest squares."""
    found = np.zeros((4, len(columns)))
    for k in range(len(columns)):
        column, first = columns[k], 0.0
        for value in column:
            if value == value:
                first = value  # Measuring from one of the values makes a constant column exactly zero.
                break
        total = weight = gaps = squares = 0.0
        for i in range(len(column)):
            column[i] -= first
        for i in range(len(column)):
            seen = column[i] == column[i]
            total += roots[i] ** 2 * column[i] if seen else 0.0
            weight += roots[i] ** 2 if seen else 0.0
            gaps += 0.0 if seen else 1.0
        mean = total / weight if weight else 0.0
        offset = mean if intercept else -first
        for i in range(len(column)):
            column[i] = ((column[i] if column[i] == column[i] else mean) - offset) * roots[i]
            squares += column[i] ** 2
        peak = np.int64(0)
        for bits in column.view(np.int64):  # As whole numbers, which keep their order and let the loop vectorise.
            peak = max(peak, bits & 0x7FFFFFFFFFFFFFFF)
        found[0, k], found[1, k], found[2, k], found[3, k] = (
            first + mean,
            squares,
            gaps,
            np.int64(peak).view(np.float64) ** 2,
        )
    return found


class Columns(NamedTuple):
    """Column j is blocks[block[j]][rows, slot[j]]. The rows are in increasing order."""

    blocks: tuple[NDArray[Any], ...]
    block: Indices
    slot: Indices
    rows: Indices

    def beside(self, other: Columns) -> Columns:
        """These and then the other's, for the same rows."""
        block, slot = np.r_[self.block, other.block + len(self.blocks)], np.r_[self.slot, other.slot]
        return Columns(self.blocks + other.blocks, block, slot, self.rows)

    def column_groups(self, order: Indices | None = None) -> Iterator[Indices]:
        order = np.arange(len(self.slot)) if order is None else order
        width = max(GROUP_CELLS // len(self.rows), 16)
        return (order[start : start + width] for start in range(0, len(order), width))

    def mapped(self, indices: Indices, maps: Matrix, out: Matrix | None = None) -> Matrix:
        """Column-major (fill where missing - offset) * factor, with those three in the rows of `maps`."""
        across = np.empty((len(indices), len(self.rows))) if out is None else out.T
        owners = self.block[indices]
        for owner in np.flatnonzero(np.bincount(owners)):
            places = np.flatnonzero(owners == owner)
            _gather(self.blocks[owner], self.rows, self.slot[indices[places]], places, maps, across)
        return across.T

    def raw(self, indices: Indices, out: Matrix | None = None) -> Matrix:
        """With NaN where a value is missing."""
        return self.mapped(indices, np.tile([np.nan, 0.0, 1.0], (len(indices), 1)), out)


class Centred(NamedTuple):
    means: Vector
    squares: Vector
    gaps: Vector
    fills: Vector  # What stands in the gaps.
    peaks: Vector  # The largest share of its sum of squares that one row has.


class Mixing(Protocol):
    """A matrix that makes correlated rows independent."""

    ratios: Vector

    def times(self, values: Matrix) -> Matrix: ...

    def transposed_times(self, values: Matrix) -> Matrix: ...

    def undone(self, values: Matrix) -> Matrix: ...

    def leverages(self) -> Vector: ...

    def levels(self, whitened_residual: Vector) -> list[tuple[Vector, Vector]]: ...


@dataclass(frozen=True, eq=False)
class RowScales:
    """What makes the rows equally precise and independent."""

    roots: Vector  # Of their weights.
    intercept: bool
    mixing: Mixing | None = None

    @cached_property
    def constant(self) -> Vector:
        """What a column of ones becomes."""
        return self.mixing.times(self.roots) if self.mixing else self.roots

    @property
    def constant_basis(self) -> Matrix:
        return (self.constant / np.linalg.norm(self.constant))[:, None][:, : self.intercept]

    def centre(self, columns: Matrix) -> Centred:
        """Fill, centre, weight and mix, in place, on a column-major matrix."""
        means, squares, gaps, peaks = _centre(columns.T, self.roots, self.intercept)
        squares = np.where(squares > len(self.roots) * (1e-15 * means) ** 2, squares, 0)
        fills = means
        if self.mixing:
            columns[:] = self.mixing.times(columns)
            if self.intercept:
                shifts = self.constant @ columns / (self.constant @ self.constant)
                columns -= np.outer(self.constant, shifts)
                means = means + shifts
        return Centred(means, squares, gaps, fills, peaks / np.maximum(squares, 1e-300))

    def distance(self, other: RowScales) -> float:
        """The largest change in the logarithm of a variance."""
        changes = 2 * np.log(self.roots / other.roots)
        if self.mixing and other.mixing:
            changes = np.r_[changes, np.log((self.mixing.ratios + 0.1) / (other.mixing.ratios + 0.1))]
        return float(np.abs(changes).max())


class Projection(NamedTuple):
    """Takes the centred covariates out. Under a flat prior, both are an orthonormal basis of them.

    Under a normal prior the columns of the basis Q are shorter, and `freed` is the root of I - QQ'.
    """

    basis: Matrix
    removed: Matrix

    def freed(self, values: Matrix) -> Matrix:
        return values - self.removed @ (self.basis.T @ values)


class CompactDesign(SharedWork, Design):
    """Decodes columns as they are needed, so genotypes stay at one byte each."""

    def __init__(self, stored: Columns, maps: Matrix, rows: RowScales, covariates: Projection, norms: Vector) -> None:
        super().__init__()
        self._stored, self._maps, self._roots, self._covariates, self._norms = (
            stored,
            maps,
            rows.roots,
            covariates,
            norms,
        )
        self._weighted, self._mixing = bool((rows.roots != 1).any()), rows.mixing

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._roots), len(self._norms)

    @property
    def squared_norms(self) -> Vector:
        return self._norms

    def _decoded(self, indices: Indices) -> Matrix:
        """Before the weights and the covariates, which are cheaper to apply to the other side of a product."""
        return self._stored.mapped(indices, self._maps[indices])

    def columns(self, indices: Indices) -> Matrix:
        across = self._decoded(indices).T
        if self._weighted:
            across *= self._roots
        if self._mixing:
            across = np.ascontiguousarray(self._mixing.times(across.T).T)
        if self._covariates.basis.size:
            across -= (across @ self._covariates.basis) @ self._covariates.removed.T
        return across.T

    def blocks(self, order: Indices) -> Iterator[tuple[Indices, Matrix, Indices]]:
        return ((group, self.columns(group), np.arange(len(group))) for group in self._stored.column_groups(order))

    def times(self, coefficients: Vector) -> Vector:
        total = np.zeros((len(self._roots), *coefficients.shape[1:]))
        for group in self._stored.column_groups(
            np.flatnonzero(coefficients.reshape(len(coefficients), -1).any(axis=1))
        ):
            total += self._decoded(group) @ coefficients[group]
        total = (total.T * self._roots).T
        return self._covariates.freed(self._mixing.times(total) if self._mixing else total)

    def transposed_times(self, values: Matrix) -> Matrix:
        values = self._covariates.freed(values)
        values = ((self._mixing.transposed_times(values) if self._mixing else values).T * self._roots).T
        return np.concatenate(
            [values[:0], *(self._decoded(group).T @ values for group in self._stored.column_groups())]
        )


class Built(NamedTuple):
    """All but `X` and `scales` have an entry for every column, kept or not."""

    X: Design
    kept: Indices
    scales: Vector
    centred: Centred
    overlaps: Matrix  # With the covariates' basis.


def stays_compact(stored: Columns) -> bool:
    in_bytes = np.array([block.itemsize == 1 for block in stored.blocks])[stored.block]
    return bool(in_bytes.mean() > 0.5 and 8 * len(stored.rows) * len(stored.slot) > MOST_DENSE_BYTES)


def build(
    stored: Columns,
    rows: RowScales,
    covariates: Projection,
    compact: bool,
    norms: Vector | None = None,
    scales: Vector | None = None,
) -> Steps[Built]:
    """Each column may be given its sum of squares in `norms`, or else its scale, where 0 leaves it out."""
    n, p, basis = len(stored.rows), len(stored.slot), covariates.basis
    is_scaled, scales = scales is not None, np.zeros(p) if scales is None else scales
    matrix = None if compact else np.empty((n, p), order="F")
    found, overlaps, left, count = np.empty((len(Centred._fields), p)), np.empty((basis.shape[1], p)), np.empty(p), 0
    for index, group in enumerate(stored.column_groups()):
        columns = stored.raw(group, None if matrix is None else matrix[:, count : count + len(group)])
        found[:, group] = rows.centre(columns)
        squares = found[1, group]
        if basis.size or rows.mixing:
            overlaps[:, group] = basis.T @ columns
            columns -= (overlaps[:, group].T @ covariates.removed.T).T
            squares = np.vecdot(columns.T, columns.T)
        left[group] = squares
        if not is_scaled:
            is_left = (squares > EXPLAINED * found[1, group]) & (found[1, group] > 0)
            scales[group] = np.where(is_left, 1.0 if norms is None else np.sqrt(squares / norms[group]), 0)
        useful = scales[group] > 0
        if matrix is not None:
            factors = 1 / scales[group[useful]]
            np.multiply(
                columns if useful.all() else columns[:, useful], factors, matrix[:, count : count + useful.sum()]
            )
        count += int(useful.sum())
        if index % 16 == 15:
            yield Progress(stage="Preparing the predictors")
    kept, centred = np.flatnonzero(scales), Centred(*found)
    scales = scales[kept]
    if matrix is not None:
        return Built(DenseDesign(matrix[:, :count]), kept, scales, centred, overlaps)
    offsets = centred.means[kept] if rows.intercept else np.zeros(len(kept))
    maps = np.c_[centred.fills[kept], offsets, 1 / scales]
    chosen = stored._replace(block=stored.block[kept], slot=stored.slot[kept])
    return Built(CompactDesign(chosen, maps, rows, covariates, left[kept] / scales**2), kept, scales, centred, overlaps)


def orthonormal_basis(columns: Matrix) -> tuple[Matrix, Indices]:
    """By Gram-Schmidt, twice over. Also the columns that add something to those before them."""
    basis, kept = np.empty(columns.shape, order="F"), list[int]()
    for index, column in enumerate(columns.T):
        rest, so_far = column, basis[:, : len(kept)]
        for _ in range(2):
            rest = rest - so_far @ (rest @ so_far)
        if rest @ rest > EXPLAINED * (column @ column):
            basis[:, len(kept)] = rest / np.linalg.norm(rest)
            kept.append(index)
    return basis[:, : len(kept)], np.array(kept, dtype=np.int64)
