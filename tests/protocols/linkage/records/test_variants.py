"""The kinds category, phone, company and verbatim, and keys of several columns."""

import polars as pl
import pytest

import mpc
from protocols.linkage import link_by_keys, load_records
from protocols.linkage.records.diagnosis import explain


def loaded(field, **columns):
    frame = pl.DataFrame(columns).with_row_index("id")
    return load_records(frame, "id", [field], keep_empty=True)


def groups(field, **columns):
    """For each row, the first with the same value, or None where it has none."""
    [values] = loaded(field, **columns).fields
    texts = [values.texts[code] for code in values.codes]
    return [texts.index(text) if text else None for text in texts]


@pytest.mark.parametrize(
    "forms",
    [
        ["+44 7700 900123", "07700 900123", "0044 7700 900123", "+44 (0)7700-900123", "7700900123"],
        ["+1 312 555 0142", "(312) 555-0142", "1-312-555-0142", "312.555.0142 ext. 7"],
        ["+49 30 123456", "030/123456"],
        ["+7 495 123-45-67", "8 (495) 123-45-67"],
    ],
)
def test_a_telephone_number_in_any_form(forms):
    cells = [*forms, "020 7946 0018", "unknown"]
    assert groups("tel:phone", tel=cells) == [0] * len(forms) + [len(forms), None]


def test_a_firm_with_any_legal_form():
    names = ["Berg & Holm Limited", "BERG AND HOLM LTD.", "Berg & Holm", "Berg GmbH", "Limited"]
    assert groups("firm:company", firm=names) == [0, 0, 0, 3, 4]


def test_ids_that_differ_in_case():
    ids = ["003Dn7Ca", "003Dn7CA", " 003Dn7Ca", "03Dn7Ca", "n/a"]
    assert groups("key:verbatim", key=ids) == [0, 1, 0, 3, None]
    with pytest.raises(mpc.InputError, match=r"row 2.*003Dn7Ca.*verbatim"):
        loaded("key:exact", key=ids)
    assert groups("key:exact", key=["ab12cd", "AB12CD"]) == [0, 0]


def test_a_key_of_two_columns():
    columns = {"site": ["1", "12", "01", "1", ""], "nr": ["23", "3", "023", "unknown", "5"]}
    assert groups("site+nr:exact", **columns) == [0, 1, 0, None, None]
    assert groups("a+b:verbatim", a=["x", "X"], b=["1", "1"]) == [0, 1]
    assert groups("a+b:exact", **{"a+b": ["7", "07"]}) == [0, 0]
    with pytest.raises(mpc.InputError, match='no column "number"'):
        loaded("site+number:exact", **columns)


@pytest.mark.parametrize("kind", ["category", "exact"])
def test_sex_is_not_offered_as_a_missing_value(kind):
    assert not loaded(f"sex:{kind}", sex=["F", "M"] * 50).notes


def test_a_category_alone_and_kinds_that_differ_are_refused():
    with pytest.raises(mpc.InputError, match="category alone"):
        loaded("sex:category", sex=["F", "M"]).settings()
    a, b = (loaded(f"tel:{kind}", tel=["0301234"]) for kind in ("phone", "digits"))
    with pytest.raises(mpc.InputError, match="other fields"):
        mpc.simulate(link_by_keys, alice=a, bob=b, public={"settings": a.settings()})


@pytest.mark.parametrize(
    ("field", "cells", "better"),
    [("x:digits", ["+4430123", "+4430124"], "phone"), ("x:text", ["A Ltd", "B Inc."], "company")],
)
def test_few_links_bring_a_hint_at_the_better_kind(field, cells, better):
    notes = "\n".join(explain(loaded(field, x=cells), "alice", None, 0, 2))
    assert f"the kind {better}" in notes and "encoding" not in notes
