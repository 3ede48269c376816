"""The kernel on 64-bit ARM, under qemu. MPC_ARM names the folder that `.ci/arm` has filled."""

import json
import os
import shutil
from pathlib import Path

import pytest

from mpc import kernel
from tests.mixed_run import SCALES
from tests.scripts.operators import MPC, Process, site_fixture  # noqa: F401
from tests.support import KERNEL_TESTS, ROOT, run_checked

ARM = Path(os.environ.get("MPC_ARM", ""))
PYTHON, GCC = ARM / "python", "aarch64-linux-gnu-gcc"
NAMES = "from mpc import kernel; print(*kernel.available())"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("MPC_ARM" not in os.environ, reason="MPC_ARM is not set"),
]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A copy of the source, with the kernel built for a processor that need not have AES."""
    ignored = shutil.ignore_patterns(".*", "*.so", "*.egg-info", "build")
    folder = shutil.copytree(ROOT, tmp_path_factory.mktemp("arm") / "clone", ignore=ignored)
    (folder / "_twoparty_scripts").symlink_to("scripts")
    [headers] = ARM.glob("root/usr/include/python3*")
    flags = ["-O3", "-march=armv8-a", "-shared", "-fPIC", f"-I{headers}"]
    flags += ["-idirafter", headers.parent]
    run_checked(GCC, *flags, "native.c", "-o", "_native.so", cwd=folder / "mpc/kernel")
    return folder


def test_the_kernel_tests(clone):
    pytest = [PYTHON, "-m", "pytest", "-v", "-m", "not slow", "-k", "armv8"]
    assert "[armv8] PASSED" in run_checked(*pytest, *KERNEL_TESTS, cwd=clone).stdout


def test_a_processor_without_aes_gets_the_numpy_kernel(clone, tmp_path):
    """Every processor of qemu has AES, so the C library is made to deny it."""
    library, source = tmp_path / "no_aes.so", "long getauxval(long entry) { return 0; }"
    run_checked(GCC, "-shared", "-fPIC", "-xc", "-", "-o", library, input=source)
    env = {**os.environ, "QEMU_SET_ENV": f"LD_PRELOAD={library}"}
    assert run_checked(PYTHON, "-c", NAMES, cwd=clone, env=env).stdout == "numpy\n"


@pytest.mark.parametrize(
    ("arm", "x86", "network"), [("alice", "bob", "lan"), ("bob", "alice", "wan")]
)
def test_an_arm_party_works_with_an_x86_one(clone, site, arm, x86, network):
    words = ["run", f"{clone}/tests/mixed_run.py:workloads", "--network", network, "--timeout", 120]
    own = ["--as", arm, "--parties", site.folder / "parties.toml", "--key"]
    emulated = Process([PYTHON, *MPC[1:], *words, *own, site.folder / f"{arm}.key"], clone)
    site.stack.callback(emulated.discard)
    here = site.party(x86, *words, env={**os.environ, "PYTHONPATH": str(ROOT)})
    for party, name, used in (emulated, arm, "armv8"), (here, x86, kernel.current().name):
        assert party.wait(280) == 0, party.err
        assert json.loads(party.out) == {name: {"kernel": used, "right": list(SCALES)}}
