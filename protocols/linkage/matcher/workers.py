"""Where the matcher's tiles run: on this machine's cores, or on a Dask cluster."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from mpc.cluster import Cluster, cores
from protocols.linkage.tiling import one_thread

R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    submit: Callable[..., Any]
    count: int

    def map(self, function: Callable[..., R], jobs: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        """The results in order. Only a few jobs exist at once, which bounds the memory."""
        waiting: deque[Any] = deque()
        for job in jobs:
            waiting.append(self.submit(function, *job))
            if len(waiting) > 2 * self.count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextlib.contextmanager
def workers(cluster: str | None) -> Iterator[Workers]:
    if cluster is not None:
        with Cluster(cluster) as remote:
            yield Workers(remote.submit, remote.threads)
        return
    with one_thread(), ThreadPoolExecutor(cores()) as pool:
        yield Workers(pool.submit, cores())
