"""`resume=` in runs that stop at chosen places. tests/scripts/test_faults.py has kills."""

import collections
import dataclasses
import json
import os
import random
import shutil
import stat
import sys
from importlib import metadata

import numpy as np
import pytest

import mpc
from mpc.runtime.resuming import folder as folders
from mpc.runtime.resuming.checksums import checksum
from tests.support import ROOT, mutated

A, B = np.arange(12) - 3, np.arange(12) * 5 % 7
done = collections.Counter()
"""How often alice has begun each step."""
stops = set()
"""The steps at which bob fails, once each."""
seen = []
"""What alice has been shown."""


@pytest.fixture(autouse=True)
def afresh():
    for each in (done, stops, seen):
        each.clear()


def reach(s, place):
    s.reveal(s.constant(0, mpc.Bit))  # so both are here
    if s.me == "alice":
        done[place] += 1
    s.reveal(s.constant(0, mpc.Bit))
    if s.me == "bob" and place in stops:
        stops.remove(place)
        raise RuntimeError("stopped")


def show(s, value):
    if s.me == "alice":
        seen.append(np.asarray(value).tolist())
    return value


def square(s, shard):
    number, x, signs = shard
    reach(s, number)
    return x * x, ~signs


def summed(s, x, signs):
    parts = s.map(square, [(i, x[r], signs[r]) for i, r in enumerate(mpc.shards(12, 4))])
    reach(s, "sum")
    return sum(each.sum() for each, _ in parts), mpc.concatenate([bits for _, bits in parts])


@mpc.protocol("alice", "bob")
def masked_squares(s, own, *, plus=0):
    """Its shards get values that are random, so kept results fit only the same coins."""
    mask, x = s.random(mpc.UInt(8), 12).to_shares(), s.shares(own)
    x, order = mpc.shuffle(x, s.constant(np.arange(12), mpc.UInt(4)))
    total, signs = s.checkpoint(summed, x + mask, x < 0)
    total = total - 2 * (x * mask).sum() - (mask * mask).sum() + plus
    show(s, s.reveal(s.noised(total, 1e6), random=True))
    show(s, s.align(list(range(20))).slots)
    show(s, s.exchange(mpc.Random().bytes(8), random=True))
    order = show(s, s.reveal(order, random=True))
    reach(s, "end")
    return s.reveal(total), s.reveal(signs)[np.argsort(order)].tolist()


EXPECTED = int(((A + B) ** 2).sum()), (A + B >= 0).tolist()


def run(folder, protocol=masked_squares, start=mpc.simulate, alice=A, **given):
    options = {"resume": folder, "workers": 1, **given.pop("options", {})}
    return start(protocol, alice=alice, bob=B, timeout=20, options=options, **given)


def stop_at(place, folder, **given):
    stops.add(place)
    with pytest.raises(mpc.ProtocolError, match="stopped"):
        run(folder, **given)


def results_in(folder, me="alice"):
    return sorted((folder / me).glob("*.result"))


@pytest.mark.parametrize(
    ("place", "twice"), [(0, [0]), (2, [2]), ("sum", ["sum"]), ("end", ["end"])]
)
def test_a_run_goes_on_from_its_finished_shards_and_steps(tmp_path, place, twice):
    stop_at(place, tmp_path)
    again = run(tmp_path)
    assert again["alice"] == again["bob"] == EXPECTED
    assert done == collections.Counter([0, 1, 2, "sum", "end", *twice])
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("network", ["lan", "wan"])
def test_kept_shares_meet_fresh_ones_under_real_cryptography(tmp_path, network):
    given = {"start": mpc.run_local, "options": {"network": network}}
    stop_at(2, tmp_path, **given)
    stop_at("end", tmp_path, **given)
    assert run(tmp_path, **given)["alice"] == EXPECTED
    assert done == {0: 1, 1: 1, 2: 2, "sum": 1, "end": 2}


def test_a_resumed_run_shows_no_second_sample_and_a_new_run_does(tmp_path):
    stop_at("end", tmp_path)
    run(tmp_path)
    run(tmp_path)
    first, resumed, new = seen[:4], seen[4:8], seen[8:]
    assert first == resumed
    assert all(a != b for a, b in zip(first, new, strict=True))


def test_a_folder_costs_next_to_nothing_and_a_resumed_run_lists_all_openings(tmp_path):
    plain, kept = mpc.simulate(masked_squares, alice=A, bob=B).cost, run(tmp_path).cost
    assert 0 <= kept.bytes - plain.bytes < 200
    stop_at("end", tmp_path)
    resumed = run(tmp_path).cost
    assert resumed.bytes < plain.bytes
    assert sorted(map(repr, resumed.revealed)) == sorted(map(repr, plain.revealed))


def foreign(s):
    return int.from_bytes(os.urandom(6))


