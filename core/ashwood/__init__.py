"""Which predictors matter, and which model do the data support? See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ashwood.api import InputError
    from ashwood.library.functions import (
        compare,
        describe,
        evidence,
        evidence_from_chain,
        fit,
        open_session,
        read_table,
        share,
    )

__all__ = [
    "InputError",
    "compare",
    "describe",
    "evidence",
    "evidence_from_chain",
    "fit",
    "open_session",
    "read_table",
    "share",
]


def __getattr__(name: str) -> Any:
    """On first use, so that the command's help and a plugin's process start quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'ashwood' has no attribute {name!r}")
    return getattr(import_module("ashwood.api" if name == "InputError" else "ashwood.library.functions"), name)
