"""Private gradient boosting: many small trees from two parties' rows.

training      the protocol, tree by tree and level by level
options       its public parameters: their defaults and limits
gain          its secure choice of a split
leaves        its secure values of the leaves
loss          what each party computes in the clear for each of its own rows
histograms    the sums of that, by node and candidate
candidates    the splits that a schema allows
"""

from protocols.trees.boost.training import train

__all__ = ["train"]
