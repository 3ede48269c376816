"""One spelling for all the ways to write a value, by fixed public rules."""

import functools
import re
import unicodedata

from anyascii import anyascii

from protocols.tables import fold
from protocols.tables.text import is_plain, without_fraction

_UMLAUT = re.compile(r"(?<=[aou])e+")
_NOT_PLAIN = re.compile(r"[^a-z0-9]+")
_OPTIONAL_MARK = re.compile("[\u02b0-\u036f\u0591-\u05c7\u0640\u064b-\u0652\ufe00-\ufe0f]")
_LEADING_ZEROS = re.compile(r"^0+(?=.)")
_WORD_BREAK = re.compile(r"[\s,;/^\u2010-\u2015-]+|(?<=\.)")
_PREFIX = re.compile(r"(?i)\b(mc|mac|o['’]|d['’])\s+")
_UNSPACED = re.compile(r"(?<=[\u3040-\ud7ff])[\s,]+(?=[\u3040-\ud7ff])")
"""Chinese, Japanese and Korean names are as often written without a space as with one."""
_PARTICLES = {"van", "von", "der", "den", "de", "del", "della", "di", "da", "dos", "du", "la", "o"}
_SCRAMBLE = 1_000_003
"""A prime, so that multiplying by it permutes the codes of any alphabet."""


def normalize(text: str, kind: str) -> str:
    """`text` without case, accents, spaces and punctuation. It is empty if nothing else is there.

    Müller, Mueller and Muller must all be equal, so an e after a, o or u is dropped.
    """
    plain = text.lower() if is_plain(text) else _plain(without_fraction(text))
    # Spreadsheets drop a code's leading zeros.
    if kind == "digits" or plain.isdigit():
        return _LEADING_ZEROS.sub("", plain)
    return plain if kind == "exact" else _UMLAUT.sub("", plain)


def name_words(name: str) -> list[str]:
    """The normalised words of a whole name, in alphabetical order."""
    words = _WORD_BREAK.split(_PREFIX.sub(r"\1", _UNSPACED.sub("", name)))
    return sorted(filter(None, (normalize(word, "name") for word in words)))


def is_whole_name(name: str) -> bool:
    """Whether it has two names, as "Anna Berg" has and "van der Berg" and "Berg-Holm" have not."""
    words = _PREFIX.sub(r"\1", _UNSPACED.sub("", name)).lower().replace(",", " ").replace("^", " ")
    return sum(word not in _PARTICLES for word in words.split()) > 1


def _plain(text: str) -> str:
    if text.isascii():
        return _NOT_PLAIN.sub("", text.lower())
    return "".join(map(_transliterated, fold(text)))


@functools.cache
def _transliterated(character: str) -> str:
    """Only Latin, Greek and Cyrillic become Latin. Elsewhere that would merge 王 and 汪."""
    if _OPTIONAL_MARK.match(character) or unicodedata.category(character)[0] in "PZC":
        # Rare ideographs have private-use codes, or are newer than Python's tables.
        return character if unicodedata.category(character) in ("Co", "Cn") else ""
    if character.isdecimal():
        return str(int(character))
    if character.isascii() or unicodedata.category(character) in ("Sk", "Sm", "Sc"):
        return _NOT_PLAIN.sub("", character)
    if unicodedata.name(character, "").startswith(("LATIN", "GREEK", "CYRILLIC")):
        return _NOT_PLAIN.sub("", anyascii(character).lower()) or character
    return unicodedata.normalize("NFD", character)


def to_alphabet(texts: list[str], alphabet: str) -> list[str]:
    """Normalised texts in `alphabet`. Any other character would be at one distance from every
    reference, so it becomes a code that no other character of its script has."""
    other = re.compile(f"[^{alphabet}]")
    unspaced = (text.replace(" ", "") for text in texts)
    return [other.sub(lambda found: _code(found[0], alphabet), text) for text in unspaced]


@functools.cache
def _code(character: str, alphabet: str) -> str:
    is_ideograph = unicodedata.name(character, "CJK").startswith(("CJK", "YI"))
    number, span, code = ord(character) * _SCRAMBLE, 1, ""
    while span < (1 << 18 if is_ideograph else 1 << 9):
        number, digit = divmod(number, len(alphabet))
        span, code = span * len(alphabet), code + alphabet[digit]
    return code
