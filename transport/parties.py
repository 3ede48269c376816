"""The parties file, and the routes that follow from it: who listens where, and who dials."""

import itertools
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from transport.errors import InputError
from transport.files import FilePath, check_entries, read_toml
from transport.keys import Key, parse_key

NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")
_ADDRESS = re.compile(r"(?:\[([0-9A-Za-z:.%]+)\]|([\w.-]{1,253})):([0-9]{1,5})")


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

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Party:
    public_key: bytes
    address: Address | None = None
    bind: Address | None = None


@dataclass(frozen=True)
class Route:
    """How this party reaches one peer."""

    peer: str
    public_key: bytes
    address: Address
    listens: bool
    server: socket.socket | None = None
    """A socket that already listens at `address`, so that nobody else can take the port."""


def load_parties(path: FilePath) -> dict[str, Party]:
    parties: dict[str, Party] = {}
    owners: dict[bytes, str] = {}
    for written, table in read_toml(path).items():
        name = written.lower()
        if not NAME.fullmatch(name) or not isinstance(table, dict):
            raise InputError(
                f"{path}: {written[:60]!r} is not a party. Each party is a table such as [alice]."
            )
        where = f"{path}: [{written}]"
        if name in parties:
            raise InputError(f"{where} is there twice, in different letter case. Keep one.")
        check_entries(table, ("public_key", "address", "bind"), where)
        key = parse_key(table.get("public_key"), f"{where} public_key")
        if owners.setdefault(key, name) != name:
            raise InputError(f"{where} has the same key as [{owners[key]}]. Each needs its own.")
        address, bind = (
            Address.parse(table[entry], f"{where} {entry}") if entry in table else None
            for entry in ("address", "bind")
        )
        if bind and not address:
            raise InputError(f"{where} has `bind` but no `address`. Add the address to dial.")
        parties[name] = Party(key, address, bind)
    return parties


def find_routes(path: FilePath, names: Sequence[str], me: str, key: Key) -> list[Route]:
    """The routes from `me` to the others of `names`, by the parties file at `path`."""
    listed = load_parties(path)
    for name in names:
        if name.lower() not in listed:
            raise InputError(f"{path} has no [{name}]. This run needs: {', '.join(names)}.")
    parties = {name: listed[name.lower()] for name in sorted(names, key=str.lower)}
    if parties[me].public_key != key.public:
        raise InputError(
            f"The key file is not {me}'s: its public key is {key.public.hex()}, and {path} has "
            f"{parties[me].public_key.hex()}. Use {me}'s key, or correct the parties file."
        )

    def listener(*pair: str) -> str:
        for name, party in parties.items():
            if name in pair and party.address:
                return name
        raise InputError(f"{path}: neither {pair[0]} nor {pair[1]} has an address. Give one.")

    def route(peer: str) -> Route:
        host = listener(me, peer)
        diallers = [name for name in parties if name != host and listener(name, host) == host]
        base = (host == me and parties[me].bind) or parties[host].address
        assert base
        port = base.port + diallers.index(peer if host == me else me)
        if port > 65535:
            raise InputError(f"{path}: {host} needs ports up to {port}. Choose a lower port.")
        return Route(peer, parties[peer].public_key, Address(base.host, port), host == me)

    return [route(peer) for peer in parties if peer != me]


def loopback_routes(keys: dict[str, Key]) -> dict[str, list[Route]]:
    """Every party's routes for a run on this machine, on ports that the system picks."""
    routes: dict[str, list[Route]] = {name: [] for name in keys}
    for host, dialler in itertools.combinations(sorted(keys), 2):
        server = socket.create_server(("127.0.0.1", 0))
        address = Address(*server.getsockname())
        routes[host].append(Route(dialler, keys[dialler].public, address, True, server))
        routes[dialler].append(Route(host, keys[host].public, address, False))
    return routes
