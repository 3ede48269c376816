"""Decision trees: the models that training gives, and boosting. ID3 is in `protocols.id3`.

model, file            what every model offers, and its JSON file
nodes, tree, descent   an ID3 tree
binary, boosted        boosted trees
prediction, metrics    what a model says of a table, and how well that fits
paths                  its leaves' conditions, for scoring linked people
text, picture          showing a model
bins                   a frame's columns as a model's attributes
inputs, remarks        what training checks before, and points out after
boost/                 training by gradient boosting, on top of the rest
"""

from mpc.files import FilePath
from protocols.trees.binary import BinarySplit
from protocols.trees.boosted import BoostedTrees
from protocols.trees.file import read_model
from protocols.trees.nodes import Leaf, Split
from protocols.trees.tree import Tree

__all__ = ["BinarySplit", "BoostedTrees", "Leaf", "Split", "Tree", "load_model"]


def load_model(path: FilePath) -> Tree | BoostedTrees:
    """Read the model file at `path`, of either kind and of any release.

    Example:
        load_model("model.json").predict("new.csv")
    """
    file = read_model(path)
    return Tree.from_file(file) if file.trees is None else BoostedTrees.from_file(file)
