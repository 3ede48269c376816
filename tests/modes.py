"""The ways that the engine takes for large batches or slow links, forced on tests of any size.

`pytest --force=wan,shares` applies these to a whole run. Spawned processes are not affected.
"""

import secrets

from mpc.backends import backend, planning
from mpc.backends.engine import Engine
from mpc.ot import ferret
from mpc.primitives import group
from mpc.primitives.networks import WAN
from mpc.runtime import local, party
from mpc.sharing import products
from mpc.testing import leaks


def small_batches(patch):
    """Ferret far too small to be secure, so that a short run crosses many batches."""
    patch.setattr(ferret, "FIRST", ferret.Parameters(40, 256, 6))
    patch.setattr(ferret, "LATER", ferret.Parameters(52, 512, 7))
    patch.setattr(ferret, "BREAK_EVEN", 300)


def wan(patch):
    """The network is wan where a test names none, and Ferret starts almost at once."""
    small_batches(patch)
    for module in (local, leaks):
        patch.setattr(module, "LAN", WAN)


def shares(patch):
    """Every input and every circuit is on Boolean shares."""
    patch.setattr(planning, "is_large", lambda bits: True)
    patch.setattr(planning, "on_shares", lambda circuit, *_: planning.in_layers(circuit))


def shallow(patch):
    """The same, with each circuit in its shallow form."""

    def on_shares(circuit, *_):
        return planning.in_layers(circuit.shallow() if circuit.shallow else circuit)

    shares(patch)
    patch.setattr(planning, "on_shares", on_shares)


def mixed(patch):
    """Inputs and circuits take either form, by a coin that both parties see, so the forms meet."""

    def on_shares(circuit, count, *_):
        return planning.in_layers(circuit) if (circuit.fingerprint + count) % 2 else None

    patch.setattr(planning, "is_large", lambda bits: bits.bit_length() % 2 == 0)
    patch.setattr(planning, "on_shares", on_shares)


def bulk(patch):
    """Products are trimmed, and on lan signs are found by OT, however few they are."""
    patch.setattr(products, "_MANY", 0)
    patch.setattr(backend, "_MANY", 1)


def real(patch):
    """Simulations run on the real engine."""
    patch.setattr(party, "Clear", Engine)


def short_keys(patch):
    """The base OTs have exponents of 32 bits. They are most of the time of a small run."""
    patch.setattr(group, "random_exponent", lambda: secrets.randbits(32) | 1 << 32)


MODES = {mode.__name__: mode for mode in (wan, shares, shallow, mixed, bulk, real, short_keys)}
