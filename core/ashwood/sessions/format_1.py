"""Reads session format 1: one JSON text for the whole session, and a dataset for each array."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import h5py
import msgspec
from numpy.typing import NDArray

from ashwood.api import Truth
from ashwood.records.requests import ModelText
from ashwood.records.session import DataSet, Run, Runs, Session, Tables
from ashwood.sessions.checks import check_item, require
from ashwood.sessions.datasets import read_array
from ashwood.storage.hdf5 import check_declared, declared_bytes, each_dataset


@dataclass(frozen=True)
class _Structure:
    tables: dict[str, DataSet]
    models: dict[str, ModelText]
    runs: dict[str, Run]
    prior_odds: dict[str, float]
    truths: dict[str, Truth]
    notes: str


def read_format_1(file: h5py.File) -> Session:
    sizes = {name: declared_bytes(dataset) for name, dataset in each_dataset(file)}
    check_declared(sum(sizes.values()), file.id.get_filesize())

    @cache  # Runs that share a chain point at one dataset.
    def array_named(name: str) -> NDArray[Any]:
        require(name in sizes, "its text and its arrays")
        return read_array(file[name])

    def array(_: type, reference: Any) -> NDArray[Any]:
        found = array_named(reference["array"].lstrip("/"))
        return found.T if reference.get("transposed") else found

    text = array_named("session").tobytes()
    digest = hashlib.sha256(text).digest()

    def revision_of(key: str) -> str:
        """The same for every program that opens this file, and earlier than that of any change."""
        return f"00{hashlib.sha256(digest + ascii(key).encode()).hexdigest()[:30]}"

    found = msgspec.convert(json.loads(text), _Structure, dec_hook=array)
    items: dict[str, DataSet | Run] = {**found.tables, **found.runs}
    for key, item in items.items():
        require(key == item.id, "its ids")
        check_item(item)
    tables = Tables(found.tables.values()).with_revisions(revision_of)
    runs = Runs(found.runs.values()).with_revisions(revision_of)
    return Session(tables, found.models, runs, found.prior_odds, found.truths, found.notes)
