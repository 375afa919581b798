"""Which plugins there are, and what they offer."""

import json
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata

from ashwood.api import InputError, finish, listing
from ashwood.engine import isolation, plugin_host
from ashwood.engine.folders import plugin_folder, user_folder
from ashwood.engine.plugin_host import Offer, Source
from ashwood.storage.atomic import write_text

GROUP = "ashwood"


@dataclass(frozen=True)
class Plugin:
    source: Source
    offers: tuple[Offer, ...] = ()
    error: str | None = None
    traceback: str = ""
    disabled: bool = False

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
    sources = [Source(f"ashwood.{point.name}", version(), point.value, built_in=True) for point in points]
    return tuple(Plugin(source, plugin_host.offers(source)) for source in sources)


def _other_sources() -> list[Source]:
    installed = metadata.distributions(path=[entry for entry in sys.path if entry not in ("", ".", os.getcwd())])
    points = [(point, package) for package in installed for point in package.entry_points.select(group=GROUP)]
    sources = {Source(point.name, own.version, point.value) for point, own in points if own.name != "ashwood"}
    files = [path for path in sorted(plugin_folder().glob("*.py")) if not path.name.startswith((".", "_"))]
    return sorted(sources, key=repr) + [Source(path.stem, "", str(path), is_file=True) for path in files]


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

        def discover(source: Source) -> Plugin:
            if source.name in disabled:
                return Plugin(source, disabled=True)
            try:
                return Plugin(source, finish(isolation.discover(source), lambda _: report(0.0)))
            except (isolation.PluginError, InputError) as error:
                return Plugin(source, error=str(error), traceback=getattr(error, "traceback", ""))

        owners = {(offer.kind, offer.id): plugin.source.name for plugin in _built_in() for offer in plugin.offers}
        with self._lock, ThreadPoolExecutor(4, "ashwood-discover") as pool:
            others = []
            for plugin in pool.map(discover, _other_sources()):
                if taken := next((offer for offer in plugin.offers if (offer.kind, offer.id) in owners), None):
                    error = f"The {taken.kind} id {taken.id} is already taken by {owners[taken.kind, taken.id]}."
                    plugin = replace(plugin, offers=(), error=error)
                owners |= {(offer.kind, offer.id): plugin.source.name for offer in plugin.offers}
                others.append(plugin)
            self._others = tuple(others)

    def plugins(self, wait: bool = True) -> tuple[Plugin, ...]:
        """Without `wait`, only those that are known so far."""
        if wait:
            with self._lock:
                if self._others is None:
                    self.reload()
        return (*_built_in(), *(self._others or ()))

    def offers(self, kind: str, wait: bool = True) -> list[Offer]:
        found = [offer for plugin in self.plugins(wait) for offer in plugin.offers if offer.kind == kind]
        leading = {offer.source for offer in found if offer.id == "auto"}
        return sorted(found, key=lambda offer: offer.source not in leading)

    def find(self, kind: str, wanted: str) -> Offer:
        for wait in (False, True):
            for offer in self.offers(kind, wait):
                if offer.id == wanted:
                    return offer
        known = listing([offer.id for offer in self.offers(kind)], 30)
        broken = [
            f" The plugin {p.source.name} is not loaded: {p.error or 'it is disabled.'}"
            for p in self.plugins()
            if not p.offers
        ]
        raise InputError(f"There is no {kind} {wanted!r}. There are {known}.{''.join(broken[:3])}")
