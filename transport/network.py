"""All of one party's channels: opening them, waiting on them, and closing them."""

import contextlib
import threading
import time
from collections.abc import Callable, Sequence
from types import TracebackType

import zmq

from transport.channel import Channel
from transport.dialler import Dialler
from transport.errors import Error, MismatchError, PeerError
from transport.frames import Frames, Kind, Reason
from transport.keys import Key
from transport.link import Link
from transport.listener import Listener
from transport.parties import Route, names_in
from transport.relay.link import Relayed

_TICK_MS = 20
_PATIENCE = 0.25
"""Seconds of waiting after which a party asks whether the wait is a deadlock."""
_FAREWELL = 1.0
"""Seconds that a failing party gives its peers to read why it leaves."""


class Network:
    """A context manager. Leaving it normally ends the run in agreement; an error aborts it.

    It belongs to one thread. Another thread may set `cancel` to interrupt its waits.
    """

    def __init__(
        self,
        me: str,
        routes: Sequence[Route],
        key: Key | None,
        timeout: float,
        cancel: threading.Event | None = None,
    ) -> None:
        self.me = me
        self.channels: dict[str, Channel] = {}
        self.frames: dict[str, Frames] = {}
        self._routes = routes
        self._names = names_in(routes)
        self._key = key
        self.timeout = self._connecting = timeout
        self._cancel = cancel or threading.Event()
        self._peers: list[Frames] = []

    def __enter__(self) -> "Network":
        try:
            self._connect()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            if error is None:
                self._finish()
        except BaseException as late:
            error = late
            raise
        finally:
            if isinstance(error, Error):
                error.use_names(self._names)
            try:
                if error is not None:
                    self._abort(error)
            finally:
                for peer in self._peers:
                    peer.link.close()

    def check(self) -> None:
        """Raise if a peer has failed. Long local work calls this now and then."""
        self._service()
        self._raise_failure()

    def sleep(self, others: Sequence[Link], milliseconds: int) -> None:
        """Until something happens on a link or on one of the `others`, or for so long."""
        _sleep(self._peers, others, milliseconds)

    def _connect(self) -> None:
        for route in self._routes:
            kind = Relayed if route.relay else Listener if route.listens else Dialler
            link = kind(route, self._key, self.timeout)
            self._peers.append(Frames(link))
            self.frames[route.peer] = self._peers[-1]
            self.channels[route.peer] = Channel(self._peers[-1], self._wait)
        deadline = time.monotonic() + self._connecting
        self._service()
        while absent := [peer for peer in self._peers if not peer.link.is_open]:
            if failure := self._failure():
                if any(peer.abort == Reason.OTHER_PEER for peer in self._peers):
                    failure.args = (f"{failure} {_absences(absent, 'has not appeared')}",)
                raise failure
            if time.monotonic() > deadline:
                raise PeerError(_absences(absent, f"did not appear within {self._connecting:g} s"))
            _sleep(self._peers)
            self._service()

    def _service(self) -> None:
        if self._cancel.is_set():
            raise KeyboardInterrupt
        for peer in self._peers:
            peer.service()

    def _failure(self) -> Error | None:
        """That of a peer which failed itself, before that of one which lost another."""
        peers = sorted(self._peers, key=lambda peer: peer.abort == Reason.OTHER_PEER)
        return next(filter(None, (peer.failure(self.timeout) for peer in peers)), None)

    def _raise_failure(self) -> None:
        if failure := self._failure():
            raise failure

    def _wait(self, awaited: Frames, ready: Callable[[], bool]) -> None:
        """Block until a frame from `awaited` makes `ready` true, or until none ever can."""
        ask_at, asked_with = time.monotonic() + _PATIENCE, -1
        awaited.drain()
        while not ready():
            _sleep(self._peers)
            awaited.drain()
            if ready():
                return
            self._service()
            if ready():
                return
            self._raise_failure()
            if awaited.said_done:
                raise MismatchError(
                    f"{awaited.name} has finished, and this party still waits for it. The "
                    "parties took different branches: branch only on public or revealed values."
                )
            self._pass_on_waits(awaited)
            # The peer ignores a question that crossed one of its frames, so it is asked again.
            if time.monotonic() > ask_at and asked_with != awaited.progress_received:
                awaited.announce_wait([self.me])
                ask_at, asked_with = time.monotonic() + _PATIENCE, awaited.progress_received

    def _pass_on_waits(self, awaited: Frames) -> None:
        """Find a cycle of waiting parties by chasing its edges (Chandy, Misra and Haas).

        A peer that has seen every frame sent to it, and waits, stays blocked while we are. The
        last party of a cycle to block gets its own announcement back.
        """
        for peer in self._peers:
            while peer.waiters:
                seen, chain = peer.waiters.pop()
                if seen != peer.progress_sent:
                    continue
                if self.me in chain:
                    roles = sorted(chain[chain.index(self.me) :])
                    cycle = " and ".join(self._names.get(role, role) for role in roles)
                    raise MismatchError(
                        f"{cycle[:400]} wait for each other, so none can go on. Each s.receive "
                        "needs an s.send before it, and where both parties send, use s.exchange."
                    )
                awaited.announce_wait([*chain, self.me])

    def _finish(self) -> None:
        """Both say DONE; the listener answers BYE; the dialler hangs up first.

        Closing drops what is still queued, so each side closes only once its peer has all.
        """
        for peer in self._peers:
            peer.send(Kind.DONE)
        for peer in self._peers:
            self._await_done(peer)
        listening = [peer for peer in self._peers if peer.link.route.listens]
        dialled = [peer for peer in self._peers if peer not in listening]
        for peer in listening:
            peer.send(Kind.BYE)
        # Every party has its result now, so a link that breaks no longer matters.
        self._linger(dialled, lambda peer: peer.said_bye, self.timeout)
        for peer in dialled:
            peer.link.close()
        self._linger(listening, lambda peer: False, self.timeout)
        for peer in self._peers:
            if peer.abort is not None and (failure := peer.failure(self.timeout)):
                raise failure

    def _await_done(self, peer: Frames) -> None:
        self._wait(peer, lambda: peer.said_done or bool(peer.inbox))
        if peer.inbox:
            raise MismatchError(
                f"{peer.name} sent a message that this party never received. The parties took "
                "different branches: branch only on public or revealed values."
            )

    def _abort(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt):
            reason = Reason.INTERRUPTED
        elif isinstance(error, MismatchError):
            reason = Reason.MISMATCH
        else:
            reason = Reason.OTHER_PEER if isinstance(error, PeerError) else Reason.ERROR
        reachable = [peer for peer in self._peers if peer.link.is_open]
        for peer in reachable:
            peer.send(Kind.ABORT, bytes([reason]))
        self._linger(reachable, lambda peer: False, _FAREWELL)

    def _linger(self, peers: list[Frames], ready: Callable[[Frames], bool], limit: float) -> None:
        """Wait at most `limit` seconds for each peer to be `ready`, to give up or to hang up."""
        deadline = time.monotonic() + limit
        while time.monotonic() < deadline:
            for peer in peers:
                with contextlib.suppress(Error):  # a bad frame changes nothing by now
                    peer.service()
            peers = [p for p in peers if not (ready(p) or p.link.is_lost or p.abort is not None)]
            if not peers:
                return
            _sleep(peers)


def _absences(absent: list[Frames], what: str) -> str:
    return " ".join(f"{peer.name} {what}. {peer.link.obstacle}" for peer in absent)


def _sleep(peers: list[Frames], others: Sequence[Link] = (), milliseconds: int = _TICK_MS) -> None:
    """Until something happens on a link, or for one tick."""
    links = [*(peer.link for peer in peers), *others]
    sockets = [(each, zmq.POLLIN) for link in links for each in link.sockets()]
    if sockets:
        zmq.zmq_poll(sockets, milliseconds)
    else:
        time.sleep(milliseconds / 1000)
