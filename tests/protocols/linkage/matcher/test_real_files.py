"""The matcher on less precise sides, households, twins, sparse rows and common names."""

import datetime
import random

import numpy as np
import polars as pl
import pytest

import mpc
from mpc.testing import record_views
from protocols.linkage import joined, link, link_without_matcher, load_records

pytestmark = pytest.mark.filterwarnings("ignore::protocols.linkage.DisclosureWarning")

PERSON = ["given:name", "surname:name", "born:date"]
ADDRESS = ["street:text", "zip:digits"]


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    """Which pairs near a probability of 0.5 link depends on the references and the rows' order."""
    draw = mpc.Random
    monkeypatch.setattr(mpc, "Random", lambda seed=b"test": draw(seed))


def people(count, given=300, surnames=5000):
    rng = random.Random(count)

    def words(size):
        return [
            "".join(rng.choice("bdfghklmnprstvwz") + rng.choice("aiou") for _ in range(3)).title()
            for _ in range(size)
        ]

    firsts, lasts = words(given), words(surnames)
    return [
        {
            "id": str(number),
            "given": rng.choice(firsts),
            "surname": rng.choice(lasts),
            "born": str(datetime.date(1930, 1, 1) + datetime.timedelta(rng.randrange(29_000))),
            "street": f"{rng.randrange(200)} {rng.choice(lasts)} Road",
            "zip": f"{rng.randrange(1000, 99_999):05}",
            "nr": str(rng.randrange(10**8, 10**9)),
        }
        for number in range(count)
    ]


def loaded(a, b, fields, **options):
    return [load_records(pl.DataFrame(rows), "id", fields, **options) for rows in (a, b)]


def outcome(a, b, fields, reading=None, **options):
    """The right links, the false ones, and the estimate of those."""
    a, b = loaded(a, b, fields, **reading or {})
    run = mpc.run_local(link, alice=a, bob=b, public={"settings": a.settings(**options)})
    rows, columns, scores = joined(run["alice"], run["bob"])
    right = sum(a.ids[i] == b.ids[j] for i, j in zip(rows, columns, strict=True))
    return right, len(rows) - right, (1 - scores).sum()


def changed(rows, **changes):
    return [{**row, **{key: change(row) for key, change in changes.items()}} for row in rows]


@pytest.mark.parametrize(
    ("fields", "change"),
    [
        (PERSON, {"born": lambda row: row["born"][:4]}),
        (["given:name", "born:date"], {"born": lambda row: row["born"][:7]}),
        (["given:name", "zip:digits"], {"zip": lambda row: f"{row['zip']}-{row['nr'][:4]}"}),
        (["given:name", "nr:digits"], {"nr": lambda row: row["nr"][-4:]}),
        (["nr:digits"], {"nr": lambda row: f"+49 {row['nr']}"}),
    ],
)
def test_a_shorter_form_tells_people_of_one_name_apart(fields, change):
    everyone = people(300, given=30, surnames=40)
    right, false, _ = outcome(everyone[:200], changed(everyone[100:], **change), fields)
    assert right >= 90 and false <= 4


def test_whole_names_link_in_any_order_and_with_an_initial():
    everyone = people(90)
    a = changed(everyone[:60], name=lambda row: f"{row['given']} J. {row['surname']}")
    b = changed(everyone[30:], name=lambda row: f"{row['surname']} {row['given']}".upper())
    assert outcome(a, b, ["name:name", "zip:digits"])[:2] == (30, 0)


@pytest.mark.parametrize("couples", [1, 60])
@pytest.mark.parametrize("person", [PERSON, PERSON[1:], PERSON[:2]])
@pytest.mark.slow
def test_a_household_does_not_link(person, couples):
    everyone = people(200)
    partners = [
        {**home, **{key: other[key] for key in ("id", "given", "born")}}
        for home, other in zip(everyone[60:120], everyone[120 : 120 + couples], strict=False)
    ]
    right, false, _ = outcome(everyone[:120], everyone[:60] + partners, person + ADDRESS)
    assert right == 60 and false <= couples // 20


