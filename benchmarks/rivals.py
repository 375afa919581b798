"""The peers, each in an environment of its own under .peers. They are only ever run, never imported."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from measuring import HERE

PEERS = Path(os.environ.get("ASHWOOD_PEERS") or HERE / ".peers")


def _create_environment(name, *packages):
    if not (conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)):
        sys.exit("The peers need conda-forge. Install micromamba, mamba or conda first.")
    command = [conda, "create", "-qy", "-p", PEERS / name, "-c", "conda-forge", *packages]
    subprocess.run(command, check=True, stdout=sys.stderr)


@cache
def _rscript():
    if not (program := PEERS / "r" / "bin" / "Rscript").exists():
        _create_environment("r", "r-glmnet", "r-susier")
    return program


@cache
def _python():
    if not (PEERS / "python" / "ready").exists():
        shutil.rmtree(PEERS / "python", ignore_errors=True)
        _create_environment("python", "python=3.12", "pip")  # harmonic does not build on 3.14.
        subprocess.run(
            [PEERS / "python" / "bin" / "pip", "install", "-q", "harmonic", "nautilus-sampler", "dynesty", "emcee"],
            check=True,
        )
        (PEERS / "python" / "ready").touch()
    return PEERS / "python" / "bin" / "python"


def regression(X, Y, X_test, *methods, family="gaussian"):
    """For each method its seconds and linear predictors for the first response, and susie's sets for every response."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, matrix in {"X": X, "Y": Y, "X_test": X_test}.items():
            (folder / file).write_bytes(np.asarray(matrix, np.float64).tobytes("F"))
        sizes = map(str, (*X.shape, len(X_test), Y.size // len(X)))
        subprocess.run(
            [_rscript(), HERE / "peers" / "regression.R", folder, *sizes, family, *methods],
            check=True,
            capture_output=True,
        )
        found = {method: (float((numbers := np.fromfile(folder / method))[0]), numbers[1:]) for method in methods}
        lines = (folder / "sets").read_text().splitlines() if "susie" in methods else []
    return found | {"sets": [[list(map(int, members.split(","))) for members in line.split()] for line in lines]}


def evidence(*words):
    done = subprocess.run(
        [_python(), HERE / "peers" / "evidence.py", *map(str, words)], check=True, capture_output=True, text=True
    )
    found = json.loads(done.stdout.splitlines()[-1])
    return found["seconds"], found["ln_z"]
