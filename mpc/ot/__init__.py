"""Oblivious transfer, and the arithmetic that is built on it."""
