"""mpc bench: the speed, traffic and memory of the main workloads."""

import dataclasses
import json
from typing import Any

import click
from _twoparty_scripts.benchmarks.job import Setup
from _twoparty_scripts.benchmarks.link import Shape
from _twoparty_scripts.benchmarks.measuring import Row, measure
from _twoparty_scripts.benchmarks.workloads import WORKLOADS

import mpc.cli
import mpc.kernel
from mpc.primitives.networks import NETWORKS
from mpc.runtime.party import Settings
from protocols.trees.inputs import DEFAULT_MAX_ROWS

NAMES = ["loopback", *WORKLOADS, "command"]
_HEADER = ("name", "work", "rate", "seconds", "traffic", "each", "rounds", "memory", "shards")
_POSITIVE = click.FloatRange(0, 1e6, min_open=True)


def _short(number: float) -> str:
    for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:.4g} {prefix}"
    return f"{number:.4g} "


def _line(*cells: object) -> str:
    return "{:<15}{:<33}{:>18}{:>9}{:>11}{:>11}{:>8}{:>10}{:>8}".format(*cells).rstrip()


def _shown(row: Row) -> str:
    gap = " " * (row.unit != "B" and row.rate >= 1e3)
    return _line(
        row.name,
        row.what,
        f"{_short(row.rate)}{gap}{row.unit}/s",
        f"{row.seconds:.3f}",
        f"{_short(row.bytes)}B",
        f"{_short(row.bytes / row.units)}B",
        "" if row.rounds is None else row.rounds,
        f"{row.peak_bytes / 1e6:.0f} MB" if row.peak_bytes else "",
        f"{row.in_shards:.0%}" if row.in_shards else "",
    )


@click.command("bench", cls=mpc.cli.Command, epilog=f"Names: {', '.join(NAMES)}.")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--repeat", default=5, type=click.IntRange(1), help="Trials for each median.")
@click.option("--scale", default=1.0, type=_POSITIVE, help="Multiply each batch size by this.")
@click.option(
    "--network", default="lan", type=click.Choice(list(NETWORKS)), help="What to plan for."
)
@click.option("--bandwidth", type=_POSITIVE, metavar="MBIT/S", help="Limit the link.")
@click.option(
    "--delay", default=0.0, type=click.FloatRange(0, 1e4), metavar="MS", help="Its round trip."
)
@click.option("--workers", type=click.IntRange(1, 1000), metavar="N", help="Of each party.")
@click.option("--unencrypted", is_flag=True, help="Leave the loopback link unencrypted.")
@click.option("--circuit", metavar="FILE", help="A Bristol AES-128, in place of the built-in one.")
@click.option("--table", metavar="FILE", help="The rows for a tree, in place of generated ones.")
@click.option("--target", default="class", metavar="COL", help="That table's class column.")
@click.option("--max-rows", default=DEFAULT_MAX_ROWS, show_default=True, help="For a tree.")
def main(
    names: tuple[str, ...],
    as_json: bool,
    repeat: int,
    network: str,
    bandwidth: float | None,
    delay: float,
    workers: int | None,
    unencrypted: bool,
    **setup: Any,
) -> None:
    """Run workloads in two processes on this machine, check their results, and print the medians.

    A NAME also stands for its whole family, as `node` does for node-fast-8 and the rest.
    """
    is_plain = not (bandwidth or delay or unencrypted)
    chosen = (
        [] if names else [n for n in NAMES[:-1] if n not in WORKLOADS or WORKLOADS[n].is_default]
    )
    for name in names or ["command"] * is_plain:
        family = [name] if name in NAMES else [n for n in NAMES if n.startswith(f"{name}-")]
        if not family:
            raise click.UsageError(f"There is no workload {name!r}, only: {', '.join(NAMES)}.")
        chosen += family
    if "command" in chosen and not is_plain:
        raise click.UsageError("`command` runs as a user's would. For another link, use `tree`.")
    if "relay" in chosen and not is_plain:
        raise click.UsageError("`relay` has a link of its own. For another link, use `transfer`.")
    about = {
        "kernel": mpc.kernel.current().name,
        "network": network,
        "encrypted": not unencrypted,
        "bandwidth": bandwidth,
        "delay": delay,
    }
    if not as_json:
        click.echo(", ".join(f"{key}: {value}" for key, value in about.items()), err=True)
        click.echo(_line(*_HEADER))
    rows = []
    for name in chosen:
        settings = Settings(network=NETWORKS[network], workers=workers)
        row = measure(
            name, Setup(**setup), repeat, Shape(bandwidth, delay), not unencrypted, settings
        )
        rows.append({**dataclasses.asdict(row), "rate": row.rate})
        if not as_json:
            click.echo(_shown(row))
    if as_json:
        click.echo(json.dumps({**about, "results": rows}, indent=2))


if __name__ == "__main__":
    main()
