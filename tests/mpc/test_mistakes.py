"""An author's mistake gets an error that teaches, never a hang or a silent wrong answer."""

import traceback

import numpy as np
import pytest

import mpc
from tests.support import as_protocol, both

BYTE = mpc.UInt(8)

ALONE = {
    "cannot decide an `if`": lambda s, a: 1 if a[0] < 3 else 2,
    "use &, \\| and ~": lambda s, a: a.to_shares()[0] and 1,
    "cannot become a plain number": lambda s, a: int(a[0]),
    "index a plain list": lambda s, a: [1, 2][a[0]],
    "cannot become a plain": lambda s, a: float(a[0]),
    "bits cannot be iterated": lambda s, a: list(a[0]),
    "cannot go into a NumPy": lambda s, a: np.array(a),
    "changed in place": lambda s, a: a.__setitem__(0, 1),
    r"shapes \(3,\) and \(2,\) differ": lambda s, a: a + a[:2],
    r"shapes \(3,\) and \(4,\) differ": lambda s, a: a.to_shares() * [1, 2, 3, 4],
    "public operand does not fit UInt.8., which holds 0 to 255": lambda s, a: a + 256,
    "not a whole number": lambda s, a: s.constant(0.5, a.type),
    "public divisor is zero": lambda s, a: a.to_shares() / [1, 0, 2],
    "`scale` must be a whole": lambda s, a: a.to_shares().rescale(0.5),
    "row for each of its columns": lambda s, a: s.matmul([[1, 2]], a, BYTE, owner="bob"),
    "divisor is zero": lambda s, a: a // [1, 0, 1],
    "shift cannot be negative": lambda s, a: a << -1,
    "needs a secret array or shares. Else": lambda s, a: mpc.log(2),
    "works on integers": lambda s, a: a.astype(mpc.Fixed(9, 1)) & 1,
    "secret mask": lambda s, a: a[a > 1],
    "out of bounds": lambda s, a: a[3],
    "cannot reshape": lambda s, a: a.reshape(2),
    "axis 1 is out of bounds": lambda s, a: a.sum(axis=1),
    "empty array has no least": lambda s, a: a[:0].argmin(),
    "masked array": lambda s, a: a + np.ma.array([1, 2, 3], mask=[0, 1, 0]),
    "index in two steps": lambda s, a: a.reshape(1, 1, 3)[0, :, a],
    "np.unique cannot work.*np.bincount": lambda s, a: np.unique(a),
    "takes a list": lambda s, a: mpc.concatenate(a, a),
    "Give a `scale`": lambda s, a: s.shares(1.5),
    "different moduli": lambda s, a: a.to_shares() + a.to_shares(2**16),
    "not a secret type": lambda s, a: a.astype(complex),
    "Send a plain value with s.send": lambda s, a: s.reveal(3),
    "no party 'carol'": lambda s, a: s.reveal(a, to="carol"),
    "Secret cannot be sent": lambda s, a: s.send(a),
    "from 1 to": lambda s, a: mpc.UInt(0),
}


@pytest.mark.parametrize("message", ALONE)
def test_a_misused_value(message):
    def program(s):
        ALONE[message](s, s.input([1, 2, 3], BYTE, owner="alice"))

    with pytest.raises(mpc.InputError, match=message) as caught:
        both(program, runner=mpc.simulate)
    assert caught.value.party in ("alice", "bob")
    assert caught.value.location.endswith(f"line {ALONE[message].__code__.co_firstlineno}")


def test_repr_shows_only_the_type_and_shape():
    def program(s):
        a = s.input([[77]], BYTE, owner="bob")
        return f"{a} {a.to_shares()!r}"

    assert both(program) == "Secret(UInt(8), shape=(1, 1)) Shares(bits=9, shape=(1, 1))"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1, 7654], r"at index \[1\] does not fit UInt\(8\)"),
        (-7654, "does not fit"),
        ([2**70, -7654], "does not fit"),
        (76.54, "not a whole number"),
        ("7654", "must be a number"),
        (None, "Give this party its input"),
        ([[1], [7654, 2]], "different lengths"),
        (float("nan"), "not finite"),
    ],
)
def test_an_input_that_does_not_fit_is_named_but_not_quoted(value, message):
    with pytest.raises(mpc.InputError, match=f"^bob: The input.*{message}") as caught:
        both(lambda s, own: s.inputs(own, BYTE), 1, value)
    assert "7654" not in str(caught.value)


