"""One reader for the tables that people have, and a CSV writer that is safe for spreadsheets."""

import importlib
from typing import TYPE_CHECKING, Any

from protocols.tables.sources import ReadOptions, Source
from protocols.tables.text import fold, tidy

if TYPE_CHECKING:
    from protocols.tables.reader import read_table
    from protocols.tables.table import Column, Table
    from protocols.tables.writer import write_csv

__all__ = ["Column", "ReadOptions", "Source", "Table", "fold", "read_table", "tidy", "write_csv"]

# These load polars, which a party process that only computes should not wait for.
_DEFERRED = {"read_table": "reader", "Column": "table", "Table": "table", "write_csv": "writer"}


def __getattr__(name: str) -> Any:
    if name not in _DEFERRED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_DEFERRED[name]}"), name)
