"""One ZeroMQ connection: PAIR over TCP, with CURVE and a pinned key at each end.

ZeroMQ reports a refused key, a dead peer and a cut link only on its monitor socket, and a
reconnection would lose frames silently. So a link never reconnects once it is open, and every
wait looks at the monitor too.
"""

import errno
import logging
import socket
import struct
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator

import zmq

from transport.errors import PeerError
from transport.keys import Key
from transport.parties import Address, Route

MAX_FRAME = 256 * 1024
"""A heartbeat cannot overtake a frame, so a frame must cross even a slow link quickly."""

_QUEUE = 1 << 14
"""Above what the credit window lets a peer queue: a full queue would stop the heartbeats."""

_CONNECT_SECONDS = 5.0
_EVENT = struct.Struct("=HI")
_UNREADABLE_HELLO = zmq.PROTOCOL_ERROR_ZMTP_CRYPTOGRAPHIC

log = logging.getLogger("twoparty")

Socket = zmq.Socket[bytes]


class Link(ABC):
    """Frames to and from one peer. Without a `key` they are not encrypted."""

    def __init__(self, route: Route, key: Key | None, timeout: float) -> None:
        self.route = route
        self.is_open = False
        self.is_lost = False
        self.obstacle = ""
        """Why the link is not open yet, as far as this side can tell."""
        self._key = key
        self._timeout = timeout
        self._context = zmq.Context()
        self._context.linger = 0
        self._data: Socket | None = None
        self._monitor: Socket | None = None
        self._attempts = 0

    @abstractmethod
    def service(self) -> None:
        """Act on what happened to the connection, without blocking."""

    def sockets(self) -> list[Socket]:
        """The sockets on which something can happen."""
        return [each for each in (self._data, self._monitor) if each is not None]

    def send(self, frame: bytes) -> None:
        assert self._data is not None
        try:
            self._data.send(frame, zmq.NOBLOCK)
        except zmq.Again:  # the queue cannot be full, so the connection is gone
            self.is_lost = True

    def receive(self) -> zmq.Frame | None:
        if self._data is None:
            return None
        try:
            return self._data.recv(zmq.NOBLOCK, copy=False)
        except zmq.Again:
            return None

    def close(self) -> None:
        self.is_open = False
        self._discard_socket()
        self._context.destroy()

    def _new_socket(self) -> Socket:
        data = self._data = self._context.socket(zmq.PAIR)
        data.reconnect_ivl = -1
        data.ipv6 = True
        data.sndhwm = data.rcvhwm = _QUEUE
        data.maxmsgsize = MAX_FRAME + 64  # CURVE adds 33 bytes
        data.heartbeat_ivl = max(1, int(min(1.0, self._timeout / 4) * 1000))
        data.heartbeat_timeout = max(1, int(self._timeout * 1000))
        if self._key:
            data.curve_secretkey = self._key.secret
            data.curve_publickey = self._key.public
        self._attempts += 1
        endpoint = f"inproc://monitor-{self._attempts}"
        data.monitor(endpoint, zmq.EVENT_ALL)
        self._monitor = self._context.socket(zmq.PAIR)
        self._monitor.rcvhwm = 0  # a full monitor would freeze the context
        self._monitor.connect(endpoint)
        return data

    def _discard_socket(self) -> None:
        if self._data is not None and self._monitor is not None:
            self._data.disable_monitor()  # or the context freezes on the next event
            self._monitor.close()
            self._data.close()
        self._data = self._monitor = None

    def _events(self) -> Iterator[tuple[int, int]]:
        while self._monitor is not None and self._monitor.poll(0):
            yield _EVENT.unpack(self._monitor.recv_multipart()[0])


class Listener(Link):
    """Waits for the pinned key. It opens with the peer's first frame, and strays never matter."""

    def __init__(self, route: Route, key: Key | None, timeout: float) -> None:
        server = route.server or _listen(route.address)
        super().__init__(route, key, timeout)
        self.obstacle = (
            f"Nobody dialled {route.address}. Check that {route.peer} was started, and that the "
            "firewall lets it reach this port."
        )
        self._connections: set[int] = set()
        self._descriptor = -1
        self._has_warned = False
        self._gate = self._context.socket(zmq.REP)
        self._gate.bind("inproc://zeromq.zap.01")
        data = self._new_socket()
        if key:
            data.curve_server = True
            data.zap_domain = b"twoparty"  # without ZAP, CURVE admits any key
        server.setblocking(False)
        data.use_fd = server.detach()
        data.bind(f"tcp://{route.address}")

    def sockets(self) -> list[Socket]:
        return [*super().sockets(), self._gate]

    def receive(self) -> zmq.Frame | None:
        frame = super().receive()
        if frame is not None and not self.is_open:
            self.service()  # an earlier stray may have had the same descriptor
            self._descriptor = int(frame.get(zmq.SRCFD))
            self.is_open = True
            self.is_lost = self._descriptor not in self._connections
        return frame

    def service(self) -> None:
        for event, value in self._events():
            if event == zmq.EVENT_ACCEPTED:
                self._connections.add(value)
            elif event == zmq.EVENT_DISCONNECTED:
                self._connections.discard(value)
                self.is_lost |= value == self._descriptor
            elif event == zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL and value == _UNREADABLE_HELLO:
                self._refused("had a wrong public key for this party")
        while self._gate.poll(0):
            version, request, *_, key = self._gate.recv_multipart()
            admitted = key == self.route.public_key and not self.is_open
            status = b"200" if admitted else b"400"
            self._gate.send_multipart([version, request, status, b"", b"", b""])
            if not admitted:
                self._refused(f"had the key {key.hex()}, which is not {self.route.peer}'s")

    def _refused(self, reason: str) -> None:
        obstacle = f"A caller {reason}. Compare the public keys in the parties files."
        if not self.is_open and not self._has_warned:
            self._has_warned = True
            log.warning("%s Still waiting for %s.", obstacle, self.route.peer)
        self.obstacle = obstacle


