"""Chains that are stored as arrays: emcee's HDF5, ArviZ's netCDF and NumPy's .npz."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ashwood.api import ChainFile, ChainReading, ImportSettings, InputError, Table, TableReader, listing

LOG_POSTERIOR = "log_posterior"


def _table(arrays: dict[str, NDArray[Any]], leading: int, chain_axis: int = 0, **details: Any) -> Table:
    """One row for each draw. The first one or two axes count draws, and any others become columns."""
    names, blocks, shape = [], [], next(iter(arrays.values())).shape[:leading]
    for name, array in arrays.items():
        names += [
            f"{name}[{','.join(map(str, index))}]" if index else name for index in np.ndindex(array.shape[leading:])
        ]
        blocks.append(np.asarray(array, np.float64).reshape(math.prod(shape), -1))
    if leading == 2:
        names.append("walker" if chain_axis or "chain" in names else "chain")
        blocks.append(np.indices(shape, np.float64)[chain_axis].reshape(-1, 1))
    return Table(tuple(names), tuple(blocks), np.arange(len(names)), **details)


@contextmanager
def _datasets(path: Path, reader: TableReader) -> Iterator[dict[str, Any]]:
    try:
        with reader.datasets(path) as datasets:
            yield datasets
    except (OSError, KeyError, RuntimeError) as error:
        raise InputError(f"It is damaged, not HDF5, or being written at this moment ({error}).") from error


def read_emcee(path: Path, settings: ImportSettings, reader: TableReader) -> ChainFile:
    with _datasets(path, reader) as datasets:
        groups = [
            name.removesuffix("/log_prob")
            for name, item in datasets.items()
            if name.endswith("/log_prob") and "iteration" in item.parent.attrs
        ]
        if not groups:
            raise InputError("It is an HDF5 file from another program: neither an Ashwood session nor an emcee chain.")
        group = settings.sheet or ("mcmc" if "mcmc" in groups else groups[0])
        if group not in groups:
            raise InputError(f"It has no chain {group!r}. Its chains are {listing(groups)}.")
        chain, log_prob = datasets[f"{group}/chain"], datasets[f"{group}/log_prob"]
        # emcee makes room for a whole run at its start, and counts the steps that it has written.
        if not (steps := int(chain.parent.attrs["iteration"])):
            raise InputError("The sampler has not written any steps yet.")
        reader.check_size(steps * chain.shape[1], chain.shape[2] + 2, 40)
        others = [name for name in groups if name != group]
        notes = (f"Read the chain {group}; the file also holds {listing(others)}.",) if others else ()
        table = _table({"x": chain[:steps], LOG_POSTERIOR: log_prob[:steps]}, 2, 1, notes=notes, sheets=tuple(groups))
    return ChainFile(table, ChainReading(LOG_POSTERIOR, chain="walker", parameters=table.names[:-2], source="emcee"))


def read_arviz(path: Path, settings: ImportSettings, reader: TableReader) -> ChainFile:
    with _datasets(path, reader) as datasets:
        stored = next(
            (datasets[name] for name in ("sample_stats/lp", "sample_stats/log_prob") if name in datasets), None
        )
        if stored is None or stored.ndim != 2:
            raise InputError("It has no log posterior (sample_stats/lp), so its evidence cannot be found.")
        variables = {
            name.removeprefix("posterior/"): item
            for name, item in datasets.items()
            if name.startswith("posterior/") and item.shape[:2] == stored.shape and item.dtype.kind == "f"
        }
        reader.check_size(stored.size, sum(item.size for item in variables.values()) // max(stored.size, 1) + 2, 40)
        table = _table({name: item[()] for name, item in variables.items()} | {LOG_POSTERIOR: stored[()]}, 2)
        library = stored.parent.attrs.get("inference_library", "")
    jacobian = False if "emcee" in str(library) else None  # The others sample bounded parameters through a transform.
    return ChainFile(
        table,
        ChainReading(
            LOG_POSTERIOR, chain=table.names[-1], jacobian=jacobian, parameters=table.names[:-2], source="ArviZ"
        ),
    )


def read_npz(path: Path, settings: ImportSettings, reader: TableReader) -> ChainFile:
    """Of two leading axes, the longer counts steps and the shorter counts chains."""
    try:
        with zipfile.ZipFile(path) as archive:
            reader.check_size(sum(member.file_size for member in archive.infolist()) // 8, 1, 40)
        with np.load(path, allow_pickle=False) as file:
            arrays = {name: array for name in file.files if (array := file[name]).dtype.kind in "biuf" and array.size}
    except (zipfile.BadZipFile, ValueError, EOFError, AttributeError) as error:
        raise InputError(f"It is damaged, or holds more than plain arrays ({error}).") from error
    shape = max(arrays.values(), key=np.size, default=np.zeros(())).shape
    leading = (
        2 if len(shape) == 3 or (len(shape) == 2 and sum(array.shape == shape for array in arrays.values()) > 1) else 1
    )
    draws = {name: array for name, array in arrays.items() if array.shape[:leading] == shape[:leading] and array.ndim}
    if not draws:
        raise InputError("It holds no arrays of draws.")
    chain_axis = int(np.argmin(shape[:leading]))
    return ChainFile(_table(draws, leading, chain_axis), ChainReading(source="NumPy"))
