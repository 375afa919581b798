"""What an evidence estimator receives and returns."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from ashwood.api.basics import Curve, Indices, Matrix, Notice, Vector

type Verdict = Literal["reliable", "doubtful", "refused"]


class Model(Protocol):
    """A model in free coordinates, where every real vector is valid and the prior is normalised.

    Each method takes one point to a row. Where the model is undefined its log density is -inf.
    """

    @property
    def names(self) -> tuple[str, ...]:
        """One name for each coordinate."""

    @property
    def cost(self) -> int:
        """Roughly how many terms one evaluation adds up."""

    def log_terms(self, points: Matrix) -> tuple[Vector, Vector]:
        """Log prior and log likelihood."""

    def log_density(self, points: Matrix) -> Vector:
        """Their sum. Its integral over the free coordinates is Z."""

    def gradient(self, points: Matrix) -> Matrix:
        """The gradient of `log_density`."""

    def from_unit_cube(self, cube: Matrix) -> Matrix:
        """Map uniform draws in (0, 1) to draws from the prior."""

    def to_parameters(self, points: Matrix) -> Matrix:
        """The parameters as the user wrote them."""

    def centred(self) -> Model | None:
        """The same model in other free coordinates, with its hierarchical normals centred. None if it has none."""


@dataclass(frozen=True)
class Diagnostic:
    """One check. A failed check makes the result doubtful, unless it is only `advisory`."""

    name: str
    value: float
    passed: bool
    meaning: str = ""
    advice: str = ""
    advisory: bool = False
    kind: str = ""  # A name for code to know it by, which stays when the words change.


@dataclass(frozen=True, eq=False)
class Chain:
    """Posterior draws in free coordinates, after burn-in, grouped into nearly independent chains."""

    points: Matrix
    log_density: Vector
    chain: Indices  # Sorted, from 0; within a chain the draws are in order.
    weights: Vector | None = None
    effective_size: float = 0.0
    # A Gaussian mixture that roughly fits the posterior: its "weights", "means" and Cholesky "factors".
    proposal: dict[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class EvidenceData:
    """Whichever of the two an estimator needs is present. The arrays are read-only."""

    model: Model | None
    chain: Chain | None
    seed: int = 0
    state: dict[str, NDArray[Any]] = field(default_factory=dict)  # This estimator's last state on the same chain.


@dataclass(frozen=True, eq=False)
class Estimate:
    """An estimator's answer. The host adds its checks of the chain, and gives the verdict from all the checks."""

    ln_z: float
    error: float  # One standard deviation of ln Z.
    error_range: tuple[float, float] | None = None  # Below and above, where they differ.
    diagnostics: tuple[Diagnostic, ...] = ()
    per_chain: Vector | None = None
    posterior: Matrix | None = None  # Equally weighted draws, from an estimator that uses no chain.
    target: Matrix | None = None  # Draws from the learned density, to show over the posterior.
    state: dict[str, NDArray[Any]] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    warnings: tuple[str | Notice, ...] = ()
