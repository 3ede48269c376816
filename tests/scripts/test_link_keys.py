"""`mpc link run` by keys as a user runs it, and how the mode is chosen."""

import json
import os
import sys
from pathlib import Path

import pytest

from protocols.alignment import AlignedIds
from tests.scripts.linking import FIELDS, TRUTH, A, B, finish, invoke, rows, start
from tests.scripts.linking import party_options_fixture as party_options_fixture

NOT_FOR_KEYS = {
    "--threshold=0.9": "scored",
    "--block=born:year": "scored",
    "--pairs=close": "paper",
    "--k=64": "scored",
    "--n=1": "scored",
    "--distance=osa": "scored",
    "--sigma=8": "sparsemap",
    "--no-resampling": "sparsemap",
}


@pytest.fixture
def chosen(monkeypatch):
    """The name of the mode that a command would run."""
    for name in ("by_keys", "by_all_pairs", "with_matcher"):
        monkeypatch.setattr(
            f"_twoparty_scripts.linkage.job.Job.{name}", lambda *_, name=name: print(name)
        )
    return lambda *words: invoke("run", *words).strip()


@pytest.mark.parametrize("fields", [FIELDS, FIELDS[:2], ["--id=id", "--field=born:EXACT"]])
@pytest.mark.parametrize(
    ("options", "mode"),
    [
        ("", "by_keys"),
        ("--no-matcher", "by_keys"),
        ("--method=keys", "by_keys"),
        ("--hide-links", "by_keys"),
        ("--count-only --pad-to=50 --must-agree=1", "by_keys"),
        ("--matcher", "with_matcher"),
        ("--matcher --threshold=0.9 --many-to-one", "with_matcher"),
        ("--method=scored", "with_matcher"),
        ("--method=paper", "with_matcher"),
        ("--no-matcher --method=scored", "by_all_pairs"),
        ("--no-matcher --method=sparsemap --count-only", "by_all_pairs"),
    ],
)
def test_which_mode_runs(chosen, fields, options, mode):
    assert chosen(A, B, *fields, *options.split()) == mode


def test_a_parties_file_asks_for_a_matcher_by_naming_one(chosen, party_options, tmp_path):
    alice = [A, *FIELDS, *party_options[0]]
    assert chosen(*alice) == "with_matcher"
    for option in ("--no-matcher", "--method=keys", "--hide-links"):
        assert chosen(*alice, option) == "by_keys"
    assert "Add --no-matcher" in invoke("run", *alice, "--count-only", status=2)
    parties = tmp_path / "parties.toml"
    parties.write_text(parties.read_text().partition("[matcher]")[0])
    assert chosen(*alice) == "by_keys"


@pytest.mark.parametrize(("option", "method"), NOT_FOR_KEYS.items())
def test_keys_never_fall_back(option, method):
    for asked in ([], ["--no-matcher"], ["--method=keys"], ["--hide-links"]):
        refusal = invoke("run", A, B, *FIELDS, *asked, option, status=2)
        assert f"keys has no {option.partition('=')[0]}:" in refusal
        for step in ("use --matcher", f"use --no-matcher --method {method}"):
            assert (step in refusal) == (asked != ["--hide-links"])


@pytest.mark.parametrize("options", ["--matcher", "--method=paper", "--no-matcher --method=scored"])
def test_only_keys_hide_the_links(options):
    refusal = invoke("run", A, B, *FIELDS, "--hide-links", *options.split(), status=2)
    assert "--hide-links cannot go with" in refusal


def linked_ids(alice, bob):
    id_at = {slot: id for id, slot in bob.items()}
    return sorted([id, id_at[slot]] for id, slot in alice.items() if slot in id_at)


@pytest.mark.slow
def test_an_alignment_lists_every_id_and_tells_no_count(tmp_path):
    a, b, out = (tmp_path / name for name in ("a.csv", "b.csv", "alignment.json"))
    a.write_text("id,nr\n007,k-17\nblank,\nagain,K17\n=é,k18\n", "utf-8")
    b.write_text("id,nr\nx,K 17\ny,K19\nz,\n")
    options = ["--id=id", "--field=nr:exact", "--no-matcher", "--hide-links"]
    output, notes = finish(start("run", a, b, *options, "-o", out))
    content = json.loads(out.read_text("utf-8"))
    assert list(content) == ["format", "run", "size", "slots"] and content["size"] == 7
    assert list(content["slots"]["alice"]) == ["007", "blank", "again", "=é"]
    assert linked_ids(*content["slots"].values()) == [["007", "x"]]
    assert sys.platform == "win32" or out.stat().st_mode & 0o777 == 0o600
    assert not output and "1 link" not in notes
    assert "opens no count" in invoke("run", a, b, *options, "--count-only", status=2)


