"""The check that two models of a study are not trained on nearly the same people."""

from collections.abc import Mapping

from protocols.frames import Frame
from protocols.release import Rules, first_that_holds
from protocols.release.fits import has_too_few
from protocols.release.rules import TooFew
from protocols.study.training import CHECKS, Training
from protocols.tables.text import quoted


def trainees(where: str | None, training: Training) -> str:
    """The condition for the people who train an analysis's model."""
    return f"({where or 'true'}) IS TRUE AND ({training.test or 'false'}) IS NOT TRUE"


def check_apart(
    people: Frame, training: Training, own: str, earlier: Mapping[str, str], rules: Rules
) -> None:
    """Refuse a model whose `trainees` are nearly those of an `earlier` one, by its name.

    A model has so many digits that any one person changes it. So two such models would show whether
    the few who differ are linked, and their values. No difference at all is refused too, unless the
    conditions are the same, since that would show that those few are not linked.
    """
    others = {name: each for name, each in earlier.items() if each != own}
    if not others:
        return
    least = rules.people_between_models
    differing = (people.filter(f"({own}) <> ({each})") for each in others.values())
    are_few = [has_too_few(training.telling(each), least) for each in differing]
    with people.s.section(CHECKS):
        first = first_that_holds(people.s, *are_few)
    if first is not None:
        raise TooFew(
            f"Its people differ from those who trained {quoted([*others][first])} by fewer than "
            f"{least:,}, and the two models would show those. Give both the same `where` "
            "and `test`."
        )
