"""Fills gaps from a joint normal model of some of the columns, fitted by EM. It never sees the response.

With K the inverse of their correlations, the missing part M of a row has covariance K_MM^-1, and mean -K_MM^-1 K_MO z_O
given the observed part O.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ashwood.api import Design, Indices, Matrix, Vector

MOST_ROWS = 20_000  # More would not improve the model.
MOST_STEPS = 25
CELLS_AT_ONCE = 2**21
HELPERS = 5  # For each column with gaps.
FARTHEST = 5.0  # In sds. A wild value in one column must not spread to another.


class JointNormal(NamedTuple):
    means: Vector
    sds: Vector
    precision: Matrix  # Of the standardised columns.


class Part(NamedTuple):
    """Rows with the same number of gaps."""

    rows: Indices
    missing: Indices  # Their columns, one row for each.
    covariances: Matrix


def _parts(precision: Matrix, gaps: np.ndarray) -> Iterator[Part]:
    counts = gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        for some in np.array_split(rows, min(len(rows) * count**2 // CELLS_AT_ONCE + 1, len(rows))):
            missing = np.nonzero(gaps[some])[1].reshape(len(some), count)
            patterns, kind = np.unique(missing, axis=0, return_inverse=True) if count > 8 else (missing, slice(None))
            yield Part(some, missing, np.linalg.inv(precision[patterns[:, :, None], patterns[:, None, :]])[kind])


def _fill(z: Matrix, precision: Matrix, gaps: np.ndarray) -> Iterator[Part]:
    """In place, on standardised values."""
    for part in _parts(precision, gaps):
        pulls = np.take_along_axis(np.where(gaps[part.rows], 0, z[part.rows]) @ precision, part.missing, axis=1)
        z[part.rows[:, None], part.missing] = np.clip(-np.matvec(part.covariances, pulls), -FARTHEST, FARTHEST)
        yield part


def fit_joint(values: Matrix) -> JointNormal:
    """NaN marks a gap. Every column must vary."""
    means, sds = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    z = (values[:: len(values) // MOST_ROWS + 1] - means) / sds
    (n, size), gaps = z.shape, np.isnan(z)
    # Imagined rows with no correlation: enough to tame the chance correlations of so many columns.
    imagined, unsure = 0.5 + size**2 / (2 * n), np.diag(gaps.sum(axis=0)).astype(np.float64)
    z[gaps] = 0
    for _ in range(MOST_STEPS):
        shift = z.mean(axis=0)
        z -= shift
        means = means + shift * sds
        precision = np.linalg.inv((z.T @ z + unsure + imagined * np.eye(size)) / (n + imagined))
        before, unsure = z[gaps], np.zeros((size, size))
        for part in _fill(z, precision, gaps):
            cells = part.missing[:, :, None] * size + part.missing[:, None, :]
            unsure += np.bincount(cells.ravel(), part.covariances.ravel(), size**2).reshape(size, size)
        if np.square(z[gaps] - before).sum() <= 1e-4 * len(before):
            break
    # The model's own error adds to that of a filled value.
    return JointNormal(means, sds, precision / (1 + size / n) ** 2)


def filled(model: JointNormal, values: Matrix, effects: Vector) -> tuple[Matrix, Vector]:
    """The values without gaps, and for each row the variance that its gaps leave in values @ effects."""
    gaps, z, variances = np.isnan(values), (values - model.means) / model.sds, np.zeros(len(values))
    for part in _fill(z, model.precision, gaps):
        own = (effects * model.sds)[part.missing]
        variances[part.rows] = np.vecdot(own, np.matvec(part.covariances, own))
    return np.where(gaps, model.means + z * model.sds, values), variances


def helpers(X: Design, columns: Indices) -> Indices:
    """The few columns most like each of these, beyond what chance would give."""
    (n, p), roots, found = X.shape, np.sqrt(X.squared_norms), [columns[:0]]
    for start in range(0, len(columns), 32):
        some = columns[start : start + 32]
        likeness = np.abs(X.transposed_times(X.columns(some) / roots[some])) / roots[:, None]
        best = np.argpartition(-likeness, min(HELPERS, p - 1), axis=0)[: HELPERS + 1]
        found.append(best[np.take_along_axis(likeness, best, axis=0) ** 2 > (2 * np.log(p) + 2) / n])
    return np.unique(np.concatenate(found))
