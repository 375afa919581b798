"""The evidence of a typed model: find its posterior, sample it, estimate, and check against an independent estimate."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ashwood.api import Diagnostic, Estimate, EvidenceData, InputError, Progress, Steps, Table, Vector
from ashwood.engine.evidence import verdicts
from ashwood.engine.evidence.sampling import after_burn_in, checks_of, sample
from ashwood.engine.evidence.starting import find_start
from ashwood.engine.execution.job import Conclusion, Job
from ashwood.engine.execution.recorder import Recorder
from ashwood.models.binding import bind
from ashwood.models.compiled import CompiledModel
from ashwood.models.predictive import predictive
from ashwood.models.program import Program
from ashwood.records.digests import table_digest
from ashwood.records.problems import ModelProblem
from ashwood.records.results import EvidenceResult, StoredChain
from ashwood.wording import sentence
from ashwood_algorithms.evidence.checks.agreement import agreement


def _digest(vectors: Iterable[Vector]) -> str:
    parts = sorted(hashlib.sha256((vector + 0.0).tobytes()).digest() for vector in vectors)
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16] if parts else ""


def _what_was_observed(program: Program, table: Table | None) -> dict[str, Any]:
    if table is None or not program.columns:
        return {}
    names = tuple(line.name for line in program.lines if line.kind == "observation")
    observations = _digest(np.sort(table.numbers(name)[program.rows]) for name in names)
    rows = hashlib.sha256(table_digest(table).encode() + program.rows.tobytes()).hexdigest()[:16]
    return {"observations": observations, "rows": rows, "columns": program.columns, "observed": names}


def _earlier_state(job: Job, stored: StoredChain | None) -> dict[str, NDArray[Any]]:
    """What the same estimator kept from the very same chain."""
    before = job.own_earlier_result
    if isinstance(before, EvidenceResult) and before.chain and stored:
        return before.state if before.chain.points is stored.points and before.chain.burn_in == stored.burn_in else {}
    return {}


def evidence_of_model(job: Job, problem: ModelProblem, recorder: Recorder) -> Steps[Conclusion]:
    table = job.table
    program = bind(problem.model.text, table, problem.prior_width)
    model, observed = CompiledModel(program), _what_was_observed(program, table)
    if not model.names:
        fitted, exact = predictive(model, table, np.zeros((1, 0))), Estimate(model.exact_ln_z(), 0.0)
        result, _ = verdicts.judge(exact, (), (), None, model.to_parameters, predictive=fitted, **observed)
        return Conclusion("converged", program.warnings, result)
    yield Progress(stage="Compiling the model")
    model.start_compiling()
    undefined = model.undefined_region()
    if undefined and undefined.kind == "undefined_everywhere":
        raise InputError(sentence(undefined))

    start = yield from find_start(job, model)
    model, stored, chain, chain_checks = start.model, None, None, tuple[Diagnostic, ...]()
    recorder.use_parameters(model.names, model.to_parameters)
    if job.sampler:
        stored, mixed = yield from sample(job, job.sampler, start, recorder)
        chain, chain_checks = after_burn_in(stored, mixed), checks_of(stored, mixed, start)

    data = EvidenceData(model, chain, job.request.seed, _earlier_state(job, stored))
    found = yield from verdicts.estimate(job.method, data, job.request.options)
    checks = (
        agreement(found.ln_z, found.error, start.ln_z, start.error, "the first survey"),
        *start.diagnostics,
        *chain_checks,
    )
    draws = verdicts.thinned(chain) if chain else found.posterior
    fitted = None if draws is None or not len(draws) else predictive(model, table, draws)
    result, warnings = verdicts.judge(
        found, checks, model.names, draws, model.to_parameters, predictive=fitted, **observed
    )
    warnings += (*filter(None, [undefined]), *program.warnings)
    return Conclusion(verdicts.status(chain_checks), warnings, replace(result, chain=stored))
