import numpy as np
import pytest

import mpc
from tests.support import both, cost


def steps(x, y, limit=9):
    gap = abs(x - y)
    return mpc.where(gap > limit, limit, gap) * 3, (x * y).astype(mpc.UInt(4))


def test_a_fused_function_gives_the_same_with_fewer_gates():
    x, y = np.array([[1], [-50]]), np.array([3, 40, -2])

    def program(function):
        return lambda s, own: s.reveal(function(*s.inputs(own, mpc.Int(16)), limit=7))

    expected = (np.minimum(abs(x - y), 7) * 3, x * y % 16)
    np.testing.assert_equal(both(program(mpc.fuse(steps)), x, y), expected)
    assert cost(program(mpc.fuse(steps)), x, y).and_gates < cost(program(steps), x, y).and_gates / 2


def test_it_is_traced_once_for_each_set_of_types_and_settings():
    traced = []

    @mpc.fuse
    def scaled(x, factor):
        traced.append((repr(x.type), factor if isinstance(factor, int) else "array"))
        return mpc.fuse(steps)(x, x * factor)[0]

    def program(s):
        a = s.input([1, 2], mpc.UInt(8), owner="alice")
        calls = [(a, 2), (a[:1], 2), (a, 3), (a.astype(mpc.Int(9)), 3), (a, np.array([1, 0]))]
        return [s.reveal(scaled(*call)).tolist() for call in calls]

    expected = [[27, 27], [27], [27, 27], [6, 12], [0, 6]]
    assert both(program) == expected
    assert len(set(traced)) == 4
    traced.clear()
    assert both(program) == expected
    assert not traced


@pytest.mark.parametrize(
    "body",
    [
        lambda x, outer: x + np.arange(3),
        lambda x, outer: x + outer,
        lambda x, outer: x.to_shares(),
        lambda x, outer: 3,
        lambda x, outer: x.max() - x,
        lambda x, outer: x.any(),
        lambda x, outer: mpc.sort(x, axis=None)[0],
        lambda x, outer: x if x > 0 else -x,
    ],
)
def test_what_is_not_element_wise_is_refused(body):
    def program(s):
        a = s.input([1, 2, 3], mpc.Int(8), owner="alice")
        mpc.fuse(lambda x: body(x, a))(a)

    with pytest.raises(mpc.InputError, match=r"fuse|cannot decide an `if`"):
        both(program, runner=mpc.simulate)


def test_a_changed_closure_variable_is_noticed():
    def program(s):
        a, factor = s.input(5, mpc.UInt(8), owner="alice"), 2
        times = mpc.fuse(lambda x: mpc.where(factor > 0, x * factor, x))
        first, factor = times(a), 3
        return s.reveal((first, times(a)))

    assert both(program, runner=mpc.simulate) == (10, 15)
