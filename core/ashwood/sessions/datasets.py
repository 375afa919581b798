"""Arrays as checksummed HDF5 datasets."""

import zlib
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ashwood.api import InputError
from ashwood.sessions.packing import DTYPES, slabs


def write_array(group: h5py.Group, name: str, array: NDArray[Any], between_slabs: Callable[[], None]) -> None:
    parts = list(slabs(array))
    checked = {"chunks": array[parts[0]].shape, "fletcher32": True} if parts else {}
    dataset = group.create_dataset(name, array.shape, array.dtype, track_times=False, **checked)
    for rows in parts:
        dataset.id.write(*_spaces(dataset, rows), np.ascontiguousarray(array[rows]))
        between_slabs()


def write_zeros(dataset: h5py.Dataset, between_slabs: Callable[[], None]) -> None:
    """Uncompressed chunks keep their size, so HDF5 writes them in their old place."""
    for rows in slabs(dataset):
        dataset[rows] = np.zeros((len(range(len(dataset))[rows]), *dataset.shape[1:]), dataset.dtype)
        between_slabs()


def _spaces(dataset: h5py.Dataset, rows: slice) -> tuple[Any, Any]:
    """Where some rows lie in memory and in the file. h5py's own slicing takes longer than a small array's bytes."""
    length, *others = dataset.shape
    if rows.start == 0 and rows.stop >= length:
        return h5py.h5s.ALL, h5py.h5s.ALL
    shape, in_file = (min(rows.stop, length) - rows.start, *others), dataset.id.get_space()
    in_file.select_hyperslab((rows.start, *[0] * len(others)), shape)
    return h5py.h5s.create_simple(shape), in_file


def read_array(dataset: h5py.Dataset) -> NDArray[Any]:
    """The caller has checked the size that it declares."""
    if dataset.dtype not in DTYPES or (dataset.size and dataset.id.get_storage_size() < dataset.nbytes):
        raise InputError(f"{dataset.name} is incomplete, or of a type that Ashwood never writes")
    array = np.empty(dataset.shape, dataset.dtype)
    for rows in slabs(array):
        dataset.id.read(*_spaces(dataset, rows), array[rows])
    return array


def checksum(source: h5py.Dataset | NDArray[Any]) -> tuple[Any, ...]:
    """Equal for an array and a dataset that holds it. It needs no second copy in memory."""
    total = 0
    for rows in slabs(source):
        if isinstance(source, np.ndarray):
            part = np.ascontiguousarray(source[rows])
        else:
            part = np.empty((len(range(len(source))[rows]), *source.shape[1:]), source.dtype)
            source.id.read(*_spaces(source, rows), part)
        total = zlib.crc32(part.data, total)
    return source.shape, source.dtype, total
