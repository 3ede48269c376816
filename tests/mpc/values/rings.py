"""Integers in a ring, and shares of them."""

import random

import numpy as np


def centred(values, modulus):
    moved = (np.array(values, object) + modulus // 2) % modulus - modulus // 2
    return np.array(moved, object).tolist()


def plain(s, shares):
    return np.array(s.reveal(shares), object).tolist()


def split(s, values, modulus):
    masks = np.array([random.Random(i).randrange(modulus) for i in range(values.size)], object)
    masks = masks.reshape(values.shape)
    return s.shares(masks if s.me == "alice" else (values - masks) % modulus, modulus=modulus)


def draw(modulus, count, seed):
    rng, half = random.Random(seed), modulus // 2
    ends = [0, 1, -1, half, half - 1, half + 1]
    values = [rng.choice([*ends, *(rng.randrange(modulus) for _ in ends)]) for _ in range(count)]
    return np.array(centred(values, modulus), object)
