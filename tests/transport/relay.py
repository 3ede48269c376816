"""A TCP relay on loopback, which records what passes and can stall, cut or corrupt it."""

import contextlib
import socket
import threading
from collections.abc import Callable

Fault = Callable[[bytearray, int], object]
"""Called once, with the chunk that holds the chosen byte and that byte's place in it."""


class Relay:
    def __init__(self, target: int, at: int = -1, fault: Fault | None = None) -> None:
        self.recorded = bytearray()
        """Both directions, in the order of arrival."""
        self.struck = threading.Event()
        self._flowing = threading.Event()
        self._flowing.set()
        self._target, self._at, self._fault = target, at, fault
        self._lock = threading.Lock()
        self._ends: list[socket.socket] = []
        self._pumps: list[threading.Thread] = []
        self._is_closed = False
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.settimeout(0.02)
        self.port = self._server.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self) -> "Relay":
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        self._acceptor.join()
        self.cut()
        self.resume()
        for pump in self._pumps:
            pump.join()
        for each in (self._server, *self._ends):
            each.close()

    def stall(self) -> None:
        """Stop reading and writing, and do not pass on a hang-up either."""
        self._flowing.clear()

    def resume(self) -> None:
        self._flowing.set()

    def cut(self) -> None:
        _shut(*self._ends)

    def _accept(self) -> None:
        while not self._is_closed:
            try:
                near, _ = self._server.accept()
            except TimeoutError:
                continue
            try:
                far = socket.create_connection(("127.0.0.1", self._target))
            except OSError:  # as a tunnel does while its far end is down
                near.close()
                continue
            self._ends += [near, far]
            for source, sink in ((near, far), (far, near)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                # Loopback's own buffer can hold a whole window, so a stall would block nobody.
                sink.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 17)
                self._pumps.append(
                    threading.Thread(target=self._pump, args=(source, sink), daemon=True)
                )
                self._pumps[-1].start()

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while chunk := bytearray(source.recv(1 << 18)):
                with self._lock:
                    place = self._at - len(self.recorded)
                    self.recorded += chunk
                if self._fault and 0 <= place < len(chunk):
                    self._fault(chunk, place)
                    self.struck.set()
                self._flowing.wait()
                sink.sendall(chunk)
        self._flowing.wait()
        _shut(source, sink)


def _shut(*ends: socket.socket) -> None:
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
