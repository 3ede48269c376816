"""Which links the method makes. These run the reference, which the protocol is tested to equal."""

import random

import numpy as np
import polars as pl
import pytest

from protocols.linkage import load_records
from protocols.linkage.evaluation.people import generate_people
from protocols.linkage.keys.encoding import encode
from protocols.linkage.keys.fields import Field
from protocols.linkage.keys.match_keys import choose_keys
from protocols.linkage.keys.scoring import HOUSEHOLD
from tests.protocols.linkage.keys.reference import link_in_the_clear
from tests.protocols.linkage.people import make_people
from tests.support import data_file

FIELDS = ["given:name", "surname:name", "born:date"]


def linked(a, b, fields=FIELDS, agreeing=()):
    both = (load_records(each, "id", fields, date_order="dmy", keep_empty=True) for each in (a, b))
    return link_in_the_clear(*both, agreeing)


def f1(links, truth):
    return 2 * len(set(links) & set(truth)) / (len(links) + len(truth))


def same(ids):
    return {(str(each), str(each)) for each in ids}


def febrl(part, numbers):
    frame = pl.read_csv(data_file(f"linkage/febrl4-{part}.csv"), infer_schema=False)
    frame = frame.rename(str.strip).rename({"given_name": "given", "date_of_birth": "born"})
    frame = frame.with_columns(id=pl.col("rec_id").str.extract(r"(\d+)").cast(int))
    return frame.filter(pl.col("id").is_in(numbers))


@pytest.mark.slow
def test_febrl():
    links = linked(febrl("a", range(3000)), febrl("b", range(2000, 5000)))
    assert f1(links, same(range(2000, 3000))) >= 0.955
    assert len(linked(febrl("a", range(2500)), febrl("b", range(2500, 5000)))) <= 5


@pytest.mark.parametrize(
    ("name", "more", "least"),
    [
        ("splink", [], 0.8),
        ("splink", ["city:text", "email:text"], 0.92),
        ("rldata", [], 0.97),
        ("historical", [], 0.78),
        ("historical", ["town:text", "postcode:text"], 0.895),
        ("census", ["sex:exact", "address:text", "postcode:digits"], 0.975),
        ("poland", [], 0.82),
    ],
)
def test_other_public_files(name, more, least):
    a, b, truth = (data_file(f"linkage/{name}-{part}.csv") for part in ("a", "b", "truth"))
    links, truth = linked(a, b, FIELDS + more), pl.read_csv(truth, infer_schema=False).rows()
    assert f1(links, truth) >= least
    assert len(links.keys() - truth) <= 5 + 3 * sum(1 - each for each in links.values())


def test_a_single_name_finds_its_variants_and_no_others():
    a, b, truth = (
        pl.read_csv(data_file(f"linkage/surnames-{part}.csv")) for part in ("a", "b", "truth")
    )

    def of_many(a, b):
        records = (load_records(each, "id", ["surname:name"]) for each in (a, b))
        return link_in_the_clear(*records, many="bob")

    links = of_many(a, b)
    assert f1(links, truth.rows()) >= 0.74
    assert len(links.keys() - truth.rows()) <= 5 + 3 * sum(1 - each for each in links.values())
    others = truth.filter(pl.col("id_a").is_in(a["id"][1::2].to_list()))["id_b"].to_list()
    assert len(of_many(a[::2], b.filter(pl.col("id").is_in(others)))) <= 5


@pytest.mark.slow
def test_a_hundred_thousand_generated_people():
    a, b, truth = generate_people(100_000, 50_000, 0)
    assert f1(linked(a, b), truth.rows()) >= 0.965


def test_people_of_another_generator():
    assert f1(linked(*make_people(1000, 400)), same(range(600, 1000))) >= 0.98


def clean_people(count):
    frame = make_people(count, count)[0]
    return frame.with_columns(
        zip=(10_007 + 7919 * pl.int_range(count) % 80_000).cast(str),
        street=pl.format("{} {} Road", pl.int_range(count) % 90, pl.col("given").reverse()),
    )


@pytest.mark.parametrize(
    "fields",
    [
        [*FIELDS, "zip:digits", "street:text"],
        ["given:name", "surname:name", "zip:digits"],
        ["surname:name", "born:date", "street:text"],
        ["name:name", "born:date", "zip:digits", "street:text"],
    ],
)
def test_people_of_one_household_do_not_link(fields):
    a = clean_people(200)
    others = pl.col("given", "born").reverse()
    a = a.with_columns(given=make_people(2000, 0)[0]["given"].unique(maintain_order=True)[:200])
    b = pl.concat([a.head(100), a.with_columns(others).tail(100)])
    a, b = (each.with_columns(name=pl.format("{} {}", "given", "surname")) for each in (a, b))
    assert set(linked(a, b, fields)) == same(range(100))


def test_must_agree_keeps_twins_apart_and_forgives_typing_errors_blanks_and_swaps():
    a = clean_people(60)
    given = a["given"].to_list()
    b = a.with_columns(given=pl.Series([given[0] + "x", "", *given[2:50], *given[10:20]]))
    b[2, "given"], b[2, "surname"] = a[2, "surname"], a[2, "given"]
    assert set(linked(a, b)) == same(range(60))
    assert set(linked(a, b, agreeing=[0])) == same(range(50))


