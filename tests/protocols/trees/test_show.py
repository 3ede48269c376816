import shutil
from xml.etree import ElementTree

import pytest

from mpc import InputError
from protocols.schema.attribute import Attribute
from protocols.schema.schema import Schema
from protocols.trees.nodes import Leaf, Split
from protocols.trees.picture import dot_source, draw
from protocols.trees.tree import Tree

SKY, WIND = Attribute("Sky", ("Fog", "Rain", "Sun")), Attribute("Wind", ("Strong", "Weak"))
RAIN = Split("Wind", {"Strong": Leaf("No"), "Weak": Leaf("Yes")})
TREE = Tree(
    Schema("Play", ("No", "Yes"), (SKY, WIND)),
    Split("Sky", {"Fog": Leaf("Yes"), "Rain": RAIN, "Sun": Leaf("Yes")}),
)


def tree_of(texts):
    schema = Schema("y", texts, (Attribute(texts[0], texts),))
    return Tree(schema, Split(texts[0], {text: Leaf(text) for text in texts}))


def test_text_has_wekas_layout():
    assert TREE.text().split("\n") == [
        "Sky = Fog: Yes",
        "Sky = Rain",
        "|  Wind = Strong: No",
        "|  Wind = Weak: Yes",
        "Sky = Sun: Yes",
    ]
    assert TREE.text(max_depth=1) == "Sky = Fog: Yes\nSky = Rain: … 2 leaves\nSky = Sun: Yes"


def test_rules():
    assert TREE.rules().split("\n") == [
        "IF Sky = Fog THEN Play = Yes",
        "IF Sky = Rain AND Wind = Strong THEN Play = No",
        "IF Sky = Rain AND Wind = Weak THEN Play = Yes",
        "IF Sky = Sun THEN Play = Yes",
    ]


def test_text_cannot_steer_a_terminal_or_forge_a_line():
    tree = tree_of(("\x1b[2J", "a\nb", "\u202ec"))
    for text in (tree.text(), tree.rules()):
        assert [line.isprintable() for line in text.split("\n")] == [True] * 3


def test_leaves_of_one_class_share_an_arrow():
    source = dot_source(TREE)
    assert ('[label="Fog, Sun"]' in source, source.count("->")) == (True, 4)
    assert "Wind\\n… 2 leaves" in dot_source(TREE, max_depth=1)


def test_too_large_a_picture_is_refused(monkeypatch):
    monkeypatch.setattr("protocols.trees.picture.MAX_DRAWN_BOXES", 4)
    with pytest.raises(InputError, match="`depth=`"):
        draw(TREE, "svg")


def test_without_graphviz_the_error_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="install"):
        draw(TREE, "svg")


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_text_stays_text_in_a_picture():
    pytest.importorskip("graphviz")
    texts = ("<b>x</b>", '"]; a -> b', "\\N\\", "&lt; &", "{a|b}", "é 房", "<=50K", "&#65;")
    picture = ElementTree.fromstring(draw(tree_of(texts), "svg"))
    drawn = {element.text for element in picture.iter("{http://www.w3.org/2000/svg}text")}
    assert drawn == {*texts, "Predicts y"}
    assert draw(TREE, "png").startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("labels", "arrows"),
    [
        ("aabab", ["up to 2, over 3", "over 2 up to 3, ?"]),
        ("aaaab", ["any number", "?"]),
    ],
)
def test_neighbouring_bins_on_one_arrow_are_one_range(labels, arrows):
    number = Attribute.binned("n", [1, 2, 3], ["?"])
    root = Split("n", dict(zip(number.values, map(Leaf, labels), strict=True)))
    source = dot_source(Tree(Schema("y", ("a", "b"), (number,)), root))
    assert [line.split('"')[1] for line in source.split("\n") if "->" in line] == arrows
