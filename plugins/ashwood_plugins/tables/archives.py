"""Compressed files. The host unpacks them, within its limits."""

import bz2
import gzip
import lzma
import zipfile
from compression import zstd
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ashwood.api import ImportSettings, InputError, PackedFile, TableReader
from ashwood_plugins.tables.parts import as_damage, chosen, first_bytes

OPENERS: dict[str, Any] = {".gz": gzip.open, ".zst": zstd.open, ".bz2": bz2.open, ".xz": lzma.open}
SIGNATURES = {b"\x1f\x8b": ".gz", b"\x28\xb5\x2f\xfd": ".zst", b"BZh": ".bz2", b"\xfd7zXZ": ".xz", b"\x1f\x9d": ".gz"}
NOT_DATA = ("readme", "license", "licence", "codebook")
NOT_TABLES = (".pdf", ".md", ".doc", ".docx", ".html", ".png", ".jpg", ".json", ".r", ".py", ".sps", ".do")


def compressed_within(path: Path) -> PackedFile | None:
    """For a format whose library would expand such a file by itself, with no limit."""
    start = first_bytes(path, 8)
    if start.startswith(b"PK\x03\x04"):
        raise InputError("It is a zip archive. Give it a name that ends in .zip.")
    suffix = next((suffix for signature, suffix in SIGNATURES.items() if start.startswith(signature)), None)
    return PackedFile(path.name, partial(OPENERS[suffix], path)) if suffix else None


def _member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(name)  # It keeps the file open until it is closed itself.


def _is_data(name: str) -> bool:
    inner = PurePosixPath(name.lower())
    is_hidden = any(part.startswith((".", "__macosx")) and part != ".." for part in inner.parts)
    return not (name.endswith("/") or is_hidden or inner.stem in NOT_DATA or inner.suffix in NOT_TABLES)


def read(path: Path, settings: ImportSettings, reader: TableReader) -> PackedFile:
    if path.suffix.lower() != ".zip":
        return PackedFile(path.stem, partial(OPENERS[path.suffix.lower()], path))
    with as_damage("a zip archive"), zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if _is_data(name)]
    if not names:
        raise InputError("The archive holds no table.")
    name = names[chosen(names, settings)]
    return PackedFile(name, partial(_member, path, name), tuple(names) if len(names) > 1 else ())
