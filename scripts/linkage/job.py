"""The work of `mpc link run`: run the parties of one mode, and report the result."""

import contextlib
import dataclasses
import functools
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import mpc
import mpc.cli
from mpc.cli.launcher import Prepare
from mpc.cluster import check_cluster
from mpc.files import write_text
from mpc.files.streams import is_stream
from protocols.alignment import AlignedIds
from protocols.linkage.all_pairs import protocol as all_pairs
from protocols.linkage.all_pairs.record_vectors import HIGHEST_DEFAULT
from protocols.linkage.keys import protocol as keys
from protocols.linkage.keys.plan import KeysPlan
from protocols.linkage.links import Links
from protocols.linkage.matcher import protocol as with_matcher
from protocols.linkage.matcher.matching import Matcher, Summary
from protocols.linkage.methods import HOLDERS, Embedding
from protocols.linkage.records import Records
from protocols.linkage.records.diagnosis import explain, explain_unseen
from protocols.linkage.settings import Settings, as_embedding, as_keys
from protocols.tables.text import counted
from protocols.tables.writer import check_csv_path

from ..table_options import check_output, tell
from . import outputs
from .options import Files

MATCHER_WARNING = (
    "The matcher sees no names or ids, but from the vectors' frequencies it could recover most "
    "names. It must be trusted not to try. Linkage by keys needs no such trust."
)
_ALL_PAIRS_NOTE = "Comparing all pairs. --method keys discloses less, and suits large files."
_SINGLE_FIELD_NOTE = (
    "With a single field of this kind, keys link only values that are equal and rare. To allow for "
    "typing errors, compare more fields, or use --matcher, or --no-matcher --method scored."
)
_CLUSTER = "It passes all that it receives to a Dask cluster (--cluster)."


@dataclass
class Job:
    launcher: mpc.cli.Launcher
    files: Files
    options: dict[str, Any]
    output: str | None
    records: dict[str, Records] = field(default_factory=dict)

    def _settings(self, writes_table: bool = True) -> Settings:
        """The settings, once they and the outputs are checked."""
        settings = self.files.settings(**self.options)
        check_output(self.output, self.files.paths)
        check_output(self.launcher.report, self.files.paths)
        if self.output is not None and writes_table:
            check_csv_path(self.output)
        return settings

    @property
    def _owners(self) -> Sequence[str]:
        return [self.launcher.me] if self.launcher.me else HOLDERS

    def _run(self, protocol: mpc.Protocol[..., Any], prepare: Prepare, **uses: str) -> mpc.Run:
        for number, owner in enumerate(self._owners[: len(self.files.paths)]):
            uses[owner] = self.files.described(number)
        return self.launcher.run(protocol, prepare, uses=uses, finish=self._write_with_peer)

    def _write_with_peer(self, s: mpc.Session, result: object) -> None:
        """The outputs of a holder that runs alone, where they belong with the other holder's."""
        if isinstance(result, Links):
            outputs.write_own_links(s.between(*HOLDERS), self.output, self.records[s.me], result)
        elif isinstance(result, AlignedIds):
            outputs.write_half(s, self.output, result)

    def _load(self, keep_empty: bool = False) -> None:
        if not self.launcher.explains:
            self.records = dict(zip(self._owners, self.files.load(keep_empty), strict=False))

    def with_matcher(self, cluster: str | None) -> None:
        is_scored = self.options["method"] in (None, "scored")
        lists = not is_scored and self.launcher.me not in HOLDERS
        with contextlib.ExitStack() as stack:
            matcher = Matcher(cluster)

            def prepare() -> tuple[dict[str, Any], dict[str, Any]]:
                nonlocal matcher
                settings = self._settings()
                if self.launcher.explains:
                    return {}, {"settings": settings}
                if cluster is not None:
                    check_cluster(cluster)
                if lists:
                    matcher = Matcher(cluster, stack.enter_context(_pair_file(self.output)))
                self._load()
                tell([MATCHER_WARNING])
                return {**self.records, "matcher": matcher}, {"settings": settings}

            uses = {"matcher": _CLUSTER} if cluster is not None else {}
            results = self._run(with_matcher.link, prepare, **uses).results
            if summary := results.pop("matcher", None):
                holders = [self.launcher.name_of(role) for role in HOLDERS]
                _tell_summary(summary, holders, bool(self.files.blocks), lists)
            if matcher.pair_file:
                self._write_list(matcher.pair_file, list(results.values()))
            elif results:
                self._report_links(list(results.values()), is_scored)

    def by_all_pairs(self, count_only: bool, pad_to: int | None, dry_run: bool) -> None:
        def prepare() -> tuple[dict[str, Any], dict[str, Any]]:
            settings = as_embedding(self._settings())
            all_pairs.check_options(settings, count_only, pad_to)
            tell([_ALL_PAIRS_NOTE])
            self._load()
            inputs = {}
            for number, (role, records) in enumerate(self.records.items()):
                name, in_full = self.launcher.name_of(role), number == 0 and not dry_run
                announce = functools.partial(_tell_plan, name, settings, in_full)
                inputs[role] = dataclasses.replace(records, announce=announce)
            public = {"count_only": count_only, "pad_to": pad_to, "dry_run": dry_run}
            return inputs, {"settings": settings, **public}

        self._report(self._run(all_pairs.link_without_matcher, prepare), False)

    def by_keys(
        self, count_only: bool, pad_to: int | None, dry_run: bool, hide_links: bool
    ) -> None:
        def prepare() -> tuple[dict[str, Any], dict[str, Any]]:
            settings = self._settings(writes_table=not hide_links)
            keys.check_options(as_keys(settings), count_only, pad_to, hide_links)
            if as_keys(settings).fields in (("text",), ("date",), ("digits",)):
                tell([_SINGLE_FIELD_NOTE])
            self._load(keep_empty=True)
            inputs = dict(self.records)
            if hide_links or count_only:
                tell(note for records in inputs.values() for note in explain_unseen(records))
            if inputs and not dry_run:
                first = next(iter(inputs))
                inputs[first] = dataclasses.replace(inputs[first], announce=_tell_cost)
            public = {"count_only": count_only, "pad_to": pad_to, "dry_run": dry_run}
            return inputs, {"settings": settings, "hide_links": hide_links, **public}

        self._report(self._run(keys.link_by_keys, prepare), True)

    def _report(self, run: mpc.Run, are_probabilities: bool) -> None:
        """The result of a run without a matcher: links, an alignment, a count or a plan."""
        results = list(run.results.values())
        if isinstance(results[0], Links):
            self._report_links(results, are_probabilities)
        elif isinstance(results[0], AlignedIds):
            self._report_alignment(functools.reduce(AlignedIds.merge, results))
        elif self.output is None or not isinstance(results[0], int):
            print(results[0])
        else:
            write_text(self.output, f"{results[0]}\n")

    def _report_alignment(self, aligned: AlignedIds) -> None:
        if not self.launcher.me:
            outputs.write_alignment(self.output, aligned)
        warning = (
            "It has both holders' halves, so whoever reads it sees the links."
            if len(aligned.slots) > 1
            else "Keep it from the other holder: the two halves together show the links."
        )
        tell([f"An alignment of {counted(aligned.size, 'slot')}. {warning}"])

    def _write_list(self, pair_file: str, links: list[Links]) -> None:
        if links:
            records = list(self.records.values())
            outputs.write_named_distances(self.output, pair_file, records, links)
        else:
            outputs.write_distances(self.output, pair_file)

    def _report_links(self, links: list[Links], are_probabilities: bool) -> None:
        records = list(self.records.values())
        if not self.launcher.me:
            outputs.write_links(self.output, records, links)
        scores = max(links, key=len).scores
        false = f", of which an estimated {(1 - scores).sum():,.1f} are false"
        tell([f"{counted(len(scores), 'link')}{false * (are_probabilities and len(scores) > 0)}."])
        many, smaller = self.options.get("many"), min(map(len, records))
        for (holder, own), found in zip(self.records.items(), links, strict=True):
            tell(explain(own, holder, many, len(found), smaller))


