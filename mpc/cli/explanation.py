"""The page of `--explain`: a protocol's declaration, and what holds for every run like this one.

It follows from the options and the parties file, and never from a party's data.
"""

import inspect
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

from mpc.cli.flags import with_flags
from mpc.files import printable
from mpc.runtime.declaration import Declaration, texts
from mpc.runtime.parameters import shown_options
from mpc.runtime.party import Settings
from mpc.runtime.protocol import Protocol, blamed_on
from transport.parties import Parties, Party

NOT_SHOWN = "(not shown, since it can hold data)"
_WIDTH = 100

_UNDECLARED = (
    "The author has not declared this, and twoparty cannot tell it from the options. A party "
    "learns the sizes of the inputs, and all that the program reveals or sends to it. That can be "
    "another's whole input.",
    "Before you approve it, have someone read the program. A run on made-up data with --report "
    "lists each line that opened something in that run.",
)
_ALWAYS_LEARNT = (
    "Every party also learns whether all chose the same options, whether another failed (not why), "
    "and the running time, which hints at the amount of data. A run that fails may already have "
    "disclosed some of the above."
)
_SEMI_HONEST = (
    "Every party runs the program unchanged and puts in its true data (the semi-honest model). One "
    "that does not can learn more, or falsify the result, without being noticed.",
    "Each party keeps its machine and its secret key safe. The software has had no outside audit.",
)
_CLUSTER = (
    "This party computes on a Dask cluster (--cluster). Its scheduler and workers hold this "
    "party's data and shares, and must be kept as safe as its own machine."
)
_STANDARD = (
    "Nobody can break standard cryptography: AES, hash functions and Diffie-Hellman. A large "
    "quantum computer could break the last."
)
_CRYPTOGRAPHY = {
    "lan": f"{_STANDARD} With --network lan, no other cryptography is relied on.",
    "wan": f"{_STANDARD} With --network wan, a large computation also relies on a less studied "
    'problem being hard, "learning parity with noise" (LPN). --network lan does without that.',
}
_CHECKED = (
    "This page comes from the program's own declaration. A run stops before any step that would "
    "show a party something undeclared. That the words describe each step rightly is not checked."
)


def version() -> str:
    return metadata.version("twoparty")


@dataclass(frozen=True)
class Setup:
    """Who runs a protocol, and how. `me` and `listed` are None in a local run."""

    protocol: Protocol[..., Any]
    settings: Settings
    me: str | None
    listed: Parties | None
    uses: Mapping[str, str] = field(default_factory=dict)
    """By role, what the command knows of a party's input and the protocol does not."""
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By heading, further sections of the command's own."""

    @property
    def relay(self) -> str | None:
        return self.listed.relay.url if self.listed and self.listed.relay else None

    def name(self, role: str) -> str:
        if self.listed is None:
            return role
        found = self.listed.name_for(role, self.protocol.parties)
        return role if found == role.lower() else found

    def party(self, role: str) -> Party | None:
        return None if self.listed is None else self.listed[self.name(role).lower()]

    def declaration(self, public: Mapping[str, Any]) -> Declaration | None:
        with blamed_on(None):
            return self.protocol.declaration(public)

    def options(self, public: Mapping[str, Any], declared: Declaration | None) -> dict[str, Any]:
        """Those in effect that the handshake shows a peer, and the names of the others."""
        shown, hidden = shown_options(self.protocol, public)
        for name in declared.ignores if declared else ():
            shown.pop(name, None)
        return {"--network": self.settings.network.name, **shown} | dict.fromkeys(hidden, NOT_SHOWN)


