"""What a holder can work out from a result and its own columns.

Each recovery works on results without the release rules, which are computed in the clear. It fails
on what the protocols open, at the smallest input that they accept.
"""

import itertools
import math

import flint
import numpy as np
import pandas as pd
import pytest
from scipy import spatial, special

import mpc
from protocols.statistics import regress, table
from tests.protocols.statistics.people import holders, schema_of

pytestmark = pytest.mark.slow


def study(rows, linked, terms):
    """Alice's columns with an intercept, which of her rows are linked, and bob's outcomes."""
    random = np.random.default_rng(rows)
    x = np.column_stack([np.ones(rows), random.normal(size=(rows, terms - 1)).round(3)])
    y = x[:, 1:].sum(axis=1) / 2 + random.logistic(size=rows) > 0
    return x, random.permutation(rows) < linked, y


def newton_path(x, y):
    """The coefficients after each step, with the steps to 36 bits."""
    path = [np.zeros(x.shape[1])]
    for _ in range(5):
        p = special.expit(x @ path[-1])
        fractions, powers = np.frexp(np.linalg.solve(x.T * p * (1 - p) @ x, x.T @ (y - p)))
        path.append(path[-1] + np.ldexp(np.rint(np.ldexp(fractions, 36)), powers - 36))
    return path


def bits_that_solve(equations, tolerance):
    """By lattice reduction, vectors of bits b ≠ 0 with b @ equations near 0."""
    count = len(equations)
    scaled = np.rint(equations / tolerance * 64).astype(np.int64)
    basis = np.block(
        [[128 * np.eye(count, dtype=int), scaled], [np.full(count, 64), 0 * scaled[0]]]
    )
    basis = np.column_stack([basis, np.r_[[0] * count, 64]])
    reduced = np.array(flint.fmpz_mat(basis.tolist()).lll().tolist(), object).astype(np.int64)
    halves = [row[:count] * np.sign(row[-1]) for row in reduced if abs(row[-1]) == 64]
    plain = [abs(row[:count]) > 0 for row in reduced if not row[-1]]
    return [each for each in [*(half < 0 for half in halves), *plain] if each.any()]


def opened_fit(x, is_linked, y):
    use = [f"x{i}" for i in range(1, x.shape[1])]
    frame = pd.DataFrame(x[:, 1:], columns=use).assign(ill=np.where(y, "yes", "no"))
    tables, _ = holders(frame, slice(None), is_linked, (use, ["ill"]))
    public = {"schema": schema_of(tables), "target": "ill", "use": use, "family": "binomial"}
    return mpc.simulate(regress, **tables, public=public)["alice"]


@pytest.mark.parametrize(("rows", "linked"), [(70, 50), (100, 51)])
def test_newtons_steps_name_the_linked_rows_and_the_fit_does_not(rows, linked):
    x, is_linked, y = study(rows, linked, 5)

    # Each step has Σ x·(y − p − w·x·step) = 0 over the linked rows. Two together drop y.
    fitted = []
    for start, end in itertools.pairwise(newton_path(x[is_linked], y[is_linked])):
        p = special.expit(x @ start)
        fitted.append(p + p * (1 - p) * (x @ (end - start)))
    equations = np.hstack([x * (a - b)[:, None] for a, b in itertools.pairwise(fitted)])
    assert any((found == is_linked).all() for found in bits_that_solve(equations, 2.0**-33))

    # The fit has Σ x·(y − p) = 0 alone, in the bits "linked and ill" and "linked and well".
    p = special.expit(x @ opened_fit(x, is_linked, y).estimates)
    equations = np.vstack([x * (1 - p)[:, None], x * -p[:, None]])
    truth = np.concatenate([is_linked & y, is_linked & ~y])
    assert abs(truth @ equations).max() < 0.25, "the truth does solve them"
    for tolerance in (0.25, 0.03):
        guesses = [each[:rows] | each[rows:] for each in bits_that_solve(equations, tolerance)]
        assert guesses
        assert max((each == is_linked).mean() for each in guesses) < 0.8


