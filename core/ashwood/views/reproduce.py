"""A run as a command, or as Python, that reproduces it."""

import dataclasses
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from ashwood.api import ChainReading, ImportSettings
from ashwood.engine.options import as_text
from ashwood.records.requests import Roles
from ashwood.records.session import DataSet, Run


def _changed(record: Any, default: Any) -> dict[str, Any]:
    return {
        field.name: value
        for field in dataclasses.fields(record)
        if (value := getattr(record, field.name)) != getattr(default, field.name)
    }


def needs_session(run: Run, origin: Path | None) -> bool:
    """Whether the text must refer to a saved session, because no file of the user's holds all that it needs."""
    return (
        bool(run.request.table and origin is None)
        or bool(run.request.earlier)
        or "truth" in run.request.options.values()
    )


def _source(data: DataSet | None, origin: Path | None, session: Path | None) -> tuple[str, dict[str, Any]]:
    if data is None:
        return "", {}
    if origin is None:
        return f"{session}#{data.id}", {}
    return str(origin), _changed(
        data.table.settings, ImportSettings()
    ) if data.table and data.table.settings and not data.reading else {}


def _flags(values: dict[str, Any]) -> list[str]:
    """The equals sign keeps a value that starts with a dash from being read as a flag."""
    words = []
    for name, value in values.items():
        if name == "types":
            words += [f"--{kind}={column}" for column, kind in value.items()]
        elif name == "bounds":
            words += [f"--bound={column}={low!r}:{high!r}" for column, (low, high) in value.items()]
        elif isinstance(value, tuple):
            flag = "ignore" if name == "ignored" else name
            words += [
                f"--{flag}={item}" for item in (value if any("," in item for item in value) else [",".join(value)])
            ]
        elif name in ("intercept", "standardize"):
            words.append(f"--no-{name}")
        elif name in ("nested", "normalized", "box_prior"):
            words.append(f"--{name.replace('_', '-')}")
        elif name == "chain":
            words.append(f"--chain-column={value}")
        elif name != "source" and value is not None:
            words.append(f"--{name.replace('_', '-')}={as_text(value)}")
    return words


def as_command(run: Run, data: DataSet | None, origin: Path | None, session: Path | None) -> str:
    request = run.request
    place, settings = _source(data, None if needs_session(run, origin) else origin, session)
    words = [f"--set={name}={as_text(value)}" for name, value in request.options.items() if value is not None]
    words = [*_flags(settings), *words, f"--seed={request.seed}"]
    if request.earlier:
        words = ["show", str(session), f"--again={run.id}"]
    elif request.roles:
        words = [
            "fit",
            place,
            *_flags(_changed(request.roles, Roles())),
            f"--solver={request.method}",
            *words,
            *[f"--cv={request.folds}"] * bool(request.folds),
        ]
    elif request.model:
        width = [f"--prior-widths={request.prior_width!r}"] * (request.prior_width != 1)
        text = request.model.text.replace("\\", "\\\\").replace("\n", "\\n")  # One line, which every shell can take.
        words = [
            "evidence",
            f"--model-text={text}",
            *[f"--data={place}"] * bool(place),
            f"--estimator={request.method}",
            *words,
            *width,
        ]
    else:
        words = [
            "evidence",
            "--chain",
            place,
            *_flags(_changed(request.reading, ChainReading())),
            f"--estimator={request.method}",
            *words,
        ]
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(["ashwood", *words])


def as_python(run: Run, data: DataSet | None, origin: Path | None, session: Path | None) -> str:
    def call(function: str, *first: str, **named: Any) -> str:
        return (
            f"ashwood.{function}(\n"
            + "".join(f"    {part},\n" for part in (*first, *(f"{name}={value!r}" for name, value in named.items())))
            + ")"
        )

    request = run.request
    place, settings = _source(data, origin, session)
    shared = {
        "seed": request.seed,
        "options": {name: value for name, value in request.options.items() if value is not None},
    }
    lines = [
        "import ashwood",
        "",
        *[f"table = {call('read_table', repr(place), **settings)}"] * bool(place and not request.reading),
    ]
    if request.roles:
        roles = _changed(request.roles, Roles())
        roles |= {"cv": request.folds} if request.folds else {}
        roles |= {"earlier": request.earlier} if request.earlier else {}
        roles |= (
            {"truth": data.truth.coefficients} if data and data.truth and "truth" in request.options.values() else {}
        )
        result = call("fit", "table", repr(roles.pop("response")), solver=request.method, **roles, **shared)
    elif request.model:
        width = {"prior_width": request.prior_width} if request.prior_width != 1 else {}
        result = call(
            "evidence",
            repr(request.model.text),
            "table" if place else "None",
            estimator=request.method,
            **width,
            **shared,
        )
    else:
        lines.insert(0, "from math import inf  # noqa: F401")
        result = call(
            "evidence_from_chain",
            repr(place),
            estimator=request.method,
            **_changed(request.reading, ChainReading()),
            **shared,
        )
    return "\n".join([*lines, f"result = {result}", "print(result)", ""])
