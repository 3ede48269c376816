"""An output is checked before the run, replaced whole or not at all, and is never a key."""

import os
import stat

import click
import pytest
from click.testing import CliRunner

import mpc
import mpc.cli
from mpc.files import check_writable, replacing, write_text
from mpc.files.parties import load_key
from tests.scripts import programs
from tests.scripts.operators import PROGRAMS, site_fixture  # noqa: F401
from transport.keys import Key

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("option", ["-o", "--report"])
def test_an_unwritable_output_stops_both_parties_before_the_run(site, option):
    alice = site.run("alice", "until_told")
    site.wait_for_alice()
    bob = site.run("bob", "until_told", option, "missing/out.json")
    bob.ends(2, "Cannot write missing/out.json: No such file or directory")
    alice.ends(3, "bob stopped with an error of its own")
    assert "runs as" not in alice.err + bob.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "bob.key"], "bob.key is a secret key"),
        (["--report", "bob.key"], "bob.key is a secret key"),
        (["-o", "./parties.toml"], "would replace a file"),
        (["--report", "new.json", "-o", "./new.json"], "would replace a file"),
        (["--report", "value.in", "--input", "alice=@value.in"], "would replace a file"),
    ],
)
def test_no_key_or_input_is_overwritten(site, words, message):
    (site.folder / "value.in").write_text("1")
    before = {path: path.read_bytes() for path in site.folder.iterdir()}
    site.run("alice", "total", "--timeout", 0.1, *words).ends(2, message)
    assert {path: path.read_bytes() for path in site.folder.iterdir()} == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device that is always full")
def test_a_full_disk_behind_stdout(site):
    with open("/dev/full", "w") as full:
        run = site.start("run", f"{PROGRAMS}:total", stdout=full)
    run.ends(2, "No space left on device")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_is_recognised_however_it_was_saved(tmp_path, encoding):
    key, path = Key.generate(), tmp_path / "copy.txt"
    path.write_text("#\n" * 5000 + f"  'secret_key'='{key.secret.hex()}'", encoding)
    path.chmod(0o600)
    with pytest.raises(mpc.InputError, match="is a secret key"):
        write_text(path, "result")
    assert load_key(path) == key


@pytest.mark.skipif(os.name != "posix", reason="symbolic links")
@pytest.mark.parametrize(
    "name", ["", "/", ".", "new/", "file/under", "loop", "x" * 300, os.devnull]
)
def test_a_path_that_cannot_be_a_file_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    os.symlink("loop", "loop")
    with pytest.raises(mpc.InputError, match="Cannot write"):
        check_writable(name)
    assert sorted(os.listdir()) == ["file", "loop"]


@pytest.mark.skipif(os.name != "posix", reason="symbolic links and modes")
def test_a_file_is_replaced_whole_through_its_link_and_keeps_its_mode(tmp_path):
    path, link = tmp_path / "result", tmp_path / "link"
    path.write_text("old")
    path.chmod(0o600)
    link.symlink_to(path)
    with pytest.raises(KeyboardInterrupt), replacing(link) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    write_text(link, "new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)
    assert sorted(tmp_path.iterdir()) == [link, path] and link.is_symlink()


@pytest.mark.parametrize("debug", [False, True])
def test_only_debug_shows_the_traceback_of_a_bug(monkeypatch, debug):
    @click.command(cls=mpc.cli.Command)
    def broken():
        raise KeyError("\x1b[2J")

    monkeypatch.setattr("signal.signal", lambda *_: None)
    result = CliRunner().invoke(broken, ["--debug"] * debug)
    assert result.exit_code == 1 and "Error: KeyError" in result.stderr
    assert ("Traceback" in result.stderr) is debug


@pytest.mark.parametrize("output", [[], ["-o", "result.json"]])
def test_a_report_that_fails_after_the_run_does_not_cost_the_result(site, output):
    (site.folder / "reports").mkdir()
    words = ["run", f"{PROGRAMS}:until_told", "--report", "reports/cost.json", *output]
    run = site.start(*words).says("runs as")
    (site.folder / "reports").rmdir()
    (site.folder / "go.in").touch()
    run.ends(2, "The run finished, but its report is missing. Cannot write reports/cost.json")
    result = (site.folder / "result.json").read_text() if output else run.out
    assert result == '{"alice": "done", "bob": "done"}\n'


def test_a_failed_report_is_told_even_if_the_command_exits_by_itself(tmp_path, monkeypatch):
    folder = tmp_path / "reports"

    @click.command(cls=mpc.cli.Command)
    @mpc.cli.party_options
    def exits(launcher):
        click.echo(launcher.run(programs.total, lambda: (folder.rmdir() or {}, {}))["bob"])
        raise SystemExit(0)

    folder.mkdir()
    monkeypatch.setattr("signal.signal", lambda *_: None)
    result = CliRunner().invoke(exits, ["--report", str(folder / "cost.json")])
    assert (result.exit_code, result.stdout) == (2, "2\n")
    assert "its report is missing" in result.stderr
