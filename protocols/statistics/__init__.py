"""Tables and regression on two parties' data.

tables, summary    a table's protocol, and its result
regression/        linear and logistic regression
inputs             from a party's table to the frame of an analysis
declarations       what each party learns
"""

from protocols.statistics.regression.failures import NoFit
from protocols.statistics.regression.fit import Fit
from protocols.statistics.regression.protocol import regress
from protocols.statistics.summary import Summary
from protocols.statistics.tables import table

__all__ = ["Fit", "NoFit", "Summary", "regress", "table"]
