"""Plain JSON values as a table's or a run's records. Types come from this program's annotations, never from a file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, get_args

import msgspec

from ashwood.records.problems import Problem
from ashwood.records.requests import Request
from ashwood.records.results import Result
from ashwood.records.session import DataSet, Run

type ArrayFinder = Callable[[type, Any], Any]  # Gives the array that a reference means.

_PROBLEMS = {each.kind: each for each in get_args(Problem.__value__)}
_RESULTS = {each.kind: each for each in get_args(Result.__value__)}


# msgspec cannot choose among dataclasses, so these take the members of a union as they come.
@dataclass(frozen=True)
class _OpenRequest(Request):
    problem: Any


@dataclass(frozen=True, eq=False)
class _OpenRun(Run):
    request: _OpenRequest
    result: Any = None


def decoded_table(fields: dict[str, Any], array: ArrayFinder) -> DataSet:
    return msgspec.convert(fields, DataSet, dec_hook=array)


def decoded_run(fields: dict[str, Any], array: ArrayFinder) -> Run:
    def member(given: Any, kinds: dict[str, type]) -> Any:
        return msgspec.convert(given, kinds[given["kind"]], dec_hook=array)

    run = msgspec.convert(fields, _OpenRun, dec_hook=array)
    request = Request(**vars(run.request) | {"problem": member(run.request.problem, _PROBLEMS)})
    result = None if run.result is None else member(run.result, _RESULTS)
    return replace(Run(**vars(run)), request=request, result=result)
