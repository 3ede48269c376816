"""The steps that cut a large linkage into shards, on files small enough to test."""

import numpy as np
import polars as pl
import pytest

import mpc
from mpc.testing import record_views
from protocols.linkage import link_by_keys, load_records
from protocols.linkage.evaluation.people import generate_people
from protocols.linkage.keys import claims, ids, parts
from protocols.linkage.keys.roles import Roles


@pytest.mark.parametrize("seeks", [True, False])
def test_the_parts_of_a_join_have_one_size_whatever_the_keys(seeks):
    cut = parts.Cut(Roles.of((5000, 5000)), 8, 2, mpc.shards(5000, 2000))
    hashes, sizes = np.arange(20_000, dtype=np.uint64).reshape(2, -1, 2), set()
    for has_key in (np.ones((2, 5000), bool), np.zeros((2, 5000), bool), hashes[..., 0] % 3 == 0):
        deal = parts.Deal(cut, seeks, hashes * has_key[..., None], has_key, bytes(32))
        entries = np.stack([deal.entries(part) for part in range(8)])
        assert sorted(entries[entries != parts.PADDING]) == list(range(10_000))
        sizes.add(entries.shape[1])
    assert sizes == {cut.sought if seeks else parts.cell_size(10_000, 8)}


def test_a_part_that_overflows_ends_the_run():
    cut = parts.Cut(Roles.of((1000, 1000)), 2, 1, [slice(0, 1000)])
    with pytest.raises(mpc.ProtocolError, match="overflowed"):
        parts.Deal(
            cut, True, np.zeros((1, 1000, 2), np.uint64), np.ones((1, 1000), bool), bytes(32)
        )


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "count"), [(300, 3), (10_000, 64), (16_000_000, 8)])
def test_a_cell_or_a_window_all_but_never_overflows(keys, count):
    from scipy.stats import binom

    assert binom.sf(parts.cell_size(keys, count) - 1, keys, 1 / count) < 2**-60
    window = claims.window(keys, 1, 4, most=count)  # The worst case has only full groups.
    assert binom.sf(window.stop // count, keys // count, 2 / 4) < 2**-60
    assert binom.cdf((window.start - 1) // count, keys // count, 1 / 4) < 2**-60


@mpc.protocol("alice", "bob")
def settled(s, own):
    score, number = (
        s.input(None if own is None else own[i], mpc.UInt(bits), owner="alice")
        for i, bits in enumerate((3, 12))
    )
    order, arrays = claims.best_of_few_claims(s, "alice", [score, number], 3, mpc.Random(b"idle"))
    return order, s.reveal(arrays)


@pytest.mark.slow
def test_claims_in_buckets_are_settled_as_in_one_sort(monkeypatch):
    monkeypatch.setattr(claims, "_CLAIMS_AT_ONCE", 1500)
    rng = np.random.default_rng(0)
    number = rng.permutation(rng.permutation(4096)[:2000].repeat(3))[:5001]
    score = rng.integers(4, size=len(number))
    number[score == 0] = 0
    assert claims.window(1250, 1, 4, 3).stop < 1250
    order, (kept, numbers) = mpc.simulate(settled, alice=(score, number), bob=None)["alice"]
    ranked = np.argsort(-score, kind="stable")
    expected = np.zeros_like(score)
    winners = ranked[np.unique(number[ranked], return_index=True)[1]]
    expected[winners] = score[winners]
    assert sorted(order) == list(range(len(score)))
    assert (kept == expected[order]).all() and (numbers == number[order])[kept > 0].all()
    assert abs(np.corrcoef(np.arange(len(order)), numbers % 4)[0, 1]) < 0.1
    with pytest.raises(mpc.ProtocolError, match="overflowed"):  # Such numbers are not uniform.
        mpc.simulate(settled, alice=(score * 0 + 1, number // 4 * 4), bob=None)


@pytest.mark.slow
def test_ids_in_parts_link_as_in_one_join_with_the_same_traffic_whoever_is_in_common(monkeypatch):
    monkeypatch.setattr(ids, "_KEYS_AT_ONCE", 400)

    def table(numbers):
        frame = pl.DataFrame({"nr": [f"k{n}" if n % 50 else "" for n in numbers]})
        return load_records(frame.with_row_index("id"), "id", ["nr:exact"], keep_empty=True)

    a, b = table([*range(700), 601]), table(range(600, 1500))
    public = {"settings": a.settings(), "hide_links": True}
    run = mpc.run_local(link_by_keys, alice=a, bob=b, public=public)
    id_at = {slot: id for id, slot in run["bob"].slots["bob"].items()}
    pairs = {(id, id_at[at]) for id, at in run["alice"].slots["alice"].items() if at in id_at}
    assert pairs == {(str(n), str(n - 600)) for n in range(600, 700) if n % 50}

    def sizes(other):
        views = record_views(link_by_keys, alice=a, bob=other, public=public)
        return [(e.kind, e.step, e.size) for view in views.values() for e in view]

    assert sizes(b) == sizes(table([0] * 900))


@pytest.mark.slow
def test_a_resumed_linkage_does_not_settle_its_claims_again(as_if_large, tmp_path, caplog):
    as_if_large(in_parts=True)
    fields = ["given:name", "surname:name", "born:date"]
    a, b = (load_records(each, "id", fields) for each in generate_people(500, 250, seed=0)[:2])

    def run(**options):
        public = {"settings": a.settings(), "hide_links": True}
        done = mpc.simulate(link_by_keys, alice=a, bob=b, public=public, options=options)
        ours, theirs = (done[name].slots[name] for name in ("alice", "bob"))
        by_slot = {slot: name for name, slot in theirs.items()}
        links = {name: by_slot[slot] for name, slot in ours.items() if slot in by_slot}
        return links, done.cost.sections["one to one"].bytes

    def stop(description, *_):
        if description == "Choosing the links":
            raise mpc.InputError("stopped")

    links, whole = run()
    with pytest.raises(mpc.InputError, match="stopped"):
        run(resume=tmp_path, progress=stop)
    again, left = run(resume=tmp_path)
    assert len(links) > 200 and len(again.items() ^ links.items()) <= 4
    assert left < whole / 10 and "other inputs than before" not in caplog.text
