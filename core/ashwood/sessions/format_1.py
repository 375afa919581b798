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
from ashwood.records.problems import ModelText
from ashwood.records.session import DataSet, Run, Runs, Session, Tables
from ashwood.sessions.checks import check_item, require
from ashwood.sessions.datasets import read_array
from ashwood.sessions.decoding import decoded_run, decoded_table
from ashwood.sessions.format_1_warnings import migrated_check, migrated_warning
from ashwood.system.hdf5 import check_declared, declared_bytes, each_dataset


@dataclass(frozen=True)
class _Structure:
    tables: dict[str, dict[str, Any]]
    models: dict[str, ModelText]
    runs: dict[str, dict[str, Any]]
    prior_odds: dict[str, float]
    truths: dict[str, Truth]
    notes: str


HISTORIES = {"Iteration": "iterations", "Epoch": "epochs", "Draws": "draws"}


def _problem(request: dict[str, Any]) -> dict[str, Any]:
    """A request had the fields of every kind, and one of these three was set."""
    if request["roles"]:
        return request | {"kind": "regression"}
    if request["model"]:
        return request | {"kind": "model", "model": request["model"] | {"table": request["table"]}}
    return request | {"kind": "chain"}


def _with_notices(holder: dict[str, Any], checks: list[dict[str, Any]]) -> dict[str, Any]:
    return holder | {"warnings": [migrated_warning(text, checks) for text in holder["warnings"]]}


def _with_histories(holder: dict[str, Any]) -> dict[str, Any]:
    """Only its label said what a curve ran along."""
    curves = {name: curve | {"along": HISTORIES.get(curve["x_label"], "")} for name, curve in holder["curves"].items()}
    return holder | {"curves": curves}


def _migrated_data(data: dict[str, Any]) -> dict[str, Any]:
    if not (table := data["table"]):
        return data
    return data | {"table": table | {"notices": [migrated_warning(note, []) for note in table["notes"]]}}


def _migrated_run(run: dict[str, Any]) -> dict[str, Any]:
    result, checks = None, []
    if fit := run["regression"]:
        prediction = fit["prediction"] and _with_notices(fit["prediction"], [])
        explained = {"fitted_explained": fit["variance_explained"], "explains_new_rows": False}
        result = _with_histories(fit) | explained | {"kind": "regression", "prediction": prediction}
    elif found := run["evidence"]:
        checks = [migrated_check(check) for check in found["diagnostics"]]
        result = _with_histories(found) | {"kind": "evidence", "diagnostics": checks}
    request = run["request"] | {"problem": _problem(run["request"])}
    return _with_notices(run, checks) | {"request": request, "trace": _with_histories(run["trace"]), "result": result}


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
    tables = {key: decoded_table(_migrated_data(fields), array) for key, fields in found.tables.items()}
    runs = {key: decoded_run(_migrated_run(fields), array) for key, fields in found.runs.items()}
    items: dict[str, DataSet | Run] = {**tables, **runs}
    for key, item in items.items():
        require(key == item.id, "its ids")
        check_item(item)
    return Session(
        Tables(tables.values()).with_revisions(revision_of),
        found.models,
        Runs(runs.values()).with_revisions(revision_of),
        found.prior_odds,
        found.truths,
        found.notes,
    )
