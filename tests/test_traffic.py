"""The bytes and rounds of the main workloads are exact, and must not creep back."""

import pytest

import mpc
from scripts.benchmarks.job import Setup
from scripts.benchmarks.measuring import trials
from tests.support import data_file

PINNED = {
    ("setup", 1): (78_802, 8),
    ("multiply", 0.01): (6_355_200, 1),
    ("aes-one", 1): (230_944, 4),
    ("argmin", 1): (26_791_200, 138),
    ("xlnx", 0.1): (32_660_000, 20),
    ("xlnx-small", 0.1): (19_540_000, 20),
    ("taylor", 0.1): (1_837_220, 42),
    ("tree", 1): (9_750_706, 240),
}


def traffic(name, scale, table=None):
    given = Setup(scale, None, table, "class", 4096)
    run = mpc.simulate(trials, public={"name": name, "given": given, "repeat": 1})
    assert run["alice"]["is_right"]
    return run.cost.sections["0"].bytes, run.cost.sections["0"].rounds


@pytest.mark.parametrize(("name", "scale"), PINNED)
def test_workload(name, scale):
    assert traffic(name, scale) == PINNED[name, scale]


def test_the_kr_vs_kp_tree():
    assert traffic("tree", 1, str(data_file("id3/kr-vs-kp.csv"))) == (12_913_728, 500)


@pytest.mark.parametrize("method", ["fast", "taylor"])
def test_a_node_costs_no_more_than_the_square_of_the_logarithm_of_the_row_bound(method):
    """The OTs grow with the logarithm, and in a field each carries a number of that width too."""
    small, large = (traffic(f"node-{method}-{bits}", 1)[0] for bits in (14, 26))
    assert small < large < small * (26 / 14) ** 2
