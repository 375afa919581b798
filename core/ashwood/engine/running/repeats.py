"""Repeats a stored run from its seed, and says whether the result agrees."""

from dataclasses import replace
from typing import assert_never

import numpy as np

from ashwood.api import InputError, Notice
from ashwood.engine.execution.job import Job
from ashwood.engine.registry.plugins import MissingItemError, Registry
from ashwood.engine.running.jobs import make_job
from ashwood.records.results import EvidenceResult, RegressionResult, Result
from ashwood.records.session import Run, Session


def repeat_of(registry: Registry, session: Session, run: Run) -> Job:
    try:
        job = make_job(registry, session, run.request, afresh=True)
    except MissingItemError as error:
        plugin = run.sampler_plugin if error.kind == "sampler" else run.plugin
        raise InputError(f"This run needs the plugin {plugin}, which is not installed or not loaded.") from None
    return replace(job, started=replace(job.started, name=f"{run.name} (again)"))


@np.errstate(all="ignore")
def _agreement(old: Result | None, new: Result | None) -> tuple[bool, str]:
    match old:
        case None:
            return True, ""
        case RegressionResult():
            if not isinstance(new, RegressionResult) or old.mean.shape != new.mean.shape:
                return False, ""
            largest = max(np.nanmax(np.abs(old.mean) * old.scales), 1e-3)
            gap = float(np.nanmax(np.abs(old.mean - new.mean) * old.scales) / largest)
            # Another machine may take other draws, so a change must matter beside the uncertainty.
            is_near = (np.abs(old.mean - new.mean) <= 0.1 * np.fmax(old.sd, new.sd))[old.scales > 0].all()
            agrees = bool((gap < 1e-3 or is_near) and np.allclose(old.pip, new.pip, atol=0.05, equal_nan=True))
            return agrees, f"The largest change in a coefficient is {gap:.2g} of the largest effect."
        case EvidenceResult():
            if not isinstance(new, EvidenceResult):
                return False, ""
            is_far = abs(old.ln_z - new.ln_z) > 3 * np.hypot(old.error, new.error) + 1e-9
            detail = f"ln Z was {old.ln_z:.4f} ({old.verdict}), and is {new.ln_z:.4f} ({new.verdict})."
            return old.verdict == new.verdict and not is_far, detail
        case _:
            assert_never(old)


def compared(stored: Run, repeat: Run) -> tuple[bool, Run]:
    """Whether they agree, and the repeat with a note that says so."""
    agrees, detail = _agreement(stored.result, repeat.result) if stored.status == repeat.status else (False, "")
    detail = detail or f"The status was {stored.status}, and is {repeat.status}."
    note = f"This repeat {'agrees' if agrees else 'does not agree'} with {stored.name}. {detail}"
    warnings = repeat.warnings if agrees else (Notice("repeat_disagrees", text=note), *repeat.warnings)
    return agrees, replace(repeat, notes=note, warnings=warnings)
