"""Running every party of a protocol on this machine, for real or in the clear."""

from collections.abc import Mapping
from typing import Any

from mpc import kernel
from mpc.primitives.networks import LAN, network_model
from mpc.runtime.cost import Run
from mpc.runtime.party import (
    LARGE_RUNS,
    Outcome,
    Settings,
    empty_folder,
    read_options,
    read_timeout,
)
from mpc.runtime.protocol import Protocol, checked
from mpc.runtime.recorder import total_cost
from mpc.runtime.runners import Processes, Threads


def as_run(outcomes: Mapping[str, Outcome]) -> Run:
    cost = total_cost({name: outcome.record for name, outcome in outcomes.items()})
    results = {name: outcome.result for name, outcome in outcomes.items()}
    return Run(results, cost, identifier=next(iter(outcomes.values())).identifier)


def run_local(
    protocol: Protocol[..., Any],
    /,
    *,
    public: Mapping[str, Any] | None = None,
    processes: bool = False,
    timeout: float | None = None,
    options: Mapping[str, Any] | None = None,
    **inputs: object,
) -> Run:
    """Run all parties with real cryptography on loopback sockets, each with its own input.

    They run in threads, or in spawned `processes`, which is faster for long runs. The options:

    - `progress`: a function that `s.progress` calls.
    - `network`: `lan`, or `wan` to send fewer bytes in fewer rounds.
    - `workers`: the most shards that each party runs at once. By default, one for each core.
    - `cluster`: the address of a Dask scheduler, on whose workers the shards run.
    - `resume`: a folder for finished work. After a failure, the same call goes on from there.
    """
    chosen = read_options(options, "progress", "network", *LARGE_RUNS)
    settings = Settings(read_timeout(timeout), network=network_model(chosen.get("network"), LAN))
    kernel.note_if_slow()
    return _run(protocol, inputs, public, processes, settings, chosen)


def simulate(
    protocol: Protocol[..., Any],
    /,
    *,
    public: Mapping[str, Any] | None = None,
    processes: bool = False,
    timeout: float | None = None,
    options: Mapping[str, Any] | None = None,
    **inputs: object,
) -> Run:
    """`run_local` in the clear, with the same results and the same counts in its cost.

    With `options={"overflow": True}`, a result that wraps around is an error that names its line.
    """
    chosen = read_options(options, "progress", "network", "overflow", *LARGE_RUNS)
    network = network_model(chosen.get("network"), LAN)
    settings = Settings(read_timeout(timeout), True, bool(chosen.get("overflow")), network=network)
    return _run(protocol, inputs, public, processes, settings, chosen)


def _run(
    protocol: Protocol[..., Any],
    inputs: Mapping[str, object],
    public: Mapping[str, Any] | None,
    processes: bool,
    settings: Settings,
    chosen: Mapping[str, Any],
) -> Run:
    settings = settings.with_options(chosen)
    with (Processes if processes else Threads)(checked(protocol)) as runner:
        outcomes = runner.run(inputs, public, settings, chosen.get("progress"))
    empty_folder(settings, outcomes)
    return as_run(outcomes)
