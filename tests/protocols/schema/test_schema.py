import random
import tomllib

import pytest

from mpc import InputError
from protocols.schema.attribute import Attribute
from protocols.schema.column import MAX_VALUES
from protocols.schema.schema import MAX_ATTRIBUTES, Schema

FILE = """\
format = 1
target = "play"
classes = ["no", "yes"]
missing = ["NA"]

[[attribute]]
name = "sky"
values = ["sun", "rain", "rare", "?"]
other = "rare"

[[attribute]]
name = "age"
cuts = [0, 17.5]
values = ["?"]
"""
SCHEMA = Schema(
    "play",
    ("no", "yes"),
    (
        Attribute("sky", ("sun", "rain", "rare", "?"), other="rare"),
        Attribute("age", ("up to 0", "over 0 up to 17.5", "over 17.5", "?"), (0, 17.5)),
    ),
    ("NA",),
)


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "s.toml").write_text(text, encoding="utf-8")
        return Schema.load(tmp_path / "s.toml")

    return load


def test_format_1_is_read_and_the_newest_is_written(load, tmp_path):
    assert load(FILE) == load(FILE.replace("format = 1", "")) == SCHEMA
    SCHEMA.save(tmp_path / "out.toml")
    written = (tmp_path / "out.toml").read_text()
    assert tomllib.loads(written)["format"] == 3 and load(written) == SCHEMA
    assert written.startswith("# A schema. It is public") and written.count("[[attribute]]") == 2


def test_any_text_and_any_cut_survive_a_file(tmp_path):
    texts = ('a"b', "c\\d", "e\nf", "\x1b[31m", "\x7f", "\u202e", "😀", "\U000e0001", "x" * 1000)
    cuts = Attribute.binned("n", [-1e300, 1e-9, 0.1 + 0.2, 1e15 + 1, 1e22])
    schema = Schema("[t]", texts, (Attribute("# a", texts), cuts))
    schema.save(tmp_path / "s.toml")
    assert Schema.load(tmp_path / "s.toml") == schema
    assert (tmp_path / "s.toml").read_text("utf-8").replace("\n", "").isprintable()


def test_bare_whole_numbers_and_booleans_are_texts(load):
    assert load(FILE.replace('"no", "yes"', "0, true")).classes == ("0", "true")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 4", "Upgrade"),
        ('target = "play"', "", "needs `target`"),
        ('target = "play"', 'target = "sky"', "is the target"),
        ('["no", "yes"]', "[]", "no classes"),
        ('["no", "yes"]', '"no"', r"Expected `array`.*classes"),
        ('"no"', '"?"', "cannot be a class"),
        ('"sun"', '"rain"', '"rain" is listed twice'),
        ('"sun"', '" "', "is empty"),
        ('"sun"', '"na"', "is in `missing`"),
        ('"age"', '"sky"', "listed twice among the attributes"),
        ("cuts =", 'type = "category"\ncuts =', "has cuts, so its type"),
        ("cuts =", "range = [9, 1]\ncuts =", "least and its greatest"),
        ("other =", "codes = [1]\nother =", "one for each value"),
        ("other =", 'type = "colour"\nother =', "colour"),
        ("cuts", "cut", "unknown field `cut`"),
        ("0, 17.5", "17.5, 0", "rising order"),
        ("17.5", "nan", "finite"),
        ("17.5", "9" * 400, "list of numbers"),
        ("17.5", '"17"', "list of numbers"),
        ('other = "rare"', 'other = "x"', "`other` must be one of"),
        ('"sun"', "[" * 5000, "nested too deeply"),
        ("format", "a." * 200_000 + "a", "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_file(load, old, new, message):
    with pytest.raises(InputError, match=message) as caught:
        load(FILE.replace(old, new))
    assert "s.toml" in str(caught.value)


def test_limits():
    with pytest.raises(InputError, match="limit is 1,000"):
        Attribute("a", tuple(map(str, range(MAX_VALUES + 1))))
    with pytest.raises(InputError, match="limit is 1,000"):
        Schema("t", ("a",), tuple(Attribute(str(n), ("x",)) for n in range(MAX_ATTRIBUTES + 1)))


def test_a_damaged_file_is_refused_or_is_a_sound_schema(load, tmp_path):
    rng = random.Random(0)
    bits = [*'[]{}"=,.\n\\#', "1", "true", "inf", "[[attribute]]", "1979-05-27", "{a=1}", "[]", ""]
    refused = 0
    for _ in range(600):
        start = rng.randrange(len(FILE))
        try:
            schema = load(FILE[:start] + rng.choice(bits) + FILE[start + rng.randrange(8) :])
        except InputError:
            refused += 1
        else:
            schema.save(tmp_path / "again.toml")
            assert Schema.load(tmp_path / "again.toml") == schema
    assert 300 < refused < 600
