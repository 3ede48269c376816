"""What linkage by keys declares that each holder learns, after docs/linkage.md."""

from collections.abc import Sequence
from typing import Any

import mpc
from protocols.linkage.declarations import NO_VALUES, PROBING, sizes
from protocols.linkage.field_order import learns_order
from protocols.linkage.methods import HOLDERS, Keys
from protocols.linkage.records.columns import field_parts

_PEOPLE = "the people whom {alice} and {bob} both have, despite typing errors"
_RANDOM = mpc.Learns(
    HOLDERS,
    "Random numbers that name the run and put the records in new orders, and the sizes of "
    "batches, which follow from the above.",
    by=["message in seed", "shape", "reveal in one to one"],
)
_SLOTS = mpc.Learns(
    HOLDERS,
    "Its half of the alignment: a slot for each of its own records. Alone, that is a list of "
    "random numbers.",
    by="reveal in open",
)
_LINKS = mpc.Learns(
    HOLDERS,
    "Which of its own records are linked, and so WHICH OF ITS PEOPLE THE OTHER PROBABLY HAS. Each "
    "link has one of three probabilities. The other's record appears as a random number.",
    by="reveal in open",
)
_BANDS = (
    "A link's probability hints at how closely the two records agree, and at how common their "
    "values are in the other's file."
)
_HALVES = (
    "The two halves together show every link, so each holder must keep its half from the other. A "
    "later analysis discloses what it opens, and one of a single person shows whether that person "
    "is linked."
)


def declaration(
    *,
    count_only: bool,
    pad_to: int | None,
    hide_links: bool,
    dry_run: bool = False,
    settings: Keys | None = None,
    fields: Sequence[str] = (),
    **_: Any,
) -> mpc.Declaration:
    learns, risks = [sizes(pad_to, "shape")], [PROBING]
    hidden = [NO_VALUES, "Which records were compared, or how any pair scored that is not linked."]
    if dry_run:
        purpose, risks = f"Estimate the cost of finding {_PEOPLE}, and stop there.", []
        hidden[1] = "Any link, any score, or the number of links."
    elif hide_links:
        purpose, risks = f"Line up {_PEOPLE}, for later analyses, and show no link.", [_HALVES]
        learns += [_SLOTS, _RANDOM]
        hidden[1] = "Which people are in both files, how many, or any score."
    elif count_only:
        purpose = f"Count {_PEOPLE}."
        count = mpc.Learns(
            HOLDERS, "One number: how many links there are.", by="reveal in open", most=1
        )
        learns += [count, _RANDOM]
        hidden[1] = "Which records were counted, or any score."
    else:
        purpose, risks = f"Find {_PEOPLE}.", [_BANDS, PROBING]
        learns += [_LINKS, _RANDOM]
        if settings and settings.many:
            groups = "Which of its own records are linked to the same record of the other's."
            learns.append(mpc.Learns(settings.many, groups, by="reveal in open"))
    learns += learns_order(settings.kinds if settings else [field_parts(f)[1] for f in fields])
    return mpc.Declaration(
        f"{purpose} No third party takes part.", learns, hidden=hidden, risks=risks
    )
