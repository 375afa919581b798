"""Ashwood from Python."""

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
