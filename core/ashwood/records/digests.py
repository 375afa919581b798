"""Whether two tables hold the same values."""

import hashlib
from weakref import WeakKeyDictionary

import numpy as np

from ashwood.api import Table

_known: WeakKeyDictionary[Table, str] = WeakKeyDictionary()


def table_digest(table: Table) -> str:
    if table not in _known:
        digest = hashlib.sha256(
            repr((table.names, table.levels, table.labels, table.faults)).encode() + table.order.tobytes()
        )
        if table.steps or table.dates:
            digest.update(repr((table.steps, table.dates)).encode())
        for block in table.blocks:
            width = max(2**22 // len(block), 1)
            for start in range(0, block.shape[1], width):
                digest.update(np.ascontiguousarray(block[:, start : start + width].T).data)
        _known[table] = digest.hexdigest()[:32]
    return _known[table]
