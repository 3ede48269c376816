"""The parties file, the key file, and who listens where."""

import itertools

import pytest

from mpc.files.parties import load_key, load_parties, save_key
from transport.errors import InputError
from transport.keys import Key
from transport.parties import Address, find_routes

KEYS = {name: Key(name.encode().ljust(32, b".")) for name in ("alice", "bob", "carol")}
ALICE, BOB = (f'[{name}]\npublic_key = "{KEYS[name].public.hex()}"\n' for name in ("alice", "bob"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "parties.toml"


def write(path, **entries):
    path.write_text(
        "".join(
            f'[{name}]\npublic_key = "{KEYS[name].public.hex()}"\n{more}\n'
            for name, more in entries.items()
        )
    )


def routes(path, me, names=tuple(KEYS)):
    found = find_routes(load_parties(path), names, me, KEYS[me.lower()])
    return {route.peer: (route.listens, str(route.address)) for route in found}


def test_the_first_party_with_an_address_listens_on_a_port_for_each_dialler(path):
    write(path, carol='address = "c.test:9000"', bob='address = "b.test:8000"', alice="")
    assert routes(path, "alice") == {"bob": (False, "b.test:8000"), "carol": (False, "c.test:9000")}
    assert routes(path, "bob") == {"alice": (True, "b.test:8000"), "carol": (True, "b.test:8001")}
    assert routes(path, "carol") == {"alice": (True, "c.test:9000"), "bob": (False, "b.test:8001")}


@pytest.mark.parametrize("has", list(itertools.product([0, 1], repeat=3)))
def test_both_ends_of_each_pair_agree_or_the_pair_without_an_address_is_named(path, has):
    entries = zip(KEYS, has, strict=True)
    write(path, **{name: f'address = "{name}.test:7700"' * given for name, given in entries})
    if sum(has) < 2:
        for me in KEYS:
            with pytest.raises(InputError, match=r"neither \w+ nor \w+ has an address"):
                routes(path, me)
        return
    for one, other in itertools.combinations(KEYS, 2):
        listens, address = routes(path, one)[other]
        assert routes(path, other)[one] == (not listens, address)


def test_a_party_outside_the_run_takes_no_port(path):
    write(path, alice='address = "a.test:7700"', bob="", carol="")
    assert routes(path, "carol", ["alice", "carol"]) == {"alice": (False, "a.test:7700")}


def test_bind_is_for_its_owner_alone_and_letter_case_does_not_matter(path):
    write(path, alice='address = "a.test:7700"\nbind = "[::]:17700"', bob="")
    assert routes(path, "Alice", ["Bob", "Alice"]) == {"Bob": (True, "[::]:17700")}
    assert routes(path, "Bob", ["Bob", "Alice"]) == {"Alice": (False, "a.test:7700")}


@pytest.mark.parametrize(
    ("bobs", "message"),
    [("a.test:7701", "alice and bob would both listen on a.test:7701"), ("b.test:1", None)],
)
def test_ports_that_overlap_are_refused_by_every_party(path, bobs, message):
    port = 7700 if message else 65535
    write(path, alice=f'address = "a.test:{port}"', bob=f'address = "{bobs}"', carol="")
    for me in KEYS:
        with pytest.raises(InputError, match=message or "alice needs ports up to 65536"):
            routes(path, me)


@pytest.mark.parametrize("text", ["a-b.test:1", "192.0.2.1:65535", "[::1]:80", "[fe80::1%br-0]:80"])
def test_an_address_reads_as_it_prints(text):
    assert str(Address.parse(f" {text} ", "here")) == text


@pytest.mark.parametrize(
    "text", ["a", ":80", "a:0", "a:65536", "::1:80", "tcp://a:80", "a b:1", 80]
)
def test_a_bad_address_is_refused(text):
    with pytest.raises(InputError, match="here must be a host and a port"):
        Address.parse(text, "here")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[alice", "not valid TOML"),
        ("[alice]\r\npublic_key =\u00a0'1'", r"line 2, column 13\).*no-break space"),
        ("[alice]\npublic_key = “1”", "left double quotation mark"),
        ("format = 2\n" + ALICE, "has format 2"),
        ('format = "1"\n' + ALICE, "`format` must be the number 1"),
        ("alice = 1", "'alice' is not a party"),
        ("[alice]", r"\[alice\] public_key must be 64 hex digits"),
        (ALICE + 'adress = "a:1"', "unknown entry 'adress'"),
        (ALICE + 'bind = "a:1"', "has `bind` but no `address`"),
        (ALICE + BOB.replace("bob", "Alice"), "is there twice"),
        (ALICE + ALICE.replace("alice", "bob"), r"same key as \[alice\]"),
        (ALICE + f'[bob]\npublic_key = "{"0" * 64}"', r"\[bob\] public_key is no usable key"),
        (ALICE, r"has no \[bob\]"),
        (ALICE + BOB, "neither alice nor bob has an address"),
        ("".join(f"[p{n}]\n" for n in range(65)), "more than 64 parties"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_faulty_parties_file_is_explained(path, text, message):
    path.write_bytes(text.encode())
    with pytest.raises(InputError, match=message):
        routes(path, "alice", ["alice", "bob"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_with_a_pasted_key_reads_the_same(path, encoding):
    key = KEYS["alice"].public
    text = f'# Zürich\r\n[Alice]\r\npublic_key = "\u00a0{key.hex().upper()} "\r\n'
    path.write_bytes(text.encode(encoding))
    assert load_parties(path)["alice"].public_key == key


def test_another_partys_key_file_is_refused(path):
    write(path, alice='address = "a.test:7700"', bob="")
    with pytest.raises(InputError, match="The key file is not alice's"):
        find_routes(load_parties(path), ["alice", "bob"], "alice", KEYS["bob"])


def test_a_secret_key_in_the_parties_file_is_pointed_out_and_not_quoted(path):
    secret = KEYS["alice"].secret.hex()
    path.write_text(f'{BOB}[alice]\npublic_key = "{secret}"')
    with pytest.raises(InputError, match="holds alice's secret key") as caught:
        routes(path, "alice", ["alice", "bob"])
    assert secret not in str(caught.value)


def test_the_public_key_is_that_of_rfc_7748():
    secret = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"
    public = "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"
    assert Key(bytes.fromhex(secret)).public.hex() == public


def test_a_key_survives_its_file_and_is_never_shown(path):
    key = Key.generate()
    save_key(key, path)
    assert load_key(path) == key != Key.generate()
    assert repr(key) == "Key()"
    whole = path.read_text()
    for damaged in (whole[:-3], whole[:-3] + '"', whole.replace('"', "")):
        path.write_text(damaged)
        with pytest.raises(InputError) as caught:
            load_key(path)
        assert key.secret.hex()[:16] not in str(caught.value)


def test_a_file_that_is_no_key_file_is_explained(path):
    with pytest.raises(InputError, match="Cannot read"):
        load_key(path)
    path.write_text(ALICE)
    with pytest.raises(InputError, match="is not a key file"):
        load_key(path)


@pytest.mark.parametrize(
    ("written", "url"),
    [
        (" WSS://Relay.Test:443 ", "wss://relay.test/"),
        ("ws://relay.test:443/A/b?c=1", "ws://relay.test:443/A/b?c=1"),
        ("wss://[::1]:8443/mpc", "wss://[::1]:8443/mpc"),
    ],
)
def test_a_relay_takes_the_place_of_every_address(path, written, url):
    path.write_text(f'relay = "{written}"\n{ALICE}address = "a.test:1"\n{BOB}')
    ends = [
        find_routes(load_parties(path), ["alice", "bob"], me, KEYS[me])[0]
        for me in ("alice", "bob")
    ]
    assert [route.relay for route in ends] == [url, url]
    assert ends[0].listens != ends[1].listens


@pytest.mark.parametrize(
    "url",
    [
        "https://r.test",
        "r.test:443",
        "wss://",
        "wss://me:pw@r.test",
        "wss://r.test:0",
        "wss://[1:]",
    ],
)
def test_a_relay_that_is_no_websocket_url(path, url):
    path.write_text(f'relay = "{url}"\n{ALICE}{BOB}')
    with pytest.raises(InputError, match="relay must be a WebSocket URL"):
        load_parties(path)


def test_a_relay_below_a_party_and_a_party_called_relay(path):
    path.write_text(f'{ALICE}{BOB}relay = "wss://r.test"')
    with pytest.raises(InputError, match="Move that above the first party"):
        load_parties(path)
    path.write_text(ALICE + BOB.replace("bob", "relay"))
    assert list(load_parties(path)) == ["alice", "relay"]
