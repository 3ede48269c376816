"""Which protocol a command line asks for. No mode ever stands in for one that discloses less."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import click

import mpc.cli
from protocols.linkage.methods import Keys
from protocols.linkage.settings import method_with, spelled


class Mode(enum.Enum):
    KEYS = enum.auto()
    ALL_PAIRS = enum.auto()
    MATCHER = enum.auto()


@dataclass(frozen=True)
class Request:
    """The flags of `mpc link run` that choose the protocol, and what it opens."""

    method: str | None
    matcher: bool
    no_matcher: bool
    hide_links: bool
    count_only: bool
    pad_to: int | None
    dry_run: bool

    def mode(self, launcher: mpc.cli.Launcher, options: Mapping[str, Any]) -> Mode:
        """`options` are those of the method that were given."""
        embeds = self.method not in (None, "keys")
        if self.matcher and self.no_matcher:
            raise click.UsageError("Give --matcher or --no-matcher, not both.")
        if self.matcher and self.method == "keys":
            raise click.UsageError("--method keys needs no matcher. Leave it or --matcher out.")
        if self.hide_links and (self.matcher or embeds):
            other = "--matcher" if self.matcher else f"--method {self.method}"
            raise click.UsageError(
                f"--hide-links cannot go with {other}: only linkage by keys hides the links. "
                "Leave one of them out."
            )
        if asked := self._matcher_asked_by(launcher):
            if self._flag_without_matcher:
                remedy = "Leave one of them out" if self.matcher else "Add --no-matcher"
                raise click.UsageError(
                    f"{self._flag_without_matcher} works without a matcher, and {asked} asks for "
                    f"one. {remedy}."
                )
            return Mode.MATCHER
        if embeds:
            return Mode.ALL_PAIRS
        self._refuse_what_keys_lack(options)
        return Mode.KEYS

    @property
    def _flag_without_matcher(self) -> str | None:
        flags = {
            "--count-only": self.count_only,
            "--pad-to": self.pad_to is not None,
            "--dry-run": self.dry_run,
        }
        return next((flag for flag, is_given in flags.items() if is_given), None)

    def _matcher_asked_by(self, launcher: mpc.cli.Launcher) -> str | None:
        if self.no_matcher or self.hide_links or self.method == "keys":
            return None
        if self.matcher or self.method:
            return "--matcher" if self.matcher else f"--method {self.method}"
        return launcher.parties if launcher.lists("matcher") else None

    def _refuse_what_keys_lack(self, options: Mapping[str, Any]) -> None:
        for name, value in options.items():
            if name in Keys.options():
                continue
            method, steps = method_with(name), ["Leave it out"]
            if not (self.hide_links or self._flag_without_matcher):
                chosen = "" if method == "scored" else f" --method {method}"
                steps.append(f"use --matcher{chosen}, which trusts a third party with the names")
            if not self.hide_links:
                steps.append(
                    f"use --no-matcher --method {method}, which compares all pairs and discloses "
                    "more"
                )
            raise click.UsageError(
                f"Linkage by keys has no {mpc.cli.with_flags(spelled(name, value))}: it needs no "
                f"block, threshold or embedding. {'; or '.join(steps)}."
            )