@pytest.mark.parametrize(
    "opens",
    [
        lambda s: s.reveal(s.shares(foreign(s))),
        lambda s: s.reveal(s.input(foreign(s), mpc.UInt(48), owner="bob"), to="alice"),
        lambda s: s.send(foreign(s)) if s.me == "bob" else s.receive(),
        lambda s: s.send_ot([foreign(s), 1]) if s.me == "bob" else s.receive_ot(0),
        lambda s: (
            s.send_ot(np.ones((64, 2), int))
            if s.me == "bob"
            else s.receive_ot(np.frombuffer(os.urandom(64), np.uint8) & 1)
        ),
        lambda s: s.map(lambda s, x: s.reveal(x), [s.shares(foreign(s))] * 2),
        lambda s: s.checkpoint(lambda s, x: s.reveal(x), s.shares(foreign(s))),
    ],
)
def test_an_opening_of_another_value_is_refused_before_it_shows(tmp_path, opens):
    @mpc.protocol("alice", "bob")
    def own_noise(s, _):
        show(s, opens(s))
        reach(s, "end")

    stop_at("end", tmp_path, protocol=own_noise)
    with pytest.raises(mpc.InputError, match="another value than the earlier run"):
        run(tmp_path, own_noise)
    assert len(seen) == 1


def doubled(s, x):
    if s.me == "alice":
        done["doubled"] += 1
    return x + x


@pytest.mark.parametrize(
    "make",
    [
        lambda s, n: s.shares([1, n << 61]),
        lambda s, n: s.shares([0, n & 1], modulus=101),
        lambda s, n: s.shares([0, n], modulus=2**200),
        lambda s, n: s.input([0, n], mpc.UInt(8), owner="bob").astype(mpc.UInt(9)),
        lambda s, n: n,
    ],
)
@pytest.mark.parametrize("changes", [False, True])
def test_a_kept_result_is_used_only_for_inputs_of_the_same_values(tmp_path, make, changes):
    @mpc.protocol("alice", "bob")
    def drifting(s, _):
        x = make(s, 2 if changes and not stops and s.me == "bob" else 1)
        twice = [s.checkpoint(doubled, x), *s.map(doubled, [x, x])]
        reach(s, "end")
        return [
            np.any(s.reveal(y - x - x) if isinstance(x, mpc.Secret | mpc.Shares) else y - 2 * x)
            for y in twice
        ]

    stop_at("end", tmp_path, protocol=drifting)
    assert not any(run(tmp_path, drifting)["bob"])
    assert done["doubled"] == (6 if changes else 3)


def opens_and_stops(s, shard):
    number, x = shard
    show(s, s.reveal(x))
    reach(s, number)


def test_a_shard_that_was_cut_off_opens_no_other_value(tmp_path):
    @mpc.protocol("alice", "bob")
    def with_outside_randomness(s, _):
        x = s.shares(int.from_bytes(os.urandom(6)))
        s.map(opens_and_stops, [(0, x), (1, x)])

    stop_at(0, tmp_path, protocol=with_outside_randomness)
    with pytest.raises(mpc.InputError, match="would open another value"):
        run(tmp_path, with_outside_randomness)
    assert len(seen) == 1


def test_checksums_tell_values_apart_and_not_their_copies():
    @dataclasses.dataclass
    class Holder:
        data: object
        cache: object = dataclasses.field(default=None, compare=False)

    def values():
        loop = []
        loop.append(loop)
        closures = list(map(lambda n: lambda: n, (1, 2)))
        arrays = [np.arange(4), np.arange(4).reshape(2, 2), np.arange(4.0), np.array(["a"], object)]
        masked = [np.ma.array([1, 2], mask=mask) for mask in ([0, 1], [1, 0])]
        plain = [None, 1, "1", 2**70, [1], (1,), [[1], 2], [[1, 2]], {1: 2}, {1, 2}, range(3)]
        return [*plain, *arrays, *masked, *closures, loop, Holder(1, os.urandom(8)), Holder(2)]

    first, second = ([checksum(each).plain for each in values()] for _ in range(2))
    assert first == second
    assert len(set(first)) == len(first)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"alice": A + 1}, "another input"),
        ({"public": {"plus": 1}}, "another value of plus"),
        ({"options": {"network": "wan"}}, "network"),
        ({"start": mpc.run_local}, "way of running"),
        ({"protocol": mpc.protocol("alice", "bob")(lambda s, own: 0)}, "another protocol"),
    ],
)
def test_a_change_is_refused_and_loses_nothing(tmp_path, change, named):
    stop_at("sum", tmp_path, options={"network": "lan"})
    with pytest.raises(mpc.InputError, match=named):
        run(tmp_path, **{"options": {"network": "lan"}, **change})
    assert run(tmp_path, options={"network": "lan"})["bob"] == EXPECTED
    assert done[0] == 1


