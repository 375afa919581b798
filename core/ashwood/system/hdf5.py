"""Reading an HDF5 file from someone else, and writing one that may not fit."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from ashwood.api import InputError


def open_regular(path: Path) -> io.FileIO:
    """Through a Python file, HDF5 takes no lock, so a program that has the file open is not disturbed."""
    if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
        raise OSError("it is not a regular file")
    return io.FileIO(path)


@contextmanager
def reading(path: Path) -> Iterator[h5py.File]:
    with open_regular(path) as raw, h5py.File(raw, "r") as file:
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
def writing(path: Path, extend: bool = False) -> Iterator[h5py.File]:
    """With checksums on its metadata. A full disk is an ordinary OSError, raised at the end."""
    with _Unfailing(path, "r+") as raw:
        try:
            with h5py.File(raw, "r+" if extend else "w", libver=("v110", "v110")) as file:
                yield file
        finally:
            if raw.failure:
                raise raw.failure


def member(group: h5py.Group, name: str) -> Any:
    """A direct member, once it is certain that it does not reach outside the file."""
    if "/" in name or not group.id.links.exists(name.encode()):
        raise KeyError(name)
    if group.id.links.get_info(name.encode()).type != h5py.h5l.TYPE_HARD:
        raise InputError(f"{name} is a link to another place or file, which Ashwood does not follow")
    item = group[name]
    if isinstance(item, h5py.Dataset) and (item.is_virtual or item.external):
        raise InputError(
            f"{name} is stored outside the file (virtual or external storage), which Ashwood does not read"
        )
    return item


def each_dataset(file: h5py.File) -> Iterator[tuple[str, h5py.Dataset]]:
    """One at a time, since an open dataset holds much memory."""
    names: list[str] = []
    file.visit_links(names.append)  # A group comes before its members.
    for name in names:
        parent, _, own = name.rpartition("/")
        if isinstance(item := member(file[parent or "/"], own), h5py.Dataset):
            yield name, item


def declared_bytes(dataset: h5py.Dataset) -> int:
    """A small file can declare a vast dataset, or a vast chunk of a small one."""
    cells: int = max(math.prod(dataset.shape or ()), math.prod(dataset.chunks or (0,)))
    return cells * int(dataset.dtype.itemsize)


def check_declared(claimed: int, held: int) -> None:
    if claimed > held:
        raise InputError(f"it declares a size of {claimed:,} bytes, more than it holds")
