"""The default sampler."""

from ashwood.api import NoOptions, Sampler, Samples, SamplingData, Steps, hookimpl

ASHWOOD_API = 1


def sample_emcee(data: SamplingData, options: NoOptions) -> Steps[Samples]:
    from ashwood_algorithms.evidence.ensemble import sample_ensemble

    return sample_ensemble(data)


@hookimpl
def samplers() -> list[Sampler]:
    return [
        Sampler(
            "emcee",
            "emcee",
            sample_emcee,
            summary="An ensemble of walkers, with differential evolution and jumps from a fitted mixture.",
            citation="Foreman-Mackey, Hogg, Lang and Goodman (2013). emcee: the MCMC hammer. PASP 125.",
        )
    ]
