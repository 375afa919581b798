"""Whether a method can take a request, and with which options."""

from dataclasses import dataclass, replace

from ashwood.api import InputError, Table, option
from ashwood.engine.options import Option, describe, settled
from ashwood.engine.plugin_host import Offer
from ashwood.records.requests import Request
from ashwood.records.roles import resolved_roles

SEED = Option("seed", "int", 0, help="The same seed gives the same result.", minimum=0, maximum=2**53)
FOLDS = Option("folds", "int", 0, help="Folds of cross-validation; 0 for none.", minimum=0, maximum=10_000)
PRIOR_WIDTH = Option("prior_width", "float", 1.0, help="Makes every prior this many times as wide.", above=0)


@dataclass(frozen=True)
class Sampling:
    """The host adds these to an estimator's own options when it samples the chain."""

    walkers: int | None = option(
        None, "emcee's walkers. Left empty, they are chosen.", minimum=8, maximum=8192, advanced=True
    )
    steps: int | None = option(
        None,
        "Steps of each walker, burn-in included. Left empty, until there are enough. Raise it to extend a chain.",
        minimum=4,
        maximum=10**7,
        advanced=True,
    )
    burn_in: int | None = option(None, "Steps to discard. Left empty: a quarter, up to 100.", minimum=0, advanced=True)


SAMPLING = describe(Sampling)


def options_of(offer: Offer, samples: bool) -> tuple[Option, ...]:
    """`samples` says that there is a model to sample from."""
    own = {item.name for item in offer.options}
    return (*offer.options, *(item for item in SAMPLING if samples and "chain" in offer.needs and item.name not in own))


def obstacle(offer: Offer, request: Request) -> str:
    """Why the method cannot apply; empty if it can."""
    if request.reading and "model" in offer.needs:
        return "It needs the model itself, and an imported chain has only its draws."
    if request.roles and request.roles.errors and not offer.takes_known_errors:
        return "It cannot hold the noise at known errors. Give 1/error^2 as weights instead."
    if request.folds and "predictions" not in offer.gives:
        return "It gives no predictions, so it cannot be cross-validated."
    return ""


def checked_request(offer: Offer, request: Request, table: Table | None) -> Request:
    """With every option filled in, so that a later change of a default cannot alter a stored run."""
    if reason := obstacle(offer, request):
        raise InputError(f"{offer.id} cannot be used here. {reason}")
    if table is None and (request.table or not request.model):
        raise InputError("This copy of the session does not hold the data, so nothing can be run on them.")
    if (folds := FOLDS.parse(request.folds)) == 1:
        raise InputError("Cross-validation needs at least 2 folds.")
    options = settled(options_of(offer, request.model is not None), request.options, offer.id)
    return replace(
        request,
        method=offer.id,
        options=options,
        seed=SEED.parse(request.seed),
        folds=folds,
        prior_width=PRIOR_WIDTH.parse(request.prior_width),
        roles=resolved_roles(table, request.roles) if table and request.roles else None,
        earlier=request.earlier if "earlier" in options.values() else {},
    )
