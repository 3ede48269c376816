"""`s.replacing`: whatever fails, the parties are left with files that belong together."""

import threading
from pathlib import Path

import pytest

import mpc
from mpc.runtime import outputs


@mpc.protocol("alice", "bob", "carol")
def write(s, path):
    with s.replacing(path) as draft:
        draft.write_text("new")


def run(folder, **paths):
    mpc.simulate(write, **{"alice": folder / "alice", "bob": folder / "bob"} | paths)


def contents(folder):
    return {each.name: each.read_text() for each in folder.iterdir()}


@pytest.fixture(params=[{}, {"alice": "old", "bob": "old"}], ids=["no files", "old files"])
def before(request, tmp_path):
    for name, text in request.param.items():
        (tmp_path / name).write_text(text)
    return request.param


def fail_at_bob(monkeypatch, owner, name, applies=lambda *arguments: True):
    original = getattr(owner, name)

    def failing(*arguments, **options):
        if threading.current_thread().name == "bob" and applies(*arguments):
            raise OSError(28, "No space left on device")
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, failing)


def test_all_replace_their_files(before, tmp_path):
    run(tmp_path)
    assert contents(tmp_path) == {"alice": "new", "bob": "new"}


@pytest.mark.parametrize(
    "failure",
    [
        (Path, "write_text"),
        (outputs, "flush"),
        (outputs, "publish"),
        (Path, "replace", lambda source, target: ".part" in source.name),
    ],
    ids=lambda failure: failure[1],
)
def test_if_one_cannot_then_none_does(failure, before, tmp_path, monkeypatch):
    fail_at_bob(monkeypatch, *failure)
    with pytest.raises(mpc.InputError, match=r"bob: Cannot write .*No space left"):
        run(tmp_path)
    assert contents(tmp_path) == before


def test_one_file_for_two_parties_is_refused_and_kept(before, tmp_path):
    with pytest.raises(mpc.InputError, match="Both parties would write"):
        run(tmp_path, bob=tmp_path / "alice")
    assert contents(tmp_path) == before


def test_a_party_that_hears_no_answer_keeps_both_files(tmp_path, monkeypatch):
    def vanish_at_bob(pairs, *arguments):
        if pairs[0].me == "bob":
            raise mpc.PeerError("gone")
        try:
            swap(pairs, *arguments)
        except mpc.Error as error:
            errors.append(str(error))
            raise

    swap, errors = outputs._swap, []
    monkeypatch.setattr(outputs, "_swap", vanish_at_bob)
    for name in ("alice", "bob"):
        (tmp_path / name).write_text("old")
    with pytest.raises(mpc.PeerError):
        run(tmp_path)
    [old] = tmp_path.glob("alice.old-*")
    assert contents(tmp_path) == {"alice": "new", old.name: "old", "bob": "old"}
    assert f"go back to {old}" in errors[0]
