"""The ID3 workloads: inside a run, and as the whole command."""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import mpc
from protocols.alignment import AlignedIds
from protocols.id3 import Attribute, Leaf, Schema, Split, Tree, train
from protocols.schema import DraftOptions, Rows, draft_schema, load_rows

from .job import Job, Setup


class Sample(NamedTuple):
    """Both parties' rows together."""

    schema: Schema
    rows: Rows

    def half(self, which: int) -> Rows:
        columns = self.schema.columns
        return Rows.of(columns, [self.rows[each.name][which::2] for each in columns])


def _generated(count: int, columns: int) -> Sample:
    """Yes-or-no columns, of which six decide the class."""
    codes = mpc.Random(b"benchmark").integers(2, (columns, count)).astype(np.uint8)
    attributes = tuple(Attribute(f"a{i}", ("no", "yes")) for i in range(columns))
    classes = (codes[:6].sum(axis=0) >= 3).astype(np.uint8)
    schema = Schema("class", ("no", "yes"), attributes)
    return Sample(schema, Rows.of(schema.columns, [*codes, classes]))


def _all_rows(given: Setup) -> Sample:
    if given.table is None:
        return _generated(given.size(3200), 36)
    schema = draft_schema(given.table, given.target, choices=DraftOptions(min_rows=1)).schema
    return Sample(schema, load_rows(given.table, schema))


def _fits(tree: Tree, sample: Sample) -> bool:
    """Whether each leaf has the commonest class of its rows, and each split has mixed rows."""
    schema, rows = sample
    waiting = [(tree.root, np.arange(len(rows)))]
    while waiting:
        node, members = waiting.pop()
        counts = np.bincount(rows[schema.target][members], minlength=1)
        if isinstance(node, Leaf):
            if len(members) and schema.classes[counts.argmax()] != node.label:
                return False
            continue
        if np.count_nonzero(counts) < 2:
            return False
        for code, value in enumerate(schema.column(node.attribute).values):
            waiting.append((node.children[value], members[rows[node.attribute][members] == code]))
    return True


def _training(s: mpc.Session, sample: Sample, **public: Any) -> Job:
    own = sample.half(s.parties.index(s.me))

    def check(tree: Tree) -> bool:
        return _fits(tree, sample) and (isinstance(tree.root, Split) or "max_depth" not in public)

    return Job(lambda: train(s, own, schema=sample.schema, **public), check, 1)


def whole_tree(s: mpc.Session, given: Setup) -> Job:
    return _training(s, _all_rows(given), max_rows=given.max_rows)


def linked_tree(s: mpc.Session, given: Setup) -> Job:
    """Alice has the first half of the attributes, and bob the rest and the class."""
    sample = _all_rows(given)
    pooled, rows = sample
    first = len(pooled.attributes) // 2
    held = [a.with_details(holder=s.parties[i >= first]) for i, a in enumerate(pooled.columns)]
    schema = Schema(held[-1].typed, pooled.classes, held[:-1], linked=True)
    aligned = s.align(np.arange(len(rows)))
    slots = {str(row): slot for row, slot in enumerate(aligned.slots.tolist())}
    values = {each.name: rows[each.name] for each in held if each.holder == s.me}
    half = AlignedIds("benchmark", aligned.size, {s.me: slots})
    own = Rows(schema.columns, values, len(rows), half, aligned.slots)

    def check(tree: Tree) -> bool:
        own = sample.half(s.parties.index(s.me))
        return tree == train(s, own, schema=pooled, max_depth=5, min_rows=10)

    return Job(lambda: train(s, own, schema=schema, max_depth=5, min_rows=10), check, 1)


def one_split(s: mpc.Session, given: Setup, max_rows: int, method: str) -> Job:
    return _training(s, _generated(200, 10), max_rows=max_rows, max_depth=1, xlnx=method)


def time_command(
    given: Setup, repeat: int, network: str
) -> tuple[list[float], dict[str, Any], bool]:
    """The seconds of each `mpc id3 train`, from its start to its end; its report; and whether the
    tree is right."""
    sample, seconds = _all_rows(given), []
    with tempfile.TemporaryDirectory() as name:
        paths = [str(Path(name, f)) for f in ("a.csv", "b.csv", "schema.toml", "tree", "report")]
        *tables, schema, tree, report = paths
        sample.schema.save(schema)
        for which, path in enumerate(tables):
            half = sample.half(which)
            columns = [
                [a.name, *(a.values[i] for i in half[a.name])] for a in sample.schema.columns
            ]
            with open(path, "w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(zip(*columns, strict=True))
        command = [sys.executable, str(Path(__file__).parents[1] / "id3.py"), "train", *tables]
        command += ["--schema", schema, "--max-rows", str(given.max_rows), "-o", tree]
        command += ["--network", network]
        for _ in range(repeat):
            started = time.monotonic()
            done = subprocess.run([*command, "--report", report], capture_output=True, text=True)
            seconds.append(time.monotonic() - started)
            if done.returncode:
                raise mpc.InputError(f"id3 train failed. {done.stderr.strip()}")
        return seconds, json.loads(Path(report).read_text()), _fits(Tree.load(tree), sample)
