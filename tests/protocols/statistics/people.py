"""Made-up people, and their columns as two holders have them."""

import numpy as np
import pandas as pd

from protocols.alignment import AlignedIds
from protocols.linked import Linked
from protocols.schema import Column, DraftOptions, draft_linked, draft_schema

ALICE, BOB = ["income", "smoker", "year"], ["share", "region", "pressure", "ill"]


def people(count=400, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": random.lognormal(10.5, 0.8, count).round(2),
            "smoker": random.choice(["no", "yes"], count),
            "year": random.integers(1990, 2025, count),
            "share": random.random(count) / 1000,
            "region": random.choice(["east", "north", "west"], count),
        }
    )
    risk = 0.8 * (frame.smoker == "yes") - frame.income / 1e5 + 900 * frame.share - 0.5
    frame["pressure"] = 120 + 10 * risk + random.normal(0, 8, count)
    frame["ill"] = np.where(risk + random.logistic(size=count) > 0, "yes", "no")
    return frame


def holders(frame, alice=slice(-20), bob=slice(20, None), columns=(ALICE, BOB)):
    """Each holder's `Linked` table of these rows, and the rows that both have."""
    parts = {"alice": frame[alice][columns[0]], "bob": frame[bob][columns[1]]}
    size = sum(map(len, parts.values()))
    everyone = parts["alice"].index.union(parts["bob"].index)
    slot = dict(zip(everyone, np.random.default_rng(1).permutation(size).tolist(), strict=False))
    slots = {name: {f"{name}{i}": slot[i] for i in part.index} for name, part in parts.items()}
    aligned = AlignedIds("run", size, slots)
    tables = {
        name: Linked(part.assign(id=list(slots[name])), aligned.half(name), "id")
        for name, part in parts.items()
    }
    return tables, parts["alice"].join(parts["bob"], how="inner")


def pooled(frame, at_alice):
    return {"alice": frame[:at_alice], "bob": frame[at_alice:]}


def schema_of(tables):
    if not isinstance(tables["alice"], Linked):
        choices = DraftOptions(keep=list(tables["alice"]))
        return draft_schema(list(tables.values()), choices=choices).schema
    names = [name for each in tables.values() for name in each.source if name != "id"]
    return draft_linked(list(tables.values()), columns=names).schema


def columns_of(tables):
    """Typed columns for `analyse`: numbers, dates as 2024-01-31, and else categories."""
    is_linked = isinstance(tables["alice"], Linked)
    parts = (
        {p: t.source.drop(columns="id") for p, t in tables.items()}
        if is_linked
        else {None: pd.concat(tables.values())}
    )

    def typed(name, cells, holder):
        if cells.dtype.kind in "if":
            return Column(name, "number", real=True, holder=holder)
        if cells.dropna().str.fullmatch(r"\d{4}-\d\d-\d\d").all():
            return Column(name, "date", holder=holder)
        return Column(name, values=sorted(set(cells.dropna())), holder=holder)

    return [typed(name, part[name], holder) for holder, part in parts.items() for name in part]


def assert_close(fit, estimates, errors):
    """Within 1% of a standard error, and for a small fit its coarser rounding."""
    is_fine = fit.people.about >= 100 * len(fit.terms)
    gaps = abs(np.array([fit.estimates, fit.std_errors]) - [estimates, errors]) / np.asarray(errors)
    assert (gaps.max(axis=1) < [0.01 if is_fine else 1 / 32 + 0.006, 0.01]).all(), gaps
