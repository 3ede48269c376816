import pytest

from protocols.schema import (
    DraftOptions,
    load,
)
from tests.protocols.schema.people import B


@pytest.fixture
def loaded(tmp_path):
    def loaded(a, names, b=B, schema=None, two_classes=None, grouped=(), **choices):
        files = {"alice": tmp_path / "a.csv", "bob": tmp_path / "b.csv"}
        a.write_csv(files["alice"])
        b.write_csv(files["bob"])
        return load(files, names.split(), schema, DraftOptions(**choices), grouped, two_classes)

    return loaded
