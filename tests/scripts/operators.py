"""The `mpc` command in real processes, started as an operator would."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import pytest

from mpc.files.parties import save_key
from tests.transport.support import PATIENCE, reserved_ports, wait_until
from transport.keys import Key

MPC = [sys.executable, "-c", "from _twoparty_scripts.main import main; main(prog_name='mpc')"]
EXAMPLES = Path(__file__).parents[2] / "examples"
TOGETHER = Path(__file__).with_name("together.py")
PROGRAMS = Path(__file__).with_name("programs.py")

SHORT = 3
"""A --timeout for tests that wait it out. Two parties that have it `start_together`."""

TENNIS_SCHEMA = "schema.toml"
TENNIS_TREE = """\
Outlook = Overcast: Yes
Outlook = Rain
|  Wind = Strong: No
|  Wind = Weak: Yes
Outlook = Sunny
|  Humidity = High: No
|  Humidity = Normal: Yes
"""


class Process:
    """A command in a process group of its own, as under a shell."""

    def __init__(self, command: Sequence[object], folder: Path, **options: object) -> None:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        self._process = subprocess.Popen(
            [str(word) for word in command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            **streams,
        )
        self.pid = self._process.pid
        self.ended_at = 0.0
        self._texts = bytearray(), bytearray()
        pipes = zip((self._process.stdout, self._process.stderr), self._texts, strict=True)
        self._readers = [threading.Thread(target=self._read, args=p) for p in pipes if p[0]]
        for reader in self._readers:
            reader.start()

    def _read(self, pipe: IO[bytes], text: bytearray) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                text += chunk
        self.ended_at = time.monotonic()

    @property
    def out(self) -> str:
        return self._texts[0].decode()

    @property
    def err(self) -> str:
        return self._texts[1].decode(errors="replace")

    @property
    def is_running(self) -> bool:
        """Whether it or any process that it started still holds its output open."""
        return any(reader.is_alive() for reader in self._readers)

    def says(self, text: str) -> "Process":
        wait_until(lambda: text in self.err or not self.is_running, repr(text))
        assert text in self.err, self.err
        return self

    def signal(self, number: int) -> None:
        """Signal the whole group, as a terminal does."""
        if self.is_running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def wait(self, patience: float = PATIENCE) -> int:
        """The exit status, once no process is left. No traceback may have been shown."""
        status = self._process.wait(patience)
        wait_until(lambda: not self.is_running, "the processes that it started to end")
        assert "Traceback" not in self.err and "Exception ignored" not in self.err, self.err
        return status

    def ends(self, status: int, *messages: str) -> "Process":
        assert self.wait() == status, self.err
        for message in messages:
            assert message in self.err, self.err
        return self

    def discard(self) -> None:
        self.signal(signal.SIGKILL)
        self._process.wait()


class Site:
    """A folder with keys and a parties file, in which alice listens on `port` and bob dials."""

    def __init__(self, folder: Path, port: int, stack: contextlib.ExitStack) -> None:
        self.folder, self.port, self.stack = folder, port, stack
        self._command: Sequence[object] = MPC
        self.keys = {name: Key.generate() for name in ("alice", "bob", "matcher", "stranger")}
        for name, key in self.keys.items():
            save_key(key, folder / f"{name}.key")
        self.write_parties()

    def reserve_port(self) -> int:
        return self.stack.enter_context(reserved_ports())

    def write_parties(self, file: str = "parties.toml", **addresses: str | None) -> str:
        everyone = {"alice": f"127.0.0.1:{self.port}", "bob": None, **addresses}
        (self.folder / file).write_text(
            "".join(
                f'[{name}]\npublic_key = "{self.keys[name].public.hex()}"\n'
                + (f'address = "{address}"\n' if address else "")
                for name, address in everyone.items()
            )
        )
        return file

    def with_strangers_key_for(self, name: str) -> str:
        text = (self.folder / "parties.toml").read_text()
        right, wrong = (self.keys[each].public.hex() for each in (name, "stranger"))
        (self.folder / f"wrong-{name}.toml").write_text(text.replace(right, wrong))
        return f"wrong-{name}.toml"

    def write_tennis_schema(self) -> None:
        from protocols.schema.draft import draft_schema

        tables = [str(EXAMPLES / f"tennis-{name}.csv") for name in ("alice", "bob")]
        draft_schema(tables, "Play Tennis")[0].save(self.folder / TENNIS_SCHEMA)

    def start_together(self) -> None:
        """Let each of the next two parties connect only once the other is ready to."""
        meeting = self.stack.enter_context(tempfile.TemporaryDirectory())
        self._command = [sys.executable, "-P", TOGETHER, meeting]

    def start(self, *words: object, prefix: Sequence[object] = (), **options: object) -> Process:
        process = Process([*prefix, *self._command, *words], self.folder, **options)
        self.stack.callback(process.discard)
        return process

    def party(self, me: str, *words: object, **options: object) -> Process:
        """Start `me`, with its own key and the shared parties file unless `words` name others."""
        usual = {"--as": me, "--parties": "parties.toml", "--key": f"{me}.key"}
        more = [word for pair in usual.items() if pair[0] not in words for word in pair]
        return self.start(*words, *more, **options)

    def run(self, me: str, program: str, *words: object, **options: object) -> Process:
        return self.party(me, "run", f"{PROGRAMS}:{program}", *words, **options)

    def train(self, me: str, *words: object, table: object = None, **options: object) -> Process:
        table = table or EXAMPLES / f"tennis-{me}.csv"
        usual = ["--schema", TENNIS_SCHEMA, "--min-rows", 1]
        return self.party(me, "id3", "train", table, *usual, *words, **options)

    def wait_for_alice(self) -> None:
        """Until she listens. The call that finds out is a stray connection to her."""

        def listens() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_until(listens, "alice to listen")

    def outputs(self) -> list[str]:
        """The files that commands have left here, hidden ones included."""
        inputs = (".key", ".toml", ".in", ".csv")
        paths = self.folder.iterdir()
        return sorted(p.name for p in paths if p.suffix not in inputs or p.name.startswith("."))


@contextlib.contextmanager
def open_site(folder: Path) -> Iterator[Site]:
    if os.name != "posix":
        pytest.skip("these tests use process groups and signals")
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_IGN:  # which a command would inherit
                signal.signal(number, lambda *_: None)
                stack.callback(signal.signal, number, signal.SIG_IGN)
        yield Site(folder, stack.enter_context(reserved_ports(2)), stack)


@pytest.fixture(name="site")
def site_fixture(tmp_path: Path) -> Iterator[Site]:
    with open_site(tmp_path) as site:
        yield site
