"""An output that is a pipe or an open descriptor is added to, and never replaced."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import mpc
from mpc.files import check_writable, replacing, write_text
from mpc.files.parties import save_key
from tests.scripts.operators import PROGRAMS, site_fixture  # noqa: F401
from transport.keys import Key

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="paths of descriptors"),
]


def test_the_result_and_the_report_go_to_the_end_of_a_log(site):
    log = site.folder / "log"
    log.write_text("earlier\n")
    words = ["run", f"{PROGRAMS}:total", "-o", "/dev/stdout", "--report", "/dev/stderr"]
    with log.open("a") as file:
        site.start(*words, stdout=file, stderr=file).ends(0)
    text = log.read_text()
    report, end = json.JSONDecoder().raw_decode(text, text.index("{"))
    assert text.startswith("earlier\n") and report["bytes"] > 0
    assert text[end:] == '\n{"alice": 2, "bob": 2}\n'
    assert site.outputs() == ["log"]


def test_the_result_goes_into_a_pipe(site):
    run = site.start("run", f"{PROGRAMS}:total", "-o", "/dev/stdout")
    assert run.ends(0).out == '{"alice": 2, "bob": 2}\n'


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize(
    "name", ["/dev/fd/{}", "/proc/self/fd/{}", "/proc/thread-self/fd/{}", "link", "folder/{}"]
)
def test_each_name_of_a_descriptor_keeps_what_comes_before_and_after(
    tmp_path, monkeypatch, name, mode
):
    monkeypatch.chdir(tmp_path)
    with open("log", mode, buffering=0) as log:
        os.symlink("/dev/fd", "folder")
        os.symlink(f"folder/{log.fileno()}", "first")
        os.symlink("first", "link")
        path = name.format(log.fileno())
        log.write(b"before ")
        check_writable(path)
        with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt
        write_text(path, "result")
        log.write(b" after")
    assert (tmp_path / "log").read_text() == "before result after"


def test_another_process_s_log_is_added_to(tmp_path):
    path = tmp_path / "log"
    path.write_text("earlier ")
    with path.open("a") as log, subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log) as cat:
        write_text(f"/proc/{cat.pid}/fd/1", "result")
    assert path.read_text() == "earlier result"


def test_a_named_pipe_s_reader_gets_the_result(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    check_writable(pipe)  # nobody reads yet
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pipe.read_text)
        write_text(pipe, "result")
    assert read.result() == "result" and pipe.is_fifo()


def test_an_input_a_key_and_the_program_s_own_socket_are_refused(tmp_path):
    table, key = tmp_path / "table.csv", tmp_path / "alice.key"
    table.write_text("rows")
    save_key(Key.generate(), key)
    before = key.read_text()
    with table.open() as read, key.open("a") as appended, socket.socket() as own:
        for descriptor, message in [
            (read.fileno(), "Cannot write"),
            (appended.fileno(), "is a secret key"),
            (own.fileno(), "Bad file descriptor"),
            (999_999, "Cannot write"),
        ]:
            with pytest.raises(mpc.InputError, match=message):
                write_text(f"/dev/fd/{descriptor}", "result")
    assert (table.read_text(), key.read_text()) == ("rows", before)
