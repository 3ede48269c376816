"""What comparing all pairs declares that each holder learns, after docs/linkage-methods.md."""

import mpc
from protocols.linkage.declarations import BANDS, NO_VALUES, PROBING, sizes
from protocols.linkage.field_order import learns_order
from protocols.linkage.methods import HOLDERS, Embedding

_BLOCKS = mpc.Learns(
    HOLDERS,
    "For each `blocks=`: how many different values the other has, which of its own values the "
    "other has too, and how many of the other's records have each. That holds whether or not any "
    "record matches.",
    by=["message in blocks", "shape in blocks", "reveal in blocks"],
)
_RARE_BLOCKS = (
    "A block value that few people share, such as a rare surname or a date of birth, shows THAT A "
    "PARTICULAR PERSON IS IN THE OTHER'S FILE."
)
_CLOSE_PAIRS = (
    "Which of its own records are close to one of the other's can identify that record's values: a "
    "holder can try every name or date on a list. That takes several close pairs, as a loose "
    "`threshold=` gives."
)


def declaration(
    *, settings: Embedding, count_only: bool, pad_to: int | None, dry_run: bool
) -> mpc.Declaration:
    learns = [sizes(pad_to, "message in embed"), *[_BLOCKS] * bool(settings.blocks)]
    hidden, risks = [NO_VALUES], [_RARE_BLOCKS] * bool(settings.blocks)
    if dry_run:
        purpose = "Estimate the cost of linking the files of {alice} and {bob}, and stop there."
        hidden.append("Any link, any score, or the number of links.")
    elif count_only:
        purpose = "Count the people whom {alice} and {bob} both have, despite typing errors."
        count = "One number: how many of {alice}'s records are close to one of {bob}'s."
        learns.append(mpc.Learns(HOLDERS, count, by="reveal in compare", most=1))
        hidden.append("Which records were counted, or any score.")
        risks.append(PROBING)
    else:
        purpose = "Find the people whom {alice} and {bob} both have, despite typing errors."
        pairs = (
            "Which of its own records are close to one of the other's, and so which of its people "
            "the other probably has. It sees every pair that passes the threshold, which of those "
            "are chosen as links and in what order, and one of three bands for each link. The "
            "other's record appears as a random number."
        )
        steps = ["reveal in compare", "message in links", "reveal in links"]
        learns.append(mpc.Learns(HOLDERS, pairs, by=steps))
        hidden.append("The score or the distance of any pair.")
        risks += [BANDS, _CLOSE_PAIRS, PROBING]
    if not dry_run:
        batches = "The sizes of the batches that are compared, which follow from the above."
        learns.append(mpc.Learns(HOLDERS, batches, by="shape in compare"))
    learns += learns_order(settings.kinds)
    return mpc.Declaration(
        f"{purpose} No third party takes part.", learns, hidden=hidden, risks=risks
    )
