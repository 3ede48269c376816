"""The workload of `mpc link run`: generated people, of whom half are in both files."""

from typing import Any

import numpy as np

import mpc
from protocols.alignment import AlignedIds
from protocols.linkage import link_by_keys, load_records
from protocols.linkage.evaluation.people import generate_people

from .job import Job, Setup

_FIELDS = ["given:name", "surname:name", "born:date"]
_LEAST_F1 = 0.9


def by_keys(s: mpc.Session, given: Setup) -> Job:
    rows = max(given.size(100_000), 200)
    *tables, truth = generate_people(rows, rows // 2, seed=0)
    records = load_records(tables[s.parties.index(s.me)], "id", _FIELDS)
    public: dict[str, Any] = {"settings": records.settings(), "hide_links": True}
    prepared = link_by_keys.prepare(records, s.me, **public)

    def check(half: AlignedIds) -> bool:
        slots = half.slots[s.me]
        own = np.array([slots[id] for id in truth["id_a" if s.me == "alice" else "id_b"]])
        every = np.fromiter(slots.values(), int)
        theirs, all_theirs = s.exchange([own, every], limit=20 * rows + 1000)
        links = len(np.intersect1d(every, all_theirs))
        return bool(2 * np.count_nonzero(own == theirs) / (links + len(truth)) >= _LEAST_F1)

    return Job(lambda: link_by_keys(s, prepared, **public), check, rows)
