"""A relay on loopback, parties that dial it, and what can stand between them."""

import contextlib
import os
import shutil
import socket
import subprocess
import time

import pytest
from websockets.sync.client import connect

from mpc.files.parties import load_parties
from tests.transport import relay as tcp
from tests.transport.support import PATIENCE, Party, reserved_ports
from transport.keys import Key
from transport.parties import find_routes
from transport.relay.server import Relay
from transport.relay.wire import ANYONE, Hello, Kind


def use_proxy(monkeypatch, url):
    """Only this proxy, or with None none at all, whatever the machine has set."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv(*(("HTTPS_PROXY", url) if url else ("NO_PROXY", "*")))


@pytest.fixture(name="no_proxy", autouse=True)
def no_proxy_fixture(monkeypatch):
    use_proxy(monkeypatch, None)


def program(name):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    return path or pytest.skip(f"{name} is not installed")


def make_certificate(folder, host="127.0.0.1"):
    """The files of a self-signed certificate and of its key."""
    certificate, key = folder / f"{host}.crt", folder / f"{host}.pem"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=relay"
    more = ["-addext", f"subjectAltName=IP:{host}", "-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *words.split(), *more], check=True, capture_output=True)
    return certificate, key


def parties_file(url, keys):
    tables = (f'[{name}]\npublic_key = "{key.public.hex()}"\n' for name, key in keys.items())
    return f'relay = "{url}"\n' + "".join(tables)


class Cutter(tcp.Relay):
    """Cuts the connection that carries each byte of `places`, counted over all connections."""

    def __init__(self, target):
        super().__init__(target)
        self.places, self.count, self.cuts = [], 0, 0
        self.seconds_a_byte = 0.0
        self.is_silent = False
        """Whether a cut connection stays open, as when a firewall has forgotten it."""

    def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            while chunk := source.recv(1 << 14 if self.seconds_a_byte else 1 << 18):
                with self._lock:
                    is_struck = bool(self.places) and self.places[0] < self.count + len(chunk)
                    if is_struck:
                        chunk = chunk[: self.places.pop(0) - self.count]
                        self.cuts += 1
                    self.count += len(chunk)
                time.sleep(len(chunk) * self.seconds_a_byte)
                sink.sendall(chunk)
                if is_struck and self.is_silent:
                    while source.recv(1 << 18):
                        pass
                    return
                if is_struck:
                    break
        tcp._shut(source, sink)


class Hub:
    """Keys and a parties file with `url`, and a relay for them that listens on `port`."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.port = stack.enter_context(reserved_ports())
        self.keys = {name: Key.generate() for name in ("alice", "bob", "matcher")}
        self.url = f"ws://127.0.0.1:{self.port}/"

    def behind(self, middle, scheme="ws"):
        self.url = f"{scheme}://127.0.0.1:{self.stack.enter_context(middle).port}/"
        return middle

    def serve(self, tls=None):
        names = {key.public: name for name, key in self.keys.items()}
        server = socket.create_server(("127.0.0.1", self.port))
        return self.stack.enter_context(Relay(self.url, names, [server], tls))

    def write(self, file="parties.toml", **keys):
        (self.folder / file).write_text(parties_file(self.url, {**self.keys, **keys}))
        return self.folder / file

    def start(self, me, program, timeout=PATIENCE, names=("alice", "bob"), **keys):
        key = keys.get(me, self.keys[me])
        party = Party(
            me, find_routes(load_parties(self.write(**keys)), names, me, key), key, program, timeout
        )
        self.stack.callback(party.join)
        self.stack.callback(party.cancel.set)
        return party

    def run(self, timeout=PATIENCE, **programs):
        parties = [self.start(me, each, timeout, list(programs)) for me, each in programs.items()]
        return [party.outcome() for party in parties]

    def call(self, **options):
        """A bare WebSocket connection to the relay."""
        url = f"ws://127.0.0.1:{self.port}/"
        return self.stack.enter_context(connect(url, proxy=None, close_timeout=0.1, **options))

    def hello(self, me, peer, token=None, peer_token=ANYONE):
        keys = self.keys[me].public, self.keys[peer].public
        return Hello(*keys, token or os.urandom(16), peer_token, self.url)

    def join(self, me, peer, *tokens, **options):
        """A connection that has proved its key, and the relay's first heartbeat."""
        call = self.call(**options)
        call.send(self.hello(me, peer, *tokens).prove(self.keys[me].secret, call.recv(PATIENCE)))
        return call, Kind(call.recv(PATIENCE)[0])


def next_message(call):
    """The next that is not a heartbeat of the relay."""
    while (message := call.recv(PATIENCE))[:1] in (b"\3", b"\4", b"\5") and len(message) == 9:
        pass
    return message


@pytest.fixture(name="hub")
def hub_fixture(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Hub(tmp_path, stack)
