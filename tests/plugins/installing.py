"""Builds plugin packages and installs them beside Ashwood, without touching its environment."""

import os
import re
import subprocess
import sys

from support import ROOT


def install(folders, target, monkeypatch):
    command = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--no-cache-dir",
    ]
    subprocess.run([*command, "--target", target, *folders], check=True, capture_output=True)
    monkeypatch.syspath_prepend(target)
    monkeypatch.setenv("PYTHONPATH", os.fspath(target))


def tutorial(number=0):
    """The manual's solver, or its sampler."""
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "plugins.md").read_text("utf-8"), re.DOTALL)[number]


def solver(body, name="theirs"):
    """A plugin whose solver has this one-line or indented body."""
    return f"""import ctypes, os, subprocess, sys, time
import numpy as np
from ashwood.api import *
def fit(data, options):
    yield Progress(1, values={{"process": os.getpid()}})
    {body}
@hookimpl
def solvers():
    return [Solver("{name}", "{name}", fit)]
"""
