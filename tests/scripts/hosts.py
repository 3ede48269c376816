"""Hosts in network namespaces, on one bridge that leads nowhere else.

Each namespace lives only as long as a process that reads this one's pipe, so none can be left over.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence

import pytest

from tests.scripts.operators import Process, Site
from tests.transport.support import PATIENCE

NUMBERS = {"alice": 1, "bob": 2, "matcher": 3}

_HOLD = (
    "mount --bind hosts.in /etc/hosts && mount --bind nsswitch.in /etc/nsswitch.conf "
    "&& echo ready && exec cat"
)


def ipv4(name: str) -> str:
    return f"192.0.2.{NUMBERS[name]}"


def ipv6(name: str) -> str:
    return f"2001:db8::{NUMBERS[name]}"


def in_turn(order: Sequence[str], start: Callable[[str], Process]) -> dict[str, Process]:
    """Start parties one after another. TWOPARTY_APART sets the seconds between them."""
    parties: dict[str, Process] = {}
    for me in order:
        time.sleep(float(os.environ.get("TWOPARTY_APART", "0.5")) if parties else 0)
        parties[me] = start(me)
    return parties


class Hosts:
    """Each has an IPv4 and an IPv6 address, which the name NAME.test stands for."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._pids: dict[str, int] = {}
        self.write_names("".join(f"{f(n)} {n}.test\n" for n in NUMBERS for f in (ipv6, ipv4)))
        (site.folder / "nsswitch.in").write_text("hosts: files\n")
        self._hold("switch")
        self.ip("switch", "link add br0 up type bridge mcast_snooping 0")
        for name, number in NUMBERS.items():
            self._hold(name)
            self.ip(
                "switch",
                f"link add {name} type veth peer name eth0 netns {self._pids[name]}",
                f"link set {name} master br0 up",
            )
            self.ip(
                name,
                "link set lo up",
                "link set eth0 addrgenmode none",
                "link set eth0 up",
                f"address add {ipv4(name)}/24 dev eth0",
                f"address add {ipv6(name)}/64 dev eth0 nodad",
                f"address add fe80::{number}/64 dev eth0 nodad",
            )

    def _hold(self, name: str) -> None:
        holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", _HOLD],
            cwd=self._site.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._site.stack.enter_context(holder)
        if (answer := holder.stdout.readline()) != "ready\n":
            pytest.skip(f"namespaces are not allowed here: {answer.strip()}")
        self._pids[name] = holder.pid

    def write_names(self, lines: str) -> None:
        (self._site.folder / "hosts.in").write_text(lines)

    def on(self, name: str) -> list[str]:
        """The words that put a command on a host."""
        return ["nsenter", f"--target={self._pids[name]}", "--net", "--mount", "--wd"]

    def ip(self, name: str, *commands: str, family: str | None = None) -> None:
        done = subprocess.run(
            [*self.on(name), "ip", *([family] if family else []), "-batch", "-"],
            input="\n".join(commands) + "\n",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        if done.returncode:
            pytest.skip(f"this kernel cannot make the test network: {done.stderr.strip()}")

    def firewall(self, name: str, open_ports: str | None = None) -> None:
        """Silently drop all TCP to a host, except to `open_ports` and the answers to its calls."""
        rules = [
            "rule add pref 1 iif eth0 ipproto tcp sport 7700-7709 lookup local",
            "rule add pref 3 iif eth0 ipproto tcp blackhole",
            "rule add pref 4 lookup local",
            "rule del pref 0",
        ]
        if open_ports:
            rules.append(f"rule add pref 2 iif eth0 ipproto tcp dport {open_ports} lookup local")
        for family in ("-4", "-6"):
            self.ip(name, *rules, family=family)


@pytest.fixture(name="hosts")
def hosts_fixture(site: Site) -> Hosts:
    if missing := [tool for tool in ("unshare", "nsenter", "ip") if not shutil.which(tool)]:
        pytest.skip(f"needs {missing[0]}")
    return Hosts(site)
