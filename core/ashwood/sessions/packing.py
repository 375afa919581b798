"""A table or a run as a few named arrays, and back. docs/session-format.md has the layout."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ashwood.api import Table, Truth
from ashwood.records.problems import ModelText
from ashwood.records.session import DataSet, Run, RunEntry, TableEntry
from ashwood.sessions.checks import check_item
from ashwood.sessions.decoding import decoded_run, decoded_table

FORMAT = 2
DTYPES = frozenset(np.dtype(name) for name in ("f8", "f4", "i8", "i4", "i1", "u1", "?"))
CONTENT = ("table", "truth", "stripped_genome", "trace", "result")  # The fields that may be large.
LARGE_BYTES = 2**16  # Smaller arrays share a dataset, since each dataset costs as much time as copying this much.
SLAB_BYTES = 2**21

type Packed = dict[str, NDArray[Any]]


@dataclasses.dataclass(frozen=True)
class Index:
    """The whole session, but for its tables and runs, which are only listed."""

    tables: list[TableEntry]
    models: dict[str, ModelText]
    runs: list[RunEntry]
    prior_odds: dict[str, float]
    truths: dict[str, Truth]
    notes: str


def slabs(array: Any) -> Iterator[slice]:
    """Equal runs of rows, of an array or a dataset. Between them other threads get their turn."""
    count = math.ceil(array.nbytes / SLAB_BYTES)
    rows = math.ceil(len(array) / count) if count else 1
    return (slice(start, start + rows) for start in range(0, len(array) if count else 0, rows))


def is_shared(name: str) -> bool:
    """A large array is named by its digest, so a file holds it once however many items use it."""
    return name.startswith("sha256-")


def _shared_name(array: NDArray[Any]) -> str:
    digest = hashlib.sha256(f"{array.dtype} {array.shape}".encode())
    for rows in slabs(array):
        digest.update(np.ascontiguousarray(array[rows]).data)
    return f"sha256-{digest.hexdigest()[:32]}"


def _as_bytes(structure: Any, plain: Callable[[Any], Any] | None = None) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(structure, default=plain, separators=(",", ":")).encode("ascii"), np.uint8)


def _fields(record: Any) -> dict[str, Any]:
    """A problem or a result also says which kind it is."""
    fields = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return {"kind": record.kind} | fields if hasattr(record, "kind") else fields


def pack(item: DataSet | Run) -> Packed:
    large: Packed = {}
    small: dict[str, list[NDArray[Any]]] = {}
    filled: dict[str, int] = {}

    def reference(array: NDArray[Any]) -> dict[str, Any]:
        if array.dtype not in DTYPES:
            raise TypeError(f"a session cannot hold an array of {array.dtype}")
        if array.nbytes >= LARGE_BYTES:
            large[name := _shared_name(array)] = array
            return {"array": name, "start": 0, "stop": len(array), "shape": array.shape}
        name, start = array.dtype.name, filled.get(array.dtype.name, 0)
        small.setdefault(name, []).append(array.ravel())
        filled[name] = start + array.size
        return {"array": name, "start": start, "stop": filled[name], "shape": array.shape}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return reference(value)
        if isinstance(value, Table):  # Column by column, as the solvers want it.
            return _fields(value) | {"blocks": [reference(block.T) | {"transposed": True} for block in value.blocks]}
        return value.item() if isinstance(value, np.generic) else _fields(value)

    outline = _fields(item)
    content = {name: outline.pop(name) for name in CONTENT if name in outline}
    texts = {"outline": _as_bytes(outline, plain), "content": _as_bytes(content, plain)}
    return {**texts, **{name: np.concatenate(parts) for name, parts in small.items()}, **large}


def unpack(kind: type[DataSet | Run], packed: Packed) -> DataSet | Run:
    """From the outline alone, it lacks its table or its results."""

    def array(_: type, reference: Any) -> NDArray[Any]:
        found = packed[reference["array"]][reference["start"] : reference["stop"]].reshape(reference["shape"])
        return found.T if reference.get("transposed") else found

    content = json.loads(packed["content"].tobytes()) if "content" in packed else {"table": None}
    decoded = decoded_run if kind is Run else decoded_table
    item = decoded(json.loads(packed["outline"].tobytes()) | content, array)
    check_item(item)
    return item


def pack_index(index: Index) -> NDArray[np.uint8]:
    """The truth of a model without a table has no rows, and so no `mean`: the index holds no array."""
    truths = {key: dataclasses.replace(truth, mean=None) for key, truth in index.truths.items()}
    listed = msgspec.to_builtins(dataclasses.replace(index, truths=truths), enc_hook=np.generic.item)
    return _as_bytes(listed)


@lru_cache(1)  # A file is checked before a run, and opened again after it.
def unpack_index(text: bytes) -> Index:
    return msgspec.convert(json.loads(text), Index)
