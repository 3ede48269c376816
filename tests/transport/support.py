"""Parties in threads, on real loopback sockets."""

import contextlib
import dataclasses
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from tests.transport.relay import Relay
from transport.errors import Error
from transport.keys import Key
from transport.network import Network
from transport.parties import Address, Route, loopback_routes

PATIENCE = 60.0
"""Seconds after which a test calls a wait a hang."""


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)


@contextlib.contextmanager
def reserved_ports(count: int = 1) -> Iterator[int]:
    """The first of `count` closed ports in a row, which the system hands to nobody else."""
    while True:
        with contextlib.ExitStack() as stack:
            first = 0
            try:
                for offset in range(count):
                    holder = stack.enter_context(socket.socket())
                    holder.bind(("127.0.0.1", first + offset))
                    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                    first = first or holder.getsockname()[1]
            except (OSError, OverflowError):
                continue
            if sys.platform != "linux":  # elsewhere, a party could not listen on a held port
                stack.close()
            yield first
            return


class Party(threading.Thread):
    """Runs `program` on a network of its own, at once."""

    def __init__(
        self,
        me: str,
        routes: list[Route],
        key: Key | None,
        program: Callable[[Network], Any],
        timeout: float = PATIENCE,
    ) -> None:
        super().__init__(name=me, daemon=True)
        self.cancel = threading.Event()
        self.network = Network(me, routes, key, timeout, self.cancel)
        self._program = program
        self.start()

    def run(self) -> None:
        try:
            with self.network:
                self._outcome = self._program(self.network)
        except BaseException as error:
            self._outcome = error

    def outcome(self) -> Any:
        """The program's result or its typed error. Any other exception is raised."""
        self.join(PATIENCE)
        if self.is_alive():
            self.cancel.set()
            raise AssertionError(f"{self.name} hangs")
        if isinstance(self._outcome, Exception) and not isinstance(self._outcome, Error):
            raise self._outcome
        return self._outcome


class Wiring:
    """Keys and routes for some parties. Of each pair, the alphabetically first listens."""

    def __init__(self, *names: str) -> None:
        self.keys = {name: Key.generate() for name in names or ("alice", "bob")}
        self.routes = loopback_routes(self.keys)
        self.port = self.routes["alice"][0].address.port

    def change(self, name: str, **changes: Any) -> None:
        self.routes[name][0] = dataclasses.replace(self.routes[name][0], **changes)

    def relay(self, *fault: Any) -> Relay:
        """Send bob's connection to alice through a relay."""
        relay = Relay(self.port, *fault)
        self.change("bob", address=Address("127.0.0.1", relay.port))
        return relay

    def start(self, me: str, program: Callable[[Network], Any], timeout: float = PATIENCE) -> Party:
        return Party(me, self.routes[me], self.keys[me], program, timeout)

    def run(self, timeout: float = PATIENCE, **programs: Callable[[Network], Any]) -> list[Any]:
        parties = [self.start(me, program, timeout) for me, program in programs.items()]
        return [party.outcome() for party in parties]


def on_channel(program: Callable[[Any], Any]) -> Callable[[Network], Any]:
    return lambda network: program(*network.channels.values())


def run_pair(alice: Callable[[Any], Any], bob: Callable[[Any], Any]) -> list[Any]:
    """The outcomes of two programs, each of which gets its one channel."""
    return Wiring().run(alice=on_channel(alice), bob=on_channel(bob))


def greet(network: Network) -> list[str]:
    """The names that the peers give."""
    return [
        bytes(channel.exchange("name", network.me.encode(), 40, exact=False)).decode()
        for channel in network.channels.values()
    ]


def assert_error(outcome: object, kind: type[Error], *parts: str) -> None:
    assert type(outcome) is kind, repr(outcome)
    for part in parts:
        assert part in str(outcome), str(outcome)
