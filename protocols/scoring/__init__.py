"""Applying a trained model to people whose columns are at two holders. No score is opened.

scores       what a model says of each person of a frame, and the scores of trees
equation     a saved regression, and its scores
measures     how well the scores fit the targets
inputs       who holds which of a model's columns, and a holder's rows
evaluation   the protocol that opens the measures
bands        the protocol that opens to one party a band for each of its people
"""

from protocols.scoring.bands import predict
from protocols.scoring.equation import Equation
from protocols.scoring.evaluation import evaluate
from protocols.scoring.measures import Measures

__all__ = ["Equation", "Measures", "evaluate", "predict"]
