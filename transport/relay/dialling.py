"""Reaching the relay, through the proxy if there is one, and naming the leg that fails."""

import os
import socket
import ssl
import urllib.request
from collections.abc import Callable
from typing import Any

import truststore
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import (
    ConnectionClosed,
    InvalidProxy,
    InvalidProxyStatus,
    InvalidStatus,
    ProxyError,
)
from websockets.proxy import parse_proxy
from websockets.uri import WebSocketURI, parse_uri

from transport.errors import PeerError
from transport.relay.connection import OPTIONS, Watched
from transport.relay.wire import Malformed, Refusal

_REFUSALS = {
    Refusal.KEY: "refused this party's key. Its parties file must have the same one.",
    Refusal.URL: "has another URL in its own parties file. Write the same `relay` in every copy.",
    Refusal.PEER: "does not know the key that this parties file has for {peer}. Compare the files.",
    Refusal.FULL: "has too many connections from this party for {peer}. End another run.",
}

_NEXT_ADDRESS_SECONDS = 0.25
"""How long one of a name's addresses may be silent before the next is dialled too (RFC 8305)."""


class Call(Watched, ClientConnection):
    """A party's connection to the relay."""


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Follow none: a party dials only what its parties file says."""
        return exc


class Path:
    """The way to the relay. `tell` gets each new obstacle."""

    def __init__(self, url: str, peer: str, tell: Callable[[str], None]) -> None:
        self._url, self._peer, self._tell = url, peer, tell
        self._options: dict[str, Any] = {**OPTIONS, "proxy": None}
        self._options["happy_eyeballs_delay"] = _NEXT_ADDRESS_SECONDS
        self._relay, self._proxy = f"relay at {url}", ""
        uri = parse_uri(url)
        if uri.secure:
            self._options["ssl"] = _tls_context()
        self._variable, proxy = _proxy_setting(uri)
        if proxy:
            self._use(proxy if "://" in proxy else f"http://{proxy}")
        self._is_at_proxy = self._has_failed = False

    def _use(self, proxy: str) -> None:
        try:
            parsed = parse_proxy(proxy)
        except (InvalidProxy, ValueError):
            parsed = None
        if parsed is None or parsed.scheme not in ("http", "https"):
            raise PeerError(  # without the setting, which may hold a password
                f"The proxy setting cannot be used: {self._variable} is not that of a web proxy. "
                "Set HTTPS_PROXY to http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with any "
                "/ ? # or @ in the password as %XX. To dial directly, put the relay in NO_PROXY."
            )
        if parsed.scheme == "https":
            self._options["proxy_ssl"] = _tls_context()
        self._options["proxy"] = proxy
        self._proxy = f"proxy at {parsed.host}:{parsed.port}"

    async def dial(self, patience: float) -> Call:
        def past_proxy(*arguments: Any, **options: Any) -> Call:
            self._reach(is_at_proxy=False)
            return Call(*arguments, **options)

        self._reach(is_at_proxy=bool(self._proxy))
        hook: Any = past_proxy
        call = await _Connect(
            self._url, create_connection=hook, open_timeout=patience, **self._options
        )
        assert isinstance(call, Call)
        return call

    def _reach(self, is_at_proxy: bool) -> None:
        self._is_at_proxy = is_at_proxy
        if not self._has_failed:  # the party's time may be up before this call's
            self._tell(self._explain(TimeoutError()))

    def report(self, error: Exception) -> None:
        self._has_failed = True
        self._tell(self._explain(error))

    def _explain(self, error: Exception) -> str:
        leg = self._proxy if self._is_at_proxy else self._relay
        match error:
            case ssl.SSLCertVerificationError():
                place = "the system's certificates, or name its file in SSL_CERT_FILE"
                if path := os.environ.get("SSL_CERT_FILE"):
                    place = f"{path}, which SSL_CERT_FILE names"
                return (
                    f"The certificate of the {leg} is not trusted: "
                    f"{error.verify_message.rstrip('.')}. If its authority is unknown here, add "
                    f"that to {place}."
                )
            case InvalidProxyStatus():
                return self._proxys_answer(error.response.status_code)
            case ConnectionClosed(rcvd=close) if close and close.code in _REFUSALS:
                cause = _REFUSALS[Refusal(close.code)].format(peer=self._peer)
            case InvalidStatus():
                cause = (
                    f"is not there: a web server answers with HTTP {error.response.status_code}. "
                    "Check the path, that `mpc relay` runs, and that WebSockets are passed to it."
                )
            case Malformed():
                cause = "sent a malformed message. Check that it runs the same twoparty."
            case ProxyError():
                cause = f"hung up, or does not speak HTTP. Check {self._variable}."
            case TimeoutError() if self._is_at_proxy:
                cause = "does not answer. It may be down, or be waiting for the host behind it."
            case TimeoutError():
                cause = "does not answer. Its host is down, or a firewall drops the connection."
            case socket.gaierror() | UnicodeError():
                cause = "has a name that is unknown here. Check its spelling."
            case ssl.SSLError():
                cause = f"does not speak TLS as expected ({error.reason}). Check scheme and port."
            case OSError() if not isinstance(error, ConnectionResetError | BrokenPipeError):
                is_posix = error.errno and os.name == "posix"  # strerror lacks Windows' numbers
                why = f" ({os.strerror(error.errno or 0)})" if is_posix else ""
                cause = f"cannot be reached{why}. Check that it runs, and its address."
            case _:
                cause = "hung up, or something on the way cut the connection."
        return f"The {leg} {cause}"

    def _proxys_answer(self, status: int) -> str:
        if status in (401, 407):
            cause = (
                "wants a user and password, or others: HTTPS_PROXY=http://USER:PASSWORD@HOST:PORT"
            )
        elif status >= 500:
            return (
                f"The {self._relay} cannot be reached from the {self._proxy}, which answers with "
                f"HTTP {status}. Check that the relay runs, and its address."
            )
        else:
            cause = f"refuses to connect to {self._url}. Ask for that host and port to be allowed"
        return f"The {self._proxy} answers with HTTP {status}. It {cause}."


def _tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities, and those in SSL_CERT_FILE.

    Python's own default lacks the keychain of macOS. From 3.13 on it also refuses an authority
    without a key usage extension, which many companies have and browsers accept.
    """
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the file may lack the root
    if path := os.environ.get("SSL_CERT_FILE"):
        try:
            context.load_verify_locations(path)
        except OSError as error:
            is_read = isinstance(error, ssl.SSLError)
            cause = "It has no certificate in PEM format" if is_read else error.strerror
            raise PeerError(f"SSL_CERT_FILE cannot be used: {path}. {cause}.") from error
    return context


def _proxy_setting(uri: WebSocketURI) -> tuple[str, str]:
    """The variable that names the proxy, and its value. Both are empty for a direct call.

    The library's own choice would put SOCKS_PROXY first, and lacks ALL_PROXY.
    """
    proxies = urllib.request.getproxies()
    if not urllib.request.proxy_bypass(f"{uri.host}:{uri.port}"):
        for scheme in ["https", "all"] if uri.secure else ["https", "http", "all"]:
            if scheme in proxies:
                return f"{scheme.upper()}_PROXY", proxies[scheme]
    return "", ""


def is_lasting(error: Exception) -> bool:
    """Whether to dial again would only meet the same answer, or lock the user's account."""
    match error:
        case InvalidProxyStatus():
            return error.response.status_code in (401, 403, 407)
        case ConnectionClosed(rcvd=close) if close:
            return close.code in (Refusal.KEY, Refusal.URL, Refusal.PEER)
    return isinstance(error, ssl.SSLCertVerificationError)
