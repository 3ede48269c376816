"""Tables for ID3, and their columns divided between two holders."""

import numpy as np
import polars as pl

from protocols.alignment import AlignedIds
from protocols.linked import Linked
from protocols.schema import Attribute, Schema
from tests.protocols.coded import Coded, draft_and_load
from tests.support import ROOT

HOLDERS = ("alice", "bob")


def random_table(rng, most_rows=40):
    widths = [rng.randint(1, 4) for _ in range(rng.randint(1, 5))]
    attributes = tuple(Attribute(f"a{i}", tuple("uvwx"[:n])) for i, n in enumerate(widths))
    schema = Schema("class", tuple("pqrs"[: rng.randint(1, 4)]), attributes)
    count = rng.choice([1, 5, rng.randint(2, 12), rng.randint(2, most_rows), most_rows])
    columns = [[min(rng.randrange(n), rng.randrange(n + 1)) for _ in range(count)] for n in widths]
    if rng.random() < 0.5:  # a copy in other words ties with its original at every node
        columns[-1] = [(widths[0] - 1 - code) % widths[-1] for code in columns[0]]
    classes = [rng.randrange(len(schema.classes)) for _ in range(count)]
    return Coded(np.array(columns, np.uint8), np.array(classes, np.uint8), schema)


def tennis():
    a, b = draft_and_load(sorted(ROOT.glob("examples/tennis-*.csv")), "Play Tennis")[1]
    return Coded(np.hstack([a.codes, b.codes]), np.hstack([a.classes, b.classes]), a.schema)


def aligned(alices, bobs, rng):
    """Equal ids get one slot, as `mpc link run --hide-links` would give them."""
    size, ids = len(alices) + len(bobs), list(dict.fromkeys([*alices, *bobs]))
    slot = dict(zip(ids, rng.sample(range(size), len(ids)), strict=True))
    own = ({each: slot[each] for each in listed} for listed in (alices, bobs))
    return AlignedIds("run", size, dict(zip(HOLDERS, own, strict=True)))


def by_columns(rows, holders, rng, unlinked=(0, 0)):
    """The schema, and each holder's columns: shuffled, and with rows that the other lacks."""
    names = [each.name for each in rows.schema.typed_columns]
    schema = rows.schema.held(dict(zip(names, holders, strict=True)))
    frames = []
    for holder, more in zip(HOLDERS, unlinked, strict=True):
        cells = {"id": [*map(str, range(len(rows))), *(f"{holder}{i}" for i in range(more))]}
        for each, codes in zip(schema.columns, [*rows.codes, rows.classes], strict=False):
            if each.holder == holder:
                in_bins = [*each.cuts, each.cuts[-1] + 1] if each.cuts else []
                texts = [*map(str, in_bins), *each.words]
                cells[each.name] = [texts[c] for c in codes] + rng.choices(texts, k=more)
        if schema.scale and schema.target_holder == holder:
            cells[schema.target] = [*map(str, rows.numbers), *["7"] * more]
        frame = pl.DataFrame(cells, dict.fromkeys(cells, pl.String))
        frames.append(frame.sample(fraction=1, shuffle=True, seed=1))
    ids = aligned(*(frame["id"].to_list() for frame in frames), rng)
    return schema, {
        who: Linked(frame, ids.half(who), "id") for who, frame in zip(HOLDERS, frames, strict=True)
    }
