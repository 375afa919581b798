"""Refuses work that would not fit in this machine's memory."""

import psutil

from ashwood.api import InputError


def check_memory(needed: float, what: str, advice: str) -> None:
    if needed > 2**27 and needed > (available := psutil.virtual_memory().available):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB is free. {advice}"
        )
