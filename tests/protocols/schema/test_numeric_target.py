import numpy as np
import polars as pl
import pytest

from mpc import InputError
from protocols.schema import DraftOptions, Schema, merge_drafts
from protocols.schema.scale import propose_scale
from tests.protocols.coded import coded, full_draft


def table(targets):
    return pl.DataFrame({"x": ["a", "b"] * (len(targets) // 2), "y": list(map(str, targets))})


def draft(targets, **choices):
    choices = DraftOptions(numeric_target=True, **choices)
    return full_draft([table(targets)], "y", choices=choices).schema


def test_many_numbers_get_a_round_center_and_scale(tmp_path):
    prices = [f"${1234 + 17 * i:,}" for i in range(40)]
    schema = draft(prices)
    assert (schema.classes, schema.center, schema.scale, schema.unit) == ((), 1600, 200, "$")
    assert coded(table(prices), schema).numbers[:2].tolist() == [1234, 1251]
    schema.save(tmp_path / "schema.toml")
    assert Schema.load(tmp_path / "schema.toml") == schema
    assert "format = 3" in (tmp_path / "schema.toml").read_text()


def test_other_targets_keep_their_classes():
    assert len(draft(range(10)).classes) == 10
    assert len(draft(range(40), categorical=["Y"]).classes) == 40
    assert len(full_draft([table(range(40))], "y").schema.classes) == 40


def test_a_text_among_the_numbers_is_refused():
    with pytest.raises(InputError, match=r'row 40: y is "pending", which is no number'):
        draft([*range(39), "pending"])


def test_merging_covers_both_drafts():
    merged = merge_drafts([draft(range(100)), draft(range(200, 300))]).schema
    assert (merged.center, merged.scale) == (200, 100)
    with pytest.raises(InputError, match="as a number, and another has it as classes"):
        merge_drafts([draft(range(100)), draft(range(4))])


@pytest.mark.parametrize("wild", [[9999999], [-1e12], [9999999] * 40, [-99999, 1e7, 1e8]])
def test_a_wild_number_does_not_set_the_scale(wild):
    usual = np.random.default_rng(0).normal(200, 30, 1000)
    center, scale = propose_scale([usual, np.array(wild, float)])
    assert abs(center - 200) <= 30 and 30 <= scale <= 100


def test_a_skewed_cost_keeps_about_its_own_scale():
    costs = np.random.default_rng(0).lognormal(7, 1, 5000) * (np.arange(5000) % 30 == 0)
    assert propose_scale([costs])[1] == pytest.approx(costs.std(), rel=0.3)
