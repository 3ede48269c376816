"""Worker processes on this machine.

The standard library's pool does not fit: one worker's death ends the work of all, and each worker
runs the user's script again. These start a bare interpreter, alike on every system, and take jobs
on their standard input. They end when it closes, so none outlives its party.
"""

import contextlib
import os
import pickle  # noqa: TID251 (between a party and its own children)
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_START = f"""
import pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = pickle.load(sys.stdin.buffer)
from {__name__} import serve
serve()
"""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")


class ProcessPool(ThreadPoolExecutor):
    """Each of its threads waits for one process. A process that dies fails its own job only."""

    def __init__(self, count: int) -> None:
        super().__init__(count, "worker")
        self._idle: list[subprocess.Popen[bytes]] = []
        self._all: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.RLock()
        self._is_open = True

    def start(self, count: int) -> None:
        """Have at least so many processes, so that they load side by side."""
        with self._lock:
            while len(self._all) < count:
                self._idle.append(self._new_process())

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, (function, args, kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            self._is_open = False
            for process in self._all:
                process.kill()
        super().shutdown(True, cancel_futures=True)
        for process in list(self._all):
            self._end(process)

    def _new_process(self) -> "subprocess.Popen[bytes]":
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | dict(os.environ),
            start_new_session=True,  # Ctrl-C is for the party, which ends its workers
        )
        self._all.add(process)
        with contextlib.suppress(OSError):  # its first job finds that it has died
            _write(sys.path, process.stdin)
        return process

    def _call(self, job: object) -> Any:
        with self._lock:
            if not self._is_open:
                raise ChildProcessError("The run has ended.")
            process = self._idle.pop() if self._idle else self._new_process()
        assert process.stdout
        try:
            _write(job, process.stdin)
            result = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._end(process)
            raise ChildProcessError(
                f"Its process ended with status {process.returncode}, perhaps for lack of memory."
            ) from None
        with self._lock:
            self._idle.append(process)
        return result

    def _end(self, process: "subprocess.Popen[bytes]") -> None:
        process.kill()
        with contextlib.suppress(OSError), process:  # which closes its pipes
            pass
        process.wait()
        with self._lock:
            self._all.discard(process)


def _write(value: object, pipe: Any) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve() -> None:
    """A worker's life. What a step prints goes to the standard error."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    jobs: queue.Queue[Any] = queue.Queue()

    def read() -> None:
        try:
            while True:
                jobs.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(1)

    threading.Thread(target=read, daemon=True).start()
    with contextlib.suppress(BrokenPipeError):
        while True:
            function, args, kwargs = jobs.get()
            _write(function(*args, **kwargs), results)
            del args, kwargs
    os._exit(1)
