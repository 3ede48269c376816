import pytest

import mpc
from protocols.linkage import Settings, link, link_by_keys, link_without_matcher


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": float("nan")},
        {"threshold": 2},
        {"pairs": "all"},
        {"alphabet": "aa"},
        {"resample": False},
        {"method": "paper", "k": 10**6},
        {"method": "paper", "pairs": "close"},
        {"method": "sparsemap", "pool": 16, "k": 17},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(mpc.InputError):
        Settings(("name",), **options)


@pytest.mark.parametrize(
    ("method", "option", "remedy"),
    [
        ("keys", {"threshold": 0.9}, "scored"),
        ("keys", {"blocks": [["year"]]}, "scored"),
        ("scored", {"pairs": "all"}, "paper"),
        ("paper", {"sigma": 8}, "sparsemap"),
        ("paper", {"must_agree": ["1"]}, "keys"),
        ("sparsemap", {"n": 1}, "scored"),
    ],
)
def test_a_method_refuses_the_options_of_another(method, option, remedy):
    with pytest.raises(mpc.InputError, match=f"{method} has no `{min(option)}=`.*'{remedy}'"):
        Settings(("name",), method=method, **option)


def test_each_protocol_chooses_its_own_method_and_no_other():
    def method(protocol, name):
        return protocol.complete({"settings": Settings(("name",), method=name)})["settings"].method

    protocols = link_by_keys, link, link_without_matcher
    assert [method(each, None) for each in protocols] == ["keys", "scored", "scored"]
    for protocol, other in zip(protocols, ["scored", "keys", "keys"], strict=True):
        with pytest.raises(mpc.InputError, match="link_by_keys"):
            method(protocol, other)


def test_a_default_that_is_spelled_out_is_the_same_choice():
    spelled = Settings(("name",), method="paper", k=100, length=15, distance="osa", many=None)
    assert spelled.as_method("scored") == Settings(["name"], method="paper").as_method("scored")
