"""Linkage by match keys: no third party, and a cost that grows with the rows.

protocol.py     the steps, in order
declaration.py  what each holder learns
encoding.py     a holder's work before it connects
match_keys.py   which keys there are, and each row's
roles.py        who looks its keys up, and in whose file
sketches.py     a value as a few bits
fields.py       a holder's sketches, with the weights of agreement
candidates.py   the joins, and the best candidate of each of the seeker's rows
shortlist.py    the same for large files, which score only a few
ids.py          the one join that a single id takes
parts.py        a large join, cut into shards
scoring.py      the circuit that scores a candidate
fitting.py      the weights, fitted to the files
claims.py       one claimant for each of the owner's rows
decoys.py       the false links to expect
decision.py     the thresholds and the bands
plan.py         the work and its cost, from the sizes
"""
