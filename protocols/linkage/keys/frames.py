"""Linkage by keys in one call, from a data frame to a data frame."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import mpc
from protocols.linkage.keys.declaration import declaration
from protocols.linkage.keys.protocol import link_by_keys
from protocols.linkage.links import Links
from protocols.linkage.methods import HOLDERS
from protocols.linkage.records import Records
from protocols.linkage.records.reading import load_records
from protocols.linkage.settings import Settings
from protocols.tables import Source


class _Loaded(NamedTuple):
    records: Records
    settings: Settings
    prepared: object
    """The input of `link_by_keys`."""


def _load(
    table: Source,
    me: str,
    *,
    id: str,
    fields: Sequence[str],
    must_agree: Sequence[str],
    **options: Any,
) -> _Loaded:
    records = load_records(table, id, fields, keep_empty=True)
    settings = records.settings(must_agree=must_agree)
    return _Loaded(
        records, settings, link_by_keys.prepare(records, me, settings=settings, **options)
    )


@mpc.protocol(*HOLDERS, name="linkage.link_tables", declares=declaration, prepares=_load)
def link_tables(
    s: mpc.Session,
    table: _Loaded,
    *,
    id: str,
    fields: Sequence[str],
    must_agree: Sequence[str] = (),
    count_only: bool = False,
    pad_to: int | None = None,
    hide_links: bool = False,
) -> Any:
    """`link_by_keys` for two frames or files whose columns have the same names.

    Args:
        table: This holder's file, or pandas or polars frame.
        id: The column in which each row has an id of its own.
        fields: The columns to compare, each as `COL:KIND`.
        must_agree: The columns that forbid a link where they clearly differ.
        count_only, pad_to, hide_links: As for `link_by_keys`.

    Returns:
        A polars frame of this holder's linked rows, with the columns id, link and score. With
        `count_only` a number, and with `hide_links` its half of an alignment.

    Example:
        public = {"id": "id", "fields": ["surname:name", "born:date"]}
        mine = mpc.run_local(link_tables, alice=a, bob=b, public=public)["alice"]
    """
    result = link_by_keys(
        s,
        table.prepared,
        settings=table.settings,
        count_only=count_only,
        pad_to=pad_to,
        hide_links=hide_links,
    )
    return result.to_frame(table.records) if isinstance(result, Links) else result
