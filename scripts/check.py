"""mpc check: test keys and reachability, before anyone loads data."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import click

import mpc.cli
from mpc.files.parties import load_key, load_parties
from mpc.runtime.party import read_timeout
from transport.handshake import shake_hands
from transport.keys import Key
from transport.network import Network
from transport.parties import Route, find_routes


def _try(me: str, route: Route, key: Key, timeout: float, cancel: threading.Event) -> str:
    with Network(me, [route], key, timeout, cancel) as network:
        channel = network.channels[route.peer]
        shake_hands(channel, me, "mpc check", sorted([me, route.peer]), {}, {}, {})
        started = time.monotonic()
        for _ in range(4):  # each exchange waits for one crossing
            channel.exchange("ping", b"", 0)
        round_trip = (time.monotonic() - started) / 2
    how = f"it dialled {route.address}" if route.listens else f"reached at {route.address}"
    if route.relay:
        how = f"reached through the relay at {route.relay}"
    delay = f"a round trip takes {round_trip * 1e3:.0f} ms"
    return f"{route.name}: OK, {how}. The keys match, and {delay}."


@click.command("check", cls=mpc.cli.Command)
@click.option("--parties", metavar="FILE", required=True, help="The parties file.")
@click.option("--as", "me", metavar="NAME", required=True, help="This party.")
@click.option("--key", "key_file", metavar="FILE", required=True, help="This party's secret key.")
@click.option(
    "--peer", "peers", metavar="NAME", multiple=True, help="A party of the run.  [default: all]"
)
@click.option(
    "--timeout", default=60.0, show_default=True, metavar="SECONDS", help="How long to try."
)
def main(parties: str, me: str, key_file: str, peers: list[str], timeout: float) -> None:
    """Connect to each other party, which runs this command too, and say what stands in the way."""
    key, timeout, listed = load_key(key_file), read_timeout(timeout), load_parties(parties)
    roles = list(dict.fromkeys(listed.role_of(name).lower() for name in [me, *(peers or listed)]))
    routes = find_routes(listed, roles, roles[0], key)
    if not routes:
        raise mpc.InputError(f"There is no party but {me} to check. Name another in {parties}.")
    if absent := sorted({"alice", "bob"} - {party.role for party in listed.values()}):
        click.echo(
            f"Note: the bundled commands need the roles alice and bob, and {parties} lacks "
            f'{" and ".join(absent)}. A party with a name of its own says role = "{absent[0]}".',
            err=True,
        )
    me = roles[0]
    failures: list[mpc.Error] = []
    cancel = threading.Event()
    with ThreadPoolExecutor(len(routes)) as pool:
        try:
            for attempt in [pool.submit(_try, me, route, key, timeout, cancel) for route in routes]:
                try:
                    click.echo(attempt.result())
                except mpc.Error as error:
                    failures.append(error)
        finally:
            cancel.set()
    if failures:
        raise type(failures[0])("\n".join(map(str, failures)))


if __name__ == "__main__":
    main()
