"""A run as the strict JSON of the public contract."""

from collections.abc import Mapping, Sequence
from typing import assert_never

from ashwood.api import Genome
from ashwood.records.problems import ChainProblem, ModelProblem, RegressionProblem
from ashwood.records.results import RegressionResult
from ashwood.records.session import Run
from ashwood.views.comparison import compare
from ashwood.views.evidence.summary import evidence_keys
from ashwood.views.json_values import Record
from ashwood.views.regression.summary import regression_keys
from ashwood.views.results import headline
from ashwood.wording import sentences


def summarise(
    runs: Sequence[Run], odds: Mapping[str, float], genomes: Mapping[str, Genome] | None = None
) -> list[Record]:
    """A run without a result has the same keys, with nothing in them. `genomes` are by table."""
    compared, found = {row.run.id: row for row in compare(runs, odds)}, []
    for run in runs:
        request, row = run.request, compared.get(run.id)
        record = Record(
            id=run.id,
            name=run.name,
            method=request.method,
            status=run.status,
            summary=headline(run),
            warnings=sentences([*run.warnings, *(row.warnings if row else ())]),
            seconds=run.seconds,
            seed=request.seed,
            options=dict(request.options),
            plugin=run.plugin,
            versions=run.versions,
            notes=run.notes,
        )
        match problem := run.problem:
            case RegressionProblem():
                record |= regression_keys(problem, run.result_if(RegressionResult), (genomes or {}).get(problem.table))
            case ModelProblem() | ChainProblem():
                record |= evidence_keys(run, row)
            case _:
                assert_never(problem)
        found.append(record)
    return found
