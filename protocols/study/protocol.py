"""The run of a study: link, derive, exclude, and then each analysis in turn."""

from typing import Any

import mpc
from protocols.frames import Frame
from protocols.linkage.keys.protocol import hidden_links
from protocols.release import Rules
from protocols.release.people import about, count_people
from protocols.release.rules import TooFew
from protocols.schema.column import HOLDERS
from protocols.statistics import NoFit
from protocols.study import declaration
from protocols.study.holding import Holding, in_a_study, read_holding
from protocols.study.overlap import check_apart, trainees
from protocols.study.plan import Analysis, Link, Study
from protocols.study.results import Linkage, Results
from protocols.study.training import Training


def _own_holding(data: Any, me: str, *, study: Study, stored_links: bool, **_: bool) -> Holding:
    own = data if isinstance(data, Holding) else read_holding(study, me, data)
    if (own.study, own.me) != (study, me):
        raise mpc.InputError(f"This table was not read for {me} and for this study.")
    if stored_links != (own.rows.half is not None):
        raise mpc.InputError(
            "To use an earlier linkage, give `read_holding` the alignment, and set the public "
            "parameter stored_links too."
        )
    return own.ready_to_link()


def _checked(*, study: object, stored_links: bool, save_links: bool) -> dict[str, Any]:
    if not isinstance(study, Study):
        raise mpc.InputError("`study` must be a Study, such as load_study gives.")
    if save_links and (stored_links or study.link is None):
        raise mpc.InputError("This run links nobody, so `save_links=` has nothing to save.")
    if stored_links and study.link is None:
        raise mpc.InputError("This study pools its rows, so it takes no alignment.")
    return {}


@mpc.protocol(
    *HOLDERS,
    name="study.run",
    declares=declaration.of_study,
    prepares=_own_holding,
    converts=_checked,
)
def run_study(
    s: mpc.Session, data: Any, *, study: Study, stored_links: bool = False, save_links: bool = False
) -> Results:
    """Run a whole study. Each party gives its rows once, and no link is opened.

    An analysis that cannot be fitted is among the result's `failures`, and the others still run.

    Args:
        data: This party's file or data frame, or what `read_holding` gives.
        study: The agreed plan, from `load_study`.
        stored_links: Whether both parties gave `read_holding` an earlier linkage's alignment.
        save_links: Whether each party's result is to have its `half` of the alignment.

    Example:
        public = {"study": load_study("study.toml")}
        results = mpc.run_local(run_study, alice=cohort, bob=registry, public=public)["alice"]
    """
    nobody = study.stages(study.empty_frame())[-1]
    for each in study.analyses:
        if isinstance(each.method, Training):
            each.method.check_start(nobody, s.is_local)
    linkage = half = None
    if study.link is None:
        frame = Frame.pooled(s, data.rows, study.columns)
    else:
        frame, linkage, own = _linked_frame(s, data, study, study.link)
        half = own.rows.half if save_links else None
    steps = len(study.analyses) + 1
    s.progress("The study's steps", 0, steps)
    with s.section(declaration.FLOW):
        stages = study.stages(frame)
        flow = tuple(count_people(each, study.rules) for each in stages)
    results, failures = {}, {}
    trained: dict[str, str] = {}
    for done, analysis in enumerate(study.analyses, 1):
        s.progress("The study's steps", done, steps)
        with s.section(analysis.section):
            result, failure = s.checkpoint(_analysed, analysis, stages[-1], study.rules, trained)
        if failure is not None:
            failures[analysis.name] = failure
            continue
        results[analysis.name] = result
        if isinstance(analysis.method, Training):
            trained[analysis.name] = trainees(analysis.where, analysis.method)
    s.progress("The study's steps", steps, steps)
    return Results(study, flow, results, failures, linkage, half)


def _analysed(
    _: mpc.Session, analysis: Analysis, people: Frame, rules: Rules, trained: dict[str, str]
) -> tuple[Any, str | None]:
    """Its result, or else why it has none.

    `trained` has, by name, the condition for the people behind each model so far.
    """
    try:
        if isinstance(method := analysis.method, Training):
            check_apart(people, method, trainees(analysis.where, method), trained, rules)
        return method.run(analysis.people(people), rules), None
    except (NoFit, TooFew) as error:
        return None, in_a_study(str(error))


def _linked_frame(
    s: mpc.Session, own: Holding, study: Study, link: Link
) -> tuple[Frame, Linkage, Holding]:
    false = sizes = None
    if own.encoded is not None:
        with s.section(declaration.LINKING):
            half, false_links = s.checkpoint(hidden_links, own.encoded, link.settings)
        with s.section(declaration.FALSE_LINKS):
            false = about(s, false_links, study.rules)
        people, own = len(own.encoded.ids), own.aligned(half)
        sizes = {each: people if each == s.me else half.size - people for each in HOLDERS}
    frame = Frame.linked(s, own.rows, study.columns, link.cohort, repeated=link.repeated)
    with s.section(declaration.LINKED):
        linked = count_people(frame.filter("linked"), study.rules)
    return frame, Linkage(linked.about, sizes, false), own
