"""All parties on one machine, each in a thread or in a process of its own."""

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import queue
import signal
import sys
import threading
import time
import traceback
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing import resource_tracker
from multiprocessing.reduction import ForkingPickler
from types import TracebackType
from typing import Any, Self

from mpc.runtime.party import Outcome, PartyConfig, Settings, run
from mpc.runtime.protocol import Protocol, blamed_on
from mpc.runtime.resuming.party import drop_unless_whole
from mpc.runtime.session import Progress
from transport.errors import Error, InputError, PeerError
from transport.keys import Key
from transport.parties import loopback_routes

_GRACE = 2.0
"""Seconds after an error in which the party with the real cause may still report it."""

_READY = "ready"
"""What a party reports once its input is prepared."""

Report = tuple[str, Outcome | Error | str | tuple[str, int, int | None] | tuple[Warning, str, int]]
"""A party's name, and its outcome, error, `_READY` or progress, or a warning with its place."""


class ProcessEnded(PeerError):
    """A party's process is gone without a report."""


def _distance_from_cause(error: Error) -> tuple[bool, bool]:
    """A party's own failure comes before the lost connection that its peer reports."""
    return error.is_echo, isinstance(error, PeerError) and not isinstance(error, ProcessEnded)


def loopback_configs(protocol: Protocol[..., Any]) -> list[PartyConfig]:
    keys = {name: Key.generate() for name in protocol.parties}
    return [PartyConfig(name, routes, keys[name]) for name, routes in loopback_routes(keys).items()]


def _work(
    config: PartyConfig, receive: Callable[[], Any], tell: Callable[[Report], None], cancel: Any
) -> None:
    """One party: it receives its job, prepares its input, and connects once all are ready."""

    def progress(description: str, done: int, total: int | None) -> None:
        tell((config.me, (description, done, total)))

    try:
        with blamed_on(config.me):
            if (job := receive()) is None:  # the runner stopped before it had one
                return
            protocol, value, public, settings = job
            prepared = protocol.prepare(value, config.me, **public)
            tell((config.me, _READY))
            if receive():
                outcome = run(protocol, config, prepared, public, settings, progress, cancel)
                tell((config.me, outcome))
    except Error as error:
        tell((config.me, error))
    except KeyboardInterrupt:
        stopped = PeerError(f"{config.me} was interrupted.")
        stopped.is_echo = True
        tell((config.me, stopped))


