"""The evidence of a typed model: find its posterior, sample it, estimate, and check against an independent estimate."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ashwood.api import Diagnostic, Estimate, EvidenceData, InputError, Progress, Steps, Table, Vector
from ashwood.engine import sampling, verdicts
from ashwood.engine.plugin_host import Offer
from ashwood.engine.trace import Recorder
from ashwood.models.binding import bind
from ashwood.models.compiled import CompiledModel
from ashwood.models.predictive import predictive
from ashwood.models.program import Program
from ashwood.records.digests import table_digest
from ashwood.records.requests import Request, same_posterior
from ashwood.records.results import EvidenceResult
from ashwood.records.session import Run
from ashwood_algorithms.evidence.survey import agreement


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


def evidence_of_model(
    offer: Offer, request: Request, table: Table | None, recorder: Recorder, earlier: Run | None
) -> Steps[verdicts.Concluded]:
    assert request.model
    program = bind(request.model.text, table, request.prior_width)
    model, observed = CompiledModel(program), _what_was_observed(program, table)
    if not model.names:
        fitted = predictive(model, table, np.zeros((1, 0)))
        exact = verdicts.conclude(
            Estimate(model.exact_ln_z(), 0.0), (), (), None, model.to_parameters, predictive=fitted, **observed
        )
        return exact._replace(warnings=program.warnings)
    yield Progress(stage="Compiling the model")
    model.start_compiling()
    undefined, everywhere = model.undefined_region()
    if everywhere:
        raise InputError(undefined)

    before: EvidenceResult | None = earlier.evidence if earlier and same_posterior(earlier.request, request) else None
    if before and before.chain:
        model, stored = (model.centred() or model) if before.chain.centred else model, before.chain
    else:
        model, stored = yield from sampling.explore(model, sampling.walker_count(model, request.options), request.seed)
    recorder.use_parameters(model.names, model.to_parameters)
    chain, chain_checks = None, tuple[Diagnostic, ...]()
    if "chain" in offer.needs:
        stored, mixed = yield from sampling.sample(model, stored, request.options, offer.effective_draws, request.seed)
        chain, chain_checks = sampling.after_burn_in(stored, mixed), mixed.diagnostics()
        recorder.show_chain(stored.points)
    same_chain = (
        before and before.chain and before.chain.points is stored.points and before.chain.burn_in == stored.burn_in
    )
    state = before.state if before and earlier and same_chain and earlier.request.method == offer.id else {}

    found = yield from verdicts.estimate(offer, EvidenceData(model, chain, request.seed, state), request.options)
    check = agreement(found.ln_z, found.error, stored.check_ln_z, stored.check_error, "the first survey")
    draws = verdicts.thinned(chain) if chain else found.posterior
    fitted = None if draws is None or not len(draws) else predictive(model, table, draws)
    checks = (check, *stored.diagnostics, *chain_checks)
    ended = verdicts.conclude(found, checks, model.names, draws, model.to_parameters, predictive=fitted, **observed)
    return verdicts.Concluded(
        replace(ended.result, chain=stored if chain else None),
        (*ended.warnings, *filter(None, [undefined]), *program.warnings),
        verdicts.status(chain_checks),
    )
