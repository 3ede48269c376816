"""A holder's work before it connects, where the peer cannot time it: weights, keys and decoys."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from mpc.typing import Array
from protocols.linkage.keys.decoys import decoy_rates
from protocols.linkage.keys.fields import Field, fields_of
from protocols.linkage.keys.ids import IdKeys
from protocols.linkage.keys.match_keys import KeyValues
from protocols.linkage.planning import check_padding
from protocols.linkage.records import Records, Values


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
    id_keys: IdKeys
    """For the one plain join that a single exact field takes. Otherwise none takes part."""


def encode(
    records: Records, pad_to: int | None, sizes_only: bool = False, is_many: bool = False
) -> Encoded:
    """With `is_many`, several of these rows may link to one of the other holder's."""
    ids = [*records.ids, *records.empty_ids] if records.empty_ids else records.ids
    check_padding(len(ids), pad_to)
    rows, is_one_id = pad_to or len(ids), records.kinds == ("exact",)
    id_keys = IdKeys.of(records.fields[0] if is_one_id and not sizes_only else None, rows, is_many)
    fields = []
    if not (is_one_id or sizes_only):
        padded = [_padded(values, rows) for values in records.fields]
        fields = fields_of(padded, records.kinds, is_many)
    values = KeyValues(fields)
    decoys = decoy_rates(fields, values, len(ids))
    return Encoded(records, ids, rows, fields, values, decoys, id_keys)


def _padded(values: Values, rows: int) -> Values:
    """Padding is rows with no value, which have no key."""
    codes = np.pad(values.codes, (0, rows - len(values.codes)), constant_values=len(values.texts))
    return dataclasses.replace(values, texts=[*values.texts, ""], codes=codes)
