"""Reading an HDF5 file from someone else, and writing one that may not fit."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from ashwood.api import InputError


@contextmanager
def reading(path: Path) -> Iterator[h5py.File]:
    """Through a Python file, HDF5 takes no lock, so a program that has the file open is not disturbed."""
    with path.open("rb", buffering=0) as raw, h5py.File(raw, "r") as file:
        yield file


class _Unfailing(io.FileIO):
    """HDF5 crashes the process when it closes a file after a failed write, so it must never see one."""

    failure: OSError | None = None

    def write(self, content: Any) -> int:
        left = memoryview(content).cast("B")
        try:
            while left and not self.failure:
                left = left[super().write(left) or 0 :]
        except OSError as error:
            self.failure = error
        return memoryview(content).nbytes

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return 0


@contextmanager
def writing(path: Path) -> Iterator[h5py.File]:
    """With checksums on its metadata. A full disk is an ordinary OSError, raised at the end."""
    with _Unfailing(path, "r+") as raw:
        try:
            with h5py.File(raw, "w", libver=("v110", "v110")) as file:
                yield file
        finally:
            if raw.failure:
                raise raw.failure


def own_datasets(file: h5py.File, compressed: bool = False) -> dict[str, h5py.Dataset]:
    """Every dataset, once it is certain that none reaches outside the file or claims more than the file holds."""
    links: dict[str, Any] = {}
    file.visititems_links(lambda name, link: links.update({name: link}))
    for name, link in links.items():
        if not isinstance(link, h5py.HardLink):
            raise InputError(f"{name} is a link to another place or file, which Ashwood does not follow")
    datasets = {name: item for name in links if isinstance(item := file[name], h5py.Dataset)}
    for name, dataset in datasets.items():
        if dataset.is_virtual or dataset.external:
            raise InputError(
                f"{name} is stored outside the file (virtual or external storage), which Ashwood does not read"
            )
    if not compressed:
        claimed = sum(math.prod(item.shape or ()) * item.dtype.itemsize for item in datasets.values())
        chunk = max((math.prod(item.chunks or ()) for item in datasets.values()), default=0)
        if max(claimed, chunk) > file.id.get_filesize():
            raise InputError(f"it declares a size of {max(claimed, chunk):,} bytes, more than it holds")
    return datasets
