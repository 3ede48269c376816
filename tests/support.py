"""What many tests share: running a function as a protocol, and finding optional data."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mpc
from mpc.runtime.local import as_run
from mpc.runtime.party import Settings
from mpc.runtime.runners import Threads

ROOT = Path(__file__).resolve().parents[1]


def data_file(name):
    """A public data file, which is kept beside the clone. The test is skipped without it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public data file {name} is not here")
    return path


def as_protocol(function):
    return mpc.protocol("alice", "bob")(function)


def both(function, alice=None, bob=None, *, runner=mpc.run_local, **arguments):
    """The result of `function`, which must be the same at both parties."""
    run = runner(as_protocol(function), alice=alice, bob=bob, timeout=60, **arguments)
    np.testing.assert_equal(run["alice"], run["bob"])
    return run["alice"]


def cost(function, alice=None, bob=None):
    return mpc.simulate(as_protocol(function), alice=alice, bob=bob).cost


def exact(s, secret):
    """The raw integers of a secret array, which floats could not hold."""
    kind = mpc.Int if secret.type.signed else mpc.UInt
    return np.array(s.reveal(secret.view(kind(secret.type.bits))), object).tolist()


def command(*arguments, status=0, **options):
    """Run the installed `mpc`, and check how it ends."""
    program = [str(Path(sys.executable).with_name("mpc")), *map(str, arguments)]
    done = subprocess.run(program, capture_output=True, text=True, timeout=180, **options)
    assert done.returncode == status, done.stderr
    assert "--debug" in arguments or "Traceback" not in done.stderr
    return done


def between_sites(protocol, public, **inputs):
    """A simulation in which each party takes the other for another site."""
    with Threads(protocol) as runner:
        return as_run(runner.run(inputs, public, Settings(simulates=True, is_local=False)))
