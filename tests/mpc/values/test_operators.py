"""Every operator on secret arrays, against Python's integers."""

import decimal
import math
import operator as op
import random
from fractions import Fraction

import numpy as np
import pytest

import mpc
from mpc import Bit, Fixed, Int, UInt
from tests.support import both, cost, exact

INTEGERS = [
    UInt(1),
    Int(1),
    Int(2),
    UInt(7),
    Int(13),
    UInt(63),
    UInt(64),
    Int(64),
    Int(65),
]
FIXED = [Fixed(3, 3), Fixed(9, 0), Fixed(11, 4), Fixed(40, 17), Fixed(70, 33)]
COMPARISONS = [op.lt, op.le, op.gt, op.ge, op.eq, op.ne]


def wrap(t, value):
    return (int(value) - t.lowest) % 2**t.bits + t.lowest


def outcome(t, value):
    """Integers wrap, and in fixed point a result that does not fit or exist is invalid."""
    if not isinstance(t, Fixed):
        return wrap(t, value or 0)
    return value if value is not None and t.lowest <= value <= t.highest else None


def edges(t):
    near = {t.lowest, t.lowest + 1, -1, 0, 1, 2, 1 << t.fraction, t.highest - 1, t.highest}
    return sorted(v for v in near if t.lowest <= v <= t.highest)


def samples(t, count, rng):
    return [
        wrap(t, rng.getrandbits(rng.randint(1, t.bits)) * rng.choice([1, -1])) for _ in range(count)
    ]


def pairs(t, count=40):
    rng = random.Random(repr(t))
    xs = [x for x in edges(t) for _ in edges(t)] + samples(t, count, rng)
    return xs, edges(t) * len(edges(t)) + samples(t, count, rng)


def numbers(t, raws):
    return [Fraction(raw, 2**t.fraction) for raw in raws] if t.fraction else list(raws)


