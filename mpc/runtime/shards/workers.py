"""Where a party's shards run: in a thread, in processes on its machine, or on its cluster."""

import contextlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from mpc.cluster import Cluster, cores
from mpc.runtime.shards.processes import ProcessPool

_MEMORY = 1_500_000_000
"""Bytes that a worker is expected to need at most."""


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    host: str = "127.0.0.1"
    """The address at which they reach their party."""

    @property
    def is_thread(self) -> bool:
        return type(self.executor) is ThreadPoolExecutor

    def prepare(self, count: int) -> None:
        """So many are about to be needed."""
        if isinstance(self.executor, ProcessPool):
            self.executor.start(count)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self.executor.submit(function, *arguments)


def helpful_count(parties_here: int) -> int:
    """One for each core, as far as the memory goes, where so many parties share the machine."""
    count = cores()
    with contextlib.suppress(AttributeError, ValueError):  # Windows does not tell
        count = min(count, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _MEMORY)
    return max(1, count // parties_here)


@contextlib.contextmanager
def workers_for(count: int, cluster: str | None, most: int | None) -> Iterator[Workers]:
    """`count` local workers, or those of a `cluster` up to `most`. No process starts before a
    shard needs it."""
    if cluster is not None:
        with Cluster(cluster) as remote:
            yield Workers(remote, min(remote.threads, most or remote.threads), remote.own_host)
        return
    executor = ProcessPool(count) if count > 1 else ThreadPoolExecutor(1, "shard")
    try:
        yield Workers(executor, count)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
