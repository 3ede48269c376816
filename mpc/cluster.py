"""A party's own Dask cluster as an executor, and the rules for it.

Its scheduler and workers see all that they are given. So each must be on loopback or use TLS, and a
job may run only on workers that were checked just before it was sent. A worker that is short of
memory spills results to its disk, so each is encrypted, under a key that only its job holds.
"""

import contextlib
import ipaddress
import os
import pickle  # noqa: TID251 (between a party and its own workers)
import socket
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any
from urllib.parse import SplitResult, urlsplit

import cloudpickle
from Crypto.Cipher import AES

from transport.errors import InputError, PeerError
from transport.parties import Address

_TIMEOUT = 15
"""Seconds for a cluster to answer, and again for it to have a worker."""


def cores() -> int:
    """The processors of this machine that this process may use."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return count or 1


def check_cluster(address: str) -> SplitResult:
    """Refuse an address that is malformed, or is neither on loopback nor `tls://`."""
    try:
        url = urlsplit(address if "://" in address else f"tcp://{address}")
        host, is_valid = url.hostname or "", url.port and url.scheme in ("tcp", "tls")
    except (ValueError, TypeError):
        is_valid = False
    if not is_valid or not host or url.username is not None or url.path not in ("", "/"):
        raise InputError("Write the cluster as tls://HOST:PORT, or tcp://127.0.0.1:PORT.")
    if url.scheme != "tls" and not _is_loopback(host):
        raise InputError(
            f"The cluster at {address} would get this party's data unencrypted. Any address but "
            "loopback must be tls://."
        )
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Cluster(ThreadPoolExecutor):
    """Runs each job on the Dask cluster whose scheduler is at `address`.

    Example:
        with Cluster("tls://scheduler.example.org:8786") as cluster:
            cluster.submit(pow, 2, 10).result()
    """

    def __init__(self, address: str) -> None:
        self._address, self._url = address, check_cluster(address)
        try:
            import distributed
        except ImportError:
            raise InputError("`cluster=` needs Dask: pip install 'twoparty[cluster]'.") from None
        self._dask: Any = distributed
        self._is_open = True
        with (
            contextlib.ExitStack() as stack,
            self._failing(TypeError, RuntimeError, AssertionError),
        ):
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", "Sending large graph")
            # Without a `security`, Dask follows the user's configuration.
            client = self._dask.Client(address, timeout=_TIMEOUT, set_as_default=False)
            self._client = stack.enter_context(client)
            self.threads = sum(self._checked_workers().values())
            """Of all its workers, at the start."""
            self._closing = stack.pop_all()
        super().__init__(2 * self.threads + 2, "cluster")  # each thread waits for one job

    @property
    def own_host(self) -> str:
        """This machine's address on the way to the scheduler. Nothing is sent to find it."""
        with self._failing():
            found = Address(self._url.hostname or "", self._url.port or 0).resolve()
            family, where = min(found)  # IPv4 first, as Dask listens by default
            with socket.socket(family, socket.SOCK_DGRAM) as way:
                way.connect(where)
                return str(way.getsockname()[0])

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        job = _Sealed((function, args, kwargs))
        with self._failing():
            return super().submit(self._result, job, *self._send(job))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_open = False
        super().shutdown(True, cancel_futures=True)
        self._closing.close()

    def _send(self, job: "_Sealed") -> tuple[Any, list[str]]:
        """Dask's future, and the only workers that may run it."""
        allowed = list(self._checked_workers())
        return self._client.submit(_Sealed.run, job, pure=False, workers=allowed), allowed

    def _result(self, job: "_Sealed", future: Any, allowed: list[str]) -> Any:
        with self._failing(self._dask.KilledWorker, self._dask.CancelledError):
            while not future.done():
                if not self._is_open:
                    raise PeerError("The run has ended.")
                try:
                    return job.open(future.result(timeout=1))
                except TimeoutError:
                    # Dask would wait for ever if the allowed workers have all been replaced.
                    if self._checked_workers().keys().isdisjoint(allowed):
                        future, allowed = self._send(job)
            return job.open(future.result())

    def _checked_workers(self) -> dict[str, int]:
        """The threads of each worker there is now. A scheduler on loopback can have some
        elsewhere."""
        # Never none, since Dask takes an empty list of workers to allow them all.
        while not (threads := dict(self._client.nthreads())):
            self._client.wait_for_workers(1, timeout=_TIMEOUT)
        for worker in threads:
            check_cluster(worker)
        return threads

    @contextlib.contextmanager
    def _failing(self, *others: type[BaseException]) -> Iterator[None]:
        failures: tuple[type[BaseException], ...] = (OSError, *others)
        try:
            yield
        except failures as error:
            raise PeerError(
                f"The cluster at {self._address} failed: {error}. Check that it runs, that its "
                "workers have this twoparty, and for tls:// that Dask's configuration names the "
                "certificates."
            ) from error


class _Sealed:
    """A job that Dask neither searches for futures nor shows in its logs, with its result's key."""

    def __init__(self, job: tuple[Any, ...]) -> None:
        self._job, self._key = job, os.urandom(32)

    def run(self) -> tuple[bytes, bytes, bytes]:
        function, args, kwargs = self._job
        result, nonce = cloudpickle.dumps(function(*args, **kwargs)), os.urandom(12)
        return nonce, *AES.new(self._key, AES.MODE_GCM, nonce=nonce).encrypt_and_digest(result)

    def open(self, result: tuple[bytes, bytes, bytes]) -> Any:
        nonce, ciphertext, tag = result
        cipher = AES.new(self._key, AES.MODE_GCM, nonce=nonce)
        return pickle.loads(cipher.decrypt_and_verify(ciphertext, tag))
