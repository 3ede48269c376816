"""People from a generator of the tests' own, with other names and errors than the product's."""

import datetime
import random

import polars as pl

FIELDS = ["given:name", "surname:name", "born:date"]
STARTS = "b br ch d f g gr h j k kl l m n p pf r s sch st t v w z".split()  # noqa: SIM905
MIDDLES = "a e i o u ei au ie ü ö an en in or el".split()  # noqa: SIM905
ENDS = ["", "", "er", "mann", "berg", "ski", "sen", "a", "ke", "ov"]
SOUNDS = [("ei", "ey"), ("sch", "sh"), ("k", "c"), ("w", "v"), ("nn", "n"), ("f", "ph"), ("i", "y")]


def _names(rng, count, syllables):
    def name():
        parts = [rng.choice(STARTS) + rng.choice(MIDDLES) for _ in range(rng.choice(syllables))]
        return ("".join(parts) + rng.choice(ENDS)).title()

    return [name() for _ in range(count)]


def _misheard(rng, name):
    chance = rng.random()
    if chance < 0.15:
        return name.replace(*rng.choice([s for s in SOUNDS if s[0] in name] or SOUNDS))
    if chance < 0.22:
        return name[: max(4, len(name) - 2)]
    return "" if chance < 0.25 else name.upper()


def make_people(rows, common, seed=0):
    """Two frames in which a person has one id, and `common` people are in both."""
    rng, count = random.Random(seed), 2 * rows - common
    given, surnames = (
        rng.choices(_names(rng, size, syllables), [1 / (15 + i) for i in range(size)], k=count)
        for size, syllables in ((1500, (1, 2, 2)), (20_000, (1, 2, 2, 3)))
    )
    days = [datetime.date(1935, 1, 1) + datetime.timedelta(rng.randrange(29_000)) for _ in given]
    people = list(zip(map(str, range(count)), given, surnames, days, strict=True))
    second = []
    for number, first, last, day in people[-rows:]:
        names = [_misheard(rng, first), _misheard(rng, last)][:: -1 if rng.random() < 0.05 else 1]
        form = "%m.%d.%Y" if rng.random() < 0.03 else "%d.%m.%Y"
        second.append((number, *names, day.strftime(form)))
    rng.shuffle(second)
    columns = ["id", "given", "surname", "born"]
    return tuple(pl.DataFrame(each, columns, orient="row") for each in (people[:rows], second))
