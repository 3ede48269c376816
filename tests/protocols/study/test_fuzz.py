"""Damaged and outsize studies, expressions and formulas: each is read, or is an `InputError`."""

import contextlib
import os
import random
import re

import pytest

import mpc
from protocols.frames.expressions import MAX_DEPTH
from protocols.study import load_study, parse_study
from tests.protocols.study.samples import BOOST, FITS, HEAD, TABLE

TRIES = 60 * int(os.environ.get("TWOPARTY_FUZZ", "1"))
TREES = f'[[analysis]]\nname = "t"\nkind = "boost"\ntarget = "ill"\nuse = ["age", "arm"]\n{BOOST}\n'
VALUES = [
    *(
        [
            "0",
            "-1",
            "1.5",
            "1e999",
            "nan",
            "true",
            "99999999999999999999",
            "2020-01-01",
            "[]",
            "{}",
            "[[1]]",
            "[1,'a']",
            "{a=1}",
        ]
    ),
    *['""', '"age"', '"ill"', '"icd"', '["age"]', '["days", "days"]', '"\\u0000"', '"1 +"'],
]
ATOMS = [
    "age",
    "arm",
    "icd",
    "ill",
    "days",
    "first",
    "entered",
    "admitted",
    "linked",
    "NULL",
    "true",
    "0",
    "1",
    "-2.5",
    "1e308",
    "'usual'",
    "''",
    "*",
]
ATOMS += ["DATE '2020-01-31'", "'2020-13-01'", "9" * 40]
SHAPES = [
    *(
        f"({{}} {sign} {{}})"
        for sign in ["+", "-", "*", "/", "**", "=", "<>", "<", "AND", "OR", "LIKE", "||", "%", "IS"]
    ),
    *(
        f"{name}({{}})"
        for name in [
            "-",
            "NOT",
            "abs",
            "floor",
            "ln",
            "exp",
            "sqrt",
            "count",
            "sum",
            "avg",
            "min",
            "bool_or",
            "f",
        ]
    ),
    *(f"{name}({{}}, {{}})" for name in ("coalesce", "least", "max", "ln", "count")),
    "CASE WHEN {} THEN {} ELSE {} END",
    "CASE {} WHEN {} THEN {} END",
    "({} IN ({}, {}))",
    "({} BETWEEN {} AND {})",
    "min({}) FILTER (WHERE {})",
    "CAST({} AS int)",
    "(SELECT {})",
]
OF_FORMULAS = [
    *(f"{{}} {sign} {{}}" for sign in ["+", "+", "*", ":", "-", "/", "^", "**", "~", "|", "%in%"]),
    *(f"{name}({{}})" for name in ("", "I", "C", "log", "np.exp", "poly", "__import__")),
    *("C({}, {})", "`{}`", "{{{}}}"),
]


def nested(rng, shapes, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(ATOMS)
    return rng.choice(shapes).format(*(nested(rng, shapes, depth - 1) for _ in range(3)))


def deriving(expression):
    return HEAD.replace('twice = "2 * age"', f'twice = "{expression}"')


def fitting(formula):
    return f'{HEAD}[[analysis]]\nname = "a"\nkind = "linear"\nformula = "{formula}"'


def with_other_values(rng):
    lines = (HEAD + TABLE + FITS + TREES).splitlines()
    for _ in range(rng.choice([1, 1, 2])):
        at = rng.randrange(len(lines))
        signs = [each.end() for each in re.finditer(r"\w = ", lines[at])]
        if signs and rng.random() < 0.8:
            start = lines[at][: rng.choice(signs)]
            lines[at] = start + rng.choice(VALUES) + "}" * (start.count("{") - start.count("}"))
        else:
            lines[at] = rng.choice(["", rng.choice(lines), lines[at][:-1]])
    return "\n".join(lines)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        with_other_values,
        lambda rng: deriving(nested(rng, SHAPES, rng.randint(1, 3))),
        lambda rng: fitting(f"days ~ {nested(rng, OF_FORMULAS, rng.randint(1, 3))}"),
    ],
    ids=["entries", "expressions", "formulas"],
)
def test_fuzzed_studies(make):
    read = 0
    for seed in range(TRIES):
        text = make(random.Random(seed))
        print(seed)
        with contextlib.suppress(mpc.InputError):
            read += bool(parse_study(text))
    assert 0 < read < TRIES


def test_an_expression_may_be_as_deep_as_its_limit():
    assert parse_study(deriving("age" + " + 1" * (MAX_DEPTH - 1))).derived
    assert parse_study(deriving("abs(" * 20 + "age" + ")" * 20)).derived


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (deriving("age" + " + 1" * MAX_DEPTH), "nested too deeply"),
        (deriving("age" + "+1" * 4000), "nested too deeply"),
        (deriving("(" * 4000 + "age" + ")" * 4000), "cannot be read|nested too deeply"),
        (deriving(f"age IN ({'1, ' * 4000}1)"), "up to 10,000 characters"),
        (deriving("age ** 17"), "16"),
        (fitting("days ~ " + ":".join(["(age + arm + ill)"] * 40)), "too many"),
        (fitting("days ~ " + " * ".join(f"I(age + {n})" for n in range(40))), "too many"),
        (fitting("days ~ (age + arm + first + entered + ill) ** 99999999"), "too many"),
        (HEAD + "x = " + "[" * 50_000 + "]" * 50_000, "nested"),
        (HEAD + "#" * 200_000, "200,000"),
    ],
    ids=range(10),
)
def test_what_passes_a_limit_is_refused(text, message, tmp_path):
    (tmp_path / "study.toml").write_text(text, "utf-8")
    with pytest.raises(mpc.InputError, match=message):
        load_study(tmp_path / "study.toml")
