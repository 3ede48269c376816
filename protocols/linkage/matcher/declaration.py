"""What linkage with a matcher declares that each party learns, after docs/linkage-methods.md."""

import mpc
from protocols.linkage.declarations import BANDS, NO_VALUES, PROBING
from protocols.linkage.field_order import learns_order
from protocols.linkage.methods import HOLDERS, ByDistance, Embedding, Scored

_LISTS = {
    "all": "every pair that it compares",
    "close": "the pairs within the threshold",
    "nearest": "each record's nearest partner",
}


def declaration(*, settings: Embedding) -> mpc.Declaration:
    is_scored = isinstance(settings, Scored)
    links = (
        "Which of its own records are linked, and so which of its people the other probably has. "
        "Each comes with one of three bands, and a random token that the other holder gets too."
    )
    if settings.many:
        links += f" {{{settings.many}}} sees which of its records are linked to the same one."
    if settings.blocks:
        links += " A linked record has the same value as its own in at least one block."
    seen = "which values are equal, similar or missing"
    if is_scored and "date" in settings.fields:
        seen += ", which dates share a year or a month"
    if is_scored and "digits" in settings.fields:
        seen += ", how long each code is and which codes share a start or an end"
    if settings.blocks:
        seen += ", which records share a block"
    result = "The links, between records that it knows only by their place in a shuffled order."
    if isinstance(settings, ByDistance):
        result += f" It also keeps a list with the distance of {_LISTS[settings.listing]}."
    return mpc.Declaration(
        "Find the people whom {alice} and {bob} both have, despite typing errors. A third party, "
        "{matcher}, does the comparing.",
        [
            mpc.Learns(HOLDERS, links, by="message in links"),
            mpc.Learns(
                HOLDERS,
                "Random values for the encoding, which come from no record.",
                by="message in embed",
            ),
            mpc.Learns(
                "matcher",
                "The number of records in each file, and every compared field of every record, "
                f"encoded as numbers but NOT ENCRYPTED. It sees {seen}.",
                by="message in send",
            ),
            mpc.Learns("matcher", result, by=()),
            *learns_order(settings.kinds),
        ],
        uses={"matcher": "No data of its own."},
        hidden=NO_VALUES,
        risks=[
            "{matcher} CAN RECOVER MOST SURNAMES of a large file from how often each occurs, and "
            "other values likewise. With a holder's help, it can recover every name on a list.",
            BANDS,
            PROBING,
        ],
        assumes="{matcher}, and any cluster that it uses, is trusted as if it saw the names: not "
        "to try to recover them, and not to share what it has with a holder. Linkage by keys "
        "needs no such trust.",
    )
