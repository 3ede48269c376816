"""Seeded changes to the stored files of each new kind: they are refused, or are sound.

TWOPARTY_FUZZ multiplies the number of cases.
"""

import hashlib
import json
import os
import random

import numpy as np
import polars as pl
import pytest

import mpc
from protocols.alignment import AlignedIds
from protocols.trees import load_model
from scripts.report import load_report
from tests.support import ROOT, both, mutated

STORED = ROOT / "tests" / "stored"
CASES = 150 * int(os.environ.get("TWOPARTY_FUZZ", "1"))
JUNK = [None, True, 0, -1, 3, 0.5, 1e308, 10**30, float("nan"), "", "no", "0x0", "-0x1", "\ud800"]
JUNK += [[], [[]], [0, 0], [10**12], {}, {"alice": {}}]


def changed(rng, text):
    """With other bytes somewhere, or with one value of the JSON replaced or left out."""
    if rng.random() < 0.3:
        return mutated(rng, text)
    content = parent = json.loads(text)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.8:
            parent = parent[key]
            continue
        if rng.random() < 0.2:
            del parent[key]
        else:
            parent[key] = rng.choice(JUNK)
        return json.dumps(content).encode()


def use_alignment(path):
    aligned = AlignedIds.load(path)
    for holder, slots in aligned.slots.items():
        assert aligned.rows(holder, list(slots)).spread(np.ones(len(slots))).sum() == len(slots)
    aligned.save(path)
    assert AlignedIds.load(path).slots == aligned.slots


def use_model(path):
    model = load_model(path)
    rows = pl.DataFrame({each.name: ["1", None] for each in model.schema.attributes})
    predictions = model.predict(rows)
    assert set(predictions) <= set(model.schema.classes) or np.isfinite(predictions).all()
    model.save(path)
    assert load_model(path).predict(rows) == predictions


def use_report(path):
    assert all(isinstance(each.file, str) for _, each in load_report(str(path)).files())


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("format-1/alignment.json", use_alignment),
        ("format-2/boosted.json", use_model),
        ("format-2/tree-probabilities.json", use_model),
        ("format-1/report.json", use_report),
    ],
)
def test_a_changed_file_is_refused_or_is_sound(name, use, tmp_path):
    rng, text, refused = random.Random(name), (STORED / name).read_bytes(), 0
    for _ in range(CASES):
        (tmp_path / "file.json").write_bytes(changed(rng, text))
        try:
            use(tmp_path / "file.json")
        except mpc.InputError as error:
            refused += 1
            assert "file.json" in str(error)
    assert CASES / 4 < refused < CASES


def test_changed_shares_are_refused_or_load_as_shares(tmp_path):
    """Each party changes its half alike. Any change fails the checksum, so half get a new one."""

    def load_all(s):
        rng, path, loaded = random.Random(0), tmp_path / s.me, []
        head, rest = (STORED / f"format-1/{s.me}.shares").read_bytes().split(b"\n", 1)
        head = head.replace(b'"%s"' % s.me.encode(), b'"ME"').replace(s.peer.encode(), b"PEER")
        for case in range(CASES):
            other = changed(rng, head).replace(b"ME", s.me.encode(), 1)
            content = other.replace(b"PEER", s.peer.encode()) + b"\n" + rest[:-32]
            path.write_bytes(
                content + (hashlib.sha256(content).digest() if case % 2 else rest[-32:])
            )
            try:
                x = s.load(path)
            except mpc.InputError as error:
                assert str(path) in str(error)
            else:
                assert case % 2 or json.loads(other.replace(s.me.encode(), b"ME")) == json.loads(
                    head
                )
                loaded.append(s.reveal(x).size)
        return loaded

    assert set(both(load_all, runner=mpc.simulate)) == {4}
