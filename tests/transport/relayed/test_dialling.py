"""The way to the relay: whose certificates count, which proxy, and which of several addresses."""

import asyncio
import contextlib
import socket
import ssl
import subprocess

import pytest
from websockets.exceptions import InvalidProxyStatus

from tests.transport.relayed.support import (  # noqa: F401
    hub_fixture,
    make_certificate,
    no_proxy_fixture,
    program,
)
from tests.transport.support import PATIENCE, assert_error, greet, reserved_ports
from transport.errors import PeerError
from transport.relay.dialling import Path
from transport.relay.wire import GREETING


def dial(url):
    """What the path says of its failure, or "reached"."""
    told = []

    async def call():
        path = Path(url, "bob", told.append)
        try:
            connection = await path.dial(PATIENCE)
        except OSError as error:
            path.report(error)
            return told[-1]
        assert (await connection.recv()).startswith(GREETING)
        await connection.leave()
        return "reached"

    return asyncio.run(call())


def issue(folder, name, issuer, *extensions):
    """A certificate with just these extensions. Its files are NAME.crt and NAME.key."""
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -config empty"
    words += f" -subj /CN={name} -out {name}.crt -keyout {name}.key"
    words += f" -CA {issuer}.crt -CAkey {issuer}.key" * bool(issuer)
    words += "".join(f" -addext {each}" for each in extensions)
    (folder / "empty").touch()
    subprocess.run(
        [program("openssl"), *words.split()], cwd=folder, check=True, capture_output=True
    )


def company_tls(folder):
    """A server's context, whose chain leads to authorities without a key usage extension."""
    issue(folder, "root", None, "basicConstraints=CA:TRUE")
    issue(folder, "branch", "root", "basicConstraints=CA:TRUE")
    issue(folder, "server", "branch", "subjectAltName=IP:127.0.0.1")
    chain = "".join((folder / f"{name}.crt").read_text() for name in ("server", "branch"))
    (folder / "chain.crt").write_text(chain)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "chain.crt", folder / "server.key")
    return context


def test_a_companys_authority_is_trusted_once_it_is_named(hub, monkeypatch):
    hub.url = hub.url.replace("ws:", "wss:")
    hub.serve(company_tls(hub.folder))
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    assert "or name its file in SSL_CERT_FILE" in dial(hub.url)
    for name in ("root", "branch"):
        monkeypatch.setenv("SSL_CERT_FILE", str(hub.folder / f"{name}.crt"))
        assert dial(hub.url) == "reached"
    other, _ = make_certificate(hub.folder)
    monkeypatch.setenv("SSL_CERT_FILE", str(other))
    assert f"add that to {other}, which SSL_CERT_FILE names" in dial(hub.url)


def test_a_proxy_with_tls_is_checked_against_the_same_authorities(hub, monkeypatch):
    """The relay stands in for the proxy. Its HTTP answer shows that its certificate passed."""
    hub.serve(company_tls(hub.folder))
    monkeypatch.delenv("NO_PROXY")
    monkeypatch.setenv("HTTPS_PROXY", f"https://127.0.0.1:{hub.port}")
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    assert "The certificate of the proxy" in dial(hub.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(hub.folder / "root.crt"))
    with pytest.raises(InvalidProxyStatus):
        dial(hub.url)


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), ("parties.toml", "PEM")])
def test_an_unusable_file_of_authorities_ends_the_run_at_once(hub, monkeypatch, name, cause):
    hub.url = hub.url.replace("ws:", "wss:")
    monkeypatch.setenv("SSL_CERT_FILE", str(hub.folder / name))
    outcome = hub.start("alice", greet, 10 * PATIENCE).outcome()
    assert_error(outcome, PeerError, "SSL_CERT_FILE cannot be used", name, cause)


@pytest.mark.parametrize(
    ("scheme", "variables", "chosen"),
    [
        ("wss", ["SOCKS_PROXY", "HTTPS_PROXY"], 1),
        ("wss", ["ALL_PROXY", "https_proxy"], 1),
        ("wss", ["HTTP_PROXY", "all_proxy"], 1),
        ("ws", ["ALL_PROXY", "HTTP_PROXY"], 1),
        ("ws", ["HTTPS_PROXY", "HTTP_PROXY"], 0),
        ("wss", ["SOCKS_PROXY", "HTTP_PROXY"], None),
    ],
)
def test_the_rank_of_the_proxy_variables(hub, monkeypatch, scheme, variables, chosen):
    monkeypatch.setenv("NO_PROXY", "elsewhere")
    ports = [hub.stack.enter_context(reserved_ports()) for _ in variables]
    for name, port in zip(variables, ports, strict=True):
        monkeypatch.setenv(name, f"127.0.0.1:{port}")
    url = f"{scheme}://127.0.0.1:{hub.port}/"
    leg = f"relay at {url}" if chosen is None else f"proxy at 127.0.0.1:{ports[chosen]}"
    assert dial(url).startswith(f"The {leg} cannot be reached")


def test_a_socks_proxy_is_refused_by_its_variable_unless_the_relay_is_exempt(hub, monkeypatch):
    hub.serve()
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{hub.port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert dial(hub.url) == "reached"
    monkeypatch.delenv("NO_PROXY")
    with pytest.raises(PeerError, match="ALL_PROXY is not that of a web proxy"):
        dial(hub.url)


@contextlib.contextmanager
def silent_port():
    """A listener whose queue is full, so that Linux drops any further call without an answer."""
    server = socket.create_server(("127.0.0.1", 0), backlog=0)
    with server, socket.create_connection(server.getsockname()):
        yield server.getsockname()[1]


def test_a_name_whose_first_address_is_silent(hub, monkeypatch):
    hub.serve()
    with silent_port() as silent:
        kind = socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, ""
        addresses = [(*kind, ("127.0.0.1", port)) for port in (silent, hub.port)]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: addresses)
        assert dial(f"ws://localhost:{hub.port}/") == "reached"
