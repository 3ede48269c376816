"""`s.save` and `s.load`: shares come back as they were, or the cause is named."""

import hashlib
import os

import numpy as np
import pytest

import mpc
from mpc.runtime import storage
from tests.support import both, is_uniform


def described(s, x):
    return s.reveal((x, x * x * 0.3)), x.modulus, x.scale, x.bits, x.shape


def save(folder, make=lambda s: s.shares([1, 2, 3]), runner=mpc.simulate):
    def program(s):
        s.save(x := make(s), folder / s.me)
        return x.size < 9 and described(s, x)

    return both(program, runner=runner)


def load(alice, bob, runner=mpc.simulate):
    return both(lambda s, path: described(s, s.load(path)), alice, bob, runner=runner)


@pytest.mark.parametrize(
    "make",
    [
        lambda s: s.shares(-2.5, scale=2**16, bits=20) * 0.1,
        lambda s: s.shares([[1, 2], [3, 4]], modulus=2**20).T,
        lambda s: s.shares([5, -(2**40)], modulus=2**127 - 1) / 3,
        lambda s: s.shares(np.zeros((0, 3), int), modulus=1009),
    ],
)
def test_shares_come_back_as_they_were(make, tmp_path):
    saved = save(tmp_path, make)
    np.testing.assert_equal(load(tmp_path / "alice", str(tmp_path / "bob")), saved)


@pytest.mark.skipif(os.name != "posix", reason="this system has no modes")
def test_only_the_user_can_read_a_file_even_if_it_replaces_an_open_one(tmp_path):
    (tmp_path / "alice").touch()
    (tmp_path / "alice").chmod(0o666)
    saved = save(tmp_path, runner=mpc.run_local)
    assert [each.stat().st_mode & 0o777 for each in tmp_path.iterdir()] == [0o600] * 2
    np.testing.assert_equal(load(tmp_path / "alice", tmp_path / "bob", mpc.run_local), saved)


@pytest.mark.parametrize("is_masked", [True, False])
def test_one_file_alone_is_noise(is_masked, tmp_path, monkeypatch):
    if not is_masked:
        monkeypatch.setattr(storage, "_uniform", lambda ring, seed, n: np.zeros(n, ring.dtype))
    save(tmp_path, lambda s: s.shares(np.arange(2000)))
    for each in tmp_path.iterdir():
        shares = np.frombuffer(each.read_bytes().partition(b"\n")[2][:-32], "<u8")
        assert is_uniform(shares, 2**64) == is_masked


def test_halves_that_do_not_belong_together(tmp_path):
    save(tmp_path)
    old = (tmp_path / "bob").rename(tmp_path / "old")
    save(tmp_path)
    with pytest.raises(mpc.MismatchError, match="do not belong together"):
        load(tmp_path / "alice", old)
    with pytest.raises(mpc.InputError, match=r"not bob's half.*saved by 'alice'"):
        load(tmp_path / "alice", tmp_path / "alice")


def resealed(content):
    return content[:-32] + hashlib.sha256(content[:-32]).digest()


DAMAGE = {
    "is damaged": [
        lambda b: b[:-1],
        lambda b: b[:60],
        lambda b: b + b"\n",
        lambda b: b[:-40] + bytes([b[-40] ^ 1]) + b[-39:],
        lambda b: b.replace(b'"scale": "0x1"', b'"scale": "0x2"'),
        lambda b: b.replace(b"\n", b"\r\n"),
        lambda b: resealed(b.replace(b"[3]", b"[4]", 1)),
        lambda b: resealed(b.replace(b'"scale": "0x1"', b'"scale": "0x0"')),
        lambda b: resealed(b.replace(b'"low"', b'"lwo"')),
    ],
    "not a file that s.save wrote": [lambda b: b"", lambda b: b"a,b\n1,2\n"],
    "has format 3.*Upgrade": [lambda b: b.replace(b'"format": 2', b'"format": 3')],
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_file(message, tmp_path):
    save(tmp_path)
    for change in DAMAGE[message]:
        (tmp_path / "bad").write_bytes(change((tmp_path / "bob").read_bytes()))
        with pytest.raises(mpc.InputError, match=message):
            load(tmp_path / "alice", tmp_path / "bad")


def test_a_failed_save_keeps_both_old_halves(tmp_path):
    saved = save(tmp_path)
    with pytest.raises(mpc.InputError, match="Cannot write"):
        both(
            lambda s, path: s.save(s.shares(9), path),
            *(tmp_path / "alice", tmp_path / "missing" / "bob"),
            runner=mpc.simulate,
        )
    np.testing.assert_equal(load(tmp_path / "alice", tmp_path / "bob"), saved)


@pytest.mark.parametrize(
    ("message", "use"),
    [
        ("Both parties would write", lambda s, folder: s.save(s.shares(1), folder / "same")),
        ("ordinary file", lambda s, folder: s.save(s.shares(1), folder)),
        ("takes shares", lambda s, folder: s.save(s.constant(1, mpc.Bit), folder / s.me)),
        ("Cannot read", lambda s, folder: s.load(folder / s.me)),
        ("A path is text", lambda s, folder: s.load(None)),
    ],
)
def test_a_mistake(message, use, tmp_path):
    with pytest.raises(mpc.InputError, match=message):
        both(use, tmp_path, tmp_path, runner=mpc.simulate)
