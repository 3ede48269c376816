"""Secure two-party computation that reads like NumPy."""

from typing import Any

from mpc.circuits.bristol import load_circuit
from mpc.circuits.circuit import Circuit
from mpc.primitives.blocks import tiles
from mpc.primitives.coins import Coins as Random
from mpc.runtime.alignment import Alignment, Numbering
from mpc.runtime.bins import Bins
from mpc.runtime.cost import Cost, Run
from mpc.runtime.declaration import Declaration, Learns
from mpc.runtime.local import run_local, simulate
from mpc.runtime.party import run_party
from mpc.runtime.protocol import Protocol, protocol
from mpc.runtime.session import Session
from mpc.runtime.shards.cutting import shards
from mpc.values.arrays import Secret, Shares
from mpc.values.functions.approximation import approximate
from mpc.values.functions.permuting import shuffle
from mpc.values.functions.selection import maximum, minimum, where
from mpc.values.functions.shapes import concatenate, stack
from mpc.values.functions.sorting import argsort, sort
from mpc.values.secret.arithmetic import exp, log, sqrt
from mpc.values.secret.fuse import fuse
from mpc.values.shares.lookup import lookup
from mpc.values.types import Bit, Fixed, Float, Int, Type, UInt
from transport.errors import Error, InputError, MismatchError, PeerError, ProtocolError

__all__ = [
    "Alignment",
    "Bins",
    "Bit",
    "Circuit",
    "Cost",
    "Declaration",
    "Error",
    "Fixed",
    "Float",
    "InputError",
    "Int",
    "Learns",
    "MismatchError",
    "Numbering",
    "PeerError",
    "Protocol",
    "ProtocolError",
    "Random",
    "Run",
    "Secret",
    "Session",
    "Shares",
    "Type",
    "UInt",
    "approximate",
    "argsort",
    "concatenate",
    "exp",
    "fuse",
    "load_circuit",
    "log",
    "lookup",
    "main",
    "maximum",
    "minimum",
    "protocol",
    "run_local",
    "run_party",
    "shards",
    "shuffle",
    "simulate",
    "sort",
    "sqrt",
    "stack",
    "tiles",
    "where",
]


def main(protocol: Protocol[..., Any]) -> None:
    """Give a script the command line of `mpc run`. It does nothing when the script is imported."""
    import sys

    if sys._getframe(1).f_globals.get("__name__") == "__main__":
        from mpc.cli.running import command

        command(protocol).main()
