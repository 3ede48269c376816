"""A whole study from one agreed file: link, derive, exclude and analyse, in one connection.

plan                      what a study file says, and the frames that follow from it
file, entries             reading that file, with a line for each mistake
draft                     a first file, from a party's own table
holding                   a party's table, read by the study and checked against it
training                  the analyses that train trees
protocol, results         the run, and what it gives
declaration, traffic      what each party learns, and the bytes to expect
folder                    the files of the results
report, methods, figures  the page for a co-author
"""

from protocols.study.file import load_study, parse_study
from protocols.study.folder import save_results
from protocols.study.holding import read_holding
from protocols.study.plan import Study
from protocols.study.protocol import run_study
from protocols.study.results import Results

__all__ = [
    "Results",
    "Study",
    "load_study",
    "parse_study",
    "read_holding",
    "run_study",
    "save_results",
]
