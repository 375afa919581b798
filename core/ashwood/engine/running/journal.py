"""Keeps a batch's finished runs on the disk, so that it can be resumed."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ashwood.api import InputError
from ashwood.engine.execution.job import Job
from ashwood.engine.registry.hosting import PluginSource
from ashwood.engine.registry.plugins import version
from ashwood.records.digests import table_digest
from ashwood.records.problems import without_ids
from ashwood.records.session import Run, Runs, Session
from ashwood.system.folders import user_folder


def _code_of(source: PluginSource) -> tuple[object, ...]:
    return source, Path(source.target).stat().st_mtime_ns if source.is_file else None


class Journal:
    """One small session file for each finished run, named by a digest of everything that the run depends on."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._folder, self._paths = user_folder("data") / "journal", []
        for job in jobs:
            code = version(), _code_of(job.method.source), job.sampler and _code_of(job.sampler.source)
            asked = replace(job.request, problem=without_ids(job.request.problem))
            key = hashlib.sha256(repr((job.table and table_digest(job.table), code, asked)).encode()).hexdigest()[:32]
            self._paths.append(self._folder / f"{key}.h5")

    def read(self, index: int) -> Run | None:
        from ashwood.sessions.reading import load_session

        with suppress(InputError):
            return next(iter(load_session(self._paths[index]).runs.values()), None)
        return None

    def write(self, index: int, run: Run) -> None:
        from ashwood.sessions.writing import save_session

        with suppress(InputError, OSError):  # A batch that cannot be resumed is better than none.
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            save_session(Session(runs=Runs([run])), self._paths[index])

    def clear(self) -> None:
        for path in self._paths:
            with suppress(OSError):
                path.unlink()
