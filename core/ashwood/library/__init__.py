"""Ashwood from Python."""

from ashwood.api import InputError
from ashwood.library.functions import compare, evidence, evidence_from_chain, fit, open_session, read_table, share

__all__ = ["InputError", "compare", "evidence", "evidence_from_chain", "fit", "open_session", "read_table", "share"]
