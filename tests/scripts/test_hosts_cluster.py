"""A party's shards on a real Dask scheduler and workers, which have a host of their own."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.scripts.hosts import hosts_fixture, ipv4  # noqa: F401
from tests.scripts.operators import Process, site_fixture  # noqa: F401

pytestmark = pytest.mark.slow

CLUSTER = "matcher"
"""The host."""
SCHEDULER = f"tls://{ipv4(CLUSTER)}:8786"
SQUARES = sum(n * n for n in range(3000))


@pytest.fixture
def with_tls(site, hosts):
    """Start a scheduler and two workers, and give the environment in which to reach them."""
    pytest.importorskip("distributed")
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=dask -keyout tls.in -out cert.in"
    subprocess.run(request.split(), cwd=site.folder, check=True, capture_output=True)
    settings = {"CA_FILE": "cert.in"}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"{role}__KEY": "tls.in", f"{role}__CERT": "cert.in"}
    env = os.environ | {f"DASK_DISTRIBUTED__COMM__TLS__{k}": v for k, v in settings.items()}
    env["DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION"] = "true"

    def dask(line):
        words = [*hosts.on(CLUSTER), sys.executable, "-m", "dask", *line.split(), "--no-dashboard"]
        process = Process(words, site.folder, env=env)
        site.stack.callback(process.discard)
        return process

    dask(f"scheduler --host {SCHEDULER}").says("Scheduler at")
    line = f"worker {SCHEDULER} --host {ipv4(CLUSTER)} --nthreads 1 --no-nanny"
    for worker in [dask(line), dask(line)]:
        worker.says("Registered to")
    return env


def test_shards_run_on_the_cluster_and_outlive_a_worker(site, hosts, with_tls):
    site.write_parties(alice=f"{ipv4('alice')}:7700")
    words = ["--cluster", SCHEDULER, "--input", 'alice="died.in"']
    alice = site.run("alice", "in_shards", *words, prefix=hosts.on("alice"), env=with_tls)
    bob = site.run("bob", "in_shards", "--workers", 2, prefix=hosts.on("bob"))
    assert json.loads(alice.ends(0, "a worker was lost").out) == {"alice": SQUARES}
    assert json.loads(bob.ends(0).out) == {"bob": SQUARES}
    network = subprocess.check_output([*hosts.on(CLUSTER), "readlink", "/proc/self/ns/net"])
    assert (site.folder / "died.in").read_text() == network.decode().strip()


def test_a_cluster_elsewhere_needs_tls(site):
    plain = SCHEDULER.replace("tls", "tcp")
    site.run("alice", "in_shards", "--cluster", plain).ends(2, "data unencrypted")
