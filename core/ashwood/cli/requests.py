"""From parsed arguments to data and requests."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ashwood.api import ImportSettings, InputError, Table, TableStep
from ashwood.engine.execution.executors import Executor
from ashwood.engine.inputs import files, places
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.batch import for_prior_widths, for_seeds
from ashwood.engine.running.methods import METHOD_KINDS, options_of, sampler_for
from ashwood.records.catalogue import new_id
from ashwood.records.options import Option, with_changes
from ashwood.records.problems import ChainProblem, ModelProblem, ModelText, Problem, RegressionProblem, Roles
from ashwood.records.requests import Request
from ashwood.records.session import DataSet
from ashwood.tables.names import select_columns
from ashwood.tables.roles import named_groups

IMPORT_FLAGS = ("separator", "decimal", "encoding", "header_row", "units_row", "sheet")
READING_FLAGS = ("normalized", "log_posterior", "stored_as", "weight", "burn_in", "box_prior", "jacobian", "nested")
type Part = tuple[DataSet | None, list[Request]]
WIDTHS = Option("prior-widths", "floats", (), above=0)


def _given(arguments: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def import_settings(arguments: Namespace) -> ImportSettings:
    types = {name: kind for kind in ("number", "date", "text", "verbatim") for name in getattr(arguments, kind)}
    return with_changes(ImportSettings(), _given(arguments, IMPORT_FLAGS) | {"types": types})


def second_settings(arguments: Namespace) -> ImportSettings:
    """For a table to join or predict, which may be laid out differently and lack some of the typed columns."""
    return replace(import_settings(arguments), separator=None, header_row=None, units_row=None, sheet=None)


def steps(arguments: Namespace) -> list[TableStep]:
    return [TableStep(kind, text) for kind, text in arguments.steps]


def prepared_data(registry: Registry, place: str, arguments: Namespace) -> DataSet:
    settings = import_settings(arguments)
    return places.prepared(places.open_data(registry, place, settings), settings, steps(arguments))


def _joined_data(registry: Registry, arguments: Namespace) -> DataSet:
    """The first table is transposed before the join. The steps after that may use the columns of both."""
    from ashwood.tables.joining import join_tables

    settings, asked = import_settings(arguments), steps(arguments)
    early = [step for step in asked if step.kind == "transpose"]
    data = places.prepared(places.open_data(registry, arguments.table, settings), ImportSettings(), early)
    assert data.table
    other = places.open_data(registry, arguments.join, settings if data.table.genome else second_settings(arguments))
    assert other.table
    joined = DataSet(
        new_id(), f"{data.name} + {other.name}", join_tables(data.table, other.table, arguments.id or None)
    )
    return places.prepared(joined, settings, [step for step in asked if step not in early])


def executor(arguments: Namespace) -> Executor:
    if arguments.jobs < 0 or (arguments.jobs and arguments.scheduler):
        raise InputError("Give either --jobs, as 1 or more, or --scheduler.")
    return Executor(arguments.jobs, arguments.scheduler)


def names(table: Table, lists: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for listed in lists for name in select_columns(table, listed)))


def grouping_names(table: Table, lists: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for listed in lists for name in named_groups(table, listed)))


def _requests(registry: Registry, problem: Problem, ids: str, arguments: Namespace) -> list[Request]:
    """With several methods, each takes those of the options that it has."""
    if malformed := [pair for pair in arguments.set if "=" not in pair]:
        raise InputError(f"--set takes OPTION=VALUE, not {malformed[0]!r}.")
    given = {
        name.strip().replace("-", "_"): value for name, _, value in (pair.partition("=") for pair in arguments.set)
    }
    methods = [registry.find(METHOD_KINDS[problem.question], word.strip()) for word in dict.fromkeys(ids.split(","))]
    known = [{item.name for item in options_of(each, sampler_for(registry, each, problem, given))} for each in methods]
    unknown = given.keys() - set[str]().union(*known)  # These go to every method, which will refuse them.
    return [
        Request(problem, method.id, {name: given[name] for name in given if name in own | unknown}, arguments.seed)
        for method, own in zip(methods, known, strict=True)
    ]


def regression_requests(registry: Registry, arguments: Namespace, response: str) -> tuple[DataSet, list[Request]]:
    data = _joined_data(registry, arguments) if arguments.join else prepared_data(registry, arguments.table, arguments)
    table = data.table
    assert table
    roles = Roles(
        response,
        None if arguments.predictors is None else names(table, arguments.predictors),
        names(table, arguments.covariates),
        arguments.errors,
        arguments.weights,
        arguments.id.partition("=")[0] if arguments.join else arguments.id,
        names(table, arguments.ignore),
        arguments.missing,
        not arguments.no_intercept,
        not arguments.no_standardize,
        arguments.family,
        None if arguments.groups is None else grouping_names(table, arguments.groups),
        arguments.positive,
        arguments.event,
        arguments.exposure,
        arguments.interactions,
    )
    problem = RegressionProblem(data.id, roles, arguments.cv)
    return replace(data, roles=roles), _requests(registry, problem, arguments.solver, arguments)


def _bounds(pairs: list[str]) -> dict[str, tuple[float, float]]:
    bounds = {}
    for pair in pairs:
        name, _, ends = pair.rpartition("=")
        try:
            low, high = ends.split(":")
            bounds[name] = (float(low or "-inf"), float(high or "inf"))
        except ValueError:
            raise InputError(f"--bound takes NAME=LOW:HIGH, not {pair!r}.") from None
    return bounds


def _unescaped(text: str) -> str:
    return "\\".join(part.replace("\\n", "\n") for part in text.split("\\\\"))


def evidence_requests(registry: Registry, arguments: Namespace) -> list[Part]:
    from ashwood.models.binding import bind
    from ashwood.tables.text.source import read_text

    changes = _given(arguments, (*READING_FLAGS, "parameters")) | (
        {"chain": arguments.chain_column} if arguments.chain_column else {}
    )
    changes |= {"bounds": _bounds(arguments.bound)} if arguments.bound else {}
    if bool(arguments.chain) == bool(arguments.models or arguments.model_text) or (
        arguments.chain and (arguments.data or arguments.prior_widths)
    ):
        raise InputError("Give either model files (with --data TABLE if they need it) or --chain FILE.")
    if arguments.chain:
        groups = files.grouped(map(Path, arguments.chain))
        chains = [
            places.open_draws(registry, list(map(str, paths)), import_settings(arguments), changes, steps(arguments))
            for paths in groups
        ]
        return [
            (data, _repeated(registry, arguments, [ChainProblem(data.id, data.reading)]))
            for data in chains
            if data.reading
        ]
    if changes:
        raise InputError(
            f"--{next(iter(changes)).replace('_', '-')} goes with --chain. For a model's own chain, use --set."
        )
    if arguments.steps and not arguments.data:
        raise InputError(f"--{arguments.steps[0][0]} needs a table (--data).")
    data = prepared_data(registry, arguments.data, arguments) if arguments.data else None
    paths = [Path(name) for name in dict.fromkeys(arguments.models)]
    stems = [path.stem for path in paths]
    texts = [
        (path.stem if stems.count(path.stem) == 1 else f"{path.parent.name}/{path.name}", read_text(path))
        for path in paths
    ]
    texts += [(f"model {index}", _unescaped(text)) for index, text in enumerate(arguments.model_text, 1)]
    problems = []
    for name, text in texts:
        try:
            bind(text, data.table if data else None)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        problems.append(ModelProblem(ModelText(new_id(), name, text, data.id if data else "")))
    return [(data, _repeated(registry, arguments, problems))]


def _repeated(registry: Registry, arguments: Namespace, problems: Sequence[Problem]) -> list[Request]:
    requests = [request for each in problems for request in _requests(registry, each, arguments.estimator, arguments)]
    if arguments.repeat < 1:
        raise InputError("--repeat must be at least 1.")
    if arguments.prior_widths:
        requests = for_prior_widths(requests, WIDTHS.parse(arguments.prior_widths))
    return for_seeds(requests, arguments.repeat, arguments.seed)
