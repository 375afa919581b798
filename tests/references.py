"""Where the files with known answers lie."""

import json
from pathlib import Path

import pytest

from ashwood_resources import FOLDER

HERE = Path(__file__).parent
PUBLIC = HERE.parents[1] / "shared"


def reference(name):
    """A simulated table or a computed answer, which is always at hand."""
    own = HERE / "reference" / name
    return own if own.exists() else FOLDER / "data" / name


def known(name):
    return json.loads(reference(name).read_bytes())


def public(name):
    """Public data, which is not ours to hand on."""
    if not (path := PUBLIC / name).exists():
        pytest.skip(f"{name} is public data, and there is no folder ../shared")
    return path
