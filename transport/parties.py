"""The parties of a run, and the routes between them: who listens where, and who dials."""

import contextlib
import itertools
import re
import socket
import urllib.parse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from transport.errors import InputError
from transport.keys import Key

NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")
_ADDRESS = re.compile(
    r"(?:\[([0-9A-Fa-f:.]{2,45}(?:%[\w.-]{1,40})?)\]|([\w.-]{1,253})):([0-9]{1,5})"
)
_RELAY = re.compile(r"(wss?)://(\[[^]]*\]|[^/:]*)(:[0-9]+)?(/[\w.~%/+=&?:@-]{0,400})?", re.I | re.A)


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: object, where: str) -> "Address":
        match = _ADDRESS.fullmatch(text.strip()) if isinstance(text, str) else None
        if not match or not 0 < int(match[3]) < 65536:
            raise InputError(
                f'{where} must be a host and a port, such as "alice.example.org:7700", '
                '"192.0.2.1:7700" or "[2001:db8::1]:7700".'
            )
        return cls(match[1] or match[2], int(match[3]))

    @classmethod
    def of(cls, where: tuple[Any, ...]) -> "Address":
        """From a socket's address, whose fourth item is a link-local address's interface."""
        host, port, *rest = where
        return cls(f"{host}%{rest[1]}" if rest and rest[1] else host, port)

    def resolve(self) -> list[tuple[socket.AddressFamily, tuple[Any, ...]]]:
        """Each socket address of this one, with its family. An unknown name is an OSError."""
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except UnicodeError as error:
            raise socket.gaierror("not a host name") from error
        return list(dict.fromkeys((family, where) for family, *_, where in found))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Party:
    public_key: bytes
    address: Address | None = None
    bind: Address | None = None
    role: str = ""
    """The party of a protocol that it plays. Unless the file says otherwise, that is its name."""


@dataclass(frozen=True)
class RelayUrl:
    url: str
    """In one spelling, since a party's proof covers it."""
    address: Address

    @classmethod
    def parse(cls, text: object, where: str) -> "RelayUrl":
        if isinstance(text, str) and text.isascii() and (match := _RELAY.fullmatch(text.strip())):
            scheme = match[1].lower()
            usual = ":443" if scheme == "wss" else ":80"
            with contextlib.suppress(InputError, ValueError):
                address = Address.parse(match[2].lower() + (match[3] or usual), where)
                url = f"{scheme}://{str(address).removesuffix(usual)}{match[4] or '/'}"
                urllib.parse.urlsplit(url)  # which checks an IPv6 address
                return cls(url, address)
        raise InputError(
            f'{where} must be a WebSocket URL in quotes, such as "wss://relay.example.org/mpc". It '
            "starts with wss:// in place of https://, and has no user or password."
        )


class Parties(dict[str, Party]):
    """A parties file: its parties by their names, in lower case."""

    def __init__(self, path: str, relay: RelayUrl | None) -> None:
        super().__init__()
        self.path, self.relay = path, relay

    def role_of(self, name: str) -> str:
        """A party may be called by its name or by its role."""
        party = self.get(name.lower())
        return party.role if party and party.role != name.lower() else name

    def name_for(self, role: str, roles: Sequence[str]) -> str:
        """The one party that has `role`, in a run that needs all of `roles`."""
        names = [name for name, party in self.items() if party.role == role.lower()]
        if not names:
            raise InputError(
                f'{self.path} has no [{role}], and no party with role = "{role}". This run needs: '
                f"{', '.join(roles)}."
            )
        if len(names) > 1:
            raise InputError(
                f"{self.path}: {' and '.join(names)} have the same role, {role}. Give each party "
                "of a run its own, and leave out any other that has it."
            )
        return names[0]


@dataclass(frozen=True)
class Route:
    """How this party reaches one peer."""

    peer: str
    """Its role."""
    public_key: bytes
    address: Address
    listens: bool
    server: socket.socket | None = None
    """A socket that already listens at `address`, so that nobody else can take the port."""
    relay: str | None = None
    """The URL of the relay at `address`, if both dial that. `listens` then only breaks a tie."""
    names: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What messages call the parties of the run, by role."""

    @property
    def name(self) -> str:
        return self.names.get(self.peer, self.peer)


def find_routes(listed: Parties, roles: Sequence[str], me: str, key: Key) -> list[Route]:
    """The routes from the role `me` to the others of `roles`, by a parties file."""
    path, found = listed.path, {role: listed.name_for(role, roles) for role in roles}
    parties = {role: listed[found[role]] for role in sorted(roles, key=str.lower)}
    names = {role: role if name == role.lower() else name for role, name in found.items()}
    own = names[me]
    if any(party.public_key == key.secret for party in listed.values()):
        raise InputError(
            f"{path} holds {own}'s secret key in place of a public one. Make a new key with "
            "`mpc keygen`, and give the others only what that prints."
        )
    if parties[me].public_key != key.public:
        raise InputError(
            f"The key file is not {own}'s: its public key is {key.public.hex()}, and {path} has "
            f"{parties[me].public_key.hex()}. Use {own}'s key, or correct the parties file."
        )

    routes = []
    if relay := listed.relay:
        for peer in (role for role in parties if role != me):
            theirs = parties[peer].public_key
            listens = key.public < theirs
            routes.append(Route(peer, theirs, relay.address, listens, None, relay.url, names))
        return routes
    points = _meeting_points(path, {names[role]: party for role, party in parties.items()}, own)
    for peer, party in parties.items():
        for pair in {(own, names[peer]), (names[peer], own)} & points.keys():
            routes.append(Route(peer, party.public_key, points[pair], pair[0] == own, names=names))
    return routes


def names_in(routes: Sequence[Route]) -> dict[str, str]:
    """The name of each party of the routes' run by its role, if a parties file gave them."""
    return {role: name for route in routes for role, name in route.names.items()}


def _meeting_points(
    path: str, parties: dict[str, Party], me: str
) -> dict[tuple[str, str], Address]:
    """For each listener and its dialler, the address as `me` sees it. `parties` go by role."""
    points: dict[tuple[str, str], Address] = {}
    owners: dict[Address, str] = {}
    ranks = dict.fromkeys(parties, 0)
    for first, second in itertools.combinations(parties, 2):
        host, dialler = (first, second) if parties[first].address else (second, first)
        base = (host == me and parties[me].bind) or parties[host].address
        if base is None:
            raise InputError(
                f"{path}: neither {first} nor {second} has an address. Give one, or a relay."
            )
        address = points[host, dialler] = Address(base.host, base.port + ranks[host])
        ranks[host] += 1
        if address.port > 65535:
            raise InputError(
                f"{path}: {host} needs ports up to {address.port}. Choose a lower port."
            )
        if (other := owners.setdefault(address, host)) != host:
            raise InputError(
                f"{path}: {other} and {host} would both listen on {address}. A party takes one "
                "port for each party that dials it, so set their ports further apart."
            )
    return points


def loopback_routes(keys: dict[str, Key]) -> dict[str, list[Route]]:
    """Every party's routes for a run on this machine, on ports that the system picks."""
    routes: dict[str, list[Route]] = {name: [] for name in keys}
    for host, dialler in itertools.combinations(sorted(keys), 2):
        server = socket.create_server(("127.0.0.1", 0))
        address = Address(*server.getsockname())
        routes[host].append(Route(dialler, keys[dialler].public, address, True, server))
        routes[dialler].append(Route(host, keys[host].public, address, False))
    return routes