def explain(setup: Setup, public: Mapping[str, Any]) -> str:
    """The page for a run with these public parameters, which are complete."""
    declared = setup.declaration(public)
    said = declared or _undeclared(setup.protocol)
    chosen = setup.options(public, declared).items()
    options = (f"{name}={_written(value)}" for name, value in chosen if value is not None)
    sections = {
        "Purpose": [said.purpose],
        "Who takes part": [*_parties(setup), *_connection(setup)],
        "What data is used": list(_inputs(setup, said)),
        **(_learnt(declared, setup) if declared else {"What each party learns": _UNDECLARED}),
        "What no party is shown": texts(said.hidden),
        "What can still be worked out": [*texts(said.risks), _ALWAYS_LEARNT],
        "What is assumed": [
            *texts(said.assumes),
            *_SEMI_HONEST,
            *[_CLUSTER] * (setup.settings.cluster is not None),
            _CRYPTOGRAPHY[setup.settings.network.name],
        ],
        **setup.notes,
        "Options that are set": [", ".join(options)],
    }
    names = {f"{{{role}}}": setup.name(role) for role in setup.protocol.parties}

    def named(text: str) -> str:
        return re.sub(r"\{[\w-]+\}", lambda found: names.get(found[0], found[0]), text)

    parts = [paragraph(f"What a run of {setup.protocol.name} discloses (twoparty {version()})")]
    parts += [section(named(head), map(named, items)) for head, items in sections.items() if items]
    return "\n\n".join(parts + [paragraph(_CHECKED)] * bool(declared)) + "\n"


def section(heading: str, items: Iterable[str]) -> str:
    return "\n".join([heading, *(paragraph(item, "- ") for item in items)])


def paragraph(text: str, bullet: str = "") -> str:
    """No text from a user can start a line of its own, or steer a terminal."""
    return textwrap.fill(
        printable(" ".join(with_flags(text).split())),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _written(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).replace('"', "")


def _undeclared(protocol: Protocol[..., Any]) -> Declaration:
    described = inspect.getdoc(inspect.unwrap(protocol))
    return Declaration(
        f"In its author's words, which nothing checks: {described}"
        if described
        else "Its author has not described it.",
        [],
        hidden="Nothing can be promised without a declaration.",
    )


def _parties(setup: Setup) -> Iterator[str]:
    if not setup.listed:
        yield f"{_listing(setup.protocol.parties)}, all on this machine."
    for role in setup.protocol.parties:
        if party := setup.party(role):
            notes = ["this party"] * (role == setup.me)
            notes += [f"in the role {role}"] * (setup.name(role) != role)
            notes += [f"at {party.address}"] * bool(party.address and not setup.relay)
            yield ", ".join([f"{{{role}}}", *notes, f"public key {party.public_key.hex()}"])


def _connection(setup: Setup) -> Iterator[str]:
    sizes = "the times and sizes of messages, which can show numbers of records and of results"
    if setup.settings.simulates:
        yield "This is a simulation. It computes in the clear, so NOTHING BELOW IS PROTECTED."
    elif not setup.listed:
        yield (
            "Whoever runs this command holds every party's input and gets every party's result. "
            "What follows protects one organisation from another only in a run with --parties."
        )
    elif relay := setup.relay:
        onlookers = "any proxy" if relay.startswith("wss:") else "anyone"
        yield (
            f"Every party dials out to the relay at {relay}. Messages are encrypted from party to "
            "party, so the relay cannot read them or alter them unnoticed, but it can stop the "
            f"run. Its operator, and {onlookers} on the way, can see the parties' names, public "
            f"keys and IP addresses, and {sizes}."
        )
    else:
        yield (
            "They connect directly, encrypt all messages, and accept only these keys. Someone who "
            f"watches the network sees who talks, and {sizes}."
        )


def _inputs(setup: Setup, said: Declaration) -> Iterator[str]:
    users: dict[str, list[str]] = {}
    for role in [setup.me] if setup.me else setup.protocol.parties:
        given = " ".join(uses[role] for uses in (said.uses, setup.uses) if role in uses)
        users.setdefault(given or "The input that it gives to the program.", []).append(role)
    return (f"{_listing(roles)}: {given}" for given, roles in users.items())


def _learnt(declared: Declaration, setup: Setup) -> dict[str, list[str]]:
    """A section for each group of parties that learn the same."""
    sections: dict[str, list[str]] = {}
    for each in declared.learns:
        who = [role for role in setup.protocol.parties if role in texts(each.who)]
        heading = f"What {_listing(who)} {'learns' if len(who) == 1 else 'each learn'}"
        sections.setdefault(heading, []).append(each.what)
    for role in setup.protocol.parties:
        if not any(role in texts(each.who) for each in declared.learns):
            sections[f"What {{{role}}} learns"] = ["Nothing is opened to it."]
    return sections


def _listing(roles: Iterable[str]) -> str:
    *others, last = (f"{{{role}}}" for role in roles)
    return f"{', '.join(others)} and {last}" if others else last
