"""The handshake shows a peer numbers and fixed choices. Of the rest it tells only what is equal."""

import dataclasses
import enum
from fractions import Fraction
from pathlib import Path
from typing import Literal, LiteralString

import msgpack
import numpy as np
import pytest

import mpc
from mpc.primitives.equality import EqualityTest
from mpc.runtime.parameters import agree
from protocols.id3 import Attribute, Schema, train
from protocols.linkage import Settings, link_without_matcher
from tests.transport.support import assert_error, run_pair
from transport.keys import Key
from transport.values import exchange_values


class Colour(enum.StrEnum):
    RED = "red"
    BLUE = "blue"


@dataclasses.dataclass
class Options:
    k: int = 1
    kinds: tuple[LiteralString, ...] = ()
    side: Literal["left", "right"] | None = None


@dataclasses.dataclass
class Column:
    name: str
    highest: int


@mpc.protocol("alice", "bob")
def example(
    s,
    *,
    x=None,
    y=None,
    method: Literal["fast", "exact"] = "fast",
    colour: Colour = Colour.RED,
    names: list[str] | None = None,
    pair: tuple[LiteralString, str] | None = None,
    unknown: int = 0,
):
    pass


def party(me, public, sent, protocol=example):
    def program(channel):
        channel.observer = lambda _, is_sent, data: is_sent and sent.append(bytes(data))
        return agree(channel, me, protocol, protocol.complete(public), {"--network": "lan"}, {})[0]

    return program


def shake(alices, bobs, protocol=example):
    """Both parties' outcomes, and the messages that alice sent."""
    sent = []
    return *run_pair(party("alice", alices, sent, protocol), party("bob", bobs, [], protocol)), sent


def schema(*values, cuts=(10.0,)):
    return Schema("Ill", ("No", "Yes"), (Attribute("Test", values), Attribute.binned("Age", cuts)))


@pytest.mark.parametrize(
    ("name", "alices", "bobs", "message"),
    [
        ("x", 5, np.int8(4), "x=4, and alice with x=5"),
        ("x", True, None, "x=None, and alice with x=True"),
        ("x", 0.5, Fraction(1, 3), "x='1/3', and alice with x=0.5"),
        ("x", mpc.UInt(8), mpc.Int(8), "x='Int(8)', and alice with x='UInt(8)'"),
        ("x", Colour.RED, Colour.BLUE, "x='blue', and alice with x='red'"),
        ("method", "fast", "exact", "method='exact', and alice with method='fast'"),
        ("x", Options(k=2), Options(k=3), "x.k=3, and alice with x.k=2"),
        ("x", Options(), Options(kinds=("a",)), "x.kinds=['a'], and alice with x.kinds=[]"),
        ("x", Options(), Options(side="left"), "x.side='left', and alice with x.side=None"),
    ],
)
def test_numbers_and_fixed_choices_are_shown_in_one_exchange(name, alices, bobs, message):
    assert_error(shake({name: alices}, {name: bobs})[0], mpc.MismatchError, message)
    alice, bob, sent = shake({name: alices}, {name: alices})
    assert alice == bob and len(sent) == 1


DIFFERENT = [
    ("x", "HIV", "flu"),
    ("x", b"HIV", "HIV"),
    ("x", Path("HIV.csv"), Path("flu.csv")),
    ("x", [73737], [73737, 1]),
    ("x", [73737], ["73737"]),
    ("x", [[1], [2, 3]], [[1, 2], [3]]),
    ("x", ["HI", "V"], ["H", "IV"]),
    ("x", [2**70], [2**70 + 1]),
    ("x", [0.1], [0.1 + 1e-16]),
    ("x", {"HIV": 1}, {"flu": 1}),
    ("x", {"HIV": 1, "flu": 1}, {"flu": 1, "HIV": 1}),
    ("x", {"HIV": 1}, [["HIV", 1]]),
    ("x", {"HIV"}, {"HIV", "flu"}),
    ("x", range(73737), range(5)),
    ("x", np.zeros((2, 3)), np.zeros((3, 2))),
    ("x", np.arange(73737), np.arange(73737) % 73736),
    ("x", np.array(["HIV"]), np.array(["flu"])),
    ("x", ["HIV" * 2_000_000], [""]),
    ("x", Column("HIV", 73737), Column("HIV", 5)),
    ("x", schema("HIV", "flu"), schema("cold", "flu")),
    ("x", schema("HIV", cuts=(73737,)), schema("HIV", cuts=(1, 2))),
    ("names", [], ["HIV"]),
    ("pair", ("a", "HIV"), ("a", "flu")),
    ("method", "HIV", "flu"),
    ("unknown", "HIV", "flu"),
]


@pytest.mark.parametrize(("name", "alices", "bobs"), DIFFERENT, ids=range(len(DIFFERENT)))
def test_what_can_come_from_data_is_neither_sent_nor_shown(name, alices, bobs):
    alice, bob, sent = shake({name: alices, "y": "equal"}, {name: bobs, "y": "equal"})
    for error in (alice, bob):
        assert_error(error, mpc.MismatchError, f"example with another value of {name} than")
        assert "HIV" not in str(error) and "73737" not in str(error)
    # All that goes out is the other parameters, and a group element and a hash for each test.
    hello, proofs = sent
    _, _, _, _, shown, blinded, _ = msgpack.unpackb(hello)
    assert {*shown} == {*example.complete({}), "--network"} - {name, "y"}
    assert {key: len(each) for key, each in blinded.items()} == {name: 32, "y": 32}
    assert len(proofs) == 2 * 32


