"""Encoded rows that carry their schema, for tests that make and check them as matrices."""

from dataclasses import replace

import numpy as np

from protocols.schema import DraftOptions, Rows, draft_schema, load_rows


class Coded(Rows):
    """`codes[attribute, row]`, and each row's class or, for a numeric target, its number."""

    def __init__(self, codes, classes, schema, numbers=None):
        columns = schema.model_columns
        arrays = [*codes, classes if numbers is None else numbers]
        values = {each.name: array for each, array in zip(columns, arrays, strict=True)}
        super().__init__(columns, values, len(classes))
        vars(self).update(codes=codes, classes=classes, schema=schema, numbers=numbers)


def coded(source, schema, **options):
    rows = load_rows(source, schema, **options)
    codes, target = np.array([rows[each.name] for each in schema.attributes]), rows[schema.target]
    if schema.classes:
        return Coded(codes, target, schema)
    return Coded(codes, np.zeros(len(rows), np.uint8), schema, target)


def full_draft(sources, target=None, choices=None, **options):
    """A draft that lists every value, however rare."""
    choices = replace(choices or DraftOptions(), min_rows=1)
    return draft_schema(sources, target, choices=choices, **options)


def draft_and_load(sources, target, choices=None, **options):
    """A `full_draft`, and each source's rows under it."""
    sources = sources if isinstance(sources, list) else [sources]
    draft = full_draft(sources, target, choices, **options)
    return draft, [coded(source, draft.schema, **options) for source in sources]
