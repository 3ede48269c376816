"""Linkage by match keys: no third party, and a cost that grows with the rows.

protocol.py     the steps, in order
declaration.py  what each holder learns
encoding.py     a holder's work before it connects
match_keys.py   which keys there are, and each row's
sketches.py     a value as a few bits
fields.py       a holder's sketches, with the weights of agreement
candidates.py   the joins, and each of alice's rows' best candidate
scoring.py      the circuit that scores a candidate
decision.py     one claimant for each of bob's rows, the thresholds and the bands
"""
