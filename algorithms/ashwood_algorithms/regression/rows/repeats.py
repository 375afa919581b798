"""Finds identical rows."""

import numpy as np

from ashwood.api import Indices, Vector
from ashwood_algorithms.regression.designs import Columns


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
