"""A request with all that it needs to run, and what comes of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ashwood.api import Notice, Table, Truth
from ashwood.engine.execution.executors import Executor
from ashwood.engine.registry.hosting import PluginItem
from ashwood.records.requests import Request
from ashwood.records.results import Result
from ashwood.records.session import Run, Status


@dataclass(frozen=True, eq=False)
class Job:
    """Only `make_job` makes one. It is plain data, so it can be sent to another machine."""

    started: Run
    method: PluginItem
    sampler: PluginItem | None
    table: Table | None
    truth: Truth | None
    earlier: Run | None  # Its chain or trained flow may be used again. That saves time and never changes the result.
    executor: Executor

    @property
    def request(self) -> Request:
        return self.started.request

    @property
    def own_earlier_result(self) -> Result | None:
        """The earlier run's, if the same method made it."""
        return self.earlier.result if self.earlier and self.earlier.request.method == self.method.id else None

    def on(self, table: Table | None) -> Job:
        """A cluster is sent the table once, and each job without it."""
        return replace(self, table=table)


class Conclusion(NamedTuple):
    status: Status
    warnings: tuple[Notice, ...]
    result: Result | None = None
