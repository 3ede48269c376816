"""Typed columns that both parties agree on, and the one way from a table to their values.

What is public:
    column, attribute, schema     a typed column, a model's branches for it, and all of them
    file                          the stored entries, and their migration
    choices, adjusting, order     what a user says about columns; the reference and the event

From a table to rows:
    loader, rows                  `load` for a command, and `read_rows` for a protocol
    values, encoding, quantities  cells as typed values, as indices, and as numbers
    missing_codes, stray_rows     999 among ages; rows of labels and totals

From tables to a schema:
    draft, merge, linked          a draft, one schema from two, and the same for linked data
    profile, inference            what a column holds, and which type suits it
    binning, scale, sharing       cuts; a numeric target's scale; what a shared draft may show
    spellings                     values that two parties write differently
"""

from protocols.schema.attribute import Attribute
from protocols.schema.choices import DraftOptions
from protocols.schema.column import Column, find_column
from protocols.schema.draft import draft_schema
from protocols.schema.linked import draft_linked
from protocols.schema.loader import Loaded, load
from protocols.schema.merge import merge_drafts
from protocols.schema.rows import Rows, load_rows, read_rows
from protocols.schema.schema import Schema

__all__ = [
    "Attribute",
    "Column",
    "DraftOptions",
    "Loaded",
    "Rows",
    "Schema",
    "draft_linked",
    "draft_schema",
    "find_column",
    "load",
    "load_rows",
    "merge_drafts",
    "read_rows",
]
