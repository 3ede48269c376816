"""The traffic to expect of a study, from the file and the sizes alone."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from protocols.frames import Frame
from protocols.linkage.keys.plan import KeysPlan
from protocols.study.plan import Study
from protocols.study.training import Training
from protocols.trees.boost.candidates import Candidates
from protocols.trees.boost.options import DEFAULT_TREES
from protocols.trees.boosted import outputs

USUAL_SIZES = ((10_000, 10_000), (100_000, 300_000))


class _Cost(NamedTuple):
    """Of one analysis on `lan`, as fitted to runs with 2,000 and 12,000 people."""

    megabytes: float
    """Whatever the number of people."""
    megabytes_a_column: float
    kilobytes: float
    """For each person."""
    kilobytes_a_column: float


_COSTS = {
    "table": _Cost(0, 10, 0, 0.7),
    "describe": _Cost(0, 10, 0, 0.7),
    "rates": _Cost(21, 0, 1.9, 0),
    "km": _Cost(64, 0, 12, 0),
    "linear": _Cost(0, 6, 0, 1),
    "logistic": _Cost(0, 45, 3, 3.4),
    "poisson": _Cost(660, 0, 0, 16),
    "cox": _Cost(350, 25, 35, 14),
}
_FRAME_BYTES, _PERSON_BYTES, _AGGREGATE_BYTES = 10e6, 200, 1_300
"""The last is for each row and each person."""
_MEASURES_BYTES, _MEASURES_BYTES_A_SLOT = 40e6, 2_000
_ON_WAN = 0.2
"""The share that silent OT leaves of the bytes for each person."""
_AGGREGATE = re.compile(r"(?i)\b(?:count|sum|min|max|avg|bool_or)\s*\(")
_SLOW_RATE = 12.5e6
"""Bytes a second at 100 Mbit/s."""


def estimated_bytes(
    study: Study, rows: tuple[int, int], network: str, stored_links: bool
) -> tuple[float, float]:
    """For the linkage, and for all that follows it. Each row is taken for a person of its own."""
    link, linkage, people = study.link, 0.0, sum(rows)
    if link:
        people = {"alice": rows[0], "bob": rows[1], "both": min(rows)}[link.cohort]
    if link and not stored_links:
        linkage = KeysPlan.of(link.settings, rows, network).bytes
    expressions = [*dict(study.derived).values(), *(each.where for each in study.exclusions)]
    aggregates = len(_AGGREGATE.findall(" ".join(expressions)))
    fixed, growing = _FRAME_BYTES, sum(rows) * (_PERSON_BYTES + aggregates * _AGGREGATE_BYTES)
    nobody = study.stages(study.empty_frame())[-1]
    for analysis in study.analyses:
        if isinstance(analysis.method, Training):
            fixed += _of_training(analysis.method, nobody, sum(rows), people, network)
            continue
        cost, columns = _COSTS[analysis.kind], len(analysis.method.expressions)
        fixed += 1e6 * (cost.megabytes + columns * cost.megabytes_a_column)
        growing += round(1e3 * (cost.kilobytes + columns * cost.kilobytes_a_column)) * people
    return linkage, fixed + growing * (_ON_WAN if network == "wan" else 1)


def _of_training(training: Training, nobody: Frame, slots: int, people: int, network: str) -> float:
    """As fitted to Adult's 14 columns. The size of an ID3 tree is a guess."""
    schema, options = training.planned(nobody)
    columns, values = len(schema.attributes), sum(len(a.values) for a in schema.attributes)
    slots, is_wan = slots * (not nobody.is_pooled), network == "wan"
    measuring = _MEASURES_BYTES + slots * _MEASURES_BYTES_A_SLOT * (0.4 if is_wan else 1)
    if training.kind == "id3":
        depth = columns if options["max_depth"] is None else min(options["max_depth"], columns)
        splits = min(
            people / (options["min_rows"] or 20) / 2, ((values / columns) ** depth + 1) / 4
        )
        a_slot = (0 if is_wan else 8) + 4 * columns * len(schema.classes)
        return float(measuring + splits * (values * len(schema.classes) * 3e3 + slots * a_slot))
    leaves = 2 ** options["max_depth"]
    gains = leaves * len(Candidates(schema)) * (3.5e3 if is_wan else 10e3)
    a_slot = (385 if is_wan else 800) + leaves * (6 * columns + (20 if is_wan else 45))
    trees = options["trees"] or DEFAULT_TREES
    return float(measuring + trees * outputs(schema) * (gains + slots * a_slot))


def expected_traffic(
    study: Study, sizes: Sequence[tuple[int, int]], network: str, stored_links: bool
) -> list[str]:
    """For the page to approve: a sentence for each pair of alice's and bob's numbers of rows."""
    sentences = []
    for rows in sizes:
        linkage, rest = estimated_bytes(study, rows, network, stored_links)
        minutes = max(1, (linkage + rest) / _SLOW_RATE / 60)
        sentences.append(
            f"For {rows[0]:,} and {rows[1]:,} rows: roughly "
            f"{_size(linkage + rest)}{f', {_size(linkage)} of it to link' * bool(linkage)}, "
            f"or {minutes:,.0f} min at 100 Mbit/s."
        )
    return sentences


def _size(count: float) -> str:
    rounded = float(f"{count:.2g}")
    return f"{rounded / 1e9:,g} GB" if rounded >= 1e9 else f"{rounded / 1e6:g} MB"
