"""Which plugins there are, and what they offer."""

import json
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib import metadata

from ashwood.api import InputError, finish, listing
from ashwood.engine.registry import hosting, isolation
from ashwood.engine.registry.hosting import PluginItem, PluginSource
from ashwood.system.atomic import write_text
from ashwood.system.folders import plugin_folder, user_folder
from ashwood.system.log import log_failure

GROUP = "ashwood"


class MissingItemError(InputError):
    """No plugin that is loaded offers it."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class Plugin:
    source: PluginSource
    items: tuple[PluginItem, ...] = ()
    error: str | None = None
    traceback: str = ""
    disabled: bool = False

    @property
    def listed(self) -> list[PluginItem]:
        return [item for item in self.items if item.listed]

    @property
    def state(self) -> str:
        return "disabled" if self.disabled else "failed" if self.error else "loaded"

    @property
    def origin(self) -> str:
        return "built in" if self.source.built_in else self.source.target


@cache
def version() -> str:
    return metadata.version("ashwood")


@cache
def _built_in() -> tuple[Plugin, ...]:
    points = metadata.distribution("ashwood").entry_points.select(group=GROUP)
    sources = [PluginSource(f"ashwood.{point.name}", version(), point.value, built_in=True) for point in points]
    return tuple(Plugin(source, hosting.items_of(source)) for source in sources)


def built_in_item(kind: str, wanted: str) -> PluginItem:
    """Whether or not it is listed."""
    return next(item for plugin in _built_in() for item in plugin.items if (item.kind, item.id) == (kind, wanted))


@lru_cache(1)
def _installed(folders: tuple[tuple[str, int], ...]) -> set[PluginSource]:
    """Each folder comes with the time at which it changed. To look takes longer than to read most files."""
    installed = metadata.distributions(path=[folder for folder, _ in folders])
    points = [(point, package) for package in installed for point in package.entry_points.select(group=GROUP)]
    return {PluginSource(point.name, own.version, point.value) for point, own in points if own.name != "ashwood"}


def _other_sources() -> list[PluginSource]:
    folders = [entry for entry in sys.path if entry not in ("", ".", os.getcwd()) and os.path.exists(entry)]
    sources = _installed(tuple((folder, os.stat(folder).st_mtime_ns) for folder in folders))
    files = [path for path in sorted(plugin_folder().glob("*.py")) if not path.name.startswith((".", "_"))]
    return sorted(sources, key=repr) + [PluginSource(path.stem, "", str(path), is_file=True) for path in files]


def _disabled() -> set[str]:
    path = user_folder("config") / "disabled-plugins.json"
    try:
        return set(json.loads(path.read_bytes())) if path.exists() else set()
    except (ValueError, TypeError) as error:
        raise InputError(f"The list of disabled plugins is damaged. Delete {path}.") from error


def set_disabled(name: str, disabled: bool) -> None:
    names = _disabled() | {name} if disabled else _disabled() - {name}
    user_folder("config").mkdir(parents=True, exist_ok=True)
    write_text(user_folder("config") / "disabled-plugins.json", json.dumps(sorted(names)))


class Registry:
    """Third-party plugins are discovered in child processes, and only once they are needed."""

    def __init__(self) -> None:
        self._others: tuple[Plugin, ...] | None = None
        self._lock = threading.RLock()

    def reload(self, report: Callable[[float], None] = lambda _: None) -> None:
        """`report` may raise to cancel."""
        disabled = _disabled()

        def discover(source: PluginSource) -> Plugin:
            if source.name in disabled:
                return Plugin(source, disabled=True)
            try:
                return Plugin(source, finish(isolation.discover(source), lambda _: report(0.0)))
            except (isolation.PluginError, InputError) as error:
                log_failure(f"Loading the plugin {source.name}", error)
                return Plugin(source, error=str(error), traceback=getattr(error, "traceback", ""))

        # Nothing chooses a reader by its id, so a plugin may have that of a built-in one.
        own = (item for plugin in _built_in() for item in plugin.items if item.kind != "reader")
        owners = {(item.kind, item.id): item.source.name for item in own}
        with self._lock, ThreadPoolExecutor(4, "ashwood-discover") as pool:
            others = []
            for plugin in pool.map(discover, _other_sources()):
                if taken := next((item for item in plugin.items if (item.kind, item.id) in owners), None):
                    error = f"The {taken.kind} id {taken.id} is already taken by {owners[taken.kind, taken.id]}."
                    plugin = replace(plugin, items=(), error=error)
                owners |= {(item.kind, item.id): plugin.source.name for item in plugin.items}
                others.append(plugin)
            self._others = tuple(others)

    def plugins(self, wait: bool = True) -> tuple[Plugin, ...]:
        """Without `wait`, only those that are known so far."""
        if wait:
            with self._lock:
                if self._others is None:
                    self.reload()
        return (*_built_in(), *(self._others or ()))

    def items(self, kind: str, wait: bool = True) -> list[PluginItem]:
        found = [item for plugin in self.plugins(wait) for item in plugin.listed if item.kind == kind]
        leading = {item.source for item in found if item.id == "auto"}
        return sorted(found, key=lambda item: item.source not in leading)

    def find(self, kind: str, wanted: str) -> PluginItem:
        for wait in (False, True):
            for item in self.items(kind, wait):
                if item.id == wanted:
                    return item
        known = listing([item.id for item in self.items(kind)], 30)
        broken = [
            f" The plugin {p.source.name} is not loaded: {p.error or 'it is disabled.'}"
            for p in self.plugins()
            if not p.items
        ]
        raise MissingItemError(f"There is no {kind} {wanted!r}. There are {known}.{''.join(broken[:3])}", kind)
