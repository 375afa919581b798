"""Repeats a stored run from its seed, and says whether the result agrees."""

from dataclasses import replace

import numpy as np

from ashwood.api import InputError
from ashwood.engine.jobs import Job
from ashwood.engine.registry import Registry
from ashwood.records.session import Run, Session


def job_again(registry: Registry, session: Session, run: Run, live: bool = False) -> Job:
    try:
        offer = registry.find("solver" if run.request.is_regression else "estimator", run.request.method)
    except InputError:
        raise InputError(f"This run needs the plugin {run.plugin}, which is not installed or not loaded.") from None
    data = session.tables.get(run.request.table)
    job = Job(offer, run.request, data.table if data else None, data.truth if data else None, live=live)
    job.started = replace(job.started, name=f"{run.name} (again)")
    return job


@np.errstate(all="ignore")
def compared(stored: Run, repeat: Run) -> tuple[bool, Run]:
    """Whether they agree, and the repeat with a note that says so."""
    agrees, detail = stored.status == repeat.status, f"The status was {stored.status}, and is {repeat.status}."
    if agrees and (old := stored.regression) and (new := repeat.regression) and old.mean.shape == new.mean.shape:
        gap = float(
            np.nanmax(np.abs(old.mean - new.mean) * old.scales) / max(np.nanmax(np.abs(old.mean) * old.scales), 1e-3)
        )
        agrees = gap < 1e-3 and bool(np.allclose(old.pip, new.pip, atol=0.01, equal_nan=True))
        detail = f"The largest change in a coefficient is {gap:.2g} of the largest effect."
    elif agrees and stored.evidence and repeat.evidence:
        before, after = stored.evidence, repeat.evidence
        gap = abs(before.ln_z - after.ln_z)
        agrees = before.verdict == after.verdict and not gap > 3 * np.hypot(before.error, after.error) + 1e-9
        detail = f"ln Z was {before.ln_z:.4f} ({before.verdict}), and is {after.ln_z:.4f} ({after.verdict})."
    elif stored.regression:
        agrees = False
    sentence = f"This repeat {'agrees' if agrees else 'does not agree'} with {stored.name}. {detail}"
    return agrees, replace(repeat, notes=sentence, warnings=repeat.warnings if agrees else (sentence, *repeat.warnings))
