"""Numbers and records for strict JSON."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


class Record(dict[str, Any]):
    """A dictionary whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def plain(values: ArrayLike) -> Any:
    """Numbers or lists of them, with None for whatever is not finite."""
    array = np.asarray(values, dtype=np.float64)
    return np.where(np.isfinite(array), array, None).tolist()  # type: ignore[call-overload]


def records(names: Sequence[str], **columns: ArrayLike) -> list[Record]:
    keys = ("name", *columns)
    return [Record(zip(keys, row, strict=True)) for row in zip(names, *map(plain, columns.values()), strict=True)]
