"""Private ID3: a decision tree from two parties' rows."""

from protocols.id3.draft import DraftOptions, draft_schema, merge_drafts
from protocols.id3.rows import load_rows
from protocols.id3.schema import Attribute, Schema
from protocols.id3.training import train
from protocols.id3.tree import Leaf, Split, Tree

__all__ = [
    "Attribute",
    "DraftOptions",
    "Leaf",
    "Schema",
    "Split",
    "Tree",
    "draft_schema",
    "load_rows",
    "merge_drafts",
    "train",
]
