"""Garbled circuits: half-gates for speed, and the classic four rows for reading."""
