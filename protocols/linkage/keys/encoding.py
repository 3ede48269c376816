"""A holder's work before it connects, where the peer cannot time it: weights, keys and decoys."""

import dataclasses
from dataclasses import dataclass

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.keys.decoys import decoy_rates
from protocols.linkage.keys.fields import Field, fields_of
from protocols.linkage.keys.match_keys import KeyValues, as_join_keys, hashed
from protocols.linkage.planning import check_padding
from protocols.linkage.records import Records, Values

MAX_ROWS = 4_000_000


@dataclass(frozen=True, repr=False)
class Encoded:
    """A holder's records, then its rows with no field, then the padding."""

    records: Records
    ids: list[str]
    """Of all rows but the padding."""
    padded_rows: int
    fields: list[Field]
    key_values: KeyValues
    decoy_rates: Array
    id_keys: Array
    """For the one plain join that a single exact field takes. Otherwise all are masked."""


def encode(records: Records, pad_to: int | None, sizes_only: bool = False) -> Encoded:
    ids = [*records.ids, *records.empty_ids]
    check_padding(len(ids), pad_to)
    if len(ids) > MAX_ROWS:
        raise mpc.InputError(f"Linkage by keys takes at most {MAX_ROWS:,} rows a file.")
    rows = pad_to or len(ids)
    fields, id_keys = [], as_join_keys(np.zeros((rows, 2), np.uint64), np.zeros(rows, bool))
    if records.kinds == ("exact",) and not sizes_only:
        id_keys = _id_keys(_padded(records.fields[0], rows))
    elif not sizes_only:
        fields = fields_of([_padded(values, rows) for values in records.fields], records.kinds)
    values = KeyValues(fields)
    decoys = decoy_rates(fields, values, len(ids))
    return Encoded(records, ids, rows, fields, values, decoys, id_keys)


def _padded(values: Values, rows: int) -> Values:
    """Padding is rows with no value, which have no key."""
    codes = np.pad(values.codes, (0, rows - len(values.codes)), constant_values=len(values.texts))
    return dataclasses.replace(values, texts=[*values.texts, ""], codes=codes)


def _id_keys(ids: Values) -> Array:
    """Of the rows with one id, the first takes part."""
    is_first = np.zeros(len(ids.codes), bool)
    is_first[np.unique(ids.codes, return_index=True)[1]] = True
    return as_join_keys(hashed(ids.texts, "id")[ids.codes], is_first & ids.is_present)
