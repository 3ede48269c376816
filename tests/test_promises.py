"""Programs and files that were made with one release keep working in every later one.

stored/api.txt has a line for each public name, parameter and option. Running this module adds the
new ones; no line may ever go.
"""

import dataclasses
import importlib
import inspect
import re

import click
import polars as pl

from protocols.id3 import Schema, Tree
from scripts.main import main
from tests.support import ROOT
from transport.keys import Key
from transport.parties import Address, find_routes

STORED = ROOT / "tests" / "stored"
MODULES = ["mpc", "mpc.cli", "mpc.files", "mpc.testing"]
MODULES += [f"protocols.{name}" for name in ("argmin", "id3", "linkage", "tables", "xlnx")]
MADE_BY_THE_LIBRARY = {"Circuit", "Column", "Cost", "Event", "Launcher", "Protocol", "Run"}
MADE_BY_THE_LIBRARY |= {"Secret", "Session", "Shares", "Table", "Type"}


def documented():
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    return set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`.*?`", text, re.S))))


def parameters(name, function):
    for position, p in enumerate(inspect.signature(function).parameters.values()):
        is_named = p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD)
        place = p.kind.name.lower() if is_named or p.kind == p.VAR_POSITIONAL else position
        yield f"{name}({p.name}) {place}" + ("" if p.default is p.empty else f" = {p.default!r}")


def python_api():
    words = documented()
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            assert name in words, f"{module.__name__}.{name} is public, and not in the docs"
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path
            if inspect.isfunction(inspect.unwrap(value)):
                yield from parameters(path, value)
            if not inspect.isclass(value) or issubclass(value, Exception | click.Command):
                continue
            if name not in MADE_BY_THE_LIBRARY:
                yield from parameters(path, value)
            fields = (
                [f.name for f in dataclasses.fields(value)]
                if dataclasses.is_dataclass(value)
                else []
            )
            for member in (m for m in {*dir(value), *fields} if m in words and m[0] != "_"):
                yield f"{path}.{member}"
                method = getattr(value, member, None)
                if inspect.isfunction(method) or inspect.ismethod(method):
                    yield from parameters(f"{path}.{member}", method)


def commands(path, command):
    for parameter in command.params:
        yield from (f"{path} {spelling}" for spelling in parameter.opts)
        yield from (
            f"{path} {parameter.opts[-1]} {c}" for c in getattr(parameter.type, "choices", ())
        )
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(f"{path} {name}", command.get_command(context, name))


def offered():
    return {*python_api(), *commands("$ mpc", main)}


def pinned():
    return set((STORED / "api.txt").read_text("utf-8").splitlines())


def test_the_public_names_and_signatures():
    assert not pinned() - offered(), "this would break programs that use it"
    assert not offered() - pinned(), "pin what is new with: python -m tests.test_promises"


def test_a_stored_key_and_parties_file():
    """The keys are the published ones of RFC 7748, section 6.1."""
    key = Key.load(STORED / "format-1/alice-key.toml")
    assert key.public.hex().startswith("8520f0098930a754")
    [route] = find_routes(STORED / "format-1/parties.toml", ["alice", "bob"], "alice", key)
    assert (route.peer, route.address, route.listens) == ("bob", Address("0.0.0.0", 7800), True)
    assert route.public_key.hex().startswith("de9edb7d7b7dc1b4")


def test_a_stored_schema_and_tree():
    schema, tree = (
        Schema.load(STORED / "format-1/schema.toml"),
        Tree.load(STORED / "format-1/tree.json"),
    )
    outlook, temperature = schema.attributes
    assert (schema.target, schema.classes, schema.missing) == ("Play", ("No", "Yes"), ("NA",))
    assert (outlook.values, outlook.other) == (("Rain", "Sunny", "rare", "?"), "rare")
    assert temperature.cuts == (10, 22.5)
    assert tree.schema == schema
    outlooks = ["Rain", "Sunny", "Sunny", "Sunny", "Sunny", "Fog", "NA"]
    rows = pl.DataFrame(
        {"Outlook": outlooks, "Température": [15, 10, 22.5, 23, None, 0, 15]}, strict=False
    )
    assert list(tree.predict(rows)) == ["No", "No", "Yes", "No", "Yes", "Yes", "No"]


if __name__ == "__main__":
    (STORED / "api.txt").write_text("\n".join(sorted(pinned() | offered())) + "\n", "utf-8")
