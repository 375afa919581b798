"""A run as a command, or as Python, that reproduces it."""

import dataclasses
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, assert_never

from ashwood.api import ChainReading, ImportSettings
from ashwood.records.options import as_text
from ashwood.records.problems import ChainProblem, ModelProblem, RegressionProblem, Roles
from ashwood.records.provenance import truth_of
from ashwood.records.session import DataSet, Run, Session


def _changed(record: Any, default: Any) -> dict[str, Any]:
    return {
        field.name: value
        for field in dataclasses.fields(record)
        if (value := getattr(record, field.name)) != getattr(default, field.name)
    }


def _starts_from_earlier(run: Run) -> bool:
    return isinstance(run.problem, RegressionProblem) and bool(run.problem.earlier)


def _given_options(run: Run) -> dict[str, Any]:
    return {name: value for name, value in run.request.options.items() if value is not None}


def needs_session(run: Run, origin: Path | None) -> bool:
    """Whether the text must refer to a saved session, because no file of the user's holds all that it needs."""
    lacks_file = bool(run.problem.table and origin is None)
    return lacks_file or _starts_from_earlier(run) or "truth" in run.request.options.values()


def _source(data: DataSet | None, origin: Path | None, file: Path | None) -> tuple[str, dict[str, Any]]:
    if data is None:
        return "", {}
    if origin is None:
        return f"{file}#{data.id}", {}
    settings = data.table.settings if data.table and not data.reading else None
    steps = [(step.kind, step.text) for step in data.table.steps] if data.table else []
    return str(origin), (_changed(settings, ImportSettings()) if settings else {}) | ({"steps": steps} if steps else {})


def _flags(values: dict[str, Any]) -> list[str]:
    """The equals sign keeps a value that starts with a dash from being read as a flag."""
    words = []
    for name, value in values.items():
        if name == "types":
            words += [f"--{kind}={column}" for column, kind in value.items()]
        elif name == "steps":
            words += [f"--{kind}={text}" if text else f"--{kind}" for kind, text in value]
        elif name == "bounds":
            words += [f"--bound={column}={low!r}:{high!r}" for column, (low, high) in value.items()]
        elif name == "groups" and not value:
            words.append("--groups=none")
        elif isinstance(value, tuple):
            flag = "ignore" if name == "ignored" else name
            words += [
                f"--{flag}={item}" for item in (value if any("," in item for item in value) else [",".join(value)])
            ]
        elif name in ("intercept", "standardize"):
            words.append(f"--no-{name}")
        elif name in ("nested", "normalized", "box_prior", "interactions"):
            words.append(f"--{name.replace('_', '-')}")
        elif name == "chain":
            words.append(f"--chain-column={value}")
        elif name != "source" and value is not None:
            words.append(f"--{name.replace('_', '-')}={as_text(value)}")
    return words


def _words(run: Run, place: str, shared: list[str]) -> list[str]:
    method = run.request.method
    match problem := run.problem:
        case RegressionProblem():
            folds = [f"--cv={problem.folds}"] if problem.folds else []
            return ["fit", place, *_flags(_changed(problem.roles, Roles())), f"--solver={method}", *shared, *folds]
        case ModelProblem():
            text = problem.model.text.replace("\\", "\\\\").replace("\n", "\\n")  # One line, for any shell.
            data = [f"--data={place}"] if place else []
            width = [] if problem.prior_width == 1 else [f"--prior-widths={problem.prior_width!r}"]
            return ["evidence", f"--model-text={text}", *data, f"--estimator={method}", *shared, *width]
        case ChainProblem():
            reading = _flags(_changed(problem.reading, ChainReading()))
            return ["evidence", "--chain", place, *reading, f"--estimator={method}", *shared]
        case _:
            assert_never(problem)


def as_command(session: Session, run: Run, origin: Path | None, file: Path | None) -> str:
    """`origin` is the file that the run's table came from, and `file` is the session's."""
    data = session.tables.get(run.problem.table)
    place, settings = _source(data, None if needs_session(run, origin) else origin, file)
    options = [f"--set={name}={as_text(value)}" for name, value in _given_options(run).items()]
    shared = [*_flags(settings), *options, f"--seed={run.request.seed}"]
    words = ["show", str(file), f"--again={run.id}"] if _starts_from_earlier(run) else _words(run, place, shared)
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(["ashwood", *words])


def _call(function: str, *first: str, **named: Any) -> str:
    arguments = (*first, *(f"{name}={value!r}" for name, value in named.items()))
    return f"ashwood.{function}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"


def as_python(session: Session, run: Run, origin: Path | None, file: Path | None) -> str:
    place, settings = _source(session.tables.get(run.problem.table), origin, file)
    method, shared = run.request.method, {"seed": run.request.seed, "options": _given_options(run)}
    lines = ["import ashwood", ""]
    reading_the_table = [f"table = {_call('read_table', repr(place), **settings)}"] if place else []
    match problem := run.problem:
        case RegressionProblem():
            roles = _changed(problem.roles, Roles())
            roles |= {"cv": problem.folds} if problem.folds else {}
            roles |= {"earlier": problem.earlier} if problem.earlier else {}
            if "truth" in run.request.options.values() and (truth := truth_of(session, problem)):
                roles["truth"] = truth.coefficients
            lines += reading_the_table
            call = _call("fit", "table", repr(roles.pop("response")), solver=method, **roles, **shared)
        case ModelProblem():
            width = {} if problem.prior_width == 1 else {"prior_width": problem.prior_width}
            lines += reading_the_table
            call = _call(
                "evidence", repr(problem.model.text), "table" if place else "None", estimator=method, **width, **shared
            )
        case ChainProblem():
            lines.insert(0, "from math import inf  # noqa: F401")
            reading = _changed(problem.reading, ChainReading())
            lines += reading_the_table if settings else []
            call = _call(
                "evidence_from_chain", "table" if settings else repr(place), estimator=method, **reading, **shared
            )
        case _:
            assert_never(problem)
    return "\n".join([*lines, f"result = {call}", "print(result)", ""])
