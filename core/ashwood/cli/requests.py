"""From parsed arguments to data and requests."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from ashwood.api import ImportSettings, InputError, Table
from ashwood.engine import files, sessions
from ashwood.engine.batch import Item, for_prior_widths, for_seeds
from ashwood.engine.executors import Executor
from ashwood.engine.methods import options_of
from ashwood.engine.options import Option, with_changes
from ashwood.engine.registry import Registry
from ashwood.records.catalogue import new_id
from ashwood.records.names import select_columns
from ashwood.records.requests import ModelText, Request, Roles
from ashwood.records.session import DataSet

IMPORT_FLAGS = ("separator", "decimal", "encoding", "header_row", "units_row", "sheet")
READING_FLAGS = ("normalized", "log_posterior", "stored_as", "weight", "burn_in", "box_prior", "jacobian", "nested")
type Part = tuple[DataSet | None, list[Item]]
WIDTHS = Option("prior-widths", "floats", (), above=0)


def _given(arguments: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def import_settings(arguments: Namespace) -> ImportSettings:
    types = dict.fromkeys(arguments.number, "number") | dict.fromkeys(arguments.text, "text")
    return with_changes(ImportSettings(), _given(arguments, IMPORT_FLAGS) | {"types": types})


def second_settings(arguments: Namespace) -> ImportSettings:
    """For a table to join or predict, which may be laid out differently and lack some of the typed columns."""
    return replace(import_settings(arguments), separator=None, header_row=None, units_row=None, sheet=None)


def executor(arguments: Namespace) -> Executor:
    if arguments.jobs < 0 or (arguments.jobs and arguments.scheduler):
        raise InputError("Give either --jobs, as 1 or more, or --scheduler.")
    return Executor(arguments.jobs, arguments.scheduler)


def names(table: Table, lists: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for listed in lists for name in select_columns(table, listed)))


def _items(registry: Registry, kind: str, ids: str, arguments: Namespace, request: Request) -> list[Item]:
    """With several methods, each takes those of the options that it has."""
    if malformed := [pair for pair in arguments.set if "=" not in pair]:
        raise InputError(f"--set takes OPTION=VALUE, not {malformed[0]!r}.")
    given = {
        name.strip().replace("-", "_"): value for name, _, value in (pair.partition("=") for pair in arguments.set)
    }
    offers = [registry.find(kind, word.strip()) for word in dict.fromkeys(ids.split(","))]
    known = [{option.name for option in options_of(offer, request.model is not None)} for offer in offers]
    return [
        Item(
            offer,
            replace(
                request,
                method=offer.id,
                seed=arguments.seed,
                options={k: v for k, v in given.items() if k in own or not any(k in other for other in known)},
            ),
        )
        for offer, own in zip(offers, known, strict=True)
    ]


def regression_items(registry: Registry, arguments: Namespace, response: str) -> tuple[DataSet, list[Item]]:
    settings = import_settings(arguments)
    data = sessions.open_data(registry, arguments.table, settings, lenient=bool(arguments.join))
    table = data.table
    assert table
    if arguments.join:
        from ashwood.storage.joining import join_tables

        other = sessions.open_data(
            registry, arguments.join, settings if table.genome else second_settings(arguments), lenient=True
        )
        assert other.table
        table = join_tables(table, other.table, arguments.id or None)
        select_columns(table, settings.types)
        data = DataSet(new_id(), f"{data.name} + {other.name}", table)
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
    )
    items = _items(
        registry, "solver", arguments.solver, arguments, Request("", table=data.id, roles=roles, folds=arguments.cv)
    )
    return replace(data, roles=roles), [item._replace(truth=data.truth) for item in items]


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


def evidence_items(registry: Registry, arguments: Namespace) -> list[Part]:
    from ashwood.models.binding import bind
    from ashwood.storage.text_source import read_text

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
            sessions.open_draws(registry, list(map(str, paths)), import_settings(arguments), changes)
            for paths in groups
        ]
        return [
            (data, _repeated(registry, arguments, [Request("", table=data.id, reading=data.reading)]))
            for data in chains
        ]
    if changes:
        raise InputError(
            f"--{next(iter(changes)).replace('_', '-')} goes with --chain. For a model's own chain, use --set."
        )
    data = sessions.open_data(registry, arguments.data, import_settings(arguments)) if arguments.data else None
    paths = [Path(name) for name in dict.fromkeys(arguments.models)]
    stems = [path.stem for path in paths]
    texts = [
        (path.stem if stems.count(path.stem) == 1 else f"{path.parent.name}/{path.name}", read_text(path))
        for path in paths
    ]
    texts += [(f"model {index}", _unescaped(text)) for index, text in enumerate(arguments.model_text, 1)]
    requests = []
    for name, text in texts:
        try:
            bind(text, data.table if data else None)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        table = data.id if data else ""
        requests.append(Request("", table=table, model=ModelText(new_id(), name, text, table)))
    return [(data, _repeated(registry, arguments, requests))]


def _repeated(registry: Registry, arguments: Namespace, requests: list[Request]) -> list[Item]:
    items = [
        item for request in requests for item in _items(registry, "estimator", arguments.estimator, arguments, request)
    ]
    if arguments.repeat < 1:
        raise InputError("--repeat must be at least 1.")
    return for_seeds(
        for_prior_widths(items, WIDTHS.parse(arguments.prior_widths or "1")), arguments.repeat, arguments.seed
    )
