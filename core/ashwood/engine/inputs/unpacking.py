"""Unpacks a compressed file for as long as it is being read."""

import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from ashwood.api import InputError, PackedFile
from ashwood.system import signals
from ashwood.tables.limits import check_expansion

BLOCK = 2**20
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, RuntimeError, ValueError)


def _blocks(packed: PackedFile) -> Iterator[bytes]:
    try:
        with packed.open() as stream:
            while block := stream.read(BLOCK):
                yield block
    except DAMAGE as error:
        raise InputError(f"The compressed file is damaged, protected or cut short ({str(error)[:200]}).") from error


@contextmanager
def unpacked(packed: PackedFile, stored: int, report: Callable[[float], None]) -> Iterator[Path]:
    """`stored` is the size of the outermost file."""
    folder = tempfile.TemporaryDirectory(prefix="ashwood-", ignore_cleanup_errors=True)
    signals.tidying.append(folder.cleanup)  # It holds the user's data.
    try:
        # Only the suffixes matter, and the rest of a name in an archive could be anything.
        suffixes = [suffix for suffix in PurePosixPath(packed.name).suffixes[-2:] if suffix[1:].isalnum()]
        path = Path(folder.name) / "".join(["table", *suffixes])
        with path.open("wb") as file:
            for block in _blocks(packed):
                check_expansion(file.tell() + len(block), stored)
                file.write(block)
                report(0.0)
        yield path
    finally:
        folder.cleanup()
        signals.tidying.remove(folder.cleanup)
