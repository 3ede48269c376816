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
KERNEL_TESTS = [
    f"tests/mpc/{name}.py" for name in ("test_kernel", "test_switching", "join/test_tables")
]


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
    """The raw integers of a secret array, which floats could not hold. An invalid one is None."""
    kind = mpc.Int if secret.type.signed else mpc.UInt
    raw = secret.view(kind(secret.type.bits))
    numbers, is_invalid = s.reveal((np.nan_to_num(raw), np.isnan(raw)))
    return np.where(is_invalid, None, np.array(numbers, object)).tolist()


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


def is_uniform(shares, modulus):
    """Chi-squared on the top, middle and bottom four bits. It fails by chance once in 10^8."""
    values = shares.astype(object)
    for digit in (values * 16 // modulus, values * 2**32 // modulus % 16, values % 16):
        counts = np.bincount(digit.astype(int), minlength=16)
        if ((counts - counts.mean()) ** 2 / counts.mean()).sum() > 72:
            return False
    return True


def mutated(rng, message):
    while True:
        at, noise = rng.randrange(len(message) + 1), rng.randbytes(rng.choice([1, 1, 8, 300]))
        before, after = message[:at], message[at:]
        changed = rng.choice([before, before + noise + after, before + noise + after[len(noise) :]])
        if changed != message:
            return changed


def run_checked(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=280, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done
