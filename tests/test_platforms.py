"""What differs between systems. These tests also run on Windows, where they mean the most."""

import os
import subprocess
import sys

import pytest

import mpc
from mpc import files, kernel
from mpc.files.parties import save_key
from tests.scripts.operators import MPC, site_fixture  # noqa: F401
from tests.support import ROOT
from transport.keys import Key

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows does this")
needs_kernel = pytest.mark.skipif(len(kernel.available()) == 1, reason="there is no C kernel here")


def stderr_of_two_runs(before):
    script = f"""{before}
import mpc
for _ in range(2):
    mpc.run_local(mpc.protocol("alice", "bob")(lambda s: s.exchange(1)))
"""
    env = {**os.environ, "MPC_KERNEL": ""}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=ROOT, env=env)
    assert done.returncode == 0, done.stderr
    return done.stderr.decode()


def test_a_program_without_the_c_kernel_is_told_once():
    [note] = stderr_of_two_runs("import sys; sys.modules['mpc.kernel._native'] = None").splitlines()
    assert "slower" in note and "install GCC or Clang" in note


@needs_kernel
def test_a_program_with_the_c_kernel_is_told_nothing():
    assert stderr_of_two_runs("") == ""


@needs_kernel
@pytest.mark.slow
def test_both_parties_are_told_if_one_is_slow(site):
    alice = site.run("alice", "total", env={**os.environ, "MPC_KERNEL": "numpy"})
    site.run("bob", "total", env={**os.environ, "MPC_KERNEL": ""}).ends(0, "alice has only the Num")
    assert "bob has" not in alice.ends(0, "running on the NumPy kernel", "Unset MPC_KERNEL").err


def test_text_is_written_with_the_same_bytes_everywhere(tmp_path):
    files.write_text(tmp_path / "text", "Łódź\n")
    assert (tmp_path / "text").read_bytes() == "Łódź\n".encode()


def readers(path):
    """The mode, or on Windows the access list."""
    if sys.platform != "win32":
        return path.stat().st_mode & 0o777
    import ctypes

    access, text = ctypes.windll.advapi32, ctypes.c_wchar_p()
    found, size = ctypes.create_string_buffer(4096), ctypes.c_ulong()
    assert access.GetFileSecurityW(str(path), 4, found, len(found), ctypes.byref(size))
    access.ConvertSecurityDescriptorToStringSecurityDescriptorW(
        found, 1, 4, ctypes.byref(text), None
    )
    return {rule.rstrip(")").rpartition(";")[2] for rule in text.value.split("(")[1:]}


def test_private_files_are_closed_to_other_users(tmp_path):
    save_key(Key.generate(), tmp_path / "key")
    (tmp_path / "shares").write_text("open to all")
    with files.replacing(tmp_path / "shares", private=True) as draft:
        draft.write_text("secret")
    owner_only = 0o600
    if sys.platform == "win32":
        from mpc.files.windows import _user

        owner_only = {_user(), "SY"}
    assert readers(tmp_path / "key") == readers(tmp_path / "shares") == owner_only


@on_windows
def test_an_output_that_is_open_elsewhere_is_refused_early_and_never_lost(tmp_path):
    output = tmp_path / "links.csv"
    output.write_text("old")
    with output.open():
        with pytest.raises(mpc.InputError, match="open in another program"):
            files.check_writable(output)
        with pytest.raises(mpc.InputError, match=r"The result is in .*links-"):
            files.write_text(output, "new")
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["new", "old"]
    files.check_writable(output)


@on_windows
def test_a_pipe_gets_utf_8(tmp_path):
    (tmp_path / "rows.csv").write_text("town,ill\nŁódź,yes\n東京,no\n", encoding="utf-8")
    words = ["id3", "train", "rows.csv", "rows.csv", "--target", "ill"]
    done = subprocess.run([*MPC, *words], capture_output=True, cwd=tmp_path)
    assert "town = 東京: no" in done.stdout.decode(), done.stderr
