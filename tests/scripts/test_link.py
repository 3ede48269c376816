"""`mpc link` as a user runs it: in processes, on files."""

import contextlib
import csv
import signal
import sys
import time
from pathlib import Path

import pytest

from protocols.tables import ReadOptions
from scripts.linkage.options import Files
from tests.scripts.linking import FIELDS, ROOT, TRUTH, A, B, finish, invoke, rows, start
from tests.scripts.linking import party_options_fixture as party_options_fixture

pytestmark = pytest.mark.slow

DATA = ROOT.parent / "shared" / "data" / "linkage"
ALL_PAIRS = ["--no-matcher", "--method=scored"]
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public data is absent")


def figure(text, name):
    return float(next(line for line in text.splitlines() if line.startswith(name)).split()[-1])


@pytest.mark.parametrize("mode", [["--matcher"], ["--no-matcher", "--method=scored"]])
def test_each_holder_names_its_own_columns(tmp_path, mode):
    a, b, out = (tmp_path / name for name in ("a.csv", "b.csv", "out.csv"))
    a.write_text("id,name,born\n=1+1,Müller,1970-01-24\n007,王伟,1988-11-02\n", encoding="utf-8")
    b.write_text("Nr;Geboren;Nachname\nx;24.01.1970;MUELLER\ny;05.06.1949;Иванов\n", "utf-16")
    columns = ["--id=id=nr", "--field=name=nachname:name", "--field=born=geboren:date"]
    _, notes = finish(start("run", a, b, *columns, "--block=born=geboren:year", *mode, "-o", out))
    assert [row[:2] for row in rows(out)] == [["id_a", "id_b"], ["'=1+1", "x"]]
    assert ("of traffic" if "--no-matcher" in mode else "must be trusted") in notes
    assert "not compared: 1" in notes


def test_each_party_runs_alone(tmp_path, party_options):
    alice, bob, matcher = party_options
    a, b, pairs = (tmp_path / name for name in ("a.csv", "b.csv", "pairs.csv"))
    options = ["--method=paper", "--threshold=3", "--pairs=all"]
    kinds = ["--field=name", "--field=name", "--field=date"]
    processes = [
        start("run", A, *FIELDS, *options, *alice, "-o", a),
        start("run", B, *FIELDS, *options, *bob, "-o", b),
        start("run", *kinds, *options, *matcher, "-o", pairs),
    ]
    for process in processes:
        finish(process)
    assert rows(a)[0] == rows(b)[0] == ["id", "link", "score"]
    partner = {token: id_ for id_, token, _ in rows(b)[1:]}
    links = [[id_, partner[token]] for id_, token, _ in rows(a)[1:]]
    assert {score for own in (a, b) for _, _, score in rows(own)[1:]} <= {"1", "2", "3"}
    assert len(links) >= 5 and all(pair in rows(TRUTH) for pair in links)
    assert rows(pairs)[0] == ["pseudonym_a", "pseudonym_b", "distance"]
    assert sorted((int(i), int(j)) for i, j, _ in rows(pairs)[1:]) == [
        (i, j) for i in range(40) for j in range(40)
    ]


def test_holders_whose_settings_differ_are_told(party_options):
    alice, bob, _ = party_options
    processes = [
        start("run", A, *FIELDS, "--no-matcher", "--method=scored", *alice),
        start("run", B, *FIELDS, "--no-matcher", "--method=scored", "--threshold=0.9", *bob),
    ]
    for process in processes:
        assert "threshold=0.9" in finish(process, 2)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--count-only", "--matcher"], "works without a matcher"),
        (["--dry-run", "--method=scored"], "Add --no-matcher"),
        (["--matcher", "--no-matcher"], "not both"),
        (["--matcher", "--method=keys"], "needs no matcher"),
        (["--no-matcher", "--cluster=tcp://192.0.2.1:1"], "must be tls"),
        (["--many-to-one", "--one-to-many"], "not both"),
        (["-o", A], "also an input"),
    ],
)
def test_bad_usage_is_refused(options, message):
    assert message in invoke("run", A, B, *FIELDS, *options, status=2)


def test_evaluation_counts_as_by_hand(tmp_path):
    links, truth, plot = (tmp_path / name for name in ("links.csv", "truth.csv", "curve.png"))
    links.write_text("id_a,id_b,score\n'=a,1,0.9\nb,2,0.8\nc,9,0.7\nd,8,0.6\ne,5,0.5\nb,2,0.1\n")
    truth.write_text("id_b,id_a\n1,=a\n2,b\n3,c\n5,e\n")
    text = invoke("evaluate", links, truth, "--plot", plot)
    names = ["precision", "recall", "F1", "recall at precision 0.7"]
    assert [figure(text, name) for name in names] == [0.6, 0.75, 0.6667, 0.5]
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_the_examples_are_what_generate_writes(tmp_path):
    invoke("generate", tmp_path / "p", "--rows=40")
    assert rows(tmp_path / "p-a.csv") == rows(A) and rows(tmp_path / "p-truth.csv") == rows(TRUTH)
    assert "exists" in invoke("generate", tmp_path / "p", status=2)


