"""A text file as UTF-8, in chunks of whole rows."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import charset_normalizer
import pyarrow

from ashwood.api import InputError
from ashwood.tables.limits import MOST_LINE_BYTES, check_expansion

BLOCK = 2**20


class TextSource:
    def __init__(self, origin: Path | bytes, encoding: str | None) -> None:
        self._origin = origin
        self._has_nul = False
        self.size = 0  # In bytes, after decompression.
        # Blocks of ASCII read the same in every encoding, so they are no evidence.
        evidence = b"".join(block for block in self._blocks() if not block.isascii())
        matches = charset_normalizer.from_bytes(
            evidence, cp_isolation=[encoding] if encoding else ["utf_8", "utf_16", "cp1252"], threshold=1.0
        )
        match = max(matches, key=lambda each: each.multi_byte_usage, default=None)  # Valid UTF-8 is no accident.
        if match is None:
            raise InputError(
                f"The file is not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text. If it is text, choose "
                "its encoding."
            )
        self.encoding = match.encoding

    @property
    def plain(self) -> Path | None:
        """The file, if it is UTF-8 text as it lies on the disk."""
        origin, ready = self._origin, self.encoding in ("ascii", "utf_8") and not self._has_nul
        return origin if isinstance(origin, Path) and ready and origin.suffix.lower() != ".gz" else None

    @contextmanager
    def _open(self) -> Iterator[IO[bytes] | gzip.GzipFile]:
        origin = self._origin
        try:
            opener = gzip.open if isinstance(origin, Path) and origin.suffix.lower() == ".gz" else open
            with io.BytesIO(origin) if isinstance(origin, bytes) else opener(origin, "rb") as file:
                yield file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"The compressed file is damaged or cut short ({error}).") from error

    def _blocks(self) -> Iterator[bytes]:
        stored = len(self._origin) if isinstance(self._origin, bytes) else self._origin.stat().st_size
        check_expansion(stored, stored)
        with self._open() as file:
            while block := file.read(BLOCK):
                self.size, self._has_nul = self.size + len(block), self._has_nul or b"\0" in block
                check_expansion(self.size, getattr(file, "fileobj", file).tell())
                yield block

    def chunks(self, size: int) -> Iterator[bytes]:
        """Each ends at the end of a row, and uses \\n for its line ends."""
        with self._open() as file:
            stream = pyarrow.transcoding_input_stream(pyarrow.PythonFile(file, "r"), self.encoding, "utf-8")
            chunk = stream.read(size).removeprefix(b"\xef\xbb\xbf")
            while chunk:
                if b"\0" in chunk:
                    raise InputError("This is a binary file, not a table of text.")
                following = stream.read(2**16)
                end = _row_end(chunk, following)
                if end is None:
                    if len(chunk) > size + MOST_LINE_BYTES:
                        raise InputError(
                            f"A row is longer than {MOST_LINE_BYTES >> 20} MB, or a quotation is never closed."
                        )
                    chunk += following + stream.read(BLOCK)
                    continue
                chunk += following[:end]
                yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk
                chunk = following[end:] + stream.read(size)


def _row_end(chunk: bytes, following: bytes) -> int | None:
    """The first place in `following` that ends a line outside quotation marks."""
    quotes, end = chunk.count(b'"') if b'"' in chunk else 0, 0
    for line in following.splitlines(keepends=True)[:-1]:
        quotes, end = quotes + line.count(b'"'), end + len(line)
        if quotes % 2 == 0:
            return end
    return None if following else 0


def read_text(path: Path, most_bytes: int = 2**20) -> str:
    """A small text file, such as a model."""
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"It has more than {most_bytes:,} bytes, so it is not a model.")
        return b"".join(TextSource(path.read_bytes(), None).chunks(most_bytes)).decode()
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
