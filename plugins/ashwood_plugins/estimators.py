"""The evidence estimators."""

from dataclasses import asdict, dataclass

import numpy as np

from ashwood.api import Estimate, Estimator, EvidenceData, NoOptions, Steps, hookimpl, option

ASHWOOD_API = 1


HARMONIC = (
    "McEwen, Wallis, Price and Spurio Mancini (2021). Machine learning assisted Bayesian model comparison: "
    "learnt harmonic mean estimator. arXiv:2111.12720."
)
FLOWS = (
    "Polanska and others (2024). Learned harmonic mean estimation of the Bayesian evidence with normalizing flows. "
    "arXiv:2405.05969."
)


@dataclass(frozen=True)
class SplitOptions:
    training_share: float = option(
        0.5, "The share of the chains that the target is learned from.", minimum=0.05, maximum=0.95, advanced=True
    )


@dataclass(frozen=True)
class MixtureOptions(SplitOptions):
    mass: float = option(
        0.9, "Each Gaussian is cut at the ellipsoid that holds this much of it.", above=0, maximum=0.999
    )


@dataclass(frozen=True)
class FlowOptions(SplitOptions):
    temperature: float = option(
        0.8, "Below 1, concentrates the target inside the posterior. Changing it does not retrain.", above=0, maximum=1
    )
    epochs: int = option(6, "Passes over the training draws.", minimum=1, maximum=10_000)
    learning_rate: float = option(0.002, "The first step size of training; it falls to zero.", above=0, maximum=10)
    standardize: bool = option(True, "Centre, scale and decorrelate the draws first.", advanced=True)
    layers: int = option(4, "Coupling layers.", minimum=1, maximum=64, advanced=True)
    bins: int = option(8, "Pieces of each spline.", minimum=2, maximum=128, advanced=True)
    hidden: tuple[int, ...] = option((32, 32), "Sizes of the hidden layers.", minimum=1, maximum=1024, advanced=True)
    spline_range: float = option(5.0, "The splines act between minus and plus this.", above=0, advanced=True)
    batch_size: int = option(256, "Draws in each training step.", minimum=1, maximum=65_536, advanced=True)


@dataclass(frozen=True)
class BridgeOptions:
    draws: int = option(65_536, "Draws from the proposal.", minimum=1024, maximum=2**24, advanced=True)


@dataclass(frozen=True)
class SmcOptions:
    particles: int = option(2048, "Particles in each run.", minimum=64, maximum=2**20)
    repeats: int = option(24, "Independent runs; their scatter gives the error.", minimum=4, maximum=1000)


@dataclass(frozen=True)
class ExplorationOptions:
    draws: int = option(128, "Posterior draws to return, for a sampler to start from.", minimum=1)


def _rng(data: EvidenceData) -> np.random.Generator:
    return np.random.default_rng([data.seed, 2])  # A stream apart from the sampler's.


def estimate_auto(data: EvidenceData, options: NoOptions) -> Steps[Estimate]:
    from ashwood_algorithms.evidence import estimators

    assert data.chain
    if data.model is None:
        return estimators.harmonic_mixture(data.chain, 0.5, 0.9, _rng(data))
    return estimators.automatic(data.model, data.chain, _rng(data))


def estimate_mixture(data: EvidenceData, options: MixtureOptions) -> Steps[Estimate]:
    from ashwood_algorithms.evidence import estimators

    assert data.chain
    return estimators.harmonic_mixture(data.chain, options.training_share, options.mass, _rng(data))


def estimate_flow(data: EvidenceData, options: FlowOptions) -> Steps[Estimate]:
    from ashwood_algorithms.evidence.flow_harmonic import Training, harmonic_flow

    assert data.chain
    training = {name: value for name, value in asdict(options).items() if name != "temperature"}
    return harmonic_flow(data.chain, Training(seed=data.seed, **training), options.temperature, data.state)


def estimate_bridge(data: EvidenceData, options: BridgeOptions) -> Steps[Estimate]:
    from ashwood_algorithms.evidence import estimators

    assert data.model and data.chain
    return estimators.bridge(data.model, data.chain, options.draws, _rng(data))


def estimate_smc(data: EvidenceData, options: SmcOptions) -> Steps[Estimate]:
    from ashwood_algorithms.evidence import estimators

    assert data.model
    return estimators.sequential(data.model, options.particles, options.repeats, _rng(data))


def estimate_laplace(data: EvidenceData, options: NoOptions) -> Steps[Estimate]:
    from ashwood_algorithms.evidence import estimators

    assert data.model
    return estimators.laplace(data.model, _rng(data))


def explore_model(data: EvidenceData, options: ExplorationOptions) -> Steps[Estimate]:
    from ashwood_algorithms.evidence.exploration import first_estimate

    assert data.model
    return first_estimate(data.model, options.draws, np.random.default_rng([data.seed, 0]))


def estimate_narrowly(data: EvidenceData, options: NoOptions) -> Steps[Estimate]:
    from ashwood_algorithms.evidence import estimators

    assert data.chain
    return estimators.narrow_target(data.chain, np.random.default_rng([data.seed, 0]))


@hookimpl
def estimators() -> list[Estimator]:
    return [
        Estimator(
            "auto",
            "Automatic",
            estimate_auto,
            summary="Two independent estimates that must agree, with no settings needed. Start here.",
            citation=HARMONIC,
            effective_draws=4000,
        ),
        Estimator(
            "harmonic-flow",
            "Harmonic mean, flow",
            estimate_flow,
            FlowOptions,
            "The learned harmonic mean with a spline flow as its target. Needs only the draws.",
            FLOWS,
        ),
        Estimator(
            "harmonic-mixture",
            "Harmonic mean, mixture",
            estimate_mixture,
            MixtureOptions,
            "The learned harmonic mean with a Gaussian mixture as its target. Needs only the draws.",
            HARMONIC,
        ),
        Estimator(
            "bridge",
            "Bridge sampling",
            estimate_bridge,
            BridgeOptions,
            "Links the posterior draws to fresh draws from a fitted proposal.",
            "Meng and Wong (1996). Simulating ratios of normalizing constants. Statistica Sinica 6.",
            needs=("chain", "model"),
        ),
        Estimator(
            "smc",
            "Sequential Monte Carlo",
            estimate_smc,
            SmcOptions,
            "Cools a cloud of particles from the prior to the posterior. Slower, and needs no chain.",
            "Del Moral, Doucet and Jasra (2006). Sequential Monte Carlo samplers. JRSS B 68.",
            needs=("model",),
        ),
        Estimator(
            "laplace",
            "Laplace (approximation)",
            estimate_laplace,
            summary="An approximation: a Gaussian at each peak. Quick, and never judged reliable.",
            citation="Tierney and Kadane (1986). Accurate approximations for posterior moments. JASA 81.",
            needs=("model",),
        ),
        # The host runs one of these first, and holds the chosen estimator's answer against it.
        Estimator(
            "ashwood.exploration", "Exploration", explore_model, ExplorationOptions, needs=("model",), listed=False
        ),
        Estimator("ashwood.narrow-target", "Narrow target", estimate_narrowly, listed=False),
    ]
