"""Where the matcher's tiles run: on this machine's cores, or on a Dask cluster."""

import contextlib
import functools
import ipaddress
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

import mpc
from protocols.linkage.tiling import one_thread

R = TypeVar("R")

_TIMEOUT = 15
"""Seconds for a cluster to answer, and again for it to have a worker."""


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


def check_cluster(address: str) -> None:
    """The cluster sees all that the matcher does, so only loopback may go without TLS."""
    try:
        url = urlsplit(address if "://" in address else f"tcp://{address}")
        host, is_valid = url.hostname or "", url.port and url.scheme in ("tcp", "tls")
    except ValueError:
        is_valid = False
    if not is_valid or not host or url.username is not None or url.path not in ("", "/"):
        raise mpc.InputError("Write the cluster as tls://HOST:PORT, or tcp://127.0.0.1:PORT.")
    if url.scheme != "tls" and not _is_loopback(host):
        raise mpc.InputError(
            f"The cluster at {address} would get the vectors unencrypted. Any address but "
            "loopback must be tls://."
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@contextlib.contextmanager
def workers(cluster: str | None) -> Iterator[Workers]:
    if cluster is not None:
        with _dask(cluster) as remote:
            yield remote
        return
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with one_thread(), ThreadPoolExecutor(count) as pool:
        yield Workers(pool.submit, count or 1)


@contextlib.contextmanager
def _dask(address: str) -> Iterator[Workers]:
    check_cluster(address)
    try:
        import distributed
    except ImportError:
        raise mpc.InputError("`cluster=` needs Dask: pip install 'twoparty[cluster]'.") from None
    dask: Any = distributed

    def failure(error: Exception) -> mpc.PeerError:
        return mpc.PeerError(
            f"The cluster at {address} failed: {error}. Check that it runs, that its workers have "
            "this twoparty, and for tls:// that Dask's configuration names the certificates."
        )

    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            # Without a `security`, Dask follows the user's configuration.
            client = stack.enter_context(
                dask.Client(address, timeout=_TIMEOUT, set_as_default=False)
            )
            threads = _checked_workers(client)
        except (OSError, TypeError, RuntimeError, AssertionError) as error:
            raise failure(error) from error
        try:
            yield Workers(functools.partial(_Task, client), sum(threads.values()))
        except (OSError, dask.KilledWorker, dask.CancelledError) as error:
            raise failure(error) from error


def _checked_workers(client: Any) -> dict[str, int]:
    """The threads of each worker there is now. A scheduler on loopback can have some elsewhere."""
    # Never none, since Dask takes an empty list of workers to allow them all.
    while not (threads := dict(client.nthreads())):
        client.wait_for_workers(1, timeout=_TIMEOUT)
    for worker in threads:
        check_cluster(worker)
    return threads


class _Task:
    """A job that only the workers checked just before may run, and none that joins later."""

    def __init__(self, client: Any, *job: Any) -> None:
        self._client, self._job = client, job
        self._submit(_checked_workers(client))

    def _submit(self, allowed: Iterable[str]) -> None:
        self._allowed = set(allowed)
        self._future = self._client.submit(
            *self._job, pure=False, workers=list(self._allowed), allow_other_workers=False
        )

    def result(self) -> Any:
        while not self._future.done():
            try:
                return self._future.result(timeout=1)
            except TimeoutError:
                # Dask would wait for ever if the allowed workers have all been replaced.
                if self._allowed.isdisjoint(present := _checked_workers(self._client)):
                    self._submit(present)
        return self._future.result()
