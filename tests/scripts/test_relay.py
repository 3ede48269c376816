"""`mpc relay` and the commands that dial it, also through Debian's tinyproxy and nginx."""

import os
import re
import signal
import socket
import time

import pytest

from tests.scripts.operators import (  # noqa: F401
    EXAMPLES,
    SHORT,
    TENNIS_TREE,
    Process,
    site_fixture,
)
from tests.support import ROOT
from tests.transport.relayed.support import (  # noqa: F401
    make_certificate,
    no_proxy_fixture,
    parties_file,
    program,
    use_proxy,
)
from tests.transport.support import wait_until

NAMES = ("alice", "bob", "matcher")


def write_parties(site, url, names=NAMES[:2]):
    keys = {name: site.keys[name] for name in names}
    (site.folder / "parties.toml").write_text(parties_file(url, keys))


def relay(site, *words):
    return site.start(
        "relay", "--parties", "parties.toml", "--bind", f"127.0.0.1:{site.port}", *words
    )


def plain_relay(site, names=NAMES[:2]):
    write_parties(site, f"ws://127.0.0.1:{site.port}", names)
    return relay(site).says("Listening")


def tls_options(site, monkeypatch):
    certificate, key = make_certificate(site.folder)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    return ["--certificate", certificate, "--private-key", key]


def start_server(site, port, *command):
    process = Process(command, site.folder)
    site.stack.callback(process.discard)

    def listens():
        assert process.is_running, process.err
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listens, f"{command[0]} to listen")
    return process


def tinyproxy(site, port, allowed):
    settings = f"Port {port}\nListen 127.0.0.1\nConnectPort {allowed}\nBasicAuth me hunter2\n"
    (site.folder / "proxy.conf").write_text(settings)
    return start_server(site, port, program("tinyproxy"), "-d", "-c", "proxy.conf")


def nginx(site, port, certificate, key):
    """With the `location` block that the docs give."""
    [location] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/connecting.md").read_text(), re.S)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (site.folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {} http { access_log off;"
        + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        + f"server {{ listen 127.0.0.1:{port} ssl; root nothing; ssl_certificate {certificate};"
        + f"ssl_certificate_key {key}; {location.replace(':7700', f':{site.port}')} }} }}"
    )
    words = ["-p", site.folder, "-c", "nginx.conf", "-e", "stderr"]
    return start_server(site, port, program("nginx"), *words)


def busy_pair(site, *words):
    site.start_together()
    parties = [site.run(me, "until_told", "--set", "megabytes=1", *words) for me in NAMES[:2]]
    return [party.says("runs as process") for party in parties]


@pytest.mark.slow
def test_faulty_options_of_the_relay(site, monkeypatch):
    relay(site).ends(2, 'needs relay = "wss://')
    write_parties(site, f"ws://127.0.0.1:{site.port}")
    options = tls_options(site, monkeypatch)
    relay(site, *options[:2]).ends(2, "Give both")
    relay(site, *options[:3], "absent.pem").ends(2, "absent.pem: No such file")
    relay(site, *options[:3], "alice.key").ends(2, "not a certificate and its private key")
    relay(site, *options).ends(2, "Write wss://")
    first = relay(site).says("Listening")
    relay(site).ends(3, "the port is in use")
    first.signal(signal.SIGTERM)
    first.ends(130)


@pytest.mark.slow
def test_two_and_three_parties_with_the_relays_own_tls(site, monkeypatch):
    url = f"wss://127.0.0.1:{site.port}/"
    write_parties(site, url, NAMES)
    server = relay(site, *tls_options(site, monkeypatch))
    for check in [site.party(me, "check") for me in NAMES]:
        assert check.ends(0).out.count(f"OK, reached through the relay at {url}.") == 2

    site.write_tennis_schema()
    for party in [site.train(me) for me in NAMES[:2]]:
        assert party.ends(0).out == TENNIS_TREE

    fields = ["--id", "id", "--field", "given:name", "--field", "surname:name"]
    holders = [
        site.party(me, "link", "run", EXAMPLES / f"people-{me[0]}.csv", *fields) for me in NAMES[:2]
    ]
    site.party("matcher", "link", "run", "--field", "name", "--field", "name").ends(0)
    alices, bobs = ({line.split(",")[1] for line in each.ends(0).out.split()} for each in holders)
    assert alices == bobs and len(alices) > 10
    assert "Traceback" not in server.err


