"""Runs many pieces of work on one table: on local threads, or on a Dask cluster."""

import logging
import os
import queue
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ashwood.api import InputError, Steps, Table, finish, option
from ashwood_algorithms.threads import one_blas_thread

type Work[Item, Result] = Callable[[Any, Item], Steps[Result]]
HEARTBEAT = 0.03
CONNECT_SECONDS = 5


class StoppedError(Exception):
    """The user stopped the work."""


class ClusterLostError(RuntimeError):
    """The message is shown as it stands."""


def until(stop: threading.Event) -> Callable[[object], None]:
    """A listener for progress that ends the work once `stop` is set."""

    def check(_: object) -> None:
        if stop.is_set():
            raise StoppedError

    return check


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _on_worker[Item, Result](work: Work[Item, Result], table: Table | None, item: Item) -> Result:
    with one_blas_thread():
        return finish(work(table, item))


@dataclass(frozen=True)
class Executor:
    jobs: int = option(0, "Threads; 0 is one for each core.", minimum=0, maximum=4096)
    scheduler: str = option("", "A Dask scheduler's address, in place of threads.")

    def map[Item, Result](
        self, work: Work[Item, Result], table: Table | None, items: Sequence[Item]
    ) -> Generator[tuple[int, Result] | None]:
        """Each item's position and result as it finishes, and None while waiting. Closing this stops the work."""
        done: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        with (self._on_cluster if self.scheduler else self._on_threads)(work, table, items) as futures:
            for index, future in enumerate(futures):
                future.add_done_callback(lambda finished, index=index: done.put((index, finished)))
            for _ in futures:
                while True:
                    try:
                        index, future = done.get(timeout=HEARTBEAT)
                        break
                    except queue.Empty:
                        yield None
                yield index, future.result()

    @contextmanager
    def _on_threads[Item, Result](
        self, work: Work[Item, Result], table: Table | None, items: Sequence[Item]
    ) -> Iterator[list[Any]]:
        stop = threading.Event()
        with one_blas_thread(), ThreadPoolExecutor(self.jobs or cores(), "ashwood-work") as pool:
            try:
                yield [pool.submit(lambda item: finish(work(table, item), until(stop)), item) for item in items]
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)

    @contextmanager
    def _on_cluster[Item, Result](
        self, work: Work[Item, Result], table: Table | None, items: Sequence[Item]
    ) -> Iterator[list[Any]]:
        try:
            import distributed
        except ImportError as error:
            raise InputError("A cluster needs Dask: install Ashwood with its cluster extra.") from error
        # Dask logs a traceback for each connection that it loses, and one message of ours says it all.
        for name in ("distributed", "distributed.client", "tornado", "asyncio"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            client = distributed.Client(self.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.scheduler}. Check the address, and that `dask scheduler` is "
                "running there."
            ) from error
        lost = (OSError, CancelledError, distributed.KilledWorker, distributed.client.ClosedClientError)
        try:
            with client:
                yield self._submit(client, work, table, items)
        except lost as error:
            raise ClusterLostError(
                f"The cluster at {self.scheduler} lost its workers or its scheduler. A batch keeps the runs that "
                "finished, and resumes when it is started again."
            ) from error

    def _submit[Item, Result](
        self, client: Any, work: Work[Item, Result], table: Table | None, items: Sequence[Item]
    ) -> list[Any]:
        try:
            # One copy for each worker, which also keeps the work that depends only on X.
            [shared] = client.scatter([table], broadcast=True, hash=False, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The Dask scheduler at {self.scheduler} has no workers. Start `dask worker` first."
            ) from error
        return [client.submit(_on_worker, work, shared, item, pure=False) for item in items]
