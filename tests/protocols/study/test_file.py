"""A mistake in a study names its line, and two copies are equal if they mean the same."""

import contextlib
import random

import pytest

import mpc
from protocols.study import load_study, parse_study, run_study
from tests.support import ROOT, mutated

EXAMPLE = (ROOT / "examples/study/study.toml").read_text()


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("title =", "titel =", 'Did you mean "title"?'),
        ("[derive]", "[derived]", 'Did you mean "derive"?'),
        ("born:date", "born:dat", 'Did you mean "date"?'),
        ("born:date", "born", "COL:KIND"),
        ("born:date", "given:text", "count twice"),
        ('cohort = "alice"', 'cohort = "alise"', 'Did you mean "alice"?'),
        ("repeated = true", "repeats = true", 'Did you mean "repeated"?'),
        ("repeated = true", 'repeated = "yes"', "true or false"),
        ('"number", range = [0, 120]', '"numbre"', 'Did you mean "number"?'),
        ("range = [0, 120]", "rnage = [0, 120]", 'Did you mean "range"?'),
        ("range = [0, 120]", "range = [120, 0]", "least and its greatest"),
        ("range = [0, 120]", "range = 120", "least and its greatest"),
        ('{ values = ["F", "M"] }', '"category"', "Declare"),
        ('{ values = ["F", "M"] }', '{ type = "category" }', "needs `values`"),
        ('["F", "M"]', '["F", "F"]', "twice"),
        ("bmi = {", "Age = {", "twice"),
        ("bmi = {", "linked = {", "who is in both files"),
        ("admitted <= entered", "admitted <= enterd", "entered"),
        ("(coalesce(stroke_on, last_seen)", "(coalesce(stroke_on, last_seen", "expression"),
        ("stroke = ", "age = ", "already"),
        ('"earlier > 0"', '"erlier > 0"', "earlier"),
        ('"earlier > 0"', '"earlier > 0) OR (age > 1"', "expression"),
        ('"earlier > 0"', '"admitted > entered"', "aggregate"),
        ('kind = "cox"', 'kind = "coxx"', 'Did you mean "cox"?'),
        ('kind = "cox"', 'knid = "cox"', 'Did you mean "kind"?'),
        ('kind = "cox"', 'kind = "bost"', 'Did you mean "boost"?'),
        ("formula =", "formular =", 'Did you mean "formula"?'),
        ("smoking + sex", "smokng + sex", "smoking"),
        ('["age", "sex", "bmi", "stroke"]', '[\n"age",\n"bim"]', "bmi"),
        ('["age", "sex", "bmi", "stroke"]', '"age"', "a list"),
        ('name = "main"', 'name = "../main"', "letters"),
        ('name = "main"', 'name = "Curves"', "taken"),
        ('name = "main"', 'name = "flow"', "taken"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_mistake_names_its_line_and_the_right_word(right, wrong, words, line_end):
    line = EXAMPLE[: EXAMPLE.index(right)].count("\n") + 1
    with pytest.raises(mpc.InputError) as caught:
        parse_study(EXAMPLE.replace(right, wrong, 1).replace("\n", line_end), "s.toml")
    assert str(caught.value).startswith(f"s.toml, line {line}: ")
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("entry", "heading"), [("cohort", "[link]"), ('id = "pid"', "[bob]"), ("reason", "[[exclude]]")]
)
def test_an_absent_entry_is_blamed_on_its_heading(entry, heading):
    line = EXAMPLE.splitlines().index(heading) + 1
    with pytest.raises(mpc.InputError, match=f"line {line}: .* needs `{entry.split()[0]}`"):
        parse_study(EXAMPLE.replace(f"\n{entry}", f"\n# {entry}"))


def test_an_analysis_needs_double_brackets():
    with pytest.raises(mpc.InputError, match=r"line 3: .* double brackets"):
        parse_study('[columns]\nage = { type = "number" }\n[analysis]\nname = "x"')


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(mpc.InputError, match="Upgrade"):
        parse_study(EXAMPLE.replace("format = 1", "format = 2"))


def test_comments_layout_and_encoding_mean_nothing(tmp_path):
    age = 'age = { type = "number", range = [0, 120] }\n'
    other = EXAMPLE.replace(age, "").replace(
        "[bob]", '[alice.columns.age]\nrange = [0.0, 120] # years\ntype = "number"\n[bob]'
    )
    other = other.replace('"earlier > 0"', '"""\n  earlier -- or later?\n  > 0\n"""')
    (tmp_path / "s.toml").write_text(other, "utf-16", newline="\r\n")
    assert load_study(tmp_path / "s.toml") == parse_study(EXAMPLE)
    assert parse_study(EXAMPLE.replace("'I63%'", "'I63  %'")) != parse_study(
        EXAMPLE.replace("'I63%'", "'I63 %'")
    )


def test_each_holder_may_have_its_own_names_and_both_the_same_column():
    text = EXAMPLE.replace("given:name", "given=first name:name")
    text = text.replace("icd = {", 'sex = { values = ["F", "M"] }\nicd = {')
    text = text[: text.index("[[analysis]]")].replace("earlier > 0", "alice.sex = 'F'")
    study = parse_study(text)
    assert [each.fields[0] for each in study.link.holders.values()] == [
        "given:name",
        "first name:name",
    ]
    assert {"alice:sex", "bob:sex"} <= {each.name for each in study.columns}


def test_any_change_is_refused_or_sound(tmp_path):
    rng = random.Random(1)
    junk = ["1", "true", '""', '"x"', "[]", "[[]]", "{}", "[1, 2]", '["age"]', "nan", "2020-01-01"]
    for _ in range(200):
        lines = EXAMPLE.splitlines()
        at = rng.choice([i for i, line in enumerate(lines) if " = " in line])
        cut = rng.choice([i for i in range(len(lines[at])) if lines[at].startswith(" = ", i)])
        lines[at] = f"{lines[at][:cut]} = {rng.choice(junk)}" + " }" * lines[at][:cut].count("{")
        text = "\n".join(lines).encode() if rng.random() < 0.6 else mutated(rng, EXAMPLE.encode())
        (tmp_path / "s.toml").write_bytes(text)
        with contextlib.suppress(mpc.InputError):
            assert run_study.declaration({"study": load_study(tmp_path / "s.toml")}).learns
