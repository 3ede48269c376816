"""Record linkage: between the holders alone, or with a trusted matcher.

    records/      a holder's table, read and normalised
    keys/         `link_by_keys`, in which the holders compare the records that share a match key
    embedding/    values as vectors, which are close when the values are alike
    matcher/      `link`, in which a third party compares the vectors
    all_pairs/    `link_without_matcher`, in which the holders compare all vectors securely
    evaluation/   accuracy, the paper's experiments and generated files

The files beside these hold what several protocols use. Start with these:

    kinds.py, agreement.py, households.py    what a field's agreement means
    methods.py, settings.py                  each method's options
    field_order.py                           whether both holders mean the same fields
    links.py, bands.py                       what a holder is shown
"""

from protocols.linkage.all_pairs.protocol import Plan, link_without_matcher
from protocols.linkage.disclosure import DisclosureWarning
from protocols.linkage.keys.frames import link_tables
from protocols.linkage.keys.plan import KeysPlan
from protocols.linkage.keys.protocol import link_by_keys
from protocols.linkage.links import Links, joined
from protocols.linkage.matcher.matching import Matcher, Summary, read_pairs
from protocols.linkage.matcher.protocol import link
from protocols.linkage.records import Records
from protocols.linkage.records.reading import load_records
from protocols.linkage.settings import Settings

__all__ = [
    "DisclosureWarning",
    "KeysPlan",
    "Links",
    "Matcher",
    "Plan",
    "Records",
    "Settings",
    "Summary",
    "joined",
    "link",
    "link_by_keys",
    "link_tables",
    "link_without_matcher",
    "load_records",
    "read_pairs",
]
