"""A session as one HDF5 file: JSON for its structure, and a checksummed dataset for each array.

docs/session-format.md has the layout. Types come from this program's own annotations and never from the file.
"""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np
from numpy.typing import NDArray

from ashwood.api import InputError
from ashwood.records.session import Session
from ashwood.storage.atomic import replacing
from ashwood.storage.hdf5 import own_datasets, reading, writing
from ashwood.storage.session_checks import check_session

FORMAT = 1
CHUNK_BYTES = 2**21
DTYPES = frozenset(np.dtype(name) for name in ("f8", "f4", "i8", "i4", "i1", "u1", "?"))


def _write_array(file: h5py.File, name: str, array: NDArray[Any]) -> None:
    if not array.size:
        file.create_dataset(name, array.shape, array.dtype, track_times=False)
        return
    rows = max(CHUNK_BYTES // array[:1].nbytes, 1)
    rows = math.ceil(len(array) / math.ceil(len(array) / rows))  # Equal chunks waste no room.
    dataset = file.create_dataset(
        name, array.shape, array.dtype, chunks=(rows, *array.shape[1:]), fletcher32=True, track_times=False
    )
    for start in range(0, len(array), rows):  # In pieces, so that other threads get their turn.
        dataset[start : start + rows] = array[start : start + rows]


def _encode(value: Any, name: str, file: h5py.File, written: dict[int, Any]) -> Any:
    """Write the arrays within `value`, and return the rest as JSON that points at them."""
    if isinstance(value, np.ndarray):
        if id(value) not in written:  # Runs that share a chain store it once.
            by_column = value.ndim == 2 and name.rpartition("/")[0].endswith("/table/blocks")
            _write_array(file, name, value.T if by_column else np.atleast_1d(value))
            written[id(value)] = {"array": name} | ({"transposed": True} if by_column else {})
        return written[id(value)]
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        # A key may be any text of the user's, so only a plain one names a group.
        return {
            key: _encode(
                item,
                f"{name}/{key if key.isascii() and key.replace('_', '').isalnum() else f'#{index}'}",
                file,
                written,
            )
            for index, (key, item) in enumerate(value.items())
        }
    if isinstance(value, tuple | list) and value and not isinstance(value[0], str):
        return [_encode(item, f"{name}/{index}", file, written) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def save_session(session: Session, path: Path) -> None:
    if (found := _format_of(path)) is not None and found > FORMAT:
        raise _too_new(path, found)
    with replacing(path) as sibling, writing(sibling) as file:
        file.attrs["ashwood_format"] = FORMAT
        structure = json.dumps(_encode(session, "", file, {}))
        _write_array(file, "session", np.frombuffer(structure.encode("ascii"), np.uint8))


def _format_of(path: Path) -> int | None:
    try:
        with reading(path) as file:
            return int(file.attrs["ashwood_format"])
    except OSError, KeyError, RuntimeError, TypeError, ValueError:
        return None


def is_session(path: Path) -> bool:
    return _format_of(path) is not None


def claims_to_be_session(path: Path) -> bool:
    """An HDF5 file that cannot be opened counts too, since the message for a damaged session suits it."""
    try:
        with reading(path) as file:
            return "ashwood_format" in file.attrs
    except OSError, KeyError, RuntimeError:
        return path.suffix.lower() == ".h5"


def _too_new(path: Path, found: int) -> InputError:
    return InputError(f"{path.name} has session format {found}, and this Ashwood knows only {FORMAT}. Upgrade Ashwood.")


def _read(file: h5py.File) -> Session:
    datasets, arrays = own_datasets(file), {}

    def read_array(name: str) -> NDArray[Any]:
        if name not in arrays:
            dataset = datasets[name]
            if dataset.dtype not in DTYPES or (dataset.size and dataset.id.get_storage_size() < dataset.nbytes):
                raise InputError(f"{name} is incomplete, or of a type that Ashwood never writes")
            arrays[name] = np.empty(dataset.shape, dataset.dtype)
            rows = 4 * dataset.chunks[0] if dataset.chunks else max(len(dataset), 1)
            for start in range(0, len(dataset) if dataset.size else 0, rows):
                dataset.read_direct(arrays[name], np.s_[start : start + rows], np.s_[start : start + rows])
        return arrays[name]

    def decode(_: type, reference: Any) -> NDArray[Any]:
        array = read_array(reference["array"].lstrip("/"))
        return array.T if reference.get("transposed") else array

    session = msgspec.convert(json.loads(read_array("session").tobytes()), Session, dec_hook=decode)
    check_session(session)
    return session


def load_session(path: Path) -> Session:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with reading(path) as file:
            found = file.attrs.get("ashwood_format")
            if found == FORMAT:
                return _read(file)
            found = None if found is None else int(found)
    except InputError as error:
        raise InputError(f"{path.name} cannot be opened: {error}.") from None
    except PermissionError as error:
        raise InputError(f"{path.name} cannot be read: permission denied.") from error
    except (OSError, LookupError, RuntimeError, TypeError, ValueError, AttributeError, msgspec.MsgspecError) as error:
        reason = str(error).rstrip(".") if h5py.is_hdf5(path) else "it is not an HDF5 file"
        raise InputError(f"{path.name} is damaged, cut short, or not an Ashwood session ({reason}).") from error
    if found is not None and found > FORMAT:
        raise _too_new(path, found)
    raise InputError(f"{path.name} is an HDF5 file from another program, not an Ashwood session.")
