"""Values that stand for no value, such as Unknown, 1900-01-01 and 999999999.

Names and texts are known by a fixed list alone, since one real name can fill half a file. Dates and
numbers are also known by being far too common.
"""

import re
from collections.abc import Sequence

import numpy as np

from mpc.typing import Array
from protocols.linkage.records import Values, distinct
from protocols.linkage.records.normalization import normalize


def _words(listed: str) -> frozenset[str]:
    return frozenset(normalize(word, "name") for word in listed.split(","))


_ALSO_NAMES = _words("null, na, nan, nat, nil, none, blank")
_NEVER_NAMES = _words(
    "unknown, unk, unkn, ukn, not known, unknown unknown, name unknown, unknown name, no name, "
    "noname given, not given, not stated, not available, not applicable, not provided, "
    "not recorded, not specified, not reported, no data, no value, none given, missing, empty, "
    "undefined, unspecified, unavailable, unidentified, unnamed, anonymous, anon, withheld, "
    "refused, declined, redacted, tbd, tba, fnu, lnu, nfn, nln, nmn, nmi, null null, nan nan, "
    "none none, baby boy, baby girl, unknown male, unknown female, unknown patient, "
    "no fixed abode, no fixed address, nfa, homeless, unbekannt, keine angabe, ohne angabe, "
    "inconnu, inconnue, non renseigné, desconocido, desconocida, no consta, sin datos, "
    "sconosciuto, onbekend, desconhecido, ignorado, неизвестно, 不详, 未知, 不明"
)
_ERROR_CELL = re.compile(
    r"(?i)\s*(?:#[a-z/0]+[!?]?|\\n|<\w+>|\(\w+\)|n[/.] ?[adkn]\.?|k\. ?a\.)\s*"
)
"""#N/A, #VALUE!, \\N, <NA>, (null), n/a and n.d., which their punctuation tells from a name."""
_DATES = re.compile(
    r"190001(?:0[01])?$|189912(?:30|31)|18000101|17530101|158210|11111111|"
    r"(?:000[01]|9999|8888|2999|4712)"
)
_NUMBERS = re.compile(r"9{5,}|(\d)\1{6,}|1234567890?|987654321|9876543210|9{6,}8")
_LONG_CODE = 4

_LEAST_PEOPLE = {"date": 5, "digits": 8, "exact": 5}
_MOST_VALUES = 5
_GAP = 4
_OTHER_VALUES = 10


def listed(cells: Sequence[str], texts: Sequence[str], kind: str) -> list[int]:
    """Which of a column's `cells`, whose normalised forms are `texts`, are surely placeholders."""
    if kind == "date":
        return [i for i, text in enumerate(texts) if _DATES.match(text)]
    is_code = kind in ("digits", "exact")
    words = _NEVER_NAMES if kind == "name" else _NEVER_NAMES | _ALSO_NAMES
    # Among short codes, such as those for sex, 0 and −1 are values like any other.
    is_long = is_code and 2 * sum(len(text) >= _LONG_CODE for text in texts) > len(texts)
    found = []
    for index, (cell, text) in enumerate(zip(cells, texts, strict=True)):
        if text.isdigit():
            is_number = is_code and _NUMBERS.fullmatch(text)
            if is_number or (is_long and (text == "0" or cell.strip() in ("-1", "-9", "-99"))):
                found.append(index)
        elif text and (_ERROR_CELL.fullmatch(cell) or _is_word(text, words, is_code)):
            found.append(index)
    return found


def _is_word(text: str, words: frozenset[str], is_code: bool) -> bool:
    return not text[-1].isdigit() and (
        (normalize(text, "name") if is_code else text.replace(" ", "")) in words
        or (len(text) > 2 and not text.strip("x "))
        or set(text.split()) <= _NEVER_NAMES
    )


def doubtful(names: Sequence[str]) -> list[int]:
    """The normalised names such as Null and Na, which software also writes for no value."""
    return [index for index, name in enumerate(names) if name in _ALSO_NAMES]


def in_another_case(cells: Sequence[str], names: Sequence[str]) -> list[int]:
    """The doubtful names that are not written as the others are, as NULL among Smith and Jones."""
    if not (found := doubtful(names)):
        return []
    real = [c for c, name in zip(cells, names, strict=True) if name and name not in _ALSO_NAMES]
    cases = [str.istitle]
    cases += [case for case in (str.isupper, str.islower) if 4 * sum(map(case, real)) > len(real)]
    return [index for index in found if not any(case(cells[index]) for case in cases)]


def too_common(values: Values, kind: str, people: Array) -> list[str]:
    """The few values that far more people have than any other. Row i is the person `people[i]`.

    A postcode near a hospital is common too, but there the counts fall off without a gap.
    """
    if kind not in _LEAST_PEOPLE:
        return []
    present = values.is_present
    pairs = distinct(people[present].astype(np.int64) * len(values.texts) + values.codes[present])
    counts = np.bincount(pairs % len(values.texts), minlength=1)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    for rank in range(min(_MOST_VALUES, len(order) - _OTHER_VALUES), 0, -1):
        last, following = counts[order[rank - 1]], counts[order[rank]]
        is_rest_varied = following <= max(2, counts[order[rank:]].sum() / _OTHER_VALUES)
        if is_rest_varied and last >= max(_LEAST_PEOPLE[kind], _GAP * following):
            return [values.texts[code] for code in order[:rank].tolist()]
    return []
