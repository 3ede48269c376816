import copy
import json
import pickle
import random

import polars as pl
import pytest

from mpc import InputError
from protocols.schema.attribute import Attribute
from protocols.schema.schema import MAX_ATTRIBUTES, Schema
from protocols.trees.nodes import Leaf, Split
from protocols.trees.picture import dot_source
from protocols.trees.tree import Tree

SCHEMA = Schema("y", ("no", "sí"), (Attribute("a", ("x", "?")), Attribute.binned("n", [1.5])))
BINS = Split("n", {"up to 1.5": Leaf("no"), "over 1.5": Leaf("sí")})
TREE = Tree(SCHEMA, Split("a", {"x": BINS, "?": Leaf("no")}))
FORMAT_1 = {
    "format": 1,
    "schema": {
        "target": "y",
        "classes": ["no", "sí"],
        "attribute": [{"name": "a", "values": ["x", "?"]}, {"name": "n", "cuts": [1.5]}],
    },
    "root": {
        "attribute": "a",
        "children": {
            "x": {
                "attribute": "n",
                "children": {"up to 1.5": {"label": "no"}, "over 1.5": {"label": "sí"}},
            },
            "?": {"label": "no"},
        },
    },
}
TEXT = json.dumps(FORMAT_1)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "t.json").write_text(text, encoding=encoding)
        return Tree.load(tmp_path / "t.json")

    return load


def test_a_file_is_read_in_any_layout(load, tmp_path):
    TREE.save(tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["root"] == FORMAT_1["root"]
    assert (
        load(json.dumps(FORMAT_1, indent=2, sort_keys=True, ensure_ascii=False), "utf-16") == TREE
    )
    assert load(json.dumps(FORMAT_1, sort_keys=True)).text() == TREE.text()


def test_a_tree_of_one_leaf(tmp_path):
    tree = Tree(SCHEMA, Leaf("no"))
    tree.save(tmp_path / "t.json")
    assert Tree.load(tmp_path / "t.json") == tree != TREE
    assert (tree.text(), tree.rules()) == (": no", "ALWAYS y = no")
    assert tree.predict(pl.DataFrame({"other": [1, 2]})) == ["no", "no"]


def chain(last):
    names = [f"c{n}" for n in range(MAX_ATTRIBUTES)]
    node = Leaf(last)
    for name in names:
        node = Split(name, {"on": node, "off": Leaf("no")})
    return Tree(Schema("y", ("no", "yes"), [Attribute(n, ("on", "off")) for n in names]), node)


def test_the_deepest_tree_needs_no_recursion(tmp_path):
    tree = chain("yes")
    tree.save(tmp_path / "t.json")
    assert Tree.load(tmp_path / "t.json") == tree != chain("no")
    assert pickle.loads(pickle.dumps(tree)) == copy.deepcopy(tree) == tree
    assert "Split('c999'" in repr(tree)
    assert len(tree.text().splitlines()) == dot_source(tree).count("->") == 2 * MAX_ATTRIBUTES
    frame = pl.DataFrame({attribute.name: ["on", "off"] for attribute in tree.schema.attributes})
    assert tree.predict(frame) == ["yes", "no"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a tree file"),
        ("[]", "one JSON object"),
        (TEXT[:-1], "not a tree file"),
        (TEXT + "{}", "trailing garbage"),
        ("[" * 100_000, "Nested too deeply"),
        (TEXT.replace('"format": 1', '"format": 99'), "Upgrade"),
        (TEXT.replace('"?": {', '"x": {'), "repeated"),
        (TEXT.replace('"?": {', '"z": {'), r"differs in: \?, z"),
        (TEXT.replace('"label": "no"', '"label": "maybe"'), "no class"),
        (TEXT.replace('"label": "no"', '"label": 1'), "wrong form: Expected `str`"),
        (TEXT.replace('"attribute": "n"', '"attribute": "b"'), "no attribute"),
        (TEXT.replace('"attribute": "n"', '"attribute": "n "'), "'n ' is no attribute"),
        (TEXT.replace('"attribute": "n"', '"attribute": "a"'), "twice"),
        (TEXT.replace('"y"', '"\\ud800"'), "Unicode"),
        (TEXT.replace('"y"', '"\\udc00"'), "not a tree file"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_file_is_refused(load, text, message):
    with pytest.raises(InputError, match=rf"t\.json.*{message}"):
        load(text)


def test_limits_and_an_unfinished_tree(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="one child for each"):
        Tree(SCHEMA, Split("a", {})).save(tmp_path / "t.json")
    monkeypatch.setattr("protocols.trees.nodes.MAX_NODES", 4)
    with pytest.raises(InputError, match="more than 4 nodes"):
        TREE.save(tmp_path / "t.json")
    assert not list(tmp_path.iterdir())


def test_a_file_of_too_many_values(load, monkeypatch):
    monkeypatch.setattr("protocols.trees.file._MAX_JSON_VALUES", 3)
    with pytest.raises(InputError, match="More than 3 values"):
        load("[1,2,3]")


def damaged(count):
    rng = random.Random(0)
    bits = [*'[]{}",: \\', "1", "-0.5e3", "null", "true", "[]", "{}", '"x"', "\\u12", ""]
    for _ in range(count):
        start = rng.randrange(len(TEXT))
        yield TEXT[:start] + rng.choice(bits) + TEXT[start + rng.randrange(6) :]


def test_what_is_not_json_is_refused(load):
    for text in damaged(1000):
        try:
            json.loads(text)
        except json.JSONDecodeError:
            with pytest.raises(InputError, match="not a tree file in JSON"):
                load(text)


def test_backslashes_and_emoji_survive_a_file(tmp_path):
    classes = ("😀", "\\ud800", "\\\\ud800", "\\😀", "\0a")
    tree = Tree(Schema("y", classes, SCHEMA.attributes), Leaf("😀"))
    tree.save(tmp_path / "t.json")
    assert Tree.load(tmp_path / "t.json") == tree


def with_one_value_replaced(rng):
    content = parent = copy.deepcopy(FORMAT_1)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not isinstance(parent[key], dict | list) or rng.random() < 0.3:
            parent[key] = rng.choice([None, True, 1, 1e308, "", "no", [], [[]], {}, {"label": []}])
            return json.dumps(content)
        parent = parent[key]


def test_a_damaged_file_is_refused_or_is_a_sound_tree(load, tmp_path):
    rng = random.Random(1)
    refused = 0
    for text in [*damaged(300), *(with_one_value_replaced(rng) for _ in range(300))]:
        try:
            tree = load(text)
        except InputError:
            refused += 1
        else:
            tree.save(tmp_path / "again.json")
            assert Tree.load(tmp_path / "again.json") == tree
    assert 300 < refused < 600
