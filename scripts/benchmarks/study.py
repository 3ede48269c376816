"""The workload of `mpc study`: a made-up cohort, and a registry of its cases among strangers."""

import numpy as np
import polars as pl

import mpc
from mpc.typing import Array
from protocols.linkage.evaluation.people import generate_people
from protocols.linkage.records.generated import normal, uniform
from protocols.study import Results, parse_study, run_study

from .job import Job, Setup

_LOG_HAZARDS = {"smoking=former": 0.3, "smoking=current": 0.7, "sex=M": 0.25, "age": 0.05}
_END = 3652
"""The last day of follow-up, from the first day of 2012."""

STUDY = """
[link]
fields = ["given:name", "surname:name", "born:date"]
cohort = "alice"
[alice]
id = "mrn"
[alice.columns]
age = { type = "number", range = [0, 120] }
sex = { values = ["F", "M"] }
smoking = { values = { 1 = "never", 2 = "former", 3 = "current" }, missing = [9] }
bmi = { type = "number", range = [10, 70] }
entered = { type = "date" }
last_seen = { type = "date" }
[bob]
id = "pid"
repeated = true
[bob.columns]
icd = { type = "text" }
admitted = { type = "date" }
[derive]
earlier = "count(*) FILTER (WHERE icd LIKE 'I63%' AND admitted <= entered)"
stroke_on = '''min(admitted)
    FILTER (WHERE icd LIKE 'I63%' AND admitted > entered AND admitted <= last_seen)'''
stroke = "stroke_on IS NOT NULL"
years = "(coalesce(stroke_on, last_seen) - entered) / 365.25"
[[exclude]]
reason = "Stroke before entry"
where = "earlier > 0"
[[analysis]]
name = "table1"
kind = "describe"
columns = ["age", "sex", "bmi", "stroke"]
by = ["smoking"]
[[analysis]]
name = "curves"
kind = "km"
time = "years"
event = "stroke"
by = ["smoking"]
at = [2, 4, 6, 8]
[[analysis]]
name = "main"
kind = "cox"
formula = "smoking + sex + age + bmi + I((bmi - 26) ** 2)"
time = "years"
event = "stroke"
[[analysis]]
name = "interaction"
kind = "cox"
formula = "smoking * sex + age"
time = "years"
event = "stroke"
"""


def made_up_tables(people: int, rows: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A cohort of `people`, and a registry of at least `rows` admissions, with typing errors."""
    random = mpc.Random(b"study")
    age = np.clip(np.round(62 + 9 * normal(random, people)), 40, 90).astype(int)
    is_male = uniform(random, people) < 0.48
    smoking = np.searchsorted([0.45, 0.75], uniform(random, people))
    entered = random.integers(730, people).astype(int)
    last_seen = np.minimum(_END, entered + 30 + random.integers(12_000, people).astype(int))
    terms = np.array([smoking == 1, smoking == 2, is_male, age - 62])
    hazard = 0.02 / 365.25 * np.exp([*_LOG_HAZARDS.values()] @ terms)
    stroke_on = entered + np.ceil(-np.log(uniform(random, people)) / hazard).astype(int)
    is_earlier = uniform(random, people) < 0.08
    stroke_on[is_earlier] = -random.integers(1000, people).astype(int)[is_earlier]
    order = np.argsort(stroke_on > _END, kind="stable")
    cases = int((stroke_on <= _END).sum())

    ours, theirs, truth = generate_people(people, cases, seed=1)
    ours, theirs = _starting_with(truth["id_a"], ours), _starting_with(truth["id_b"], theirs)
    bmi = np.round(np.clip(26.5 + 4 * normal(random, people), 16, 50), 1)
    born = entered - np.ceil(365.25 * (age + uniform(random, people))).astype(int)
    columns = {
        "born": _dates(born),
        "age": age,
        "sex": np.where(is_male, "M", "F"),
        "smoking": np.where(uniform(random, people) < 0.02, 9, smoking + 1),
        "bmi": np.where(uniform(random, people) < 0.04, np.nan, bmi),
        "entered": _dates(entered),
        "last_seen": _dates(last_seen),
    }
    cohort = ours.with_columns(pl.DataFrame(columns, nan_to_null=True)[order]).rename({"id": "mrn"})

    births = np.concatenate([born[order][:cases], born[random.integers(people, people - cases)]])
    births += (uniform(random, people) < 0.05) * (1 + random.integers(3, people).astype(int))
    theirs = theirs.with_columns(born=_dates(births))
    patients = min(people, max(cases, rows // 2))
    strangers = random.integers(_END, patients - cases).astype(int)
    first = np.concatenate([stroke_on[order][:cases], strangers])
    again = random.integers(patients, max(0, rows - patients)).astype(int)
    later = first[again] + (uniform(random, len(again)) * (_END - first[again])).astype(int)
    codes = np.array(["I63.3", "I63.4", "I63.9", "I48.0", "I61.9", "G45.9"])
    kinds = np.concatenate([random.integers(3, patients), random.integers(6, len(again))])
    registry = theirs[np.concatenate([np.arange(patients), again])].with_columns(
        icd=codes[kinds], admitted=_dates(np.concatenate([first, later]))
    )
    return cohort[random.permutation(people)], registry.rename({"id": "pid"}).sort(
        "admitted", "pid"
    )


def _starting_with(ids: pl.Series, table: pl.DataFrame) -> pl.DataFrame:
    first = ids.to_frame("id").join(table, "id", maintain_order="left")
    return pl.concat([first, table.join(first, "id", how="anti", maintain_order="left")])


def _dates(days: Array) -> Array:
    return np.datetime64("2012-01-01") + days


def whole_study(s: mpc.Session, given: Setup) -> Job:
    people = max(given.size(100_000), 1_000)
    own = made_up_tables(people, 3 * people)[s.parties.index(s.me)]
    study = parse_study(STUDY)

    def check(results: Results) -> bool:
        """The hazards that made the data, but for chance and a few missed links."""
        fit = results["main"].to_frame().filter(pl.col("term").is_in(list(_LOG_HAZARDS)))
        misses = (
            abs(estimate - _LOG_HAZARDS[term]) - 0.1 * _LOG_HAZARDS[term] > 4 * error
            for term, estimate, error in fit.select("term", "estimate", "std_error").iter_rows()
        )
        return not results.failures and len(fit) == len(_LOG_HAZARDS) and not any(misses)

    return Job(lambda: run_study(s, own, study=study), check, people)