@pytest.mark.slow
def test_links_count_plan_and_hidden_links_of_holders_that_run_alone(tmp_path, party_options):
    def alone(*options, suffix, fields=FIELDS):
        paths = [tmp_path / f"{name}.{suffix}" for name in ("alice", "bob")]
        both = zip((A, B), party_options, paths, strict=False)
        runs = [start("run", f, *fields, "--no-matcher", *options, *p, "-o", o) for f, p, o in both]
        return paths, [finish(each) for each in runs]

    (a, b), [(_, notes), _] = alone(suffix="csv")
    partner = {token: id for id, token, _ in rows(b)[1:]}
    links = sorted([id, partner[token]] for id, token, _ in rows(a)[1:])
    assert len(links) >= 19 and all(pair in rows(TRUTH) for pair in links)
    assert {score for _, _, score in rows(a)[1:]} <= {"0.85", "0.98", "0.9999"}
    assert "of traffic" in notes and "an estimated" in notes
    by_id = ["--id=id", "--field=born:exact"]
    equal = len({row[3] for row in rows(A)[1:]} & {row[3] for row in rows(B)[1:]})
    counts, _ = alone("--count-only", suffix="txt", fields=by_id)
    assert {path.read_text() for path in counts} == {f"{equal}\n"}
    assert "match keys" in alone("--dry-run", suffix="csv")[1][1][0]
    alice, bob = map(AlignedIds.load, alone("--hide-links", suffix="json")[0])
    assert (list(alice.slots), list(bob.slots), alice.run) == (["alice"], ["bob"], bob.run)
    assert linked_ids(alice.slots["alice"], bob.slots["bob"]) == links


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="there are no named pipes")
@pytest.mark.parametrize("mode", ["--hide-links", "--no-matcher", "--matcher"])
def test_if_one_holder_cannot_write_neither_replaces_its_file(tmp_path, party_options, mode):
    """Bob's folder is gone after he has checked it, and before alice starts."""
    options = ["--id=id", "--field=born:exact", mode]
    (folder := tmp_path / "bob").mkdir()
    (mine := tmp_path / "alice.out").write_text("the last run's")
    os.mkfifo(table := tmp_path / "b.csv")
    bob = start("run", table, *options, *party_options[1], "-o", folder / "bob.out")
    with table.open("wb") as pipe:  # which opens once bob reads
        folder.rmdir()
        pipe.write(Path(B).read_bytes())
    matchers = [start("run", "--field=exact", *party_options[2])] if mode == "--matcher" else []
    finish(start("run", A, *options, *party_options[0], "-o", mine), 3)
    assert "Cannot write" in finish(bob, 2)[1]
    for matcher in matchers:
        finish(matcher, 3)
    assert mine.read_text() == "the last run's"
    assert [path.name for path in tmp_path.glob("*.out*")] == ["alice.out"]


@pytest.mark.slow
@pytest.mark.parametrize("mode", [[], ["--matcher"], ["--no-matcher", "--method=scored"]])
@pytest.mark.parametrize("field", ["tel:phone", "site+key:verbatim", "firm:company"])
def test_the_kinds_that_are_read_in_their_own_way(tmp_path, field, mode):
    forms = {"a": "+49 30 {},{} Ltd", "b": "030/{},{} GmbH"}
    firms = ["Northwind", "Blue Harbour", "Calmore Foods", "Elmton Engineering", "Oakwell"]
    for name, form in forms.items():
        rows = (
            f"{i},N,7C{'aAbBc'[i]},{form.format(7919 * (i + 30), f)}" for i, f in enumerate(firms)
        )
        (tmp_path / f"{name}.csv").write_text("\n".join(["id,site,key,tel,firm", *rows]))
    tables = tmp_path / "a.csv", tmp_path / "b.csv"
    output = finish(start("run", *tables, "--id=id", f"--field={field}", *mode))[0]
    assert [line[:3] for line in output.splitlines()[1:]] == [f"{i},{i}" for i in range(5)]
