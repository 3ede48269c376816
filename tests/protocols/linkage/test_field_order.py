"""Fields of one kind that the holders give in different orders."""

import polars as pl
import pytest

import mpc
from protocols.linkage import link, link_by_keys, link_without_matcher, load_records
from protocols.linkage.field_order import check_order


def records(columns, kind):
    frame = pl.DataFrame({"id": [1], **{name: ["Berg"] for name in columns.split(",")}})
    return load_records(frame, "id", [f"{name}:{kind}" for name in columns.split(",")])


@mpc.protocol("alice", "bob")
def only_the_check(s, own):
    check_order(s, own)


@pytest.mark.parametrize(
    ("alice", "bob", "is_refused"),
    [
        ("street,town", "Town,STREET", True),
        ("given,surname", "Last Name,first_name", True),
        ("x,y,z", "y,z,x", True),
        ("given,surname", "Vorname,Nachname", False),
        ("name,surname", "Vorname,Name", False),
        ("first,forename", "first,forename", False),
        ("x,y", "p,q", False),
    ],
)
def test_names_that_show_another_order(alice, bob, is_refused):
    inputs = {"alice": records(alice, "text"), "bob": records(bob, "text")}
    if is_refused:
        with pytest.raises(mpc.MismatchError, match="different orders"):
            mpc.simulate(only_the_check, **inputs)
    else:
        assert [each.values for each in mpc.simulate(only_the_check, **inputs).cost.revealed] == [1]


@pytest.mark.parametrize("protocol", [link_by_keys, link, link_without_matcher])
def test_every_mode_checks_the_order(protocol):
    a, b = records("given,surname", "name"), records("surname,given", "name")
    with pytest.raises(mpc.MismatchError, match="different orders"):
        mpc.simulate(protocol, alice=a, bob=b, public={"settings": a.settings()})
