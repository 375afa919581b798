"""How well predictions rank the outcomes."""

import numpy as np

from ashwood.api import Indices, Vector
from ashwood_algorithms.compiled import compiled


@compiled
def _count_pairs(ranks: Indices, is_event: Indices, starts: Indices) -> tuple[float, float]:
    """Each stretch of rows is compared with those before it, which a Fenwick tree holds by rank."""
    tree, right, pairs = np.zeros(len(ranks) + 2), 0.0, 0.0
    for stretch in range(len(starts) - 1):
        for i in range(starts[stretch], starts[stretch + 1]):
            for tie in range(2 * is_event[i]):  # A tie in risk counts for half.
                place, pairs = ranks[i] + tie, pairs + starts[stretch] / 2
                while place:
                    right, place = right + tree[place] / 2, place & (place - 1)
        for i in range(starts[stretch], starts[stretch + 1]):
            place = ranks[i] + 1
            while place < len(tree):
                tree[place] += 1
                place += place & -place
    return right, pairs


def concordance(risks: Vector, times: Vector, events: Vector) -> float:
    """Harrell's C: of the pairs in which one event surely came first, the share in which it had the higher risk."""
    order = np.lexsort((events, -times))
    changes = np.flatnonzero((np.diff(times[order]) != 0) | (np.diff(events[order]) != 0)) + 1
    ranks = np.unique(risks, return_inverse=True)[1]
    right, pairs = _count_pairs(ranks[order], events[order].astype(np.int64), np.r_[0, changes, len(order)])
    return right / pairs if pairs else np.nan
