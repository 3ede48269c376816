"""A key is only as good as its file's mode, and the library that uses it."""

import os

import pytest
import zmq

import mpc
from mpc.files.parties import load_key, save_key
from tests.scripts import programs
from transport.errors import InputError
from transport.keys import Key


@pytest.mark.skipif(os.name != "posix", reason="modes")
@pytest.mark.parametrize(("own", "open_to_others"), [(0o600, 0o640), (0o400, 0o604)])
def test_a_key_that_others_can_read_is_refused(tmp_path, own, open_to_others):
    key, path = Key.generate(), tmp_path / "alice.key"
    save_key(key, path)
    path.chmod(open_to_others)
    with pytest.raises(InputError, match=r"can read the secret key .*alice\.key.*chmod 600"):
        load_key(path)
    path.chmod(own)
    assert load_key(path) == key


@pytest.mark.parametrize(
    ("version", "has_curve", "message"),
    [((4, 3, 2), True, "security holes before 4.3.3"), ((4, 3, 5), False, "without CURVE")],
)
def test_an_unfit_libzmq_is_refused(monkeypatch, version, has_curve, message):
    monkeypatch.setattr(zmq, "zmq_version_info", lambda: version)
    monkeypatch.setattr(zmq, "has", lambda _: has_curve)
    with pytest.raises(mpc.InputError, match=message):
        mpc.run_local(programs.total)


def test_the_oldest_fit_libzmq_is_accepted(monkeypatch):
    monkeypatch.setattr(zmq, "zmq_version_info", lambda: (4, 3, 3))
    assert mpc.run_local(programs.total)["bob"] == 2