class Runner(ABC):
    """A context manager: no party outlives it."""

    def __init__(
        self, protocol: Protocol[..., Any], configs: Sequence[PartyConfig] | None = None
    ) -> None:
        self._protocol = protocol
        self._configs = configs or loopback_configs(protocol)
        self._warned: dict[Any, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stop()
        self._close_servers()

    def run(
        self,
        inputs: Mapping[str, object],
        public: Mapping[str, Any] | None,
        settings: Settings,
        progress: Progress | None = None,
    ) -> dict[str, Outcome]:
        for name in inputs:
            self._protocol.check_party(name)
        complete = self._protocol.complete(public)
        if settings.resume is not None:
            drop_unless_whole(settings.resume, self._protocol.parties)
        for name in self._protocol.parties:
            self._send(name, (self._protocol, inputs.get(name), complete, settings))
        # No party's time-out runs while another still prepares.
        self._gather(progress)
        for name in self._protocol.parties:
            self._send(name, True)
        return self._gather(progress)

    def _gather(self, progress: Progress | None) -> dict[str, Any]:
        """Wait until each party is ready or has its outcome, or raise the cause of failure."""
        outcomes: dict[str, Any] = {}
        errors: dict[str, Error] = {}
        deadline = float("inf")
        while len(outcomes) + len(errors) < len(self._configs) and time.monotonic() < deadline:
            match self._next_report(0.1):
                case name, Outcome() | str() as outcome:
                    outcomes[name] = outcome
                case name, Error() as error:
                    errors[name] = error
                    deadline = min(deadline, time.monotonic() + _GRACE)
                case _, (Warning() as warning, str(path), int(line)):
                    warnings.warn_explicit(
                        warning, type(warning), path, line, registry=self._warned
                    )
                case _, (description, done, total) if progress:
                    progress(description, done, total)
        if errors:
            in_order = [errors[name] for name in self._protocol.parties if name in errors]
            raise min(in_order, key=_distance_from_cause)
        return {name: outcomes[name] for name in self._protocol.parties}

    def _close_servers(self) -> None:
        for config in self._configs:
            for route in config.routes:
                if route.server:
                    route.server.close()

    @abstractmethod
    def _send(self, name: str, message: object) -> None: ...

    @abstractmethod
    def _next_report(self, wait: float) -> Report | None: ...

    @abstractmethod
    def _stop(self) -> None: ...


class Threads(Runner):
    def __enter__(self) -> Self:
        self._reports: queue.Queue[Report] = queue.Queue()
        self._cancel = threading.Event()
        self._inboxes: dict[str, queue.Queue[object]] = {}
        self._threads: list[threading.Thread] = []
        for config in self._configs:
            inbox = self._inboxes[config.me] = queue.Queue()
            arguments = (config, inbox.get, self._reports.put, self._cancel)
            self._threads.append(
                threading.Thread(target=_work, args=arguments, name=config.me, daemon=True)
            )
            self._threads[-1].start()
        return self

    def _send(self, name: str, message: object) -> None:
        self._inboxes[name].put(message)

    def _next_report(self, wait: float) -> Report | None:
        try:
            return self._reports.get(timeout=wait)
        except queue.Empty:
            return None

    def _stop(self) -> None:
        """A thread cannot be killed. It ends at its next wait, message or progress report."""
        self._cancel.set()
        for inbox in self._inboxes.values():
            inbox.put(None)
        for thread in self._threads:
            thread.join(_GRACE)


class Processes(Runner):
    """The processes start on entry, so they load while the caller prepares the inputs."""

    def __enter__(self) -> Self:
        self._pipes: dict[str, Any] = {}
        self._processes: dict[str, Any] = {}
        context = multiprocessing.get_context("spawn")
        try:
            for config in self._configs:
                self._pipes[config.me], far_end = context.Pipe()
                process = context.Process(target=_serve, args=(config, far_end), name=config.me)
                with far_end, _interrupts_held_back():
                    process.start()
                    self._processes[config.me] = process
        except BaseException:
            self._stop()
            raise
        finally:
            self._close_servers()
        return self

    def _send(self, name: str, message: object) -> None:
        try:
            data = ForkingPickler.dumps(message)
        except Error:
            raise
        except Exception as error:
            raise InputError(f"{name}'s input cannot go to another process: {error}.") from error
        try:
            self._pipes[name].send_bytes(data)
        except OSError:
            raise self._died(name) from None

    def _next_report(self, wait: float) -> Report | None:
        ready = multiprocessing.connection.wait(self._pipes.values(), wait)
        for name, pipe in self._pipes.items():
            if pipe in ready:
                try:
                    report: Report = pipe.recv()
                except (EOFError, OSError):
                    report = name, self._died(name)
                if isinstance(report[1], Outcome | Error):
                    self._pipes.pop(name).close()
                return report
        return None

    def _died(self, name: str) -> PeerError:
        process = self._processes[name]
        process.join(_GRACE)
        hint = (
            "It was killed, perhaps for lack of memory."
            if not 0 <= (process.exitcode or 0) < 256  # a signal, or a status of Windows
            else 'A script must start a run under `if __name__ == "__main__":`.'
        )
        return ProcessEnded(f"{name}'s process ended with status {process.exitcode}. {hint}")

    def _stop(self) -> None:
        for name, process in self._processes.items():
            if name not in self._pipes:  # it has reported, and may still be flushing its output
                process.join(_GRACE)
            process.kill()
            process.join()
        for pipe in self._pipes.values():
            pipe.close()


@contextlib.contextmanager
def _interrupts_held_back() -> Iterator[None]:
    """Ctrl-C waits for the end of the block. A process started in it never gets one, so Ctrl-C
    reaches only its parent, which ends it."""
    held: list[int] = []

    def release() -> None:
        if held:
            signal.raise_signal(signal.SIGINT)

    with contextlib.ExitStack() as undo:
        undo.callback(release)
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and (handler := signal.getsignal(signal.SIGINT)) is not None:
            undo.callback(signal.signal, signal.SIGINT, handler)
            signal.signal(signal.SIGINT, lambda number, _: held.append(number))
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # starting it later would undo the mask
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _serve(config: PartyConfig, pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()

    def tell(report: Report) -> None:
        if isinstance(error := report[1], Error):  # a traceback does not survive the pipe
            error.add_note(
                f"\nIn {config.me}'s process:\n{''.join(traceback.format_exception(error))}"
            )
        try:
            pipe.send(report)
        except ConnectionError:  # the parent is gone, and nobody is left to tell
            os._exit(1)

    def pass_on(message: object, category: type, path: str, line: int, *_: object) -> None:
        # An author's own class of warning may not survive the pipe.
        standard = next(base for base in category.__mro__ if base.__module__ == "builtins")
        tell((config.me, (standard(str(message)), path, line)))

    warnings.showwarning = pass_on  # type: ignore[assignment]
    _work(config, pipe.recv, tell, None)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
