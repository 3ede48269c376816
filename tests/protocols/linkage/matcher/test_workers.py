"""Which workers of a Dask cluster get the matcher's vectors."""

import pytest

import mpc
from mpc import cluster as module
from mpc.cluster import check_cluster
from protocols.linkage.matcher.workers import workers

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
zict = pytest.importorskip("zict")


@pytest.fixture
def join(cluster, monkeypatch):
    """Adds a worker. The address 127.0.0.2 stands for another machine."""
    monkeypatch.setattr(module, "_is_loopback", lambda host: host == "127.0.0.1")
    joined = []

    async def start(host):
        address = cluster.scheduler_address
        joined.append(await distributed.Worker(address, host=host, dashboard_address=f"{host}:0"))
        return joined[-1]

    yield lambda host: cluster.sync(start, host)
    for worker in joined:
        cluster.sync(worker.close)


def where():
    return distributed.get_worker().address


def test_an_unencrypted_worker_that_joins_late_gets_nothing(cluster, join):
    address = cluster.scheduler_address
    with workers(address) as pool, distributed.Client(address, set_as_default=False) as client:
        [first] = client.nthreads()
        # The first worker is kept busy, so that Dask would rather give these jobs to another.
        gate = distributed.Event("gate", client)
        busy = pool.submit(lambda: distributed.Event("gate").wait(60))
        queued = [pool.submit(where) for _ in range(20)]
        late = join("127.0.0.2")
        assert client.submit(where, workers=[late.address]).result(60) == late.address
        with pytest.raises(mpc.InputError, match=r"127\.0\.0\.2.*unencrypted"):
            pool.submit(where)
        gate.set()
        assert busy.result(60)
        assert {task.result(60) for task in queued} == {first}
        assert late.state.executed_count == 1


def test_a_worker_that_replaces_the_first_takes_over(cluster, join):
    with workers(cluster.scheduler_address) as pool:
        [first] = cluster.workers.values()
        first.status = distributed.Status.paused
        first.memory_manager.memory_pause_fraction = False
        task = pool.submit(where)
        cluster.sync(first.close, executor_wait=False)
        late = join("127.0.0.1")
        assert task.result() == late.address


def test_the_user_s_demand_for_encryption_holds_on_loopback(cluster):
    with (
        dask.config.set({"distributed.comm.require-encryption": True}),
        pytest.raises(mpc.PeerError, match="encryption required"),
        workers(cluster.scheduler_address),
    ):
        pass


@pytest.mark.parametrize(
    "address",
    ["tcp://example.org:8786", "192.0.2.1:8786", "tcp://127.0.0.1.example.org:1", "ws://[::1]:1"],
)
def test_only_loopback_may_go_without_tls(address):
    for allowed in ("tcp://127.0.0.1:8786", "localhost:8786", "tls://example.org:8786"):
        check_cluster(allowed)
    with pytest.raises(mpc.InputError, match="tls://"):
        check_cluster(address)


def test_a_worker_that_is_short_of_memory_spills_nothing_readable(cluster, join, monkeypatch):
    spilled, write = [], zict.File.__setitem__

    def watch(self, key, frames):
        spilled.append(b"".join(frames))
        write(self, key, frames)

    monkeypatch.setattr(zict.File, "__setitem__", watch)
    memory = "distributed.worker.memory"
    with dask.config.set({f"{memory}.target": 1e-9, f"{memory}.spill-compression": False}):
        join("127.0.0.1")
    cluster.sync(cluster.workers[0].close)
    with workers(cluster.scheduler_address) as pool:
        assert pool.submit(bytes.upper, b"a share" * 1000).result(60) == b"A SHARE" * 1000
    assert spilled
    assert b"A SHARE" not in b"".join(spilled).upper()
