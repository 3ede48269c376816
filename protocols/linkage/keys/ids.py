"""A single exact field takes one plain join, and no scores."""

from typing import NamedTuple

import numpy as np

import mpc
from mpc.typing import Array
from protocols.linkage.keys import parts
from protocols.linkage.keys.match_keys import as_join_keys
from protocols.linkage.keys.roles import Roles
from protocols.linkage.keys.sketches import digests
from protocols.linkage.messages import Seed
from protocols.linkage.records import Values

_KEYS_AT_ONCE = 1 << 20


class IdKeys(NamedTuple):
    hashes: Array
    """Two words for each row."""
    has_key: Array

    @classmethod
    def of(cls, ids: Values | None, rows: int, is_many: bool) -> "IdKeys":
        """Of the rows with one id, the first takes part, or with `is_many` all. The rest of the
        `rows` are padding."""
        keys = cls(np.zeros((rows, 2), np.uint64), np.zeros(rows, bool))
        if ids is not None:
            is_first = np.full(len(ids.codes), is_many)
            is_first[np.unique(ids.codes, return_index=True)[1]] = True
            keys.has_key[: len(is_first)] = is_first & ids.is_present
            keys.hashes[: len(is_first)] = digests(ids.texts, words=2).reshape(-1, 2)[ids.codes]
        return keys


def cut_of(roles: Roles) -> parts.Cut:
    """Repeated keys would crowd one part, so `many` rows have only one."""
    count = 1 if roles.is_many or not roles.sought else -(-roles.crowd // _KEYS_AT_ONCE)
    return parts.Cut(roles, count, 1, mpc.shards(roles.sought, _KEYS_AT_ONCE))


def equal_ids(
    s: mpc.Session, roles: Roles, own: IdKeys, numbering: mpc.Numbering, seed: Seed
) -> tuple[Array | None, mpc.Secret, mpc.Secret]:
    """Which of the seeker's rows is at each place, whether the owner has its id, and where."""
    seeks, numbers, cut = s.me == roles.seeker, numbering.numbers, cut_of(roles)
    order = mpc.Random().permutation(roles.sought) if seeks and not roles.is_many else None
    hashes, has_key = (each if order is None else each[order] for each in own)
    if cut.parts <= 1:
        keys, skips = as_join_keys(hashes, has_key), not roles.is_many
        return order, *s.join(keys, numbers, numbering.type, owner=roles.owner, skip_repeats=skips)
    deal = parts.Deal(cut, seeks, hashes[None], has_key[None], seed.key("parts of the ids"))

    def part(number: int) -> parts.Join:
        values = None if numbers is None else numbers[deal.entries(number)]
        keys = deal.join_keys(number, hashes, has_key)
        return parts.Join(roles.owner, keys, values, numbering.type)

    by_part = s.map(parts.look_up, parts.OnDemand(cut.parts, part))
    tiles = parts.OnDemand(len(cut.tiles), lambda tile: deal.cells(tile, by_part))
    by_tile = s.map(parts.in_order, tiles)
    found, number = (mpc.concatenate(each, axis=1)[0] for each in zip(*by_tile, strict=True))
    return order, found, number
