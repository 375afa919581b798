"""GetDist and Cobaya chains: rows of weight, negated log posterior and parameters, with files beside them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ashwood.api import ChainFile, ChainReading, ImportSettings, InputError, Table, TableReader

type Bounds = dict[str, tuple[float, float]]


def _lines(path: Path) -> list[list[str]]:
    lines = path.read_text("utf-8-sig", errors="replace").splitlines() if path.is_file() else []
    return [words for line in lines if (words := line.partition("#")[0].replace("=", " ").split())]


def _refuse_tempered(temperature: Any) -> None:
    if float(temperature or 1) != 1:
        raise InputError(
            f"The chain was sampled at temperature {temperature}, so its draws are not from the posterior."
        )


def _prior_bounds(prior: Any) -> tuple[float, float] | None:
    if isinstance(prior, list):
        return float(prior[0]), float(prior[1])
    if "min" in prior or "max" in prior:
        return float(prior.get("min", 0)), float(prior.get("max", 1))
    if prior.get("dist", "uniform") == "uniform":
        return float(prior.get("loc", 0)), float(prior.get("loc", 0)) + float(prior.get("scale", 1))
    return None


def _cobaya(table: Table, settings_file: Path) -> ChainReading:
    """The settings may hold Python code in strings. They are only ever read as data."""
    import yaml

    reading = ChainReading("minuslogpost", "-lp", "weight", source="Cobaya")
    if not settings_file.is_file():  # Cobaya writes derived parameters among the sampled ones.
        return replace(reading, parameters=table.names[2 : table.positions.get("minuslogprior")])
    info = yaml.safe_load(settings_file.read_bytes())
    sampled = {
        name: entry["prior"] for name, entry in info["params"].items() if isinstance(entry, dict) and entry.get("prior")
    }
    sampler, options = next(iter((info.get("sampler") or {"mcmc": None}).items()))
    _refuse_tempered((options or {}).get("temperature"))
    bounds = {name: ends for name, prior in sampled.items() if (ends := _prior_bounds(prior))}
    # Its one-dimensional priors are normalised. An external prior, or one added afterwards, need not be.
    normalized = not info.get("prior") and not info.get("post")
    return replace(
        reading, parameters=tuple(sampled), bounds=bounds, nested="polychord" in sampler, normalized=normalized
    )


def _getdist(table: Table, root: str) -> ChainFile:
    declared = [words[0] for words in _lines(Path(f"{root}.paramnames"))]
    if len(declared) + 2 != len(table.names):
        raise InputError(f"It has {len(table.names)} columns, but its .paramnames file calls for {len(declared) + 2}.")
    names = ("weight", "minuslogpost", *(name.removesuffix("*") for name in declared))
    renamed = dict(zip(table.names, names, strict=True))
    levels, faults = ({renamed[key]: value for key, value in own.items()} for own in (table.levels, table.faults))
    table = Table(names, table.blocks, table.order, levels, faults=faults)  # type: ignore[arg-type]
    bounds: Bounds = {
        name: (-np.inf if low == "N" else float(low), np.inf if high == "N" else float(high))
        for name, low, high, *_ in _lines(Path(f"{root}.ranges"))
    }
    parameters = tuple(name for name in declared if not name.endswith("*") and np.diff(bounds.get(name, (0, 1))) > 0)
    properties = {words[0]: words[-1] for words in _lines(Path(f"{root}.properties.ini"))}
    _refuse_tempered(properties.get("temperature"))
    # PolyChord and MultiNest leave no properties, but only their weights fall through many orders of magnitude.
    weights = table.numbers("weight")
    nested = properties.get("sampler") == "nested" or bool(weights.min() < 1e-8 * weights.max() and (weights % 1).any())
    reading = ChainReading(
        "minuslogpost",
        "-lp",
        "weight",
        burn_in=0.0 if properties.get("burn_removed", "F").upper().startswith("T") else None,
        nested=nested,
        parameters=parameters,
        bounds={name: bounds[name] for name in parameters if name in bounds},
        source="GetDist",
    )
    return ChainFile(table, reading)


def read(path: Path, settings: ImportSettings, reader: TableReader) -> ChainFile | None:
    import yaml

    roots = [str(path.with_suffix("")), re.sub(r"[._]\d+$", "", str(path.with_suffix("")))]
    with path.open("rb") as file:
        is_cobaya = re.match(rb"#\s*weight\s+minuslogpost\s", file.read(200).removeprefix(b"\xef\xbb\xbf"))
    root = next((root for root in roots if Path(f"{root}.paramnames").is_file()), None)
    try:
        if is_cobaya:
            table = reader.text(path, settings)
            beside = [Path(f"{root}.updated.yaml") for root in roots]
            return ChainFile(table, _cobaya(table, next(filter(Path.is_file, beside), beside[0])))
        return _getdist(reader.text(path, settings), root) if root else None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"The settings or ranges beside it cannot be understood ({error}).") from error
