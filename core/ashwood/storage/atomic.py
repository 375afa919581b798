"""Writing a file so that it is always whole."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ashwood.api import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a sibling to write. It takes the file's place only once it is complete and on the disk."""
    path = Path(os.path.realpath(path))  # Write through a link, and keep the link.
    sibling = path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(13, "the file is read-only")
        sibling.touch()
        if path.exists():
            shutil.copymode(path, sibling)
        yield sibling
        with sibling.open("rb+") as file:
            os.fsync(file.fileno())
        os.replace(sibling, path)
    except OSError as error:
        raise InputError(f"Could not write {path.name}: {error.strerror or error}. Nothing was changed.") from error
    finally:
        if sibling.exists():
            sibling.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as sibling:
        sibling.write_bytes(content)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    write_bytes(path, text.encode(encoding, "replace"))
