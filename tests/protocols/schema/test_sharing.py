"""A draft that is to be shared shows nothing that rests on fewer than 8 rows."""

import datetime
import itertools
import random

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from mpc import InputError
from protocols.schema import DraftOptions, Schema, draft_schema, load_rows, merge_drafts
from scripts.schema import main

NAMES = [
    "".join(parts).title()
    for parts in itertools.product("bdklm", "aeiou", ["rton", "nley", "ck", "ss"])
]


def registry(seed=0, people=150):
    """Several rows a person, so that a name is neither rare nor like an identifier."""
    rng, rows = random.Random(seed), []
    for person in range(people):
        born = datetime.date(1930, 1, 1) + datetime.timedelta(rng.randrange(20_000))
        own = {
            "pid": f"R{person}",
            "given": rng.choice(NAMES[:9]),
            "Last name": rng.choice(NAMES[:60]),
        }
        own |= {"kin": rng.choice(NAMES), "date_of_birth": str(born)}
        for _ in range(rng.choice([1, 2, 5])):
            rows.append(
                own
                | {
                    "drug_name": rng.choice(["aspirin", "statin"]),
                    "notes": rng.choice(["", "seen", "seen"]),
                    "children": min(9, int(rng.expovariate(0.8))),
                    "crp": str(round(rng.lognormvariate(1, 1), 1)),
                    "outcome": rng.choice(["home", "ward"]),
                }
            )
    rows[0] |= {"drug_name": "HIV therapy", "notes": "died 3 May", "crp": "haemolysed"}
    rows[1] |= {"outcome": "prison"}
    return pl.DataFrame(rows)


@pytest.fixture
def command(tmp_path):
    def command(*options):
        registry().write_csv(tmp_path / "a.csv")
        done = CliRunner().invoke(main, [str(tmp_path / "a.csv"), *options])
        assert done.exit_code == 0, done.output
        (tmp_path / "s.toml").write_text(done.stdout, encoding="utf-8")
        return done.stdout, Schema.load(tmp_path / "s.toml")

    return command


@pytest.mark.parametrize("linked", [(), ("--linked",)])
def test_the_command_leaves_out_personal_columns_and_rare_values(command, linked):
    text, schema = command("--target", "outcome", *linked)
    assert [each.name for each in schema.columns] == ["drug_name", "children", "crp", "outcome"]
    assert not [word for word in [*NAMES, "HIV", "died", "haemolysed", "prison"] if word in text]
    assert schema.typed("drug_name").values == ("aspirin", "other", "statin")


def test_min_rows_1_lists_all_and_keep_overrules_only_the_choice_of_columns(command):
    assert "HIV therapy" in command("--min-rows", "1")[0]
    assert command("--keep", "notes")[1].typed("notes").values == ("other", "seen")


@pytest.mark.parametrize("least", [None, 20])
@pytest.mark.parametrize("people", [12, 20, 150])
def test_every_listed_value_and_bin_has_enough_rows_and_the_draft_fits_them_all(people, least):
    table = registry(people, people)
    schema = draft_schema(table, "outcome", choices=DraftOptions(bins=32, min_rows=least)).schema
    rows = load_rows(table, schema)
    assert "crp" in rows
    for each in schema.columns:
        counts = np.bincount(rows[each.name], minlength=len(each.values))
        shown = [
            n for n, value in zip(counts, each.values, strict=True) if value not in ("other", "?")
        ]
        assert min(shown, default=100) >= (least or 8)


def test_merged_drafts_fit_both_parties():
    tables = [registry(1), registry(2, people=6)]
    schema = merge_drafts([draft_schema(each, "outcome").schema for each in tables]).schema
    assert [len(load_rows(each, schema)) for each in tables] == [*map(len, tables)]
    assert schema.typed("children").type == "number"


def test_a_table_of_fewer_rows_gives_no_draft():
    with pytest.raises(InputError, match=r"just 7 rows.*min_rows=1"):
        draft_schema(registry()[:7])
