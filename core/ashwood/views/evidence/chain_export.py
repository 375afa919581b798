"""Posterior draws as GetDist's text files."""

import io
import re
from pathlib import Path

import numpy as np

from ashwood.api import InputError, Table
from ashwood.records.problems import ModelProblem
from ashwood.records.results import EvidenceResult, StoredChain
from ashwood.records.session import Run
from ashwood.system.atomic import write_text
from ashwood.wording import sentences


def sampled_chain(run: Run) -> StoredChain:
    if not (isinstance(run.result, EvidenceResult) and run.result.chain):
        raise InputError("Select a run that has a chain sampled by Ashwood.")
    return run.result.chain


def export_chain(run: Run, table: Table | None, path: Path) -> None:
    """Writes ROOT.txt, ROOT.paramnames and ROOT.properties.ini, with the log posterior of the parameters as written."""
    from ashwood.models.binding import bind
    from ashwood.models.compiled import CompiledModel

    problem, chain = run.problem, sampled_chain(run)
    if not isinstance(problem, ModelProblem) or (problem.table and table is None):
        raise InputError("Only a chain that Ashwood sampled can be exported, from a session that holds its data.")
    model = CompiledModel(bind(problem.model.text, table, problem.prior_width)).in_coordinates(chain.centred)
    free = chain.points[chain.burn_in :].swapaxes(0, 1).reshape(-1, len(model.names))
    log_posterior = chain.log_density[chain.burn_in :].T.ravel() - model.log_jacobian(free)
    np.savetxt(text := io.StringIO(), np.c_[np.ones(len(free)), -log_posterior, model.to_parameters(free)], "%.12g")
    plain = [re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") for name in model.names]
    names = [name if name and plain.count(name) == 1 else f"p{index}_{name}" for index, name in enumerate(plain)]
    write_text(path.with_suffix(".txt"), text.getvalue())
    write_text(path.with_suffix(".paramnames"), "".join(f"{name}\n" for name in names))
    write_text(
        path.with_suffix(".properties.ini"),
        "burn_removed = T\n" + "".join(f"# {' '.join(warning.split())}\n" for warning in sentences(run.warnings)),
    )
