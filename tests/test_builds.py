"""Other builds than the clone's own: from an sdist, without a compiler, and under sanitizers."""

import os
import shutil
import sys
import sysconfig

import pytest

from mpc import kernel
from tests.support import KERNEL_TESTS, ROOT, run_checked

pytestmark = pytest.mark.slow

UNDER_SANITIZERS = """
import importlib.util, sys, pytest
spec = importlib.util.spec_from_file_location("mpc.kernel._native", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
sys.exit(pytest.main(["-q", "-s", "-p", "no:cacheprovider", "-m", "not slow", *sys.argv[2:]]))
"""

needs_kernel = pytest.mark.skipif(len(kernel.available()) == 1, reason="there is no C kernel here")


@pytest.mark.parametrize("compiler", [pytest.param(True, marks=needs_kernel), False])
def test_an_install_from_the_sdist_runs_outside_the_clone(tmp_path, compiler):
    ignored = shutil.ignore_patterns(".*", "*.so", "*.egg-info", "build", "__pycache__", "tests")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    run_checked(
        sys.executable, "-c", "from setuptools.build_meta import *; build_sdist('..')", cwd=source
    )
    site, [sdist] = tmp_path / "site", tmp_path.glob("*.tar.gz")
    env = {**os.environ, "PYTHONPATH": str(site), "MPC_KERNEL": ""}
    pip = ["pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    run_checked(
        sys.executable,
        "-m",
        *pip,
        "--target",
        site,
        sdist,
        env=env if compiler else {**env, "CC": "none"},
    )
    packages = {path.name for path in site.iterdir() if (path / "__init__.py").exists()}
    assert packages == {"mpc", "protocols", "transport", "_twoparty_scripts"}
    assert all((site / name / "py.typed").exists() for name in ("mpc", "protocols", "transport"))

    mpc = [sys.executable, "-c", "from _twoparty_scripts.main import main; main()"]
    assert ("slower" in run_checked(*mpc, "--version", env=env, cwd=tmp_path).stdout) != compiler
    tables = sorted(ROOT.glob("examples/tennis-*.csv"))
    done = run_checked(
        *mpc, "id3", "train", *tables, "--target", "Play Tennis", env=env, cwd=tmp_path
    )
    assert "|  Wind = Weak: Yes" in done.stdout
    assert ("slower" in done.stderr) != compiler


@needs_kernel
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("gcc"), reason="needs GCC on Linux")
def test_the_kernel_under_sanitizers(tmp_path):
    runtime = run_checked("gcc", "-print-file-name=libasan.so").stdout.strip()
    if not os.path.isabs(runtime):
        pytest.skip("AddressSanitizer is not installed")
    library, flags = (
        tmp_path / "native.so",
        ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
    )
    include = f"-I{sysconfig.get_path('include')}"
    run_checked(
        "gcc",
        "-Og",
        "-shared",
        "-fPIC",
        *flags,
        include,
        ROOT / "mpc/kernel/native.c",
        "-o",
        library,
    )
    env = {
        **os.environ,
        "LD_PRELOAD": runtime,
        "ASAN_OPTIONS": "detect_leaks=0",
        "PYTHONMALLOC": "malloc",
        "PYCRYPTODOME_DISABLE_DEEPBIND": "1",
    }
    assert (
        " passed"
        in run_checked(
            sys.executable, "-c", UNDER_SANITIZERS, library, *KERNEL_TESTS, env=env, cwd=ROOT
        ).stdout
    )