def test_must_agree_parts_twins_and_lets_slips_and_gaps_pass():
    a = people(60)
    twins = [{**row, "id": f"twin {row['id']}", "given": "Quentin"} for row in a[:5]]
    slips = changed(a[5:15], given=lambda row: row["given"] + "h")
    b = twins + slips + changed(a[15:20], given=lambda _: "") + a[20:]
    assert outcome(a, b, PERSON)[:2] == (55, 5)
    assert outcome(a, b, PERSON, must_agree=["given"])[:2] == (55, 0)


def test_must_agree_is_refused_where_it_cannot_be_kept():
    a, b = loaded(people(3), people(3), PERSON)
    with pytest.raises(mpc.InputError, match="one of the fields"):
        a.settings(must_agree=["sex"])
    with pytest.raises(mpc.InputError, match="no `must_agree=`"):
        a.settings(must_agree=["given"], method="paper")
    with pytest.raises(mpc.InputError, match="required to agree"):
        public = {"settings": a.settings(must_agree=[1])}
        mpc.run_local(link_without_matcher, alice=a, bob=b, public=public)


def test_one_common_number_spoils_no_other_link():
    everyone = people(300)
    a, b = (
        rows[:170] + changed(rows[170:], nr=lambda _: "999999999")
        for rows in (everyone[:200], everyone[:100] + everyone[200:])
    )
    assert outcome(a, b, ["nr:digits"], {"not_missing": ["999999999"]})[0] == 100


def test_the_estimate_holds_on_sparse_rows():
    everyone = people(400, given=150)
    sparse = changed(everyone[100:300], surname=lambda _: "", born=lambda _: "")
    a, b = everyone[:100] + sparse[:100], everyone[:100] + sparse[100:] + everyone[300:]
    right, false, estimate = outcome(a, b, PERSON)
    assert right == 100 and false <= 2 + 2 * estimate


def test_the_estimate_holds_on_common_names():
    everyone = people(1700, given=40, surnames=12)
    right, false, estimate = outcome(everyone[:1000], everyone[700:], PERSON)
    assert right >= 299 and false <= min(8, 4 + 2 * estimate)


def test_placeholders_and_forms_change_no_message_s_size():
    def sizes(rows):
        a, b = loaded(rows, people(9), PERSON + ADDRESS)
        view = record_views(link, alice=a, bob=b, public={"settings": a.settings()})["matcher"]
        return [np.shape(e.value) for e in view if e.peer == "alice" and e.value is not None]

    rows = people(8)
    blank = {**dict.fromkeys(rows[0], "Unknown"), "born": "1900-01-01"}
    odd = [blank, *changed(rows[1:], born=lambda row: row["born"][:4], zip=lambda row: row["nr"])]
    assert sizes(odd) == sizes(rows)
    assert sizes(rows)[2:] == [(8, 128), (8, 128), (8, 64), (8, 128), (8, 64)]


@pytest.mark.slow
def test_neighbouring_flats_do_not_link():
    flats = [(flat, house) for house in range(60) for flat in range(1, 7)]
    random.Random(0).shuffle(flats)
    streets = ["Station Road", "Orchard Street", "Harbour Lane", "Castle Hill"]
    rows = [
        (i, f"Flat {f}, {h + 3} {streets[h % 4]}", 10_007 + 971 * h)
        for i, (f, h) in enumerate(flats)
    ]
    people = pl.DataFrame(rows, ["id", "address", "zip"], orient="row")
    a, b = (
        load_records(each, "id", ["address:text", "zip:digits"])
        for each in (people.head(220), people.tail(220))
    )
    run = mpc.simulate(link, alice=a, bob=b, public={"settings": a.settings()})
    rows, columns, _ = joined(run["alice"], run["bob"])
    assert sorted((a.ids[i], b.ids[j]) for i, j in zip(rows, columns, strict=True)) == sorted(
        (str(i), str(i)) for i in range(140, 220)
    )