APART = {
    "different branches.*`[+*]`": lambda s, a, mine: s.reveal(a + a[0] if mine else a * a),
    "other values": lambda s, a, mine: s.reveal(a[mine]),
    "public operand differed": lambda s, a, mine: s.reveal(a ^ mine),
    "shape or public operand": lambda s, a, mine: s.reveal(s.shares([1] * (2 + mine)).sum()),
    "works on other": lambda s, a, mine: s.reveal(mpc.lookup([mine, 5], a)),
    r"input UInt\([89]\)": lambda s, a, mine: s.inputs(1, mpc.UInt(8 + mine)),
    "wait for each other": lambda s, a, mine: s.receive(),
    "never received": lambda s, a, mine: s.send(1),
    "has finished": lambda s, a, mine: mine and s.receive(),
}


@pytest.mark.parametrize("runner", [mpc.run_local, mpc.simulate])
@pytest.mark.parametrize("message", APART)
def test_parties_out_of_step(message, runner):
    def program(s, mine):
        APART[message](s, s.input([1, 2], BYTE, owner="alice"), mine)

    with pytest.raises(mpc.MismatchError, match=message):
        both(program, 0, 1, runner=runner)


@mpc.protocol("alice", "bob")
def divide_badly(s, own):
    return s.exchange(1 // own)


@mpc.protocol("alice", "bob")
def return_a_secret(s):
    return s.constant(1, BYTE)


@pytest.mark.parametrize("processes", [False, True])
def test_an_exception_comes_with_its_own_partys_traceback(processes):
    with pytest.raises(mpc.ProtocolError, match=r"^bob: ZeroDivisionError") as caught:
        mpc.run_local(divide_badly, alice=1, bob=0, processes=processes)
    assert "return s.exchange(1 // own)" in "".join(traceback.format_exception(caught.value))


def test_a_secret_belongs_to_its_session():
    kept = mpc.run_local(return_a_secret)
    for use in (lambda s, a: a + 1, lambda s, a: s.constant(1, BYTE) + a, mpc.Session.reveal):
        with pytest.raises(mpc.InputError, match="outside the session that made it"):
            both(use, kept["alice"], kept["bob"])
    with pytest.raises(mpc.InputError, match="cannot leave its run"):
        mpc.run_local(return_a_secret, processes=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mpc.protocol(divide_badly), "at least two parties"),
        (lambda: mpc.protocol("alice", "timeout"), "cannot be named 'timeout'"),
        (lambda: mpc.protocol("bob", "Bob"), "name of its own"),
        (lambda: as_protocol(lambda s, value, bits: 0), r"come after a `\*`"),
        (lambda: divide_badly(1, 2), "use mpc.run_local"),
        (lambda: mpc.run_local(lambda s: 0), "is not a protocol"),
        (lambda: mpc.run_local(divide_badly, alice=1, carol=2), "no party 'carol'"),
        (lambda: mpc.run_local(divide_badly, public={"bits": 1}), "no public parameter 'bits'"),
        (lambda: mpc.run_local(as_protocol(lambda s, *, n: 0)), "needs a value for .* 'n'"),
        (lambda: mpc.run_local(return_a_secret, alice=1), "takes no private input"),
        (lambda: mpc.run_local(divide_badly, options={"overflow": True}), "no option 'overflow'"),
        (lambda: mpc.run_local(divide_badly, timeout=0), "time-out"),
        (lambda: mpc.run_local(as_protocol(lambda s: 0), processes=True), "top level of a file"),
    ],
)
def test_a_misdeclared_or_misstarted_protocol(call, message):
    with pytest.raises(mpc.InputError, match=message):
        call()
