"""A protocol: one function that every party runs, and the names of those parties."""

import contextlib
import functools
import importlib
import importlib.util
import inspect
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, ParamSpec, TypeVar, overload

from mpc.runtime.declaration import Declaration, texts
from transport.errors import Error, InputError, ProtocolError
from transport.parties import NAME

P = ParamSpec("P")
R = TypeVar("R")

Declares = Declaration | Callable[..., Declaration] | None
Converters = Mapping[str, Callable[[Any], Any]] | Callable[..., Mapping[str, Any]] | None

_RESERVED = ("public", "processes", "timeout", "options")


@dataclass(frozen=True)
class Prepared:
    """What `Protocol.prepare` returns: an input that its protocol will not prepare again."""

    protocol: str
    value: Any = field(repr=False)


class Protocol(Generic[P, R]):
    """What `@mpc.protocol` makes. Inside another protocol, call it as the plain function."""

    def __init__(
        self,
        function: Callable[P, R],
        parties: tuple[str, ...],
        name: str,
        declares: Declares = None,
        prepares: Callable[..., Any] | None = None,
        converts: Converters = None,
    ) -> None:
        functools.update_wrapper(self, function)
        self.parties = parties
        self.name = name
        self.is_bundled = _is_ours(getattr(inspect.getmodule(function), "__file__", None) or "")
        self._is_unchecked = self.is_bundled and function.__module__.startswith("protocols.")
        self._function = function
        self._declares = declares
        self._prepares = prepares
        self._converts = converts or {}
        parameters = inspect.signature(function).parameters.values()
        self._public = [p for p in parameters if p.kind == p.KEYWORD_ONLY]
        self._positional = [p for p in parameters if p.kind != p.KEYWORD_ONLY]
        if len(self._positional) not in (1, 2) or any(
            p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in self._positional
        ):
            raise InputError(
                f"{name} must take the session and at most one private input. Public parameters "
                f"come after a `*`, as in def {name}(s, value, *, bits=32)."
            )
        if prepares and len(self._positional) == 1:
            raise InputError(f"{name} takes no private input, so it has none to prepare.")

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if args and not hasattr(args[0], "me"):
            raise InputError(
                f"{self.name} takes a session first. To start it, use mpc.run_local({self.name}, "
                f"{self.parties[0]}=..., {self.parties[1]}=...)."
            )
        given = inspect.signature(self._function).bind(*args, **kwargs)
        given.apply_defaults()
        given.arguments.update(self._converted(given.kwargs))
        if len(given.args) == 2:
            session, value = given.args
            prepared = self._prepare(value, session.me, given.kwargs)
            given.arguments[self._positional[1].name] = prepared.value
        # A bundled protocol's ranges follow from its public bounds, and its tests check them.
        with given.args[0].unchecked() if self._is_unchecked else contextlib.nullcontext():
            return self._function(*given.args, **given.kwargs)

    def __repr__(self) -> str:
        return f"<protocol {self.name} between {', '.join(self.parties)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process finds the protocol by name, in its module or else in its file."""
        module, name = self._function.__module__, self._function.__qualname__
        path = getattr(sys.modules.get(module), "__file__", None)
        if path is None or not os.path.isfile(path) or "<" in name:
            raise InputError(
                f"To run in processes, {self.name} must be defined at the top level of a file. In "
                "a notebook or inside a function, leave out processes=True."
            )
        return _find, (module, name, path)

    def check_party(self, name: str) -> None:
        if name not in self.parties:
            group = "public" if name in [p.name for p in self._public] else "options"
            hint = f" Write {group}={{{name!r}: ...}}." * (group == "public" or name == "overflow")
            raise InputError(
                f"{self.name} has no party {name!r}, only {', '.join(self.parties)}.{hint}"
            )

    def complete(self, public: Mapping[str, Any] | None) -> dict[str, Any]:
        """All public parameters, with the defaults filled in."""
        given, names = dict(public or {}), [p.name for p in self._public]
        for name in given:
            if name not in names:
                has = ", ".join(names) or "none"
                raise InputError(f"{self.name} has no public parameter {name!r}. It has: {has}.")
        for p in self._public:
            if given.setdefault(p.name, p.default) is p.empty:
                raise InputError(f"{self.name} needs a value for the public parameter {p.name!r}.")
        return {name: given[name] for name in names} | self._converted(given)

    def _converted(self, public: Mapping[str, Any]) -> dict[str, Any]:
        if callable(self._converts):
            return dict(self._converts(**public))
        return {name: convert(public[name]) for name, convert in self._converts.items()}

    def declaration(self, public: Mapping[str, Any] | None = None) -> Declaration | None:
        """What it says that each party learns with these public parameters, if it says so."""
        if self._declares is None:
            return None
        declares = self._declares
        declared = declares(**self.complete(public)) if callable(declares) else declares
        if not isinstance(declared, Declaration):
            raise InputError(
                f"{self.name} must declare an mpc.Declaration, or a function of its public "
                "parameters that returns one."
            )
        for role in [*declared.uses, *(r for each in declared.learns for r in texts(each.who))]:
            self.check_party(role)
        return declared

    def prepare(self, value: object, me: str, /, **public: Any) -> Prepared:
        """Do now what `prepares` does for the party `me`. The protocol takes the result as its
        input, with the same public parameters.

        A protocol that calls another uses this in its own `prepares`:

            def prepare(rows, me, *, schema):
                return train.prepare(rows, me, schema=schema)
        """
        last = self._positional[-1]
        if len(self._positional) == 1 and value is not None:
            raise InputError(f"{self.name} takes no private input.")
        if value is None and last.default is not last.empty:
            value = last.default
        return self._prepare(value, me, self.complete(public))

    def _prepare(self, value: object, me: str, public: Mapping[str, Any]) -> Prepared:
        if not isinstance(value, Prepared):
            prepared = self._prepares(value, me, **public) if self._prepares else value
            return Prepared(self.name, prepared)
        if value.protocol != self.name:
            raise InputError(f"This input was prepared for {value.protocol}, not {self.name}.")
        return value

    def start(self, session: object, prepared: Prepared, public: Mapping[str, Any]) -> R:
        """Call the function as a runner does, whether or not it takes a private input."""
        call: Callable[..., R] = self
        return call(*[session, prepared][: len(self._positional)], **public)


