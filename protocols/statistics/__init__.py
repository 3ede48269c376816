"""Tables, survival curves and regression on two parties' data.

The analyses, each of a frame:
    tables, describe, rates     counts and means; a paper's Table 1; events by time at risk
    survival, log_rank          Kaplan-Meier curves and their test
    regression/                 linear, logistic, Poisson and Cox models
    risk_sets                   who is at risk at each event

Around them:
    analysis                    the protocol that runs any of them
    inputs                      from a party's table to the frame, and from names to its columns
    declarations                what each party learns
    summary                     an opened table
"""

from protocols.statistics.analysis import analyse
from protocols.statistics.describe import Describe
from protocols.statistics.rates import Rates
from protocols.statistics.regression.failures import NoFit
from protocols.statistics.regression.fit import Fit
from protocols.statistics.regression.model import Model
from protocols.statistics.regression.protocol import regress
from protocols.statistics.summary import Summary
from protocols.statistics.survival import KaplanMeier
from protocols.statistics.tables import Table, table

__all__ = [
    "Describe",
    "Fit",
    "KaplanMeier",
    "Model",
    "NoFit",
    "Rates",
    "Summary",
    "Table",
    "analyse",
    "regress",
    "table",
]