@pytest.mark.parametrize(
    ("fields", "change"),
    [
        (FIELDS, {"born": pl.col("born").dt.year()}),
        (FIELDS, {"born": pl.col("born").dt.strftime("%Y-%m")}),
        (FIELDS, {"born": pl.lit("")}),
        (["surname:name", "zip:digits"], {"zip": pl.col("zip") + "-1234"}),
        (["name:name", "born:date"], {"name": pl.format("{}, {}", "surname", "given")}),
    ],
)
@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.slow
def test_a_less_precise_side_uses_what_agrees(fields, change, side):
    people = clean_people(300).with_columns(name=pl.format("{} {}", "given", "surname"))
    files = people.head(200), people.tail(200).with_columns(**change)
    links = set(linked(*files[::side], fields))
    assert links >= same(range(100, 200)) and len(links) <= 101  # The files have namesakes.


def test_an_id_links_by_itself_and_a_wrong_one_does_no_harm():
    a = clean_people(50).with_columns(nr=pl.format("K{}", "zip"))
    changed = a.with_columns(pl.col("given", "surname", "born").reverse()).head(10)
    b = pl.concat([changed, a.slice(10, 10).with_columns(pl.col("nr") + "1")])
    assert set(linked(a, b, [*FIELDS, "nr:exact"])) == same(range(20))


@pytest.mark.parametrize(
    "kept", [["given"], ["born"], ["given", "surname"], ["surname", "born"], []]
)
@pytest.mark.slow
def test_the_estimate_of_false_links_holds_on_sparse_rows_and_common_names(kept):
    rng, people = random.Random(1), clean_people(3400)
    people = people.with_columns(
        given=pl.Series(rng.choices(people["given"][:60].to_list(), k=len(people))),
        surname=pl.Series(
            rng.choices(
                people["surname"][:12].to_list(), [1 / n for n in range(1, 13)], k=len(people)
            )
        ),
    )
    blanks = {
        name: pl.lit(None) for name in ("given", "surname", "born") if kept and name not in kept
    }
    a, b = (
        pl.concat([people.head(600), some.with_columns(**blanks)], how="vertical_relaxed")
        for some in (people[600:2000], people[2000:])
    )
    links = linked(a, b)
    false = len(set(links) - same(range(600)))
    assert len(links) - false >= 590
    assert false <= 5 + 2 * sum(1 - probability for probability in links.values())


@pytest.mark.parametrize("fields", [["born:date"], ["given:name", "surname:name"]])
@pytest.mark.slow
def test_strangers_who_are_equal_by_chance_do_not_vouch_for_each_other(fields):
    people = clean_people(6000)
    assert len(linked(people.head(3000), people.tail(3000), fields)) <= 5


def test_a_field_has_at_most_four_levels_of_weights(people):
    records, _ = people(2000, 0)
    for values, kind in zip(records.fields, records.kinds, strict=True):
        field = Field.of(values, kind)
        levels = np.unique([field.equal, *field.weights], axis=1)
        assert (kind == "name") < levels.shape[1] <= 4


@pytest.mark.parametrize("rows", [1, 1000, 100_000, 4_000_000])
def test_the_number_of_keys_is_bounded(rows):
    for kinds in (["name", "name", "date"], ["text"] * 16, ["name", "date", "digits", "exact"] * 4):
        count = sum(map(len, choose_keys(kinds, rows)))
        assert count <= (28 if len(kinds) == 3 else 90 if rows < 100_000 else 45)


@pytest.mark.parametrize("kind", ["exact", "category"])
def test_a_value_that_many_share_is_no_id(kind):
    a = clean_people(200).with_columns(sex=pl.int_range(200) % 2)
    a = a.with_columns(given=make_people(2000, 0)[0]["given"].unique(maintain_order=True)[:200])
    b = pl.concat([a.head(100), a.with_columns(pl.col("given", "born").reverse()).tail(100)])
    fields = [*FIELDS, f"sex:{kind}", "zip:digits", "street:text"]
    assert set(linked(a, b, fields)) == same(range(100))


@pytest.mark.parametrize("fields", [["site:exact", "nr:exact"], ["site+nr:exact"]])
def test_an_id_of_two_columns(fields):
    places = random.Random(0).sample(range(450), 250)
    people = pl.DataFrame({"id": range(250), "site": [p % 5 + 1 for p in places]})
    people = people.with_columns(nr=pl.Series([p // 5 + 1 for p in places]))
    assert set(linked(people.head(160), people.tail(160), fields)) == same(range(90, 160))


def with_errors(people, share):
    """So many people have a typing error in each name, and two digits of the year swapped."""
    year, has_errors = pl.col("born").cast(str), pl.int_range(pl.len()) < share * pl.len()
    swapped = pl.concat_str(year.str.slice(i, n) for i, n in ((0, 2), (3, 1), (2, 1), (4, 6)))
    typos = {name: pl.col(name).str.replace(r"^(..).", "${1}x") for name in ("given", "surname")}
    changes = {"born": pl.when(has_errors).then(swapped).otherwise(year)}
    changes |= {n: pl.when(has_errors).then(typo).otherwise(n) for n, typo in typos.items()}
    return people.with_columns(**changes)


def test_errors_in_every_field_are_learnt():
    people = clean_people(1500)
    links = linked(people.head(1000), with_errors(people.tail(1000), 0.4))
    assert f1(links, same(range(500, 1000))) >= 0.9


def test_decoys_find_the_housemates_of_a_file():
    people = clean_people(400)
    children = people.with_columns(pl.col("id") + "c", pl.col("given").reverse(), born=None)

    def housemates(frame):
        records = load_records(frame, "id", [*FIELDS, "street:text"])
        return encode(records, None).decoy_rates[HOUSEHOLD].sum() * len(frame) ** 2

    assert housemates(people) < 5
    assert 600 < housemates(pl.concat([people, children], how="vertical_relaxed")) < 1000
