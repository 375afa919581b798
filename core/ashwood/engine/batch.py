"""Many requests on one table: responses and solvers, seeds, or prior widths. Finished runs go to a journal."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ashwood.api import InputError, Progress, Steps, Table, Truth
from ashwood.engine.executors import Executor
from ashwood.engine.folders import user_folder
from ashwood.engine.jobs import Job, run_name
from ashwood.engine.methods import checked_request
from ashwood.engine.plugin_host import Offer
from ashwood.engine.registry import version
from ashwood.records.digests import table_digest
from ashwood.records.names import select_columns
from ashwood.records.requests import Request
from ashwood.records.session import Run, Runs, Session

PRIOR_WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0, 10.0)


class Item(NamedTuple):
    offer: Offer
    request: Request
    truth: Truth | None = None


def for_responses(table: Table, responses: str | Iterable[str], items: Sequence[Item]) -> list[Item]:
    """Each item for each response. No response is a predictor of another."""
    roles = items[0].request.roles
    assert roles
    otherwise = {*select_columns(table, [*roles.covariates, *filter(None, (roles.errors, roles.weights, roles.id))])}
    if not (names := [name for name in select_columns(table, responses) if name not in otherwise]):
        raise InputError("Name at least one response.")
    shared = replace(roles, ignored=tuple(dict.fromkeys((*roles.ignored, *names))))
    return [
        item._replace(request=replace(item.request, roles=replace(shared, response=name)))
        for name in names
        for item in items
    ]


def for_seeds(items: Sequence[Item], count: int, first: int) -> list[Item]:
    return [item._replace(request=replace(item.request, seed=first + step)) for item in items for step in range(count)]


def for_prior_widths(items: Sequence[Item], widths: Sequence[float] = PRIOR_WIDTHS) -> list[Item]:
    return [item._replace(request=replace(item.request, prior_width=width)) for width in widths for item in items]


class Journal:
    """One small session file for each finished run, named by a digest of everything that the run depends on."""

    def __init__(self, table: Table | None, items: Sequence[Item]) -> None:
        self._folder, self._paths = user_folder("data") / "journal", []
        for offer, request, _ in items:
            source = offer.source
            code = (version(), source, Path(source.target).stat().st_mtime_ns if source.is_file else None)
            asked = replace(request, table="", model=None), request.model and request.model.text
            key = hashlib.sha256(repr((table and table_digest(table), code, asked)).encode()).hexdigest()[:32]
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


def _run_one(table: Table | None, item: Item) -> Steps[Run]:
    return Job(item.offer, item.request, table, item.truth, executor=Executor(jobs=1)).steps()


class Batch:
    """Raises InputError at once if any request cannot run. Call `forget` once the runs are safely on the disk."""

    def __init__(self, table: Table | None, items: Sequence[Item], executor: Executor, subject: str = "") -> None:
        self.items = [item._replace(request=checked_request(item.offer, item.request, table)) for item in items]
        self._table, self._executor, self._subject = table, executor, subject
        self._journal: Journal | None = None
        self._done: dict[int, Run] = {}
        self._seeds_differ = len({item.request.seed for item in self.items}) > 1
        self.resumed = 0

    @property
    def runs(self) -> list[Run]:
        """Those that have finished, in order. For any thread."""
        return [run for _, run in sorted(self._done.copy().items())]

    def _keep(self, index: int, run: Run) -> None:
        request = self.items[index].request
        self._done[index] = replace(
            run, request=request, name=run_name(request, self._subject) + f", seed {request.seed}" * self._seeds_differ
        )

    def steps(self) -> Steps[list[Run]]:
        journal = self._journal = Journal(self._table, self.items)
        for index in range(len(self.items)):
            if run := journal.read(index):
                self._keep(index, run)
                yield Progress(stage="Resuming")
        self.resumed = len(self._done)
        left = [index for index in range(len(self.items)) if index not in self._done]
        with closing(self._executor.map(_run_one, self._table, [self.items[index] for index in left])) as finished:
            for result in finished:
                if result:
                    self._keep(left[result[0]], result[1])
                    if result[1].status != "failed":
                        journal.write(left[result[0]], result[1])
                yield Progress(
                    stage=f"{len(self._done):,} of {len(self.items):,} runs", fraction=len(self._done) / len(self.items)
                )
        return self.runs

    @property
    def has_journal(self) -> bool:
        return self._journal is not None

    def forget(self) -> None:
        journal, self._journal = self._journal, None
        if journal:
            journal.clear()