@pytest.mark.slow
def test_a_run_through_a_proxy_and_nginx_outlasts_the_death_of_each(site, monkeypatch):
    proxy_port, web_port = site.reserve_port(), site.reserve_port()
    _, certificate, _, key = tls_options(site, monkeypatch)
    write_parties(site, f"wss://127.0.0.1:{web_port}/mpc")
    starts = [
        lambda: tinyproxy(site, proxy_port, web_port),
        lambda: nginx(site, web_port, certificate, key),
        lambda: relay(site).says("Listening"),
    ]
    servers = [start() for start in starts]
    use_proxy(monkeypatch, f"http://me:hunter2@127.0.0.1:{proxy_port}")
    parties = busy_pair(site)
    for number, start in enumerate(starts):
        servers[number].discard()
        joins = servers[2].err.count(" joins ") if number < 2 else 0
        servers[number] = start()
        wait_until(lambda: servers[2].err.count(" joins ") > joins, "the run to resume")  # noqa: B023
    (site.folder / "go.in").touch()
    assert ['"done"' in party.ends(0).out for party in parties] == [True, True]


@pytest.mark.slow
def test_check_names_the_leg_behind_a_real_proxy_and_nginx(site, monkeypatch):
    proxy_port, web_port = site.reserve_port(), site.reserve_port()
    _, certificate, _, key = tls_options(site, monkeypatch)
    tinyproxy(site, proxy_port, web_port)

    def check(port, password, *messages):
        write_parties(site, f"wss://127.0.0.1:{port}/mpc")
        use_proxy(monkeypatch, f"http://me:{password}@127.0.0.1:{proxy_port}")
        assert (
            password not in site.party("alice", "check", "--timeout", SHORT).ends(3, *messages).err
        )

    check(web_port, "hunter3", f"The proxy at 127.0.0.1:{proxy_port}", "wants a user and password")
    check(site.port, "hunter2", "The proxy at", "HTTP 403")
    check(web_port, "hunter2", "The relay at", "cannot be reached from the proxy")
    nginx(site, web_port, certificate, key)
    check(web_port, "hunter2", "The relay at", "HTTP 502")
    monkeypatch.delenv("SSL_CERT_FILE")
    check(web_port, "hunter2", "The certificate of the relay")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "timeout", "message"),
    [
        (signal.SIGINT, 300, "bob was interrupted"),
        (signal.SIGTERM, 300, "bob was interrupted"),
        (9, SHORT, "the peer bob has not come back"),
    ],
)
def test_a_party_that_is_interrupted_or_killed(site, number, timeout, message):
    plain_relay(site)
    alice, bob = busy_pair(site, "--timeout", timeout)
    bob.signal(number)
    struck = time.monotonic()
    alice.ends(3, message)
    bob.wait()
    assert alice.ended_at - struck < SHORT + 5


@pytest.mark.slow
def test_the_tunnel_of_a_killed_party_tells_the_peer(site):
    plain_relay(site)
    alice, bob = busy_pair(site)
    os.kill(bob.pid, signal.SIGKILL)
    alice.ends(3, "The connection to bob was lost")


@pytest.mark.slow
def test_a_party_may_hold_the_gil_for_longer_than_the_time_out(site):
    plain_relay(site)
    site.start_together()
    alice = site.run("alice", "alone", "--input", f"alice={SHORT + 2}", "--timeout", SHORT)
    bob = site.run("bob", "alone", "--timeout", SHORT)
    assert '"bob"' in alice.ends(0).out and '"alice"' in bob.ends(0).out


@pytest.mark.slow
def test_a_party_with_a_bad_input_tells_its_waiting_peer(site):
    server, alice = plain_relay(site), site.run("alice", "total")
    server.says("alice waits for bob")
    site.run("bob", "total", "--input", "bob=nonsense").ends(2, "is not JSON")
    alice.ends(3, "bob stopped with an error of its own")
