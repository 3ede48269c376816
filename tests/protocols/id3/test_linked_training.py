"""ID3 on linked columns, against a clear ID3 on the joined rows."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mpc
from mpc.testing import Leak, check_leaks
from protocols.alignment import AlignedIds
from protocols.id3 import Attribute, Schema, Tree, linked, train, training
from protocols.linked import Linked
from protocols.schema import Column, draft_linked
from tests.protocols.id3.reference import as_lists, clear_id3
from tests.protocols.id3.samples import HOLDERS, aligned, by_columns, random_table, tennis
from tests.protocols.statistics.people import holders, schema_of
from tests.support import command


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 40))]
)
def test_random_tables_give_the_clear_tree(seed, monkeypatch):
    rng = random.Random(seed)
    rows = random_table(rng)
    holders = [*rng.choices(HOLDERS, k=len(rows.codes)), HOLDERS[seed % 2]]
    schema, inputs = by_columns(rows, holders, rng, rng.choices([0, 1, 20], k=2))
    options = {"max_depth": rng.choice([None, None, 0, 2]), "min_rows": rng.choice([1, 1, 3, 20])}
    options["min_rows"] = min(options["min_rows"], len(rows))
    if seed % 3 == 0:
        monkeypatch.setattr(training, "_CELLS_AT_ONCE", 90)
        monkeypatch.setattr(linked, "_MEMBERS_AT_ONCE", 150)
    runner = mpc.simulate if seed % 4 > 1 else mpc.run_local
    run = runner(train, **inputs, public={"schema": schema, **options})
    expected = Tree(rows.schema, clear_id3(as_lists(rows), rows.schema, **options))
    assert run["alice"] == run["bob"] == expected


def tennis_divided(seed=0, unlinked=(3, 5), rows=None):
    return by_columns(
        rows or tennis(), ["alice", "alice", "bob", "bob", "bob"], random.Random(seed), unlinked
    )


@pytest.mark.slow
@pytest.mark.parametrize(("xlnx", "network"), [("taylor", "lan"), ("fast", "wan")])
def test_other_methods_give_the_same_tree(xlnx, network):
    schema, inputs = tennis_divided()
    public, options = {"schema": schema, "xlnx": xlnx, "min_rows": 1}, {"network": network}
    tree = mpc.run_local(train, **inputs, public=public, options=options)["bob"]
    assert tree.root == clear_id3(as_lists(tennis()), schema)


@pytest.mark.slow
@pytest.mark.parametrize("count", [2**15 - 1, 2**15, 2**16 + 1])
def test_a_count_as_large_as_the_bound_does_not_wrap(count):
    ids = [*map(str, range(count))]
    is_last = np.arange(count) == count - 1
    frames = [pl.DataFrame({"id": ids, name: is_last.astype(int)}) for name in "xy"]
    slots = aligned(ids, ids, random.Random(0))
    alice, bob = (Linked(frame, slots, "id") for frame in frames)
    public = {"schema": draft_linked([alice, bob], "y").schema, "min_rows": count}
    tree = mpc.run_local(train, alice=alice, bob=bob, public=public)["alice"]
    assert tree.text() == "x = 0: 0\nx = 1: 0"


def with_overlap(common, fixed):
    """Twelve rows each, of which so many are linked. The holder `fixed` has one input for all."""
    inputs = {}
    for who, name in zip(HOLDERS, "xy", strict=True):
        frame = pl.DataFrame({"id": [*map(str, range(12))], name: ["p", "q"] * 6})
        slots = {str(i): i + 12 * (who != fixed and i >= common) for i in range(12)}
        inputs[who] = Linked(frame, AlignedIds("run", 24, {who: slots}), "id")
    return inputs


X_DECIDES_Y = Schema(
    Column("y", holder="bob"),
    ("p", "q"),
    (Attribute("x", ("p", "q"), holder="alice"),),
    linked=True,
)
PUBLIC = {"schema": X_DECIDES_Y, "min_rows": 1}


def test_traffic_does_not_depend_on_the_overlap():
    cases, public = [with_overlap(n, "alice") for n in (2, 7, 12)], PUBLIC
    costs = [mpc.run_local(train, **case, public=public).cost for case in cases]
    assert len({(cost.bytes, cost.rounds) for cost in costs}) == 1
    assert {each.section for each in costs[0].revealed if each.step == "reveal"} == {
        "sizes",
        "people",
        "leaves/labels",
    }


@pytest.mark.slow
@pytest.mark.parametrize("party", HOLDERS)
def test_a_holders_view_does_not_depend_on_the_overlap(party, monkeypatch):
    cases, public = [with_overlap(n, party) for n in (8, 12)], PUBLIC  # Both are about 10.
    check_leaks(train, cases, party=party, public=public)
    counted = linked.LinkedCounts.class_counts

    def opens_them(self, nodes):
        if nodes != slice(1):  # In the count of people, the declaration would stop the run.
            with self._s.section("labels"):
                self._s.reveal(counted(self, nodes))
        return counted(self, nodes)

    monkeypatch.setattr(linked.LinkedCounts, "class_counts", opens_them)
    with pytest.raises(Leak):
        check_leaks(train, cases, party=party, public=public)


def test_a_holder_may_bring_some_of_its_rows_at_the_same_cost():
    whole = with_overlap(12, "alice")
    some = {**whole, "bob": replace(whole["bob"], source=whole["bob"].source[:3])}
    runs = [mpc.simulate(train, **each, public=PUBLIC) for each in (whole, some)]
    assert len({(run["bob"].text(), run.cost.bytes) for run in runs}) == 1


@pytest.mark.parametrize(
    ("change", "schema", "message"),
    [
        (lambda b: replace(b, alignment=replace(b.alignment, run="x")), None, "different runs"),
        (lambda b: replace(b, source=b.source.drop("y")), None, 'no column "y"'),
        (lambda b: replace(b, source=pl.DataFrame({"id": ["z"], "y": ["p"]})), None, "no slot"),
        (lambda b: b.source, None, "Give the alignment"),
        (lambda b: b, X_DECIDES_Y.joined(), "who holds which"),
    ],
)
def test_mistakes_are_refused(change, schema, message):
    alice, bob = with_overlap(12, "alice").values()
    with pytest.raises(mpc.Error, match=message):
        mpc.simulate(train, alice=alice, bob=change(bob), public={"schema": schema or X_DECIDES_Y})


@pytest.mark.slow
def test_the_command_trains_a_tree_that_predicts(tmp_path):
    schema, inputs = tennis_divided()
    for who, each in inputs.items():
        each.source.with_columns(born=pl.lit(1950)).write_csv(tmp_path / f"{who}.csv")
        each.alignment.save(tmp_path / f"{who}.json")
    joined = inputs["alice"].source.join(inputs["bob"].source, on="id")
    joined.write_csv(tmp_path / "joined.csv")

    def run(line, *more, status=0):
        return command(*line.split(), *more, cwd=tmp_path, status=status)

    line = "id3 train alice.csv bob.csv --linked alice.json --linked bob.json --id id --min-rows 1"
    assert "born" in run(f"{line} -o tree.json --target", schema.target).stderr
    tree = Tree.load(tmp_path / "tree.json")
    assert tree.root == clear_id3(as_lists(tennis()), schema)
    assert (tmp_path / "tree.json").read_text().startswith('{"format": 4')
    assert "Accuracy: 1.0000 (14 of 14" in run("id3 predict tree.json joined.csv").stderr
    run("schema alice.csv bob.csv --linked --min-rows 1 -o s.toml")
    assert (
        run(f"{line} --schema s.toml --target", f"bob:{schema.target}").stdout == tree.text() + "\n"
    )
    assert (
        "linked than --min-rows 15"
        in run(f"{line} --min-rows 15 --target", schema.target, status=2).stderr
    )
    assert "no target" in run(f"{line} --schema s.toml", status=2).stderr
    assert "also an input" in run(f"{line} --schema s.toml -o bob.json", status=2).stderr


def test_a_cohorts_unlinked_people_take_the_branch_for_missing_values():
    """Those whom the registry lacks are well, and of the others only those with a mild code."""
    codes = np.repeat(["mild", "severe", "none"], [20, 30, 40])
    frame = pd.DataFrame({"ill": np.where(codes == "severe", "yes", "no"), "code": codes})
    tables, _ = holders(frame, slice(None), slice(50), (["ill"], ["code"]))
    public = {"schema": schema_of(tables).with_target("ill"), "min_rows": 10}
    tree = mpc.simulate(train, **tables, public={**public, "cohort": "alice"})["bob"]
    labels = {value: leaf.label for value, leaf in tree.root.children.items()}
    assert labels == {"mild": "no", "severe": "yes", "?": "no"}
    assert (tree.people.whom, tree.people.about) == ("alice", 90)
    with pytest.raises(mpc.InputError, match="holder of the target"):
        mpc.simulate(train, **tables, public={**public, "cohort": "bob"})
