"""Where a model's posterior lies: from a fresh exploration, or from an earlier run of the same model and seed."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ashwood.api import Diagnostic, EvidenceData, Matrix, Samples, Steps
from ashwood.engine.evidence import verdicts
from ashwood.engine.evidence.options import chain_options
from ashwood.engine.execution.job import Job
from ashwood.engine.registry.plugins import built_in_item
from ashwood.models.compiled import CompiledModel
from ashwood.records.results import EvidenceResult, StoredChain

EXPLORATION = "ashwood.exploration"
WALKERS, COSTLY = 128, 5000  # A model that adds up more terms than this gets half the walkers.


class Start(NamedTuple):
    model: CompiledModel  # In the coordinates that suit it.
    points: Matrix  # One for each walker.
    proposal: dict[str, NDArray[Any]]
    ln_z: float  # An estimate that owes nothing to any chain, to check the chosen one against.
    error: float
    diagnostics: tuple[Diagnostic, ...]
    samples: Samples | None = None  # What the job's sampler has drawn from here before.
    explored: tuple[Matrix, float] | None = None  # A fresh exploration's draws, and their effective number.


def _reusable_chain(job: Job, walkers: int) -> StoredChain | None:
    earlier = job.earlier and job.earlier.result_if(EvidenceResult)
    chain = earlier.chain if earlier else None
    return chain if chain and chain.points.shape[1] == walkers else None


def find_start(job: Job, model: CompiledModel) -> Steps[Start]:
    given = chain_options(job.method, job.request.options).walkers if job.sampler else None
    walkers = given or (WALKERS // 2 if model.cost > COSTLY else WALKERS)
    if chain := _reusable_chain(job, walkers):
        check = chain.check_ln_z, chain.check_error, chain.diagnostics
        samples = Samples(chain.points, chain.log_density)
        return Start(model.in_coordinates(chain.centred), chain.points[0], chain.proposal, *check, samples)
    data = EvidenceData(model, None, job.request.seed)
    found = yield from verdicts.estimate(built_in_item("estimator", EXPLORATION), data, {"draws": walkers})
    assert found.posterior is not None
    model = model.in_coordinates(bool(found.values["centred"]))
    proposal = dict(found.state)
    explored = proposal.pop("draws"), found.values["effective draws"]
    return Start(model, found.posterior, proposal, found.ln_z, found.error, found.diagnostics, explored=explored)