def _listen(address: Address) -> socket.socket:
    try:
        family, where = _resolve(address)[0]
        both = address.host == "::" and socket.has_dualstack_ipv6()
        return socket.create_server(where, family=family, dualstack_ipv6=both)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            advice = "the port is in use. End the program that has it, or agree on another port"
        elif error.errno == errno.EACCES:
            advice = "permission denied. Choose a port above 1023"
        else:
            advice = (
                "it is not an address of this machine. Correct it, or add "
                f'bind = "0.0.0.0:{address.port}" to this party in the parties file'
            )
        raise PeerError(f"Cannot listen on {address}: {advice}.") from error


def _resolve(address: Address) -> list[tuple[socket.AddressFamily, tuple[str, int]]]:
    try:
        found = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
    except UnicodeError as error:
        raise socket.gaierror("not a host name") from error
    return [(family, (str(where[0]), address.port)) for family, *_, where in found]


class Dialler(Link):
    """Calls until the listener answers, trying each address of its name in turn."""

    def __init__(self, route: Route, key: Key | None, timeout: float) -> None:
        super().__init__(route, key, timeout)
        self.obstacle = self._silence()
        self._target = route.address
        self._dialled_at = self._redial_at = 0.0
        self._pause = 0.02
        self._rejections = 0

    def service(self) -> None:
        if self._data is None and time.monotonic() >= self._redial_at:
            self._dial()
        for event, _ in self._events():
            if self.is_open:
                self.is_lost |= event == zmq.EVENT_DISCONNECTED
            elif event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self.is_open = True
            elif event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                raise PeerError(
                    f"{self.route.peer} refused this party's key. Its parties file has another "
                    "public key for this party, or it is in a run already. Compare the files."
                )
            elif event == zmq.EVENT_DISCONNECTED:
                self._hung_up()
            elif event == zmq.EVENT_CLOSED:
                unanswered = time.monotonic() - self._dialled_at > _CONNECT_SECONDS * 0.9
                self._retry(self._silence() if unanswered else self._closed_port())

    def _dial(self) -> None:
        try:
            targets = _resolve(self.route.address)
        except OSError:
            self._retry(f"The name {self.route.address.host} is unknown here. Check the address.")
            return
        self._target = Address(*targets[self._attempts % len(targets)][1])
        data = self._new_socket()
        data.ipv6 = ":" in self._target.host
        data.connect_timeout = int(_CONNECT_SECONDS * 1000)
        if self._key:
            data.curve_serverkey = self.route.public_key
        self._dialled_at = time.monotonic()
        data.connect(f"tcp://{self._target}")

    def _hung_up(self) -> None:
        """A listener with another key hangs up, and so does a tunnel whose far end is down."""
        self._rejections = self._rejections + 1 if _greets(self._target) else 0
        if self._rejections >= 3:
            raise PeerError(
                f"The party at {self.route.address} does not hold the key that the parties file "
                f"gives for {self.route.peer}. Compare the public keys, and check the address."
            )
        self._retry(
            f"{self.route.address} accepts connections, but no party answers there. Check the "
            f"port, and that {self.route.peer} runs behind any tunnel."
        )

    def _retry(self, obstacle: str) -> None:
        self.obstacle = obstacle
        self._discard_socket()
        self._redial_at = time.monotonic() + self._pause
        self._pause = min(self._pause * 1.5, 0.5)

    def _silence(self) -> str:
        return (
            f"{self.route.address} does not answer at all. A firewall may be dropping the "
            "connection, or the host is down."
        )

    def _closed_port(self) -> str:
        return (
            f"The port {self.route.address} is closed or unreachable. Check that "
            f"{self.route.peer} was started, and that the address is right."
        )


def _greets(address: Address) -> bool:
    """Whether ZeroMQ answers at `address`: its greeting starts with 0xFF (ZMTP, RFC 37)."""
    try:
        with socket.create_connection((address.host, address.port), timeout=1.0) as probe:
            return probe.recv(1) == b"\xff"
    except OSError:
        return False
