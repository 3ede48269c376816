"""Messy people with a field of every kind."""

import random

import polars as pl
import pytest

from protocols.linkage import load_records
from protocols.linkage.keys import claims, decision, shortlist
from tests.protocols.linkage.people import make_people


def _spoiled(rng, text):
    chance, at = rng.random(), rng.randrange(len(text))
    if chance < 0.15:
        return text[:at] + rng.choice("0123456789") + text[at + 1 :]
    return rng.choice([text[:4], text[-4:]]) if chance < 0.3 else "" if chance < 0.4 else text


@pytest.fixture(scope="session")
def messy():
    def load(rows, common, fields, seed=0):
        rng, loaded = random.Random(seed), []
        for frame in make_people(rows, common, seed):
            numbers = [int(each) for each in frame["id"]]
            extra = {
                "zip": [str(10_000 + n * 7919 % 40 * 1999) for n in numbers],
                "street": [f"{n * 31 % 50} Long Hill Road" for n in numbers],
                "nr": [f"K{n * 104_729 % 10**6:06}" for n in numbers],
            }
            frame = frame.with_columns(
                **{
                    name: pl.Series([_spoiled(rng, t) for t in texts])
                    for name, texts in extra.items()
                },
                born=pl.Series(
                    [_dated(rng, str(day)) for day in frame["born"]],
                ),
            )
            frame = pl.concat([frame, frame.head(3).with_columns(id=pl.col("id") + " again")])
            loaded.append(load_records(frame, "id", fields, keep_empty=True))
        return loaded

    return load


@pytest.fixture
def as_if_large(monkeypatch):
    """Call it to give files of any size shortlists of some length, and perhaps many shards."""

    def choose(length=1, in_parts=False):
        monkeypatch.setattr(shortlist, "_FEW_ROWS", 0)
        monkeypatch.setattr(shortlist, "_KEYS_FOR_ONE_CANDIDATE", 1)
        monkeypatch.setattr(shortlist, "_LONGEST", length)
        if in_parts:
            monkeypatch.setattr(shortlist, "_KEYS_AT_ONCE", 400)
            monkeypatch.setattr(shortlist, "_HITS_AT_ONCE", 1500)
            monkeypatch.setattr(shortlist, "_FETCHED_BYTES_AT_ONCE", 4000)
            monkeypatch.setattr(shortlist, "_HITS_IN_MEMORY", 1500)
            monkeypatch.setattr(shortlist, "_PLACES_AT_ONCE", 400)
            monkeypatch.setattr(claims, "_CLAIMS_AT_ONCE", 400)
            monkeypatch.setattr(decision, "_ROWS_AT_ONCE", 160)

    return choose


def _dated(rng, day):
    """Day first becomes year first, and then now and then a year alone, or nothing."""
    day = day if "-" in day else "-".join(day.split(".")[::-1])
    return rng.choices([day, day[:4], day[:7], f"{day[:3]}0{day[4:]}", ""], [12, 1, 1, 1, 1])[0]
