"""Runs a workload in two processes, checks its result, and sums up the trials."""

import dataclasses
import statistics
import sys
import time
from dataclasses import dataclass
from typing import Any

import mpc
from mpc.runtime.local import as_run
from mpc.runtime.party import Settings
from mpc.runtime.runners import Processes, loopback_configs

from . import trees
from .job import Setup
from .link import Shape, loopback_seconds, through_relay
from .workloads import WORKLOADS, set_up_both_ways


@dataclass(frozen=True)
class Row:
    name: str
    what: str
    unit: str
    units: int
    seconds: float
    """The median."""
    bytes: int
    rounds: int | None = None
    peak_bytes: int | None = None
    """The larger of the two parties' processes, Python and the workload's data included."""
    in_shards: float = 0.0
    """The share of both parties' processor time that was spent inside shards."""

    @property
    def rate(self) -> float:
        return self.units / self.seconds


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


@mpc.protocol("alice", "bob", name="bench")
def trials(s: mpc.Session, *, name: str, given: Setup, repeat: int) -> dict[str, Any]:
    began = time.process_time()
    if name != "setup":
        set_up_both_ways(s)
    job, spans = WORKLOADS[name].prepare(s, given), []
    untimed = time.process_time() - began
    for trial in range(repeat):
        result = None
        s.exchange(None)
        s.exchange(None)  # after two, the parties are also level in their count of rounds
        with s.section(str(trial)):
            started = time.monotonic()
            result = job.run()
            spans.append((started, time.monotonic()))
    found = {"spans": spans, "units": job.units, "peak": _peak_bytes()}
    began, is_right = time.process_time(), job.check(result)
    return {**found, "is_right": is_right, "untimed": untimed + time.process_time() - began}


def _require(is_right: bool, name: str) -> None:
    if not is_right:
        raise mpc.ProtocolError(f"The workload {name} gave a wrong result.")


def measure(
    name: str, given: Setup, repeat: int, shape: Shape, encrypted: bool, settings: Settings
) -> Row:
    if name == "loopback":
        size = given.size(1024) << 20
        seconds = statistics.median(loopback_seconds(size) for _ in range(repeat))
        return Row(name, "Plain TCP on loopback", "B", size, seconds, size)
    if name == "command":
        times, report, is_right = trees.time_command(given, repeat, settings.network.name)
        _require(is_right, name)
        what, seconds = "The whole command id3 train", statistics.median(times)
        return Row(name, what, "trees", 1, seconds, report["bytes"], report["rounds"])
    workload = WORKLOADS[name]
    public = {"name": name, "given": given, "repeat": repeat if workload.is_repeated else 1}
    configs = loopback_configs(trials)
    if not encrypted:
        configs = [dataclasses.replace(config, key=None) for config in configs]
    detour = through_relay if name == "relay" else shape.applied_to
    with detour(configs) as shaped, Processes(trials, shaped) as runner:
        outcomes = runner.run({}, public, settings)
    run = as_run(outcomes)
    alice, bob = run["alice"], run["bob"]
    _require(alice["is_right"] and bob["is_right"], name)
    pairs = zip(alice["spans"], bob["spans"], strict=True)
    seconds = statistics.median(max(a[1], b[1]) - min(a[0], b[0]) for a, b in pairs)
    work, peak = run.cost.sections["0"], max(alice["peak"], bob["peak"]) or None
    units = alice["units"] or work.and_gates
    cpu = sum(each.record.cpu - each.result["untimed"] for each in outcomes.values())
    in_shards = sum(each.record.shard_cpu for each in outcomes.values())
    costs = seconds, work.bytes, work.rounds, peak, in_shards and in_shards / cpu
    return Row(name, workload.what, workload.unit, units, *costs)