@contextlib.contextmanager
def _pair_file(output: str | None) -> Iterator[str]:
    """A path for the matcher's list, which may be written by another process.

    The file is beside the output, since it can be larger than a temporary folder held in memory.
    On Linux it has no name in that folder, so it is gone however the run ends.
    """
    beside = os.path.dirname(os.path.realpath(output)) if output and not is_stream(output) else None
    if sys.platform == "linux":
        with tempfile.TemporaryFile(dir=beside) as file:
            yield f"{os.path.realpath('/proc/self')}/fd/{file.fileno()}"
    else:
        with tempfile.TemporaryDirectory(prefix=".pairs", dir=beside) as folder:
            yield os.path.join(folder, "pairs")


def _tell_summary(summary: Summary, holders: list[str], has_blocks: bool, lists: bool) -> None:
    tell([f"The matcher compared {counted(summary.compared, 'pair')}."])
    if has_blocks:
        for holder, lost, size in zip(holders, summary.uncovered, summary.sizes, strict=True):
            _tell_uncovered(holder, f"{lost:,} of {size:,}")
    if lists:
        listed = f"It lists {summary.listed:,} that are close, in which a row may come twice."
        tell([f"{listed} Keep the list from the holders: its distances give values away."])


def _tell_uncovered(holder: str, count: str) -> None:
    tell([f"Records of {holder} that no common block covers, and so are not compared: {count}."])


def _tell_cost(plan: KeysPlan) -> None:
    tell([str(plan)])


def _tell_plan(holder: str, settings: Embedding, in_full: bool, plan: all_pairs.Plan) -> None:
    if settings.blocks:
        _tell_uncovered(holder, f"{plan.uncovered:,}")
    if in_full:
        tell([str(plan)])
        if settings.threshold is None and plan.threshold >= HIGHEST_DEFAULT:
            tell(["These fields cannot tell so many people apart. Expect false links, or add one."])
