import polars as pl
import pytest

from protocols.linkage import joined, load_records
from tests.protocols.linkage.people import FIELDS, make_people


@pytest.fixture(scope="session")
def people():
    def load(rows, common, blocks=(), seed=0):
        frames = make_people(rows, common, seed)
        return [load_records(f, "id", FIELDS, blocks, date_order="dmy") for f in frames]

    return load


@pytest.fixture(scope="session")
def records():
    def load(rows, fields=("given:name", "surname:name", "born:date"), blocks=()):
        columns = ["id", *(field.split(":")[0] for field in fields)]
        frame = pl.DataFrame([(str(i), *row) for i, row in enumerate(rows)], columns, orient="row")
        return load_records(frame, "id", fields, blocks)

    return load


@pytest.fixture(scope="session")
def id_pairs():
    def pairs(run, a, b):
        rows, columns, _ = joined(run["alice"], run["bob"])
        return {(a.ids[i], b.ids[j]) for i, j in zip(rows, columns, strict=True)}

    return pairs
