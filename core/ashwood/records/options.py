"""An options dataclass as plain data, from which come the form, `--set`, validation and help."""

import dataclasses
import math
import types
import typing
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ashwood.api import InputError, listing

KINDS: dict[Any, str] = {
    bool: "bool",
    int: "int",
    float: "float",
    str: "str",
    tuple[int, ...]: "ints",
    tuple[float, ...]: "floats",
}
TRUTH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@dataclasses.dataclass(frozen=True)
class Option:
    name: str
    kind: str  # One of KINDS, or "choice".
    default: Any
    optional: bool = False
    choices: tuple[str, ...] = ()
    help: str = ""
    minimum: float | None = None
    maximum: float | None = None
    above: float | None = None
    advanced: bool = False

    def parse(self, given: Any) -> Any:
        """A valid value, from a value or from text."""
        word = str(given).strip().lower()
        unset = self.kind != "str" and word in ("none", "auto") and word not in self.choices
        if self.optional and (given is None or word == "" or unset):
            return None
        if self.kind == "str":
            return str(given)
        if self.kind in ("bool", "choice"):
            allowed: dict[str, Any] = (
                TRUTH if self.kind == "bool" else {choice.lower(): choice for choice in self.choices}
            )
            if word not in allowed:
                raise self._wrong(given, " or ".join(self.choices or ("true", "false")))
            return allowed[word]
        if self.kind in ("int", "float"):
            return self._number(given)
        items = word.strip("()[]").replace(",", " ").split() if isinstance(given, str | int | float) else given
        return tuple(self._number(item) for item in items)

    def _number(self, given: Any) -> float:
        whole = self.kind.startswith("int")
        try:
            value = float(given)
        except TypeError, ValueError:
            value = math.nan
        if not math.isfinite(value) or isinstance(given, bool) or (whole and value % 1):
            raise self._wrong(given, "a whole number" if whole else "a number, with a point as its decimal mark")
        if self.minimum is not None and value < self.minimum:
            raise self._wrong(given, f"at least {self.minimum:,}")
        if self.maximum is not None and value > self.maximum:
            raise self._wrong(given, f"at most {self.maximum:,}")
        if self.above is not None and value <= self.above:
            raise self._wrong(given, f"above {self.above:,}")
        return int(value) if whole else value

    def _wrong(self, given: Any, wanted: str) -> InputError:
        return InputError(f"The option {self.name} must be {wanted}, not {given!r}.")


def as_text(value: Any) -> str:
    """What `Option.parse` reads back as the same value."""
    if isinstance(value, tuple | list):
        return ",".join(map(as_text, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _meant(hint: Any) -> Any:
    """What an alias of the `type` statement stands for."""
    return _meant(hint.__value__) if isinstance(hint, typing.TypeAliasType) else hint


def describe(options: type, only_documented: bool = False) -> tuple[Option, ...]:
    hints, found = typing.get_type_hints(options), []
    for field in dataclasses.fields(options):
        if only_documented and not field.metadata:
            continue
        hint, optional = _meant(hints[field.name]), False
        if isinstance(hint, types.UnionType):
            others = [member for member in typing.get_args(hint) if member is not type(None)]
            hint, optional = _meant(others[0]) if len(others) == 1 else hint, True
        choices = typing.get_args(hint) if typing.get_origin(hint) is Literal else ()
        kind = "choice" if choices and all(isinstance(choice, str) for choice in choices) else KINDS.get(hint)
        if kind is None or field.default is dataclasses.MISSING:
            raise TypeError(f"The option {field.name} needs a default, and a type that ashwood.api.option lists.")
        details = {key: field.metadata[key] for key in Option.__annotations__ if key in field.metadata}
        option = Option(field.name, kind, None, optional, choices, **details)
        found.append(dataclasses.replace(option, default=option.parse(field.default)))
    return tuple(found)


def with_defaults(options: Iterable[Option], given: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """Every option's value: the given ones checked, and defaults for the rest."""
    known = {option.name: option for option in options}
    values = {name: option.default for name, option in known.items()}
    for name, value in given.items():
        if (option := known.get(name.strip().replace("-", "_"))) is None:
            others = f"Its options are {listing(list(known), 30)}." if known else "It has none."
            raise InputError(f"{owner} has no option {name!r}. {others}")
        values[option.name] = option.parse(value)
    return values


def with_changes[Record: Any](record: Record, changes: Mapping[str, Any]) -> Record:
    """A dataclass of settings with some of them changed. Those that are declared as options are checked."""
    known = {option.name: option for option in describe(type(record), only_documented=True)}
    if unknown := set(changes) - {field.name for field in dataclasses.fields(record)}:
        raise InputError(f"There is no setting {min(unknown)!r}. There are {listing(list(known), 30)}.")
    parsed = {name: known[name].parse(value) if name in known else value for name, value in changes.items()}
    return dataclasses.replace(record, **parsed)
