"""The options that the host adds to an estimator's own when it samples a chain for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ashwood.api import option
from ashwood.engine.registry.hosting import PluginItem
from ashwood.records.options import Option, describe

DEFAULT_SAMPLER = "emcee"


@dataclass(frozen=True)
class ChainOptions:
    sampler: str = option(DEFAULT_SAMPLER, "What draws the chain. Plugins can add samplers.", advanced=True)
    walkers: int | None = option(
        None, "How many walkers start. Left empty, they are chosen.", minimum=8, maximum=8192, advanced=True
    )
    steps: int | None = option(
        None,
        "Steps of each walker, burn-in included. Left empty, until there are enough. Raise it to extend a chain.",
        minimum=4,
        maximum=10**7,
        advanced=True,
    )
    burn_in: int | None = option(None, "Steps to discard. Left empty: a quarter, up to 100.", minimum=0, advanced=True)


CHAIN_OPTIONS = describe(ChainOptions)


def chain_option_name(name: str, estimator: PluginItem) -> str:
    """What the user calls one of the options above, which the estimator may have a namesake of."""
    return f"chain_{name}" if any(own.name == name for own in estimator.options) else name


def sampler_option_name(name: str, estimator: PluginItem) -> str:
    """Likewise for one of the sampler's own."""
    return f"sampler_{name}" if any(own.name == name for own in (*estimator.options, *CHAIN_OPTIONS)) else name


def sampling_options(estimator: PluginItem, sampler: PluginItem) -> tuple[Option, ...]:
    """Under the names that the user gives them."""
    return (
        *(replace(item, name=chain_option_name(item.name, estimator)) for item in CHAIN_OPTIONS),
        *(replace(item, name=sampler_option_name(item.name, estimator)) for item in sampler.options),
    )


def chain_options(estimator: PluginItem, given: Mapping[str, Any]) -> ChainOptions:
    names = {item.name: chain_option_name(item.name, estimator) for item in CHAIN_OPTIONS}
    return ChainOptions(**{own: given[name] for own, name in names.items() if name in given})


def sampler_options(estimator: PluginItem, sampler: PluginItem, given: Mapping[str, Any]) -> dict[str, Any]:
    return {item.name: given[sampler_option_name(item.name, estimator)] for item in sampler.options}
