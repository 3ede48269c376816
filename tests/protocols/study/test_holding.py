"""A party's table against the study, and the draft of a study from it."""

import polars as pl
import pytest

import mpc
from protocols.schema import DraftOptions
from protocols.study import load_study, parse_study, read_holding
from protocols.study.draft import draft_study
from tests.support import ROOT

FOLDER = ROOT / "examples/study"
COHORT, REGISTRY = (
    pl.read_csv(FOLDER / f"{name}.csv", infer_schema=False) for name in ("cohort", "registry")
)


@pytest.fixture(scope="module")
def study():
    return load_study(FOLDER / "study.toml")


def changed(table, **cells):
    """With the text of one row replaced, in each of these columns."""
    return table.with_columns(table[name].scatter(*cell) for name, cell in cells.items())


def test_all_faults_come_at_once_in_the_words_of_a_study(study, tmp_path):
    faulty = changed(
        COHORT.clone(), age=(3, "999"), sex=(5, "X"), entered=(7, "soon"), mrn=(9, "a1")
    ).rename({"bmi": "BMI2", "surname": "lastname"})
    faulty.write_csv(tmp_path / "a.csv")
    with pytest.raises(mpc.InputError) as caught:
        read_holding(study, "alice", tmp_path / "a.csv")
    message = str(caught.value)
    for words in [
        'no column "bmi". Did you mean "BMI2"?',
        'no column "surname"',
        'line 5: age is "999", which is outside the range',
        'add "999" to `missing` in the study',
        'line 7: sex is "X", but the study allows F, M',
        'line 9: entered is "soon"',
        "line 11: the id",
        "`repeated = true`",
    ]:
        assert words in message
    assert "in 6 ways" in message and "=`" not in message


def test_a_table_with_none_of_the_columns(study):
    with pytest.raises(mpc.InputError, match='no column "pid"'):
        read_holding(study, "bob", pl.DataFrame({"x": [1]}))


def test_a_registry_has_a_record_for_each_person(study):
    own = read_holding(study, "bob", REGISTRY)
    assert (len(own.rows), len(own.records)) == (len(REGISTRY), REGISTRY["pid"].n_unique())


def test_a_key_of_several_columns_and_a_kind_that_is_read_as_another():
    text = '[link]\nfields = ["site+nr:exact", "tel:phone"]\ncohort = "both"\n'
    study = parse_study(text + '[alice]\nid = "id"\n[bob]\nid = "id"')
    table = pl.DataFrame({"id": [1, 2], "site": [1, 12], "nr": [23, 3], "tel": ["", "0171 234567"]})
    records = read_holding(study, "bob", table).ready_to_link().records
    assert len(set(records.fields[0].codes)) == 2 and records.kinds == study.link.settings.fields


def test_a_draft_of_both_tables_fits_them():
    tables = {"alice": COHORT, "bob": REGISTRY.rename({"given": "First name"})}
    text, _ = draft_study(tables, choices=DraftOptions(missing=["smoking=9"]))
    study = parse_study(text)
    assert (study.link.cohort, study.link.repeated) == ("alice", ["bob"])
    assert [each.id for each in study.link.holders.values()] == ["mrn", "pid"]
    assert study.link.holders["bob"].fields == ("First name:name", "surname:name", "born:date")
    types = {each.name: each.type for each in study.columns}
    assert types["entered"] == types["admitted"] == "date" and types["icd"] == "text"
    assert not {"mrn", "given", "surname", "born"} & types.keys()
    assert len(read_holding(study, "alice", COHORT).rows) == len(COHORT)


def test_a_draft_lists_nothing_that_few_people_have():
    cohort = changed(COHORT.drop("smoking"), sex=(1, "intersex")).with_columns(note="surname")
    registry = REGISTRY.with_columns(
        ward=pl.when(pl.int_range(pl.len()) < 9).then(pl.lit("HIV")).otherwise(pl.lit("stroke")),
    )
    for party, table in [("alice", cohort), ("bob", registry)]:
        text, _ = draft_study({party: table})
        assert not any(word in text for word in ["intersex", "HIV", "1942", COHORT["surname"][0]])
        assert len(read_holding(parse_study(text), party, table).rows) == len(table)


def test_tables_with_the_same_columns_are_drafted_as_pooled():
    table = COHORT.drop("given", "surname", "born", "smoking").rename({"sex": 'sex "x"\\'})
    study = parse_study(draft_study({"alice": table[:900], "bob": table[900:]}).text)
    assert study.link is None and study.analyses[0].kind == "describe"
    assert len(read_holding(study, "bob", table[900:]).rows) == 1100
