"""The handshake names the first thing in which two parties differ."""

import pytest

from tests.transport.support import assert_error, run_pair
from transport.errors import MismatchError
from transport.handshake import WIRE_VERSION, shake_hands
from transport.values import exchange_values


def hello(me, public=None, protocol="sum", parties=("alice", "bob"), scratch=1):
    return lambda channel: shake_hands(
        channel, me, protocol, parties, public or {}, {"scratch": scratch}
    )


def test_equal_parties_get_one_fresh_identifier_and_each_others_features():
    public = {"bits": 8, "error": float("nan"), "big": 2**200, "schema": {"a": [b"x", None]}}
    runs = [run_pair(hello("alice", public), hello("bob", public, scratch=2)) for _ in range(2)]
    for (alices, from_bob), (bobs, from_alice) in runs:
        assert alices == bobs and len(alices) == 32
        assert (from_alice, from_bob) == ({"scratch": 1}, {"scratch": 2})
    assert runs[0][0][0] != runs[1][0][0]


MANY = list(range(30))


@pytest.mark.parametrize(
    ("alices", "bobs", "message"),
    [
        ({"depth": 5}, {"depth": 4}, "bob runs sum with depth=4, and alice with depth=5."),
        ({"depth": None}, {"depth": 0}, "depth=0, and alice with depth=None"),
        ({"n": 1}, {"n": "1"}, "n='1', and alice with n=1"),
        ({}, {"extra": 1}, "extra=1, and alice with extra=(nothing)"),
        ({"s": {"v": ["a", "b"]}}, {"s": {"v": ["a", "c"]}}, "s.v[1]='c', and alice with s.v[1]"),
        ({"v": [1]}, {"v": [1, 2]}, "v=[1, 2], and alice with v=[1]"),
        ({"s": {"a": 1, "b": 1}}, {"s": {"b": 1, "a": 1}}, "s order"),
        ({"v": MANY}, {"v": [*MANY, 99]}, "v[30]=99, and alice with v[30]=(nothing)"),
        ({"t": "x" * 99 + "A" + "y" * 99}, {"t": "x" * 99 + "B" + "y" * 99}, "t[99:]='Byy"),
        ({"n": 1}, {"n": 10**5000}, "n=(a huge number)"),
        ({"t": "a"}, {"t": "\x1b[2J"}, r"t='\x1b[2J'"),
    ],
)
def test_a_different_public_parameter_is_named(alices, bobs, message):
    alice, bob = run_pair(hello("alice", alices), hello("bob", bobs))
    assert_error(alice, MismatchError, message)
    assert_error(bob, MismatchError, "alice runs sum with")


def test_a_different_protocol_or_order_of_parties_is_named():
    alice, _ = run_pair(hello("alice"), hello("bob", protocol="max"))
    assert_error(alice, MismatchError, "bob runs 'max'", "alice runs 'sum'")
    alice, _ = run_pair(hello("alice"), hello("bob", parties=("bob", "alice")))
    assert_error(alice, MismatchError, "['bob', 'alice']", "['alice', 'bob']")


def test_a_later_wire_version_is_named_whatever_follows_it():
    later = [WIRE_VERSION + 1, {"anything": "else"}]
    alice, _ = run_pair(
        hello("alice"), lambda channel: exchange_values(channel, "handshake", later)
    )
    assert_error(alice, MismatchError, f"bob speaks wire version {WIRE_VERSION + 1}")
