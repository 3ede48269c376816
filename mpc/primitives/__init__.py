"""Blocks, hashes, randomness, rings and groups: what OT and garbling are made of."""
