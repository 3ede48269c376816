"""The alignment file."""

import json
import sys

import pytest

import mpc
from protocols.alignment import AlignedIds

SLOTS = {"alice": {"a": 3, '[{"' * 20: 0, "é\\": 4}, "bob": {"b": 1, "a": 3}}
ALIGNED = AlignedIds("token", 5, SLOTS)


def test_it_is_written_for_its_owner_alone_and_read_back(tmp_path):
    path = tmp_path / "alignment.json"
    path.write_text("an older file")
    path.chmod(0o644)
    ALIGNED.save(path)
    assert sys.platform == "win32" or path.stat().st_mode & 0o777 == 0o600
    content = {"format": 1, "run": "token", "size": 5, "slots": SLOTS}
    assert json.loads(path.read_text("utf-8")) == content
    assert AlignedIds.load(path) == ALIGNED
    path.write_text(json.dumps(content, indent=2, sort_keys=True), "utf-16")
    assert AlignedIds.load(path) == ALIGNED


def test_rows_follow_the_table_and_not_the_file():
    rows = ALIGNED.rows("alice", ["é\\", "a"])
    assert (rows.size, rows.slots.tolist()) == (5, [4, 3])
    with pytest.raises(mpc.InputError, match='no slot for 1 id of alice, such as "b"'):
        ALIGNED.rows("alice", ["a", "b"])
    with pytest.raises(mpc.InputError, match='the id "a" twice'):
        ALIGNED.rows("alice", ["a", "a"])


def test_halves():
    alice, bob = ALIGNED.half("alice"), ALIGNED.half("bob")
    assert alice.slots == {"alice": SLOTS["alice"]}
    assert bob.merge(alice) == ALIGNED
    assert "é" not in repr(alice)
    with pytest.raises(mpc.InputError, match="not of bob"):
        alice.rows("bob", [])
    with pytest.raises(mpc.InputError, match="different runs"):
        alice.merge(AlignedIds("other", 5, bob.slots))


def test_the_files_of_two_halves_load_as_one(tmp_path):
    for holder in SLOTS:
        ALIGNED.half(holder).save(tmp_path / holder)
    assert AlignedIds.load(tmp_path / "bob", tmp_path / "alice") == ALIGNED


def test_a_selected_half_lays_out_a_table():
    half = ALIGNED.select("bob", ["a", "b"])
    assert half.spread([7, 8]).tolist() == [0, 8, 0, 7, 0]
    assert ALIGNED.select("bob", ["a"]).present.tolist() == [False, False, False, True, False]
    with pytest.raises(mpc.InputError, match="both halves"):
        ALIGNED.spread([7, 8])


def test_only_halves_of_one_run_agree():
    agree = mpc.protocol("alice", "bob")(lambda s, half: half.agree(s))
    alice, bob = ALIGNED.half("alice"), ALIGNED.half("bob")
    mpc.simulate(agree, alice=alice, bob=bob)
    with pytest.raises(mpc.MismatchError, match="different runs"):
        mpc.simulate(agree, alice=alice, bob=AlignedIds("other", 5, bob.slots))
    with pytest.raises(mpc.InputError, match="laid out for alice, not for bob"):
        mpc.simulate(agree, alice=alice, bob=alice)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "Upgrade"),
        ('"format": 1, ', "", "`format`"),
        ('"run": "token"', '"run": 7', "`str`.*run"),
        ('"run"', '"runs"', "unknown field `runs`"),
        ('"size": 5', '"size": 5.0', "`int`.*size"),
        ('"size": 5', '"size": 100000000000', "`size`"),
        ('"size": 5', '"size": ' + "9" * 5000, "not an alignment"),
        ('"size": 5', '"size": 4', "below 4"),
        ('"b": 1', '"b": 1, "c": 2', "at least the number"),
        ('"bob"', '"carol"', "'carol'"),
        ('"b": 1', '"a": 1', '"a" is repeated'),
        ('"b": 1', '"": 1', "not empty"),
        ('"size": 5', '"size": 9, "size": 5', '"size" is repeated'),
        ('"bob": {', '"bob": {}, "bob": {', '"bob" is repeated'),
        ('"b": 1', '"\\u0061": 1', '"a" is repeated'),
        ('"b": 1', '"b": -1', 'id "b"'),
        *(('"b": 1', f'"b": {slot}', "`int`.*slots") for slot in ("true", '"1"', "null")),
        ('"b": 1', '"b": NaN', "not an alignment"),
        ('"b": 1', '"b": 3', "no other id of bob"),
        ('{"b": 1, "a": 3}', "[1, 3]", "`object`.*slots"),
        ('"b": 1', '"b": ' + "[" * 100_000, "not an alignment"),
        ("}}}", "}}", "not an alignment in JSON"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, old, new, message):
    path = tmp_path / "alignment.json"
    path.write_text(ALIGNED.to_json().replace(old, new), "utf-8")
    with pytest.raises(mpc.InputError, match=f"alignment.json.*{message}"):
        AlignedIds.load(path)
