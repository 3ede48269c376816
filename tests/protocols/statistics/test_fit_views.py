"""What a party sees of a fit."""

import numpy as np
import pandas as pd
import pytest

import mpc
import mpc.testing
from protocols.statistics import regress
from tests.protocols.statistics.fits import model, prepared
from tests.protocols.statistics.people import (
    holders,
    people,
    schema_of,
)

slow = pytest.mark.slow


def views(tables, **public):
    return mpc.testing.record_views(regress, **tables, public=public)["alice"]


@slow
@pytest.mark.parametrize("target", ["pressure", "ill"])
def test_traffic_does_not_depend_on_the_overlap(target):
    """The fits differ, and take equally many steps. Missing values change nothing either."""
    frame, seen = people(600), []
    public = model(target, ["smoker", "share"], schema=schema_of(holders(frame)[0]))
    for start, gaps in ((0, 0), (100, 0), (0, 40)):
        frame.loc[: gaps - 1, "share"] = None
        events = views(holders(frame, slice(300), slice(start, start + 300))[0], **public)
        seen.append([(each.kind, each.step, each.size) for each in events])
    assert seen[0] == seen[1] == seen[2]


@slow
def test_only_one_status_for_each_step_is_opened_before_the_fit():
    tables, schema, _ = prepared(people(140), "linked")
    public = model("ill", ["smoker"], schema=schema)
    fit = mpc.simulate(regress, **tables, public=public)["alice"]
    sizes, *opened = [each.value for each in views(tables, **public) if each.kind == "reveal"]
    assert sizes.tolist() == [120, 120]
    assert [np.shape(each) for each in opened] == [()] * (4 + fit.steps) + [(2,)] * 2 + [()] * 2
    assert opened[4 : 4 + fit.steps].count(0) == fit.steps - 1


@slow
def test_a_party_learns_neither_the_other_scale_nor_its_rows():
    """Each of bob's tables gives the same fit: exact numbers with another unlinked extreme, and in
    pooled data further rows that lack a value."""
    frame = people(700).assign(share=lambda f: f.index % 17, pressure=lambda f: f.pressure // 1)
    cases = []
    for extreme in (3, -73):
        frame.loc[699, "share"] = extreme
        cases.append(holders(frame)[0])
    public = model("pressure", ["year", "share"], schema=schema_of(cases[0]))
    mpc.testing.check_leaks(regress, cases, party="alice", public=public)
    inputs, public["schema"], _ = prepared(frame, "pooled")
    longer = pd.concat([inputs["bob"], frame.assign(share=None).astype({"share": float})])
    cases = [inputs, {**inputs, "bob": longer}]
    mpc.testing.check_leaks(regress, cases, party="alice", public=public)
