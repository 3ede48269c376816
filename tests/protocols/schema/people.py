"""Two clean tables, and ways to spoil them."""

import datetime

import numpy as np
import polars as pl

ROWS = 200
START = datetime.date(2021, 1, 1)


def people(seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": [f"p{seed}-{i}" for i in range(ROWS)],
            "age": rng.integers(18, 91, ROWS),
            "smoker": rng.integers(0, 2, ROWS),
            "years": rng.integers(5, 20, ROWS),
            "cost": rng.lognormal(5, 1.5, ROWS).round(2),
            "seen": [START + datetime.timedelta(int(n)) for n in rng.integers(0, 700, ROWS)],
            "ill": rng.choice(["no", "yes"], ROWS),
        }
    ).cast(pl.String)


A, B = people(1), people(2)


def edited(table, name, *cells):
    """The table with these cells from its line 4 on."""
    return table.with_columns(table[name].clone().scatter(range(2, 2 + len(cells)), cells))


def with_rows(table, *rows, at=ROWS):
    added = pl.DataFrame([dict.fromkeys(table.columns) | row for row in rows], table.schema)
    return pl.concat([table[:at], added, table[at:]])
