"""Posterior draws that were sampled elsewhere."""

from dataclasses import dataclass, field
from typing import Literal

from ashwood.api.options import option
from ashwood.api.tables import Table


@dataclass(frozen=True)
class ChainReading:
    """What the columns of a table of draws mean."""

    log_posterior: str | None = option(None, "The column that holds log likelihood plus log prior.")
    stored_as: Literal["lp", "-lp", "-2lp", "2lp"] = option("lp", "What that column holds, for a log posterior lp.")
    weight: str | None = option(None, "The column of weights or repeat counts, if there is one.")
    chain: str | None = option(None, "The column that says which chain or walker a draw belongs to.")
    burn_in: float | None = option(
        None, "The share to cut from the start of each chain. Left empty, it is chosen.", minimum=0, maximum=0.95
    )
    nested: bool = option(False, "The draws come from nested sampling: they are weighted and have no burn-in.")
    jacobian: bool | None = option(
        False, "The log posterior includes the log Jacobian of each bounded parameter, as Stan's and PyMC's do."
    )
    normalized: bool = option(False, "I confirm that no constant was dropped from the likelihood or the prior.")
    box_prior: bool = option(False, "The prior is uniform inside the bounds and was stored as 0: add its volume.")
    parameters: tuple[str, ...] = ()
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict)
    source: str = "table"  # The format's name.


@dataclass(frozen=True, eq=False)
class ChainFile:
    """What a chain reader returns: one row for each draw, in the order of sampling."""

    table: Table
    reading: ChainReading
