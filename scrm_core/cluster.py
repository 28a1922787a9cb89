"""Run independent tasks in this process or on a Dask cluster."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

lazy import dask.config
lazy from distributed import Client, KilledWorker
lazy from distributed.client import FutureCancelledError
lazy from distributed.comm import CommClosedError, resolve_address
lazy from distributed.exceptions import WorkerStartTimeoutError

from scrm_core.errors import ScrmError

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 60
_MAX_PENDING_TASKS_PER_WORKER = 3
# A task uses all cores of its machine, and torch's seed is global to the process.
_task_lock = threading.Lock()


@dataclass(frozen=True)
class Cluster:
    """A connection to a Dask scheduler.

    Attributes:
        client: The `distributed.Client`.
    """

    client: Any

    def map[Context, Item, Result](
        self, function: Callable[[Context, Item], Result], context: Context, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `function(context, item)` for each of `items`, in order, computed on workers.

        Raises:
            ScrmError: The cluster has had no worker for a minute.
        """
        # Unlike scattered data, a task's result is recomputed when its worker dies.
        context_future = self.client.submit(_OpaqueArgument(context).unwrap, pure=False)
        pending_futures: deque[Any] = deque()
        for item in items:
            pending_futures.append(
                self.client.submit(
                    _run_task_with_lock, function, context_future, _OpaqueArgument(item), pure=False
                )
            )
            if len(pending_futures) >= _MAX_PENDING_TASKS_PER_WORKER * self._wait_for_workers():
                yield self._wait_for_result(pending_futures.popleft())
        while pending_futures:
            yield self._wait_for_result(pending_futures.popleft())

    def _wait_for_workers(self) -> int:
        """Block until a worker is connected, and return the worker count."""
        try:
            self.client.wait_for_workers(1, _WORKER_TIMEOUT_SECONDS)
        except WorkerStartTimeoutError:
            raise ScrmError("The cluster has no workers. Start one with: dask worker") from None
        return len(self.client.nthreads())

    def _wait_for_result(self, future: Any) -> Any:
        while not future.done():
            self._wait_for_workers()
            try:
                return future.result(timeout=5)
            except TimeoutError:
                continue
        return future.result()


def map_tasks[Context, Item, Result](
    function: Callable[[Context, Item], Result],
    context: Context,
    items: Iterable[Item],
    cluster: Cluster | None,
) -> Iterator[Result]:
    """Lazily yield `function(context, item)` for each of `items`, in order.

    Args:
        function: A picklable function of the context and one item.
        context: Data common to all tasks. It is sent to the cluster once.
        items: One input per task. At most three per worker are in memory at a time.
        cluster: The cluster to run on, or None to run in this process.

    Raises:
        ScrmError: The cluster has had no worker for a minute.
    """
    if cluster:
        return cluster.map(function, context, items)
    return (function(context, item) for item in items)


@contextmanager
def connect_cluster(address: str | None) -> Iterator[Cluster | None]:
    """Connect to the Dask scheduler at `address`. Yield None if `address` is empty.

    Raises:
        ScrmError: Dask is not installed, the scheduler is unreachable or disconnects, or a task
            kills every worker that runs it.
    """
    if not address:
        yield None
        return
    if not find_spec("distributed"):
        raise ScrmError("A cluster needs Dask. Install SCRM with its cluster extra.")
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            client = Client(
                resolve_address(address), timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ScrmError(
                f"No Dask scheduler answers at {address}. Check the address."
            ) from error
        try:
            with client:
                yield Cluster(client)
        except KilledWorker as error:
            raise ScrmError(
                "Every worker that took one piece of this job died. Give the workers more memory."
            ) from error
        except (FutureCancelledError, CommClosedError) as error:
            raise ScrmError(f"The scheduler at {address} went away. Start it again.") from error


class _OpaqueArgument:
    """Wraps a value so that Dask does not traverse its tuples and dataclasses for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def unwrap(self) -> Any:
        """Return the wrapped value."""
        return self.value


def _run_task_with_lock(
    function: Callable[[Any, Any], Any], context: Any, item: _OpaqueArgument
) -> Any:
    with _task_lock:
        return function(context, item.unwrap())
