"""Tables or runs by id, of which some may still lie unread in a file."""

import uuid
from abc import abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any, Protocol, Self

_DAMAGED = "damaged"  # Ends the revision of what could be read of a damaged item.


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def new_revision() -> str:
    """Later ones sort later."""
    return uuid.uuid7().hex


def free_name(taken: Container[str], preferred: Iterable[str], numbered: Callable[[int], str]) -> str:
    """The first preferred name that is free, or else the first numbered one, counting from 2."""
    return next(name for name in chain(preferred, map(numbered, count(2))) if name not in taken)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What is known of an item without reading it."""

    id: str
    name: str
    revision: str = field(default_factory=new_revision)  # New with every change, so equal ones mean equal items.
    size: int = 0  # In bytes, once it is in a file.

    @property
    def is_damaged(self) -> bool:
        return self.revision.endswith(_DAMAGED)


class Store[Item](Protocol):
    """Where unread items lie."""

    def has_read(self, entry: Any) -> bool: ...

    def proved_damaged(self, entry: Any) -> bool: ...

    def read(self, entry: Any, keep: bool = True) -> Item: ...

    def outline(self, entry: Any) -> Item: ...


class Catalogue[Listed: Entry, Item](Mapping[str, Item]):
    """Immutable, and in the order of creation. To look through it without reading everything, use `entries`."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        listed = [(self.entry_for(item), item) for item in items]
        self.entries: dict[str, Listed] = {entry.id: entry for entry, _ in listed}
        self._items: dict[str, Item] = {entry.revision: item for entry, item in listed}
        self._stores: dict[str, Store[Item]] = {}  # By revision, as the items are.

    @staticmethod
    @abstractmethod
    def entry_for(item: Item) -> Listed: ...

    @classmethod
    def _of(cls, entries: dict[str, Listed], items: dict[str, Item], stores: dict[str, Store[Item]]) -> Self:
        made, wanted = cls(), [entry.revision for entry in entries.values()]
        made.entries = entries
        made._items = {revision: items[revision] for revision in wanted if revision in items}
        made._stores = {revision: stores[revision] for revision in wanted if revision not in items}
        return made

    def with_revisions(self, revision_of: Callable[[str], str]) -> Self:
        """`revision_of` gives one for an id."""
        entries = {key: replace(entry, revision=revision_of(key)) for key, entry in self.entries.items()}
        return self._of(entries, {entry.revision: self[key] for key, entry in entries.items()}, {})

    @classmethod
    def stored(cls, entries: list[Listed], store: Store[Item]) -> Self:
        return cls._of({entry.id: entry for entry in entries}, {}, {entry.revision: store for entry in entries})

    def __or__(self, other: Self) -> Self:
        """As for dictionaries: the other's items win, and new ones come last."""
        if not other:
            return self
        return self._of(self.entries | other.entries, self._items | other._items, self._stores | other._stores)

    def only(self, keys: Iterable[str]) -> Self:
        """In the order given. Keys that it lacks are passed over."""
        return self._of({key: self.entries[key] for key in keys if key in self}, self._items, self._stores)

    def as_read(self) -> Self:
        """An item that has proved damaged is listed as what could be read of it."""
        listed = ((key, entry, self.store_of(key)) for key, entry in self.entries.items())
        remains = type(self)(self[key] for key, entry, store in listed if store and store.proved_damaged(entry))
        return self | remains.with_revisions(lambda key: f"{self.entries[key].revision}{_DAMAGED}")

    def with_entry(self, key: str) -> tuple[Item, Listed]:
        """The item, and its entry as it is once read. Only reading shows whether it is damaged."""
        return self[key], self.only([key]).as_read().entries[key]

    def store_of(self, key: str) -> Store[Item] | None:
        return self._stores.get(self.entries[key].revision)

    def unread(self, keys: Iterable[str]) -> list[Listed]:
        listed = ((self.entries[key], self.store_of(key)) for key in keys if key in self)
        return [entry for entry, store in listed if store and not store.has_read(entry)]

    def outline(self, key: str) -> Item:
        """The item, though perhaps without its table or its results. That is quick, whatever its size."""
        store = self.store_of(key)
        return store.outline(self.entries[key]) if store else self[key]

    def one_by_one(self) -> Iterator[Item]:
        """Every item, without keeping them all in memory."""
        for key, entry in self.entries.items():
            store = self.store_of(key)
            yield store.read(entry, keep=False) if store else self[key]

    def __getitem__(self, key: str) -> Item:
        entry, store = self.entries[key], self.store_of(key)
        return store.read(entry) if store else self._items[entry.revision]

    def __contains__(self, key: object) -> bool:
        return key in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)
