"""Private ID3: a decision tree from two parties' rows. It also offers the schema and the tree.

training        the protocol, level by level
options         its public parameters: their defaults and limits
scoring         its two secure decisions at a node
probabilities   the class shares of a node
counts          the shares of counts that it needs, and those of pooled rows
linked          those of linked columns
declaration     what each party learns
"""

from protocols.id3.training import train
from protocols.schema import Attribute, DraftOptions, Schema, draft_schema, load_rows, merge_drafts
from protocols.trees import Leaf, Split, Tree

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
