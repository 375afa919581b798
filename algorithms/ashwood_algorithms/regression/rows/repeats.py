"""Finds rows that are identical, or nearly so."""

import numpy as np

from ashwood.api import Indices, Vector
from ashwood_algorithms.regression.designs import Columns

ROUNDING = 0.005
SAMPLED_COLUMNS = 400


def first_copies(response: Vector, stored: Columns) -> Indices:
    """For each row, the first that equals it in the response and in every column, by a 64-bit hash."""
    first, rng = np.arange(len(response)), np.random.default_rng(6)
    suspects, keys = first.copy(), (response + 0.0).view(np.uint64)
    for group in (None, *stored.column_groups()):
        if group is not None:
            bits = (stored._replace(rows=stored.rows[suspects]).raw(group) + 0.0).view(np.uint64)
            keys = keys + (bits ^ bits >> 32) @ (rng.integers(2**64, size=len(group), dtype=np.uint64) | 1)
        # A row that differs from all the others so far needs no more columns.
        _, leader, kind, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        first[suspects] = suspects[leader[kind]]
        if not (alike := counts[kind] > 1).any():
            break
        suspects, keys = suspects[alike], keys[alike]
    return first


def near_copies(response: Vector, stored: Columns) -> Indices:
    """As `first_copies`, for rows that were rounded, or differ in a few columns, such as a row's number."""
    order = np.argsort(response, kind="stable")
    is_close = np.diff(response[order]) <= ROUNDING * response.std()
    if not is_close.any():
        return np.arange(len(response))
    values = stored.raw(np.arange(0, len(stored.slot), len(stored.slot) // SAMPLED_COLUMNS + 1))[order]
    ranges = np.fmax.reduce(values) - np.fmin.reduce(values)
    differing = np.count_nonzero(np.abs(np.diff(values, axis=0)) > ROUNDING * ranges, axis=1)
    starts = np.r_[True, ~(is_close & (differing < 0.03 * np.quantile(differing, 0.9)))]
    first = np.empty_like(order)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(starts))[np.cumsum(starts) - 1]
    return first