@pytest.mark.parametrize(
    "damage",
    [os.remove, lambda p: p.write_bytes(p.read_bytes()[:-1] + b"?"), lambda p: os.truncate(p, 9)],
)
def test_a_damaged_result_is_made_again(tmp_path, damage):
    stop_at("sum", tmp_path)
    damage(results_in(tmp_path, "bob")[0])
    assert run(tmp_path)["alice"] == EXPECTED
    assert done[0] + done[1] + done[2] == 4


def test_halves_of_different_attempts_are_not_joined(tmp_path):
    folder, backup = tmp_path / "folder", tmp_path / "backup"
    stop_at("sum", folder)
    shutil.copytree(folder / "bob", backup)
    for each in results_in(folder):
        each.unlink()
    stop_at("sum", folder)
    shutil.rmtree(folder / "bob")
    shutil.copytree(backup, folder / "bob")
    assert run(folder)["alice"] == EXPECTED
    assert done[0] == 3


def test_folders_of_different_runs_are_refused(tmp_path):
    for name in "ab":
        stop_at("sum", tmp_path / name)
    shutil.rmtree(tmp_path / "a/bob")
    (tmp_path / "b/bob").rename(tmp_path / "a/bob")
    with pytest.raises(mpc.MismatchError, match="do not hold the same run"):
        run(tmp_path / "a")


def test_a_line_that_was_cut_short_is_dropped_and_a_changed_one_is_an_error(tmp_path):
    stop_at("sum", tmp_path)
    journal = tmp_path / "alice/journal"
    whole = journal.read_bytes()
    for place in (0, 40, len(whole) // 2):
        journal.write_bytes(whole[:place] + b"~" + whole[place + 1 :])
        with pytest.raises(mpc.InputError, match="journal is damaged"):
            run(tmp_path)
    journal.write_bytes(whole[:-30])
    assert run(tmp_path)["bob"] == EXPECTED


@pytest.mark.skipif(sys.platform == "win32", reason="modes and owners")
def test_files_are_private_and_no_others_are_touched_or_trusted(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    stop_at("end", tmp_path)
    assert len(results_in(tmp_path)) == 1  # the step's, in place of its shards'
    modes = {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("*/*")}
    assert modes == {0o600}
    for path, mode in ((tmp_path / "bob", 0o700), (tmp_path / "bob/journal", 0o600)):
        path.chmod(mode | 0o020)
        with pytest.raises(mpc.InputError, match="closed to all other users"):
            run(tmp_path)
        path.chmod(mode)
    run(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_bad_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    for folder, cause in [
        ("", "path of a"),
        (tmp_path / "file", "is a file"),
        (tmp_path / "a/b", "Cannot write"),
    ]:
        with pytest.raises(mpc.InputError, match=cause):
            run(folder)
    busy = [folders.Folder(tmp_path, me) for me in ("alice", "bob")]
    with pytest.raises(mpc.InputError, match="Another run is using"):
        run(tmp_path)
    for each in busy:
        each.close()


@pytest.fixture
def stored(tmp_path):
    """A private copy, since git does not keep a file's mode."""
    shutil.copytree(ROOT / "tests/stored/format-1/resume", tmp_path, dirs_exist_ok=True)
    for path in tmp_path.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    return tmp_path


def test_a_stored_folder_opens(stored):
    folder = folders.Folder(stored, "alice")
    folder.close()
    assert (folder.header.format, folder.header.version) == (1, "0.0.1")
    assert list(folder.header.setup)[:2] == ["protocol", "value of plus"]
    shards = [each for name, each in folder.entries.items() if "shard" in name]
    assert [len(folder.result(each)) for each in shards] == [each.size for each in shards] != []


def test_a_run_of_another_release_or_format_is_refused(stored):
    with pytest.raises(
        mpc.InputError, match=f"'0.0.1', and this is {metadata.version('twoparty')}"
    ):
        run(stored)
    newer = json.dumps({"content": "twoparty journal", "format": 2})
    (stored / "alice/journal").write_text(f"{newer} 0\n")
    with pytest.raises(mpc.InputError, match="has format 2"):
        run(stored)


def test_a_journal_that_is_too_large_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MAX_JOURNAL_BYTES", 1000)
    with pytest.raises(mpc.InputError, match="too many steps"):
        run(tmp_path)
    os.truncate(tmp_path / "alice/journal", 1 << 21)
    with pytest.raises(mpc.InputError, match="journal is damaged"):
        run(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12 * int(os.environ.get("TWOPARTY_FUZZ", "1"))))
def test_fuzzed_folders_give_the_right_result_or_an_error(tmp_path, seed):
    rng = random.Random(seed)
    stop_at(rng.choice([2, "sum", "end"]), tmp_path)
    path = rng.choice(sorted(each for each in tmp_path.rglob("*") if each.is_file()))
    path.write_bytes(mutated(rng, path.read_bytes()))
    try:
        result = run(tmp_path)["bob"]
    except (mpc.InputError, mpc.MismatchError) as error:
        assert path.name == "journal" and "empty the folder" in str(error)
    else:
        assert result == EXPECTED