def test_even_with_the_links_the_smallest_fit_leaves_the_outcomes_open():
    """Six ill people and six well ones change places, and the opened fit is the same."""
    x, is_linked, y = study(50, 50, 5)
    fit, sets = opened_fit(x, is_linked, y), []
    for members in (y, ~y):
        sets.append(np.array(list(itertools.combinations(np.flatnonzero(members), 6))))
    distances, nearest = spatial.KDTree(x[sets[1]].sum(axis=1)).query(x[sets[0]].sum(axis=1))
    others = [
        y ^ np.isin(np.arange(50), [*sets[0][i], *sets[1][nearest[i]]])
        for i in distances.argsort()[:200]
    ]
    gaps = [abs(newton_path(x, each)[-1] - fit.estimates) / fit.std_errors for each in others]
    closest = np.max(gaps, axis=1).argsort()[:3]
    assert any(opened_fit(x, is_linked, others[i]) == fit for i in closest)


def certain_members(numbers, subsets, mean, deviation, places):
    """The rows that are in every one of `subsets` that has this rounded mean and deviation."""
    counts = subsets.sum(axis=1)
    means = subsets @ numbers / counts
    deviations = np.sqrt((subsets @ numbers**2 - counts * means**2) / (counts - 1))
    fits = abs(means - mean) <= 10.0 ** places[0] / 2 + 1e-9
    fits &= abs(deviations - deviation) <= 10.0 ** places[1] / 2 + 1e-9
    assert fits.any()
    return subsets[fits].all(axis=0)


def test_means_of_small_cells_name_their_members_and_the_tables_means_do_not():
    random = np.random.default_rng(0)

    # Alice has 20 groups of 15 people. A cell has those of one who are linked, with one outcome.
    every, named = np.array(list(itertools.product([False, True], repeat=15))), 0
    for numbers in random.normal(50, 10, (20, 15)).round(1):
        outcomes = random.choice(3, 15, p=[0.4, 0.4, 0.2])
        for members in (outcomes == 0, outcomes == 1):
            if members.sum() >= 5:
                deviation = numbers[members].std(ddof=1)
                place = math.floor(math.log10(deviation)) - 1
                figures = round(numbers[members].mean(), -place), round(deviation, -place)
                subsets = every[every.sum(axis=1) == members.sum()]
                found = certain_members(numbers, subsets, *figures, (place, place))
                assert not (found & ~members).any()
                named += found.sum()
    assert named > 50

    # The smallest cell with a mean has 30 people, of a group of 38.
    frame = pd.DataFrame({"group": np.repeat([*"abcd"], 38), "ill": "yes"})
    frame["x"], is_linked = random.normal(50, 10, len(frame)).round(1), frame.index % 38 < 30
    tables, _ = holders(frame, slice(None), is_linked, (["group", "x"], ["ill"]))
    public = {"schema": schema_of(tables), "by": ["group"], "mean": "x"}
    figures = mpc.simulate(table, **tables, public=public)["alice"].figures
    subsets = random.permuted(np.tile(np.arange(38) < 30, (200_000, 1)), axis=1)
    found = []
    for (_, group), _, *opened in zip(frame.groupby("group"), *figures.values(), strict=True):
        places = [each.as_tuple().exponent for each in opened]
        found.append(certain_members(group.x.to_numpy(), subsets, *map(float, opened), places))
    assert np.sum(found) <= 1, "two digits of a deviation can still show its most extreme member"


def test_a_coarser_table_gives_exact_counts_back_but_no_rounded_ones():
    """Each group has one small cell, which is its total less its large cell."""

    def subtracted(small, **rules):
        rows = [(f"g{i}", "rare") for i, count in enumerate(small) for _ in range(count)]
        rows += [(f"g{i}", "usual") for i in range(len(small)) for _ in range(20)]
        frame = pd.DataFrame(rows * 3, columns=["group", "ill"])
        ends = slice(2 * len(rows)), slice(len(rows), None)
        tables = holders(frame, *ends, (["group"], ["ill"]))[0]
        public = {"schema": schema_of(tables), **rules}
        coarse, fine = (
            mpc.simulate(table, **tables, public={**public, "by": by})["alice"].figures["count"]
            for by in (["group"], ["group", "ill"])
        )
        assert set(fine[::2]) == {None}
        return (np.array(coarse) - fine[1::2]).tolist()

    assert subtracted([0, 1, 2, 3, 4], min_cell=5, round_to=1) == [0, 1, 2, 3, 4]
    assert subtracted(range(8)) == [0, 0, 0, 5, 5, 5, 5, 5]