def test_the_experiments_give_six_figures_and_the_times(tmp_path):
    plot = tmp_path / "figures.svg"
    text = invoke("experiments", A, B, TRUTH, *FIELDS[:1], FIELDS[2], "--draws=1", "--plot", plot)
    assert text.count("Fig. ") == 6 and "Table 1" in text and "<svg" in plot.read_text()
    assert figure(text, "  variant k=100") >= 0.6 and figure(text, "  plain text") >= 0.7


@needs_data
def test_the_paper_s_defaults_link_the_surnames(tmp_path):
    files, out = [DATA / f"surnames-{part}.csv" for part in "ab"], tmp_path / "out.csv"
    options = ["--id=id", "--field=surname:name", "--method=paper", "--threshold=7"]
    recalls = []
    for _ in range(5):  # A draw of the references gives about 0.756, with a deviation of 0.016.
        out.unlink(missing_ok=True)
        finish(start("run", *files, *options, "-o", out))
        recalls.append(figure(invoke("evaluate", out, DATA / "surnames-truth.csv"), "recall at"))
    assert sum(recalls) / 5 >= 0.72
    scores = {line.split(",")[2] for line in out.read_text().splitlines()}
    assert "0.0" in scores and "-0.0" not in scores


@needs_data
def test_partly_overlapping_febrl_files_are_linked(tmp_path):
    for part, numbers in (("a", range(3000)), ("b", range(2000, 5000))):
        header, *lines = (DATA / f"febrl4-{part}.csv").read_text().splitlines(keepends=True)
        kept = [line for line in lines if int(line.split("-")[1]) in numbers]
        (tmp_path / f"{part}.csv").write_text("".join([header, *kept]))
    fields = ["--field=given_name:name", "--field=surname:name", "--field=date_of_birth:date"]
    files = tmp_path / "a.csv", tmp_path / "b.csv"
    output, _ = finish(start("run", *files, "--id=rec_id", "--matcher", *fields))
    links = list(csv.reader(output.splitlines()))[1:]
    right = sum(a.split("-")[1] == b.split("-")[1] for a, b, _ in links)
    assert 2 * right / (len(links) + 1000) >= 0.955


def test_the_matcher_gives_kinds_alone():
    def settings(paths, fields, blocks):
        return Files(paths, "id", fields, blocks, (), ReadOptions()).settings()

    holder = settings([A], ["surname:name", "born:date"], ["born:year+surname", "town"])
    assert holder == settings([], ["name", "date"], ["year+name", "text"])
    assert holder.blocks == (("year", "name"), ("text",))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([*FIELDS, "--matcher"], []),
        ([*FIELDS, "--no-matcher", "--method=paper", "--threshold=1000"], ["100% of pairs"]),
        ([*FIELDS[:2], "--method=paper"], []),
        ([*FIELDS, *ALL_PAIRS, "--block=given+surname+born"], ["unique"]),
    ],
)
def test_each_warning_comes_once(options, expected):
    notes = finish(start("run", A, B, *options))[1]
    shown = [line for line in notes.splitlines() if "Warning: " in line]
    assert len(shown) == len(expected)
    assert all(words in line for words, line in zip(expected, shown, strict=True))


def test_a_holder_is_warned_before_it_connects(party_options):
    options = [*ALL_PAIRS, "--block=given+surname+born", "--timeout=0.2"]
    notes = finish(start("run", A, *FIELDS, *party_options[0], *options), 3)[1]
    assert notes.index("mostly unique") < notes.index("Error: ")


@pytest.mark.skipif(sys.platform == "win32", reason="there is no /dev/stdout")
def test_the_list_of_pairs_can_go_to_a_pipe():
    options = ["--method=paper", "--pairs=all", "-o", "/dev/stdout"]
    assert len(finish(start("run", A, B, *FIELDS, *options))[0].splitlines()) == 1 + 40 * 40


@pytest.mark.skipif(sys.platform != "linux", reason="only there the list has no name")
@pytest.mark.parametrize("files_begun", [1, 2], ids=["matching", "writing"])
def test_a_killed_run_leaves_no_list_of_pairs(tmp_path, files_begun):
    invoke("generate", tmp_path / "p", "--rows=6000")
    (folder := tmp_path / "out").mkdir()
    files = [tmp_path / f"p-{part}.csv" for part in "ab"]
    options = ["--method=paper", "--pairs=all", "-o", folder / "pairs.csv"]
    process = start("run", *files, *FIELDS, *options)

    def has_pairs():
        with contextlib.suppress(OSError):  # A file can be closed meanwhile.
            opened = Path(f"/proc/{process.pid}/fd").iterdir()
            ours = [each for each in opened if each.readlink().is_relative_to(folder)]
            return len({e.stat().st_ino for e in ours if e.stat().st_size > 1000}) >= files_begun

    while not has_pairs():
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    finish(process, -signal.SIGKILL)
    assert not list(folder.iterdir())
