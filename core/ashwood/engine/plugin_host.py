"""Loads one plugin and calls into it. Built-in plugins are hosted in this process, and all others in a child."""

import importlib
import inspect
import re
import sys
import types
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any

import pluggy

from ashwood.api import API_VERSION, Estimator, Example, ExampleData, Reader, Simulator, Solver, Steps
from ashwood.api.hooks import Hooks
from ashwood.engine import contract
from ashwood.engine.options import Option, describe
from ashwood.storage.reader import Reading

KINDS = {"solver": Solver, "estimator": Estimator, "reader": Reader, "example": Example, "simulator": Simulator}


@dataclass(frozen=True)
class Source:
    """Where a plugin's code is."""

    name: str
    version: str
    target: str  # An entry point's module, or the path of a single file.
    built_in: bool = False
    is_file: bool = False


@dataclass(frozen=True)
class Offer:
    """What is known about a method, reader or data set without loading its code."""

    source: Source
    kind: str
    id: str
    label: str
    summary: str
    citation: str
    options: tuple[Option, ...]
    needs: tuple[str, ...]
    gives: tuple[str, ...]
    suffixes: tuple[str, ...]
    takes_known_errors: bool
    effective_draws: int


def _import(source: Source) -> Any:
    if not source.is_file:
        module, _, attributes = source.target.partition(":")
        return reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    # Not through importlib, whose bytecode cache misses an edit that keeps the size within the same second.
    single = sys.modules["ashwood_user_plugin"] = types.ModuleType("ashwood_user_plugin")
    single.__file__ = source.target
    exec(compile(Path(source.target).read_bytes(), source.target, "exec"), single.__dict__)
    return single


@cache
def _load(source: Source) -> dict[tuple[str, str], Any]:
    """Each plugin has a manager of its own, so that one failure cannot lose the others' results."""
    plugin, manager, items = _import(source), pluggy.PluginManager("ashwood"), {}
    if (wanted := getattr(plugin, "ASHWOOD_API", API_VERSION)) != API_VERSION:
        raise contract.ContractError(f"It asks for API version {wanted}, and this Ashwood has {API_VERSION}.")
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    manager.check_pending()
    for kind, expected in KINDS.items():
        for item in (item for given in getattr(manager.hook, f"{kind}s")() for item in given):
            contract.expect(item, expected, f"fill the list from {kind}s() with")
            if not re.fullmatch(r"\w[\w.-]*", item.id) or (kind, item.id) in items:
                raise contract.ContractError(f"The id {item.id!r} is repeated, or is not letters, digits, . - and _.")
            items[kind, item.id] = item
    if not items:
        raise contract.ContractError("It offers nothing. Is its hook marked with @hookimpl?")
    return items


def offers(source: Source) -> tuple[Offer, ...]:
    def words(item: Any, name: str) -> tuple[str, ...]:
        value = getattr(item, name, ())
        return (value,) if isinstance(value, str) else tuple(map(str, value))

    return tuple(
        Offer(
            source,
            kind,
            **{name: str(getattr(item, name, "")) for name in ("id", "label", "summary", "citation")},
            options=describe(item.options) if hasattr(item, "options") else (),
            needs=words(item, "needs"),
            gives=words(item, "gives"),
            suffixes=words(item, "suffixes"),
            takes_known_errors=bool(getattr(item, "takes_known_errors", False)),
            effective_draws=int(getattr(item, "effective_draws", 0)),
        )
        for (kind, _), item in _load(source).items()
    )


def _checked(steps: Any, size: int, check: Callable[[Any, int], Any]) -> Steps[Any]:
    if not inspect.isgenerator(steps):  # A plain function: it has no progress to show.
        return check(steps, size)
    with closing(steps):
        while True:
            try:
                progress: Any = next(steps)
            except StopIteration as end:
                return check(end.value, size)
            yield contract.checked_progress(progress, size)


def perform(offer: Offer, given: Any, options: dict[str, Any], report: Callable[[float], None] | None) -> Steps[Any]:
    """`given` is a method's data, or a reader's path and settings."""
    item = _load(offer.source)[offer.kind, offer.id]
    if offer.kind == "reader":
        return item.read(*given, Reading(report))
    if offer.kind in ("example", "simulator"):
        made = item.load(Reading(report)) if offer.kind == "example" else item.make(item.options(**options))
        contract.expect(made, ExampleData, "return")
        return made
    steps = item.run(given, item.options(**options))
    if offer.kind == "solver":
        return (yield from _checked(steps, given.X.shape[1], contract.checked_fit))
    dimension = given.chain.points.shape[1] if given.chain else len(given.model.names)
    return (yield from _checked(steps, dimension, contract.checked_estimate))
