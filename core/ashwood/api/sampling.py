"""What a sampler receives and returns. It works in the model's free coordinates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ashwood.api.basics import Matrix
from ashwood.api.evidence import Model


@dataclass(frozen=True, eq=False)
class Samples:
    """A sampler's answer: equally weighted draws from the posterior, burn-in included."""

    points: NDArray[np.float64]  # steps x walkers x coordinates, with as many walkers as the sampler likes.
    log_density: Matrix | None = None  # steps x walkers. Without it, the host works it out.


@dataclass(frozen=True, eq=False)
class SamplingData:
    """The host judges the chain, and asks again for twice the steps until it is good enough. Arrays are read-only."""

    model: Model
    starts: Matrix  # One row for each walker, drawn roughly from the posterior.
    steps: int  # How many to return.
    burn_in: int  # How many of those the host will discard. A sampler may tune itself during them.
    seed: int
    proposal: dict[str, NDArray[Any]]  # As in `Chain`.
    # What this sampler gave for another number of steps. Only one that would draw the very same steps may use it.
    earlier: Samples | None = None