def references(t):
    f = t.fraction
    table = {
        op.add: op.add,
        op.sub: op.sub,
        op.mul: lambda x, y: x * y >> f,
        op.floordiv: lambda x, y: x // y << f if y else None,
        op.mod: lambda x, y: x % y if y else None,
        mpc.minimum: min,
        mpc.maximum: max,
    }
    if isinstance(t, Fixed):
        return table | {op.truediv: lambda x, y: (x << f) // y if y else None}
    return table | {op.and_: op.and_, op.or_: op.or_, op.xor: op.xor}


def expected(t, operation, xs, ys):
    if operation in COMPARISONS:
        return [int(operation(x, y)) for x, y in zip(xs, ys, strict=True)]
    return [outcome(t, references(t)[operation](x, y)) for x, y in zip(xs, ys, strict=True)]


WIDE = [pytest.param(t, marks=pytest.mark.slow) for t in (UInt(256), Int(255))]


@pytest.mark.parametrize("t", [*INTEGERS, *FIXED, *WIDE], ids=repr)
def test_secret_operands(t):
    xs, ys = pairs(t)
    operations = [*references(t), *COMPARISONS]

    def program(s, own):
        a, b = s.inputs(own, t)
        unary = [-a, +a, abs(a), a if isinstance(t, Fixed) else ~a]
        return [exact(s, operation(a, b)) for operation in operations], [exact(s, u) for u in unary]

    binary, unary = both(program, numbers(t, xs), numbers(t, ys))
    for operation, results in zip(operations, binary, strict=True):
        assert results == expected(t, operation, xs, ys), operation
    last = op.pos if isinstance(t, Fixed) else op.invert
    assert unary == [[outcome(t, f(x)) for x in xs] for f in (op.neg, op.pos, abs, last)]


@pytest.mark.parametrize("t", [UInt(1), Int(1), UInt(7), Int(13), UInt(64), *FIXED[:3]], ids=repr)
@pytest.mark.slow
def test_public_operands_on_either_side(t):
    xs, ys = pairs(t, 10)
    divisions = (op.floordiv, op.mod, op.truediv)

    def program(s, own):
        a = s.input(own, t, owner="bob")
        for operation in [*references(t), *COMPARISONS]:
            divisors = [y or t.lowest or 1 for y in ys] if operation in divisions else ys
            public = np.array(numbers(t, divisors), object)
            assert exact(s, operation(a, public)) == expected(t, operation, xs, divisors)
            assert exact(s, operation(public, a)) == expected(t, operation, divisors, xs)
            for y in {*divisors[:: len(edges(t)) + 1], divisors[-1]}:
                [number], same = numbers(t, [y]), [y] * len(xs)
                assert exact(s, operation(a, number)) == expected(t, operation, xs, same)
                assert exact(s, operation(number, a)) == expected(t, operation, same, xs)

    both(program, None, numbers(t, xs), runner=mpc.simulate)


def test_public_arrays_are_right_when_garbled():
    def program(s, own):
        a, public = s.input(own, Int(9), owner="alice"), np.array([[3], [-7]])
        return s.reveal(mpc.stack([a * public, public - a, a // public, a & public, a < public]))

    a, public = np.array([5, -20, 0]), np.array([[3], [-7]])
    assert np.array_equal(
        both(program, a), [a * public, public - a, a // public, a & public, a < public]
    )


@pytest.mark.parametrize("t", [UInt(1), Int(1), UInt(5), Int(8), Int(70), Fixed(12, 5)], ids=repr)
def test_shifts(t):
    xs = pairs(t, 5)[0][::3]
    amounts = [0, 1, 3, t.bits - 1, t.bits, t.bits + 1, 255]

    def program(s, own):
        a = s.input(own, t, owner="alice")
        hidden = s.input(amounts, UInt(8), owner="bob")[:, None]
        for shift in (op.lshift, op.rshift):
            table = [[outcome(t, shift(x, k)) for x in xs] for k in amounts]
            assert [exact(s, shift(a, k)) for k in amounts] == table
            assert exact(s, shift(a, np.array(amounts)[:, None])) == table
            assert exact(s, shift(a, hidden)) == table
            assert exact(s, shift(a, s.constant(-1, Int(2)))) == table[-1]
        assert exact(s, 1 << hidden[:, 0]) == [(1 << k) % 256 for k in amounts]

    both(program, numbers(t, xs), runner=mpc.simulate)


def test_astype_rounds_down_and_wraps_and_mixed_types_promote():
    types = [Bit, UInt(5), Int(5), Int(70), Fixed(8, 8), Fixed(11, 4), Fixed(80, 66)]

    def program(s):
        for t in types:
            a = s.input(numbers(t, edges(t)), t, owner="alice")
            for u in types:
                moved = [outcome(u, (x << u.fraction) >> t.fraction) for x in edges(t)]
                assert exact(s, a.astype(u)) == moved
                b = s.input(numbers(u, edges(u)), u, owner="bob")[:, None]
                below = [[x < y for x in numbers(t, edges(t))] for y in numbers(u, edges(u))]
                assert exact(s, a < b) == below
        return repr((a[:1].astype(UInt(8)) + a[:1].astype(Int(4))).type)

    assert both(program, runner=mpc.simulate) == "Int(9)"


def test_comparisons_with_numbers_that_the_type_does_not_hold():
    xs, others = [0, 2, 3, 255], [-1, 2.5, 3.0, 255.5, 256, 10**30, -1e30]

    def program(s):
        a = s.input(xs, UInt(8), owner="alice")
        for compare in COMPARISONS:
            table = [[compare(x, y) for x in xs] for y in others]
            assert [exact(s, compare(a, y)) for y in others] == table
            assert exact(s, compare(a, [[y] for y in others])) == table
        tenth = s.input(0.1, Fixed(16, 8), owner="bob")
        return s.reveal((tenth == 0.1, tenth < 1e9))

    assert both(program, runner=mpc.simulate) == (True, True)


@pytest.mark.parametrize(
    "t",
    [Fixed(2, 1), Fixed(6, 6), Fixed(9, 0), Fixed(10, 5), Fixed(32, 16), Fixed(64, 40)],
    ids=repr,
)
@pytest.mark.slow
def test_sqrt_log_and_exp_are_within_one_unit(t):
    unit, rng = 2**t.fraction, random.Random(t.bits)
    xs = [*range(t.lowest, t.highest + 1)] if t.bits <= 10 else edges(t) + samples(t, 300, rng)

    def program(s):
        a = s.input(numbers(t, xs), t, owner="alice")
        checked = [exact(s, function(a)) for function in (mpc.sqrt, mpc.log, mpc.exp)]
        with s.unchecked():
            return checked, [exact(s, function(a)) for function in (mpc.sqrt, mpc.log, mpc.exp)]

    checked, (roots, logs, powers) = both(program, runner=mpc.simulate)
    assert checked[0] == [outcome(t, math.isqrt(x * unit)) if x >= 0 else None for x in xs]
    assert roots == [min(math.isqrt(max(x, 0) * unit), t.highest) for x in xs]
    with decimal.localcontext(prec=60):
        for x, log, power, *kept in zip(xs, logs, powers, *checked[1:], strict=True):
            value = decimal.Decimal(x) / unit
            assert abs(log - (max(value.ln() * unit, t.lowest) if x > 0 else t.lowest)) < 1, x
            assert abs(power - min(value.min(200).max(-200).exp() * unit, t.highest)) < 1, x
            has_log = x > 0 and value.ln() * unit > t.lowest - 1
            has_power = value.min(200).exp() * unit < t.highest + 1
            assert kept == [log if has_log else None, power if has_power else None], x


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1, 1)])
def test_empty_and_zero_dimensional_arrays(shape):
    def program(s, own):
        a, b = s.inputs(own, Fixed(12, 3))
        results = [f(a, b) for f in references(a.type)] + [mpc.sqrt(a), a < b, a << 1, -a * 2]
        shared = a.to_shares()
        results += [shared * shared, shared * b, shared < 1, (shared + 1).to_secret()]
        results += [mpc.lookup(range(9), a.astype(UInt(4))), mpc.where(a < b, shared, 1)]
        return s.reveal(results), s.reveal((a.sum(), (a > 0).all(), (a > 0).any(), shared.sum()))

    own = np.full(shape, 4.0)
    results, totals = both(program, own, own - 2)
    values = [6, 2, 8, 2, 0, 2, 4, 2, 2, 0, 8, -8, 16, 8, 0, 5, 4, 1]
    for result, value in zip(results, values, strict=True):
        assert np.shape(result) == shape
        assert np.all(result == value)
        assert isinstance(result, np.ndarray) == bool(shape)
    assert totals == (own.sum(), True, own.size > 0, own.sum())


def test_revealed_values_have_plain_types():
    def program(s):
        ends = {
            Bit: 1,
            Int(64): -(2**63),
            UInt(64): 2**64 - 1,
            Int(90): -(2**89),
            Fixed(9, 2): -0.25,
        }
        for t, value in ends.items():
            a = s.input([value], t, owner="bob")
            assert s.reveal(a[0]) == value
            assert type(s.reveal(a[0])) is (bool if t == Bit else type(value))
        return [s.reveal(s.constant([0], t)).dtype.name for t in ends]

    assert both(program) == ["bool", "int64", "uint64", "object", "float64"]


def gates(operation):
    def program(s):
        a, b = s.inputs([1], UInt(32))
        operation(a, b)

    return cost(program).and_gates


def test_adding_comparing_and_selecting_cost_one_gate_a_bit():
    assert [gates(op.add), gates(op.lt), gates(op.xor), gates(op.mul)] == [31, 32, 0, 993]
    assert gates(lambda a, b: mpc.where(a.astype(Bit), a, b)) == 32


@pytest.mark.parametrize("operation", [op.add, op.sub, op.mul, op.floordiv, op.mod, op.and_, op.lt])
@pytest.mark.parametrize("public", [12345, np.array([12345])], ids=["number", "array"])
def test_public_operands_cost_fewer_gates(operation, public):
    assert gates(lambda a, _: operation(a, public)) < gates(operation)
