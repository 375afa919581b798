"""Loads one plugin and calls into it. Built-in plugins are hosted in this process, and all others in a child."""

import importlib
import inspect
import re
import sys
import types
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial, reduce
from pathlib import Path
from typing import Any

import pluggy

from ashwood.api import API_VERSION, Estimator, Example, ExampleData, Reader, Sampler, Simulator, Solver, Steps
from ashwood.api.hooks import Hooks
from ashwood.engine.registry import contract
from ashwood.records.options import Option, describe
from ashwood.tables.reader import HostTableReader

KINDS = {
    "solver": Solver,
    "estimator": Estimator,
    "sampler": Sampler,
    "reader": Reader,
    "example": Example,
    "simulator": Simulator,
}


@dataclass(frozen=True)
class PluginSource:
    """Where a plugin's code is."""

    name: str
    version: str
    target: str  # An entry point's module, or the path of a single file.
    built_in: bool = False
    is_file: bool = False


@dataclass(frozen=True)
class PluginItem:
    """A method, reader or data set that a plugin offers, as far as it is known without loading the plugin's code."""

    source: PluginSource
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
    families: tuple[str, ...]
    effective_draws: int
    listed: bool
    needs_process: bool


def _import(source: PluginSource) -> Any:
    if not source.is_file:
        module, _, attributes = source.target.partition(":")
        return reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    # Not through importlib, whose bytecode cache misses an edit that keeps the size within the same second.
    single = sys.modules["ashwood_user_plugin"] = types.ModuleType("ashwood_user_plugin")
    single.__file__ = source.target
    exec(compile(Path(source.target).read_bytes(), source.target, "exec"), single.__dict__)
    return single


@cache
def _load(source: PluginSource) -> dict[tuple[str, str], Any]:
    """Each plugin has a manager of its own, so that one failure cannot lose the others' results."""
    plugin, manager, found = _import(source), pluggy.PluginManager("ashwood"), {}
    if (wanted := getattr(plugin, "ASHWOOD_API", API_VERSION)) != API_VERSION:
        raise contract.ContractError(f"It asks for API version {wanted}, and this Ashwood has {API_VERSION}.")
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    manager.check_pending()
    for kind, expected in KINDS.items():
        for loaded in (loaded for given in getattr(manager.hook, f"{kind}s")() for loaded in given):
            contract.expect(loaded, expected, f"fill the list from {kind}s() with")
            if not re.fullmatch(r"\w[\w.-]*", loaded.id) or (kind, loaded.id) in found:
                raise contract.ContractError(f"The id {loaded.id!r} is repeated, or is not letters, digits, . - and _.")
            found[kind, loaded.id] = loaded
    if not found:
        raise contract.ContractError("It offers nothing. Is its hook marked with @hookimpl?")
    return found


def items_of(source: PluginSource) -> tuple[PluginItem, ...]:
    def words(loaded: Any, name: str) -> tuple[str, ...]:
        value = getattr(loaded, name, ())
        return (value,) if isinstance(value, str) else tuple(map(str, value))

    return tuple(
        PluginItem(
            source,
            kind,
            **{name: str(getattr(loaded, name, "")) for name in ("id", "label", "summary", "citation")},
            options=describe(loaded.options) if hasattr(loaded, "options") else (),
            needs=words(loaded, "needs"),
            gives=words(loaded, "gives"),
            suffixes=words(loaded, "suffixes"),
            takes_known_errors=bool(getattr(loaded, "takes_known_errors", False)),
            families=words(loaded, "families"),
            effective_draws=int(getattr(loaded, "effective_draws", 0)),
            listed=bool(getattr(loaded, "listed", True)),
            needs_process=bool(getattr(loaded, "needs_process", False)),
        )
        for (kind, _), loaded in _load(source).items()
    )


def _checked(steps: Any, size: int, check: Callable[[Any], Any]) -> Steps[Any]:
    if not inspect.isgenerator(steps):  # A plain function: it has no progress to show.
        return check(steps)
    with closing(steps):
        while True:
            try:
                progress: Any = next(steps)
            except StopIteration as end:
                return check(end.value)
            yield contract.checked_progress(progress, size)


def perform(
    item: PluginItem, given: Any, options: dict[str, Any], report: Callable[[float], None] | None
) -> Steps[Any]:
    """`given` is a method's data, or a reader's path and settings."""
    loaded = _load(item.source)[item.kind, item.id]
    if item.kind == "reader":
        return loaded.read(*given, HostTableReader(report))
    if item.kind in ("example", "simulator"):
        made = (
            loaded.load(HostTableReader(report)) if item.kind == "example" else loaded.make(loaded.options(**options))
        )
        contract.expect(made, ExampleData, "return")
        return made
    steps = loaded.run(given, loaded.options(**options))
    if item.kind == "solver":
        size = given.X.shape[1]
        return (yield from _checked(steps, size, partial(contract.checked_fit, data=given)))
    if item.kind == "sampler":
        return (yield from _checked(steps, len(given.model.names), partial(contract.checked_samples, asked=given)))
    size = given.chain.points.shape[1] if given.chain else len(given.model.names)
    return (yield from _checked(steps, size, partial(contract.checked_estimate, dimension=size)))
