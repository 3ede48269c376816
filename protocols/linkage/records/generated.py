"""Generated values. They stand in wherever a choice must not depend on a holder's own data."""

import numpy as np

import mpc
from mpc.typing import Array

_CONSONANTS = np.array(list("bbccddfgghhjkklllmmnnnpprrrssstttvwyzxq"))
_VOWELS = np.array(list("aaaeeeiiioouy"))
_LONGEST = 10


def uniform(random: mpc.Random, *shape: int) -> Array:
    """Floats between 0 and 1, and never either."""
    return (random.integers(2**52, shape) + 0.5) / 2**52


def normal(random: mpc.Random, *shape: int) -> Array:
    radius = np.sqrt(-2 * np.log(uniform(random, *shape)))
    values: Array = radius * np.cos(2 * np.pi * uniform(random, *shape))
    return values


def strings(random: mpc.Random, alphabet: str, count: int, length: int) -> list[str]:
    """Uniform strings, as the references are."""
    return _rows(np.array(list(alphabet))[random.integers(len(alphabet), (count, length))])


def names(random: mpc.Random, count: int) -> list[str]:
    """Words of 3 to 10 letters in which consonants and vowels mostly take turns."""
    shape = (count, _LONGEST)
    turns = np.arange(_LONGEST) + (uniform(random, count, 1) < 0.2)
    is_vowel = (turns % 2 == 1) ^ (uniform(random, *shape) < 0.15)
    vowels, consonants = (
        letters[random.integers(len(letters), shape)] for letters in (_VOWELS, _CONSONANTS)
    )
    return _cut(random, _rows(np.where(is_vowel, vowels, consonants)), 3, _LONGEST)


def dates(random: mpc.Random, count: int) -> list[str]:
    """Days of the 90 years from 1930 on."""
    days = np.datetime64("1930-01-01") + random.integers(32_872, count)
    return [day.replace("-", "") for day in days.astype(str).tolist()]


def values(random: mpc.Random, kind: str, count: int) -> list[str]:
    if kind == "name":
        return names(random, count)
    if kind == "date":
        return dates(random, count)
    if kind == "digits":
        return _cut(random, strings(random, "0123456789", count, 9), 2, 9)
    words = zip(names(random, count), names(random, count), strict=True)
    return _cut(random, [first + second for first, second in words], 4, 2 * _LONGEST)


def mistype(random: mpc.Random, texts: list[str], alphabet: str) -> list[str]:
    """Each text with one letter changed, added or dropped, or two neighbours swapped."""
    results = []
    letters = strings(random, alphabet, len(texts), 1)
    draws = uniform(random, len(texts), 2).tolist()
    for text, letter, (place, choice) in zip(texts, letters, draws, strict=True):
        head, tail = text[: (cut := int(place * len(text)))], text[cut:]
        edits = (letter + tail[1:], letter + tail, tail[1:], tail[1:2] + tail[:1] + tail[2:])
        results.append(head + edits[int(choice * len(edits))])
    return results


def _rows(letters: Array) -> list[str]:
    return ["".join(row) for row in letters.tolist()]


def _cut(random: mpc.Random, texts: list[str], least: int, most: int) -> list[str]:
    lengths = least + random.integers(most - least + 1, len(texts))
    return [text[:length] for text, length in zip(texts, lengths.tolist(), strict=True)]
