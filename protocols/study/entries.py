"""The tables of a study file, read so that each mistake names its line and the nearest word."""

import bisect
import contextlib
import difflib
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from mpc import InputError
from protocols.tables.text import listing, quoted, tidy

_LOOKS: dict[object, str] = {
    str: "a text in quotes",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    dict[str, tuple[float, ...]]: "a table of lists of numbers, such as { age = [40, 60] }",
    tuple[str, ...]: 'a list of texts, such as ["age", "sex"]',
    tuple[float, ...]: "a list of numbers, such as [1, 2.5]",
    tuple[str | bool | int | float, ...]: 'a list, such as [999, "n/a"]',
    dict[str, str]: 'a list of values, or a table of codes such as { 1 = "never" }',
    dict[str, Any]: "a table",
    list[dict[str, Any]]: "a list of tables, each under a heading in double brackets",
}
_OPTION = re.compile(r"`([a-z][a-z_]*)=`")


class Mistake(InputError):
    """A fault of the study file that already names its place."""


@dataclass(frozen=True)
class Entries:
    """One table of the TOML `text`, which the keys and indices in `path` lead to."""

    source: str
    text: str
    content: dict[str, Any]
    path: tuple[str | int, ...] = ()

    def __contains__(self, key: str) -> bool:
        return key in self.content

    def allow(self, keys: Collection[str], what: str) -> None:
        """Refuse any other entry, which would be ignored silently. `what` names this table."""
        for key in self.content:
            if key not in keys:
                raise self.mistake(f"{what} has no entry {quoted(key)}. {nearest(key, keys)}", key)

    def get(self, key: str, type: Any, default: Any = None) -> Any:
        """An entry as one of the types in `_LOOKS`."""
        if key not in self.content:
            return default
        try:
            value = msgspec.convert(self.content[key], type)
        except msgspec.ValidationError:
            raise self.mistake(f"`{key}` must be {_LOOKS[type]}.", key) from None
        if isinstance(value, str) and not tidy(value):
            raise self.mistake(f"`{key}` is empty.", key)
        return value

    def need(self, key: str, type: Any, what: str) -> Any:
        """As `get`, for an entry without a default. `what` names this table."""
        if key not in self.content:
            raise self.mistake(f"{what} needs `{key}`, which is {_LOOKS[type]}.")
        return self.get(key, type)

    def choice(self, key: str, words: Collection[str], what: str) -> str:
        """An entry that must be one of `words`."""
        if key not in self.content:
            raise self.mistake(f"{what} needs `{key}`, which is one of {listing([*words])}.")
        word: str = self.get(key, str)
        if word not in words:
            raise self.mistake(f"`{key}` cannot be {quoted(word)}. {nearest(word, words)}", key)
        return word

    def table(self, key: str) -> "Entries":
        """The table under `key`, or an empty one."""
        return replace(self, content=self.get(key, dict[str, Any], {}), path=(*self.path, key))

    def tables(self, key: str) -> list["Entries"]:
        """The tables under the heading [[key]]."""
        found = enumerate(self.get(key, list[dict[str, Any]], []))
        return [replace(self, content=each, path=(*self.path, key, i)) for i, each in found]

    def mistake(self, message: str, key: str | None = None) -> Mistake:
        """The error for the entry `key`, or for this table as a whole."""
        line = _line_of(self.text, self.path if key is None else (*self.path, key))
        return Mistake(f"{self.source}{f', line {line}' if line else ''}: {message}")

    @contextlib.contextmanager
    def blamed(self, key: str | None = None) -> Iterator[None]:
        """Give an error in the block the line of `key`, or else of the entry that it speaks of."""
        try:
            yield
        except Mistake:
            raise
        except InputError as error:
            message = _OPTION.sub(r"`\1`", str(error))
            raise self.mistake(message, key or self._spoken_of(message)) from None

    def _spoken_of(self, message: str) -> str | None:
        """The entry whose key, or part of whose value, the message quotes first."""
        for key, text in re.findall(r'`(\w+)`|"([^"]+)"', message):
            if key in self.content:
                return str(key)
            for each, value in self.content.items():
                is_said = text and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", str(value))
                if is_said and each not in ("name", "title", "kind"):
                    return each
        return None


def nearest(word: str, words: Collection[str]) -> str:
    """A sentence with the one of `words` that was probably meant, or else with all of them."""
    spelt = {each.lower(): each for each in words}
    if close := difflib.get_close_matches(word.lower(), spelt, 1):
        return f"Did you mean {quoted(spelt[close[0]])}?"
    return f"Choose from: {listing([*words], most=20)}."


def _line_of(text: str, path: tuple[str | int, ...]) -> int | None:
    """The line on which an entry starts. tomllib keeps none, so it parses the file's beginnings."""
    lines = [f"{line}\n" for line in text.split("\n")]

    def has_started_by(line: int) -> bool:
        for end in range(line, len(lines) + 1):  # A value may go on over several lines.
            try:
                content: Any = tomllib.loads("".join(lines[:end]))
                for step in path:
                    content = content[step]
            except tomllib.TOMLDecodeError:
                continue
            except LookupError:
                return False
            return True
        return False

    found = bisect.bisect_left(range(len(lines) + 1), True, key=has_started_by)
    return found if found <= len(lines) and path else None
