"""Private gradient boosting: many small trees from two parties' rows or columns.

training      the protocol, tree by tree and level by level
options       its public parameters: their defaults and limits
gain          its secure choice of a split
leaves        its secure values of the leaves
loss          the derivatives of each row, in the clear and on shares
histograms    their sums by node and candidate, and those of pooled rows
linked        those of linked columns
candidates    the splits that a schema allows
"""

from protocols.trees.boost.training import train

__all__ = ["train"]
