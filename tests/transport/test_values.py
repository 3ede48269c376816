"""Plain values between two parties."""

import gmpy2
import numpy as np
import pytest

from tests.transport.support import assert_error, run_pair
from transport.errors import InputError, MismatchError
from transport.values import MAX_HEADER, exchange_values, pack, receive_value, send_value


def carried(value, **options):
    return run_pair(
        lambda channel: send_value(channel, "value", value),
        lambda channel: receive_value(channel, "value", **options),
    )[1]


def test_plain_values_keep_their_type_and_value():
    edges = [sign * 2**bits + d for sign in (1, -1) for bits in (63, 64, 71, 999) for d in (-1, 0)]
    value = [None, True, 0, -0.0, float("inf"), "", "é\0", b"\xff", [[]], {1: {"a": None}}, edges]
    assert repr(carried(value)) == repr(value)


def test_other_numbers_and_tuples_arrive_as_plain_ones():
    value = (np.int8(-3), np.uint64(2**64 - 1), np.float32(0.5), np.True_, gmpy2.mpz(2) ** 100)
    assert repr(carried(value)) == repr([-3, 2**64 - 1, 0.5, True, 2**100])


def test_tuples_and_large_numbers_can_be_keys():
    value = {(1, ("a", 2)): 3, 2**100: 4, None: 5}
    assert carried(value) == value


def test_arrays_keep_their_type_shape_and_order():
    grid = np.arange(24).reshape(2, 3, 4)
    arrays = [grid.astype(kind) for kind in ("?", "u1", ">i4", "<u8", "f2", "f8", "S2", "U2")]
    arrays += [grid.T, grid[:, ::2], np.array(7), np.empty((3, 0)), np.arange(100_000)]
    for got, sent in zip(carried({"arrays": arrays})["arrays"], arrays, strict=True):
        np.testing.assert_array_equal(got, sent, strict=True)
        assert got.flags.writeable


def test_an_array_of_objects_arrives_as_a_list():
    assert carried(np.array([[2**80, "a"]], object)) == [[2**80, "a"]]


def test_an_exchange_in_which_only_one_side_has_arrays():
    alice, bob = run_pair(
        lambda channel: exchange_values(channel, "swap", np.arange(3)),
        lambda channel: exchange_values(channel, "swap", "none"),
    )
    assert (alice, bob.tolist()) == ("none", [0, 1, 2])


def test_the_receivers_limit_covers_all_arrays_together():
    value = [np.zeros(600, np.uint8)] * 2
    assert len(carried(value, limit=1200)) == 2
    assert_error(carried(value, limit=1199), MismatchError, "more than 1,199 bytes", "`limit`")


def test_what_cannot_be_sent_is_refused_at_the_sender():
    loop = []
    loop.append(loop)
    for value, message in [
        ({1}, "A set cannot be sent"),
        (np.array([1j]), "A complex cannot be sent"),
        (loop, "nested too deeply"),
        ("\ud800", "invalid text"),
        (bytes(MAX_HEADER), "Put bulk data in a NumPy array"),
    ]:
        with pytest.raises(InputError, match=message):
            pack(value)