@overload
def protocol(
    *parties: str, name: str | None = None, declares: Declares = None, converts: Converters = None
) -> Callable[[Callable[P, R]], Protocol[P, R]]: ...
@overload
def protocol(
    *parties: str,
    name: str | None = None,
    declares: Declares = None,
    prepares: Callable[..., Any],
    converts: Converters = None,
) -> Callable[[Callable[..., R]], Protocol[..., R]]: ...
def protocol(
    *parties: str,
    name: str | None = None,
    declares: Declares = None,
    prepares: Callable[..., Any] | None = None,
    converts: Converters = None,
) -> Callable[[Callable[..., R]], Protocol[..., R]]:
    """Declare a function as a protocol between the named parties.

    Its first parameter is the session, and its second this party's private input. Keyword-only
    parameters are public: the handshake checks that all parties hold the same, and the same `name`.
    It shows the peer only numbers, booleans and fixed choices, such as those of a `Literal`.

    `declares` says what each party learns: a `Declaration`, or a function of the public parameters
    that returns one. `--explain` prints it, and a run that would open more is stopped.

    `prepares(value, me, **public)` turns a party's private input into what the function gets. It
    runs before the party connects, so no peer can time it, and a bad input stops the run there:

        def count(rows, me, *, values):
            return [rows.count(value) for value in values]

        @mpc.protocol("alice", "bob", prepares=count)
        def pooled_counts(s, counts, *, values):
            return s.reveal(s.shares(counts))

    `converts` has a function for each public parameter that can be given in several forms, as in
    {"values": sorted}. The parties compare what it returns, which it must leave unchanged. Where
    one depends on another, it is one function of them all, which returns those to replace.
    """
    if len(parties) < 2 or not all(isinstance(party, str) for party in parties):
        raise InputError('Name at least two parties, as in @mpc.protocol("alice", "bob").')
    for party in parties:
        if not NAME.fullmatch(party) or party.lower() in (*_RESERVED, "format"):
            raise InputError(
                f"A party cannot be named {party!r}. Use up to 40 letters, digits, - and _, and "
                f"none of {', '.join(_RESERVED)} or format."
            )
    if len({party.lower() for party in parties}) < len(parties):
        raise InputError("Each party needs a name of its own, whatever the letter case.")
    return lambda function: Protocol(
        function, parties, name or function.__name__, declares, prepares, converts
    )


def checked(candidate: object) -> Protocol[..., Any]:
    if not isinstance(candidate, Protocol):
        name = getattr(candidate, "__name__", type(candidate).__name__)
        raise InputError(f'{name} is not a protocol. Put @mpc.protocol("alice", "bob") above it.')
    return candidate


def load_module(path: str, name: str) -> Any:
    """Import a file as Python would run it: with the modules beside it in reach."""
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    spec = importlib.util.spec_from_file_location(name, os.path.abspath(path))
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file. Its name must end in .py.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _find(module: str, name: str, path: str) -> Any:
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError:
        found = load_module(path, module)
    return functools.reduce(getattr, name.split("."), found)


@contextlib.contextmanager
def blamed_on(party: str | None) -> Iterator[None]:
    """Make any exception an `Error` that names the party and the author's line."""
    try:
        yield
    except Error as error:
        error.party = error.party or party
        error.location = error.location or _location(error)
        raise
    except (Exception, SystemExit) as cause:
        wrapped = ProtocolError(f"{type(cause).__name__}: {cause}")
        wrapped.party, wrapped.location = party, _location(cause)
        raise wrapped from cause


def _location(error: BaseException) -> str | None:
    """The innermost line that is neither twoparty's nor a library's."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if place := authors_line(frame.f_code.co_filename, line):
            return place
    return None


def authors_line(path: str, line: int) -> str | None:
    """A place in the code as a message names it, or None if it is twoparty's or a library's."""
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    is_authors = (
        os.path.isabs(path) and not _is_ours(path) and not path.startswith(tuple(libraries))
    )
    return f"{path}, line {line}" if is_authors else None


def _is_ours(path: str) -> bool:
    root = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    packages = ("mpc", "protocols", "scripts", "_twoparty_scripts", "transport")
    return path.startswith(tuple(os.path.join(root, name, "") for name in packages))
