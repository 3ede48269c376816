"""Where the matcher's tiles run: on this machine's cores, or on a Dask cluster."""

import contextlib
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

R = TypeVar("R")

_PATIENCE = 15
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


def one_thread() -> Any:
    """A context in which BLAS uses one thread, since the cores are kept busy in other ways."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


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
        raise mpc.InputError("--cluster needs Dask: pip install 'twoparty[cluster]'.") from None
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
            security = dask.Security(require_encryption=address.startswith("tls://"))
            client = stack.enter_context(
                dask.Client(address, timeout=_PATIENCE, security=security, set_as_default=False)
            )
            client.wait_for_workers(1, timeout=_PATIENCE)
            threads = client.nthreads()
        except (OSError, TypeError, RuntimeError, AssertionError) as error:
            raise failure(error) from error
        for worker in threads:  # A scheduler on loopback can have workers elsewhere.
            check_cluster(worker)
        try:
            yield Workers(lambda *job: client.submit(*job, pure=False), sum(threads.values()))
        except (OSError, dask.KilledWorker, dask.CancelledError) as error:
            raise failure(error) from error
