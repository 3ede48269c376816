"""The relay: it admits the parties of its file, pairs their connections, and copies messages."""

import asyncio
import contextlib
import functools
import logging
import socket
import ssl
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Self

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from transport.memory import keep_freed_memory
from transport.relay.connection import OPTIONS, Watched, first_of
from transport.relay.lobby import Lobby
from transport.relay.wire import (
    ANYONE,
    BEAT_SECONDS,
    HEAD,
    Challenge,
    Hello,
    Kind,
    Malformed,
    Refusal,
)

MAX_RUNS = 4
"""Connections that one party may have for one peer."""

ADMISSION_SECONDS = 10.0
"""For each of the TLS handshake, the HTTP request and the proof."""

SILENCE_SECONDS = 20.0
_STRANGERS_BYTES = 32 * 1024

log = logging.getLogger("twoparty.relay")


class _Caller(Watched, ServerConnection):
    allowance: float = _STRANGERS_BYTES
    """Bytes that it may still send."""

    def data_received(self, data: bytes) -> None:
        self.allowance -= len(data)
        if self.allowance < 0:
            self.transport.abort()
        else:
            super().data_received(data)


@dataclass(eq=False)
class _Guest:
    """A connection of a party that has proved its key."""

    caller: _Caller
    hello: Hello
    partner: "_Guest | None" = None
    is_held_back: bool = False
    dismissed: asyncio.Event = field(default_factory=asyncio.Event)

    def accepts(self, other: "_Guest") -> bool:
        return self.partner is None and self.hello.peer_token in (ANYONE, other.hello.token)


class Relay:
    """A context manager, which serves in a thread of its own. `names` are by public key."""

    def __init__(
        self,
        url: str,
        names: Mapping[bytes, str],
        servers: Sequence[socket.socket],
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._url, self._names, self._tls = url, names, tls
        self._lobbies = [Lobby(server) for server in servers]
        self._guests: dict[tuple[bytes, bytes], list[_Guest]] = {}
        """By their own key and their peer's, oldest first."""
        self._loop = asyncio.SelectorEventLoop()  # Windows' default would bypass Lobby.accept
        self._stop = asyncio.Event()
        self.thread = threading.Thread(target=self._run, name="relay", daemon=True)

    def __enter__(self) -> Self:
        self.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
            self.thread.join()

    def _run(self) -> None:
        keep_freed_memory()
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        servers = [
            await serve(
                functools.partial(self._receive, lobby),
                sock=lobby,
                ssl=self._tls,
                create_connection=_Caller,
                process_request=_answer_health_check,
                open_timeout=ADMISSION_SECONDS,
                close_timeout=1,
                server_header=None,
                **OPTIONS,
            )
            for lobby in self._lobbies
        ]
        await self._stop.wait()
        for server in servers:
            server.server.close()  # the runner then cancels each connection's task

    async def _receive(self, lobby: Lobby, caller: ServerConnection) -> None:
        assert isinstance(caller, _Caller)
        code = 1000
        try:
            with contextlib.suppress(ConnectionClosed, TimeoutError):
                verdict = await self._examine(caller)
                if isinstance(verdict, Refusal):
                    code = verdict
                else:
                    lobby.admit(caller.remote_address)
                    caller.allowance = float("inf")
                    await self._host(_Guest(caller, verdict))
        finally:
            await caller.leave(code)

    async def _examine(self, caller: _Caller) -> Hello | Refusal:
        challenge = Challenge()
        try:
            async with asyncio.timeout(ADMISSION_SECONDS):
                await caller.send(challenge.message)
                hello = challenge.verify(await caller.recv(decode=False))
        except Malformed:
            return Refusal.KEY
        if hello.public_key not in self._names:
            return Refusal.KEY
        if hello.url != self._url:
            return Refusal.URL
        if hello.peer_key not in self._names or hello.peer_key == hello.public_key:
            return Refusal.PEER
        own = self._guests.get((hello.public_key, hello.peer_key), [])
        if sum(guest.hello.token != hello.token for guest in own) >= MAX_RUNS:
            return Refusal.FULL
        return hello

    async def _host(self, guest: _Guest) -> None:
        hello = guest.hello
        own = self._guests.setdefault((hello.public_key, hello.peer_key), [])
        peers = self._guests.setdefault((hello.peer_key, hello.public_key), [])
        for earlier in [each for each in own if each.hello.token == hello.token]:
            self._dismiss(earlier)  # it was cut, though no sign of that has come here
        own.append(guest)
        # One that resumes comes first, and then the newest, which is the least likely to be dead.
        fitting = [peer for peer in peers[::-1] if peer.accepts(guest) and guest.accepts(peer)]
        if fitting:
            guest.partner = min(fitting, key=lambda peer: peer.hello.peer_token == ANYONE)
            guest.partner.partner = guest
        verb = "joins" if fitting else "waits for"
        log.info("%s %s %s.", self._names[hello.public_key], verb, self._names[hello.peer_key])
        try:
            await first_of(
                _forward(guest),
                _beat(guest, peers),
                guest.caller.watch(SILENCE_SECONDS),
                guest.dismissed.wait(),
            )
        finally:
            self._dismiss(guest)

    def _dismiss(self, guest: _Guest) -> None:
        """Its partner goes too, so that both resume on connections that have lost nothing."""
        for each in (guest, guest.partner):
            if each and not each.dismissed.is_set():
                each.dismissed.set()
                self._guests[each.hello.public_key, each.hello.peer_key].remove(each)


def _answer_health_check(caller: ServerConnection, request: Request) -> Response | None:
    """A load balancer asks without WebSocket's headers, and takes all but 200 for a failure.

    A party's request whose `Upgrade` a web server has dropped still has its key, and must fail.
    """
    if request.method not in ("GET", "HEAD") or "Sec-WebSocket-Key" in request.headers:
        return None
    return caller.respond(HTTPStatus.OK, "" if request.method == "HEAD" else "OK\n")


async def _forward(guest: _Guest) -> None:
    """While the partner does not read, neither does this, so nothing piles up here."""
    while True:
        message = await guest.caller.recv(decode=False)
        if guest.partner:
            guest.is_held_back = True
            await guest.partner.caller.send(message)
            guest.is_held_back = False


async def _beat(guest: _Guest, peers: list[_Guest]) -> None:
    while True:
        kind = Kind.PAIRED if guest.partner else Kind.BUSY if peers else Kind.ALONE
        silence = 0 if guest.is_held_back else int(guest.caller.silence * 1000)
        await guest.caller.send(HEAD.pack(kind, silence))
        await asyncio.sleep(BEAT_SECONDS)
