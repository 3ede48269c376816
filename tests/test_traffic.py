"""The bytes and rounds of the main workloads are exact, and must not creep back."""

import pytest

import mpc
from scripts.benchmarks.job import Setup
from scripts.benchmarks.measuring import trials
from tests.support import data_file

PINNED = {
    ("lan", "setup", 1): (78_802, 8),
    ("lan", "multiply", 0.001): (3_177_600, 1),
    ("lan", "multiply", 0.01): (4_348_500, 32),
    ("lan", "aes-one", 1): (230_944, 4),
    ("lan", "products", 0.1): (10_880_000, 4),
    ("lan", "argmin", 1): (24_157_736, 138),
    ("lan", "xlnx", 0.1): (21_432_500, 42),
    ("lan", "xlnx-small", 0.1): (15_737_500, 30),
    ("lan", "taylor", 0.1): (1_839_520, 42),
    ("lan", "tree", 1): (9_770_466, 274),
    ("lan", "join", 0.05): (5_094_552, 14),
    ("lan", "shuffle", 0.1): (2_966_864, 3),
    ("lan", "sort", 0.02): (5_621_106, 116),
    ("lan", "bincount", 1): (17_162_300, 43),
    ("wan", "align", 0.05): (3_536_341, 24),
    ("wan", "multiply", 1): (44_293_520, 33),
    ("wan", "products", 0.1): (7_785_920, 8),
    ("wan", "argmin", 1): (9_438_702, 76),
    ("wan", "xlnx", 0.1): (17_081_996, 40),
}


def traffic(name, scale, table=None, network="lan"):
    public = {"name": name, "given": Setup(scale, None, table, "class", 4096), "repeat": 1}
    run = mpc.simulate(trials, public=public, options={"network": network})
    assert run["alice"]["is_right"]
    return run.cost.sections["0"].bytes, run.cost.sections["0"].rounds


@pytest.mark.parametrize(("network", "name", "scale"), PINNED)
def test_workload(network, name, scale):
    assert traffic(name, scale, network=network) == PINNED[network, name, scale]


def test_the_kr_vs_kp_tree():
    table = str(data_file("id3/kr-vs-kp.csv"))
    assert traffic("tree", 1, table) == (12_930_608, 524)
    assert traffic("tree", 1, table, "wan") == (23_785_707, 218)


@pytest.mark.parametrize("method", ["fast", "taylor"])
def test_a_node_costs_no_more_than_the_square_of_the_logarithm_of_the_row_bound(method):
    """The OTs grow with the logarithm, and in a field each carries a number of that width too."""
    small, large = (traffic(f"node-{method}-{bits}", 1)[0] for bits in (14, 26))
    assert small < large < small * (26 / 14) ** 2


@pytest.mark.slow
def test_ten_steps_of_logistic_regression():
    assert traffic("logistic", 1)[0] < 150_000_000