@pytest.mark.parametrize(
    ("name", "alices", "bobs"),
    [
        ("x", [1, True, 0.0, float("nan"), 2**70], (1.0, 1, -0.0, -float("nan"), 2.0**70)),
        ("x", {"b", "a", 3}, frozenset([3.0, "a", "b"])),
        ("x", {1: [np.int8(2), np.str_("é\ud800")]}, {1: (2, "é\ud800")}),
        ("x", np.arange(6).reshape(2, 3).T, np.array([[0, 3], [1, 4], [2, 5]], ">i8")),
        ("x", Column("a", 1), {"name": "a", "highest": 1}),
        ("x", schema("a"), schema("a")),
        ("colour", Colour.BLUE, "blue"),
    ],
    ids=range(7),
)
def test_equal_values_agree_however_they_are_written(name, alices, bobs):
    alice, bob, _ = shake({name: alices}, {name: bobs})
    assert isinstance(alice, bytes) and alice == bob


def test_a_value_that_only_one_party_hides_differs():
    alice, bob, sent = shake({"x": ["HIV"]}, {"x": None})
    for error in (alice, bob):
        assert_error(error, mpc.MismatchError, "another value of x than")
    assert len(sent) == 1 and b"HIV" not in sent[0]


def test_every_test_has_a_fresh_exponent():
    """Or a peer could recognise a guess: equal values would give equal bytes."""
    public = {"x": "same", "y": "same"}
    runs = [shake(public, public)[2] for _ in range(2)]
    elements = {each for hello, _ in runs for each in msgpack.unpackb(hello)[5].values()}
    proofs = {data[start : start + 32] for _, data in runs for start in (0, 32)}
    assert len(elements) == len(proofs) == 4


def test_the_keys_are_equal_exactly_for_equal_values():
    mine, same, other = EqualityTest(b"a"), EqualityTest(b"a"), EqualityTest(b"b")
    assert mine.key(same.blinded, "bob") == same.key(mine.blinded, "alice")
    assert mine.key(other.blinded, "bob") != other.key(mine.blinded, "alice")


def answering(element):
    """A peer that sends back whatever alice sends, with its role and `element` for her own."""

    def program(channel):
        hello = msgpack.unpackb(channel.receive("handshake", 10_000, exact=False))
        hello[5]["x"] = hello[5]["x"] if element is None else element
        hello[6]["role"] = 1
        channel.send("handshake", msgpack.packb(hello))
        channel.send("equality", channel.receive("equality", 32))

    return program


def test_a_peer_cannot_pass_by_sending_back_what_it_gets():
    alice, _ = run_pair(party("alice", {"x": "a"}, []), answering(None))
    assert_error(alice, mpc.MismatchError, "another value of x")


def test_the_curve_is_that_of_x25519():
    """libsodium multiplies the base point, whose x is 9, by the same scalar."""
    test = EqualityTest(b"a")
    theirs = Key(test._scalar.to_bytes(32, "little")).public
    assert test.key((9).to_bytes(32, "little"), "bob") == theirs


POINTS = [x.to_bytes(32, "little") for x in (0, 1, 2, 2**255 - 19 + 9)]
"""Of order 2 and 4, on the twist, and unreduced."""


@pytest.mark.parametrize("element", [b"", b"\x09", *POINTS, b"\4" * 33, 4, [4]], ids=range(9))
def test_an_element_outside_the_group_is_refused(element):
    alice, _ = run_pair(party("alice", {"x": "a"}, []), answering(element))
    assert_error(alice, mpc.PeerError, "bob sent a")


def test_a_value_that_cannot_be_compared_is_refused_before_anything_is_sent():
    sent = []
    alice, _ = run_pair(
        party("alice", {"x": [object()]}, sent), lambda c: exchange_values(c, "handshake", None)
    )
    assert_error(alice, mpc.InputError, "'x' holds a object")
    assert sent == []


def test_the_bundled_protocols_show_their_options():
    public = {"schema": schema("a")}
    alice = shake(public, {**public, "xlnx": "taylor"}, train)[0]
    assert_error(alice, mpc.MismatchError, "xlnx='taylor', and alice with xlnx='fast'")
    settings = [
        link_without_matcher.complete(
            {"settings": Settings(("name",), (("year",),), method, many="bob", alphabet="ab")}
        )
        for method in ("scored", "paper")
    ]
    alice = shake(*settings, link_without_matcher)[0]
    assert_error(alice, mpc.MismatchError, "settings.method='paper', and alice with")


def test_a_parameter_is_converted_before_it_is_compared_or_used():
    @mpc.protocol("alice", "bob", converts={"values": sorted})
    def first(s, *, values):
        return values[0]

    @mpc.protocol("alice", "bob")
    def outer(s):
        return first(s, values=[2, 1])

    assert first.complete({"values": (2, 1)}) == first.complete({"values": [1, 2]})
    assert mpc.simulate(first, public={"values": [2, 1]})["bob"] == mpc.simulate(outer)["bob"] == 1
