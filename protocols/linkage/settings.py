"""The public choices of a linkage as a user gives them, and the method that they lead to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from mpc import InputError
from protocols.linkage.methods import METHODS, Embedding, Keys, Method, check_choice
from protocols.tables.text import Names, listing


@dataclass(init=False)
class Settings:
    """The kinds of the fields, and the options of a method. `Records.settings` is the usual way.

    Args:
        fields: Each field's kind.
        blocks: For each pass, the kinds of its parts.
        method: keys, scored, paper or sparsemap. By default it is keys for `link_by_keys`, and
            scored for the other protocols.
        options: As in methods.py. One that the method lacks is refused, and None means its default.

    Example:
        Settings(("name", "date"), method="paper", k=50, threshold=6)
    """

    fields: tuple[str, ...]
    blocks: tuple[tuple[str, ...], ...]
    method: str | None
    must_agree: tuple[str, ...]
    options: dict[str, Any]

    def __init__(
        self,
        fields: Sequence[str],
        blocks: Sequence[Sequence[str]] = (),
        method: str | None = None,
        *,
        must_agree: Sequence[str] = (),
        **options: Any,
    ) -> None:
        self.fields, self.blocks = tuple(fields), tuple(map(tuple, blocks))
        self.method, self.must_agree = method, tuple(must_agree)
        self.options = {name: value for name, value in sorted(options.items()) if value is not None}
        self.as_method(default="scored")  # which has every option of keys

    def as_method(self, default: str) -> Method:
        """The method with its options checked, and their defaults filled in."""
        name = self.method or default
        check_choice("`method=`", name, METHODS)
        lists = {"blocks": self.blocks, "must_agree": self.must_agree}
        options = {option: value for option, value in lists.items() if value} | self.options
        for option, value in options.items():
            if option not in METHODS[name].options():
                other = method_with(option)
                raise InputError(
                    f"The method {name} has no {spelled(option, value)}. Leave it out"
                    + (f", or choose `method={other!r}`." if other else ".")
                )
        return METHODS[name](fields=self.fields, **options)


def as_keys(settings: object) -> Keys:
    """The options of linkage by keys. No other method is run in its place."""
    if not isinstance(method := _as_method(settings, "keys"), Keys):
        raise InputError(
            f"link_by_keys has only the method keys. For {method.method}, use link, which trusts a "
            "matcher, or link_without_matcher, which compares all pairs."
        )
    return method


def as_embedding(settings: object) -> Embedding:
    """The options of a method that compares vectors."""
    if not isinstance(method := _as_method(settings, "scored"), Embedding):
        raise InputError("The method keys has a protocol of its own. Use link_by_keys.")
    return method


def _as_method(settings: object, default: str) -> Method:
    if isinstance(settings, Method):
        return settings
    if not isinstance(settings, Settings):
        raise InputError("The settings of a linkage must come from records.settings().")
    return settings.as_method(default)


def method_with(option: str) -> str | None:
    """The first method that has this option."""
    return next((name for name, each in METHODS.items() if option in each.options()), None)


def spelled(option: str, value: object) -> str:
    """An option as a message names it. Where its value chooses the flag, it has the value."""
    return f"`{option}={value!r}`" if option == "many" or value is False else f"`{option}=`"


def field_numbers(given: str | Iterable[str | int], columns: Sequence[str]) -> tuple[str, ...]:
    """The `must_agree` for fields that are given by their column, or by their number from 1 on."""
    numbers, names = set(), Names(columns)
    for each in [given] if isinstance(given, str) else map(str, given):
        found = [position + 1 for position in names.find(each)]
        if len(found) != 1 and not (each.isascii() and each.isdigit() and len(each) < 3):
            raise InputError(
                f"`must_agree=` has {each!r:.60}, and must name one of the fields "
                f"({listing(columns, 16)}), or give its number, from 1 on."
            )
        numbers.add(found[0] if len(found) == 1 else int(each))
    return tuple(map(str, sorted(numbers)))
