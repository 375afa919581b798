"""How a method declares its options."""

import dataclasses


def option[Value](
    default: Value,
    help: str,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    above: float | None = None,
    advanced: bool = False,
) -> Value:
    """A field of an options dataclass, with its help text and limits. `above` excludes its bound.

    The field's type may be bool, int, float, str, a Literal of strings, tuple[int, ...], tuple[float, ...], or one
    of these `| None`. Advanced options are folded away in the window.
    """
    details = {"help": help, "minimum": minimum, "maximum": maximum, "above": above, "advanced": advanced}
    return dataclasses.field(default=default, metadata=details)


@dataclasses.dataclass(frozen=True)
class NoOptions:
    """For a method that has none."""
