"""A study that is stopped before its last analysis, and run again with the same folder."""

import numpy as np
import pandas as pd
import pytest

import mpc
from protocols.study import parse_study, run_study
from tests.protocols.study.samples import BOOST

pytestmark = pytest.mark.slow

COLUMNS = 'age = { type = "number" }, arm = { values = [0, 1] }, seen = { type = "number" }'
LINKED = f"""
link = {{ fields = ["name:name", "nr:digits"], cohort = "alice" }}
alice = {{ id = "nr", columns = {{ {COLUMNS} }} }}
bob = {{ id = "nr", repeated = true, columns = {{ day = {{ type = "number" }} }} }}
derive = {{ first = "min(day) FILTER (WHERE day < seen)", ill = "first IS NOT NULL" }}
"""
POOLED = f"""
columns = {{ {COLUMNS}, day = {{ type = "number" }} }}
derive = {{ first = "day", ill = "day < seen" }}
"""
ANALYSES = [
    'kind = "describe"\ncolumns = ["age", "ill"]',
    'kind = "km"\ntime = "least(first, seen)"\nevent = "ill"\nby = ["arm"]\nat = [300]',
    'kind = "cox"\nformula = "arm"\ntime = "least(first, seen)"\nevent = "ill"',
    'kind = "linear"\nformula = "seen ~ age + I(2 * age)"',
    f'kind = "boost"\ntarget = "ill"\nuse = ["age", "arm"]\n{BOOST}',
    'kind = "logistic"\nformula = "ill ~ age"',
]


@pytest.mark.parametrize("head", [LINKED, POOLED], ids=["linked", "pooled"])
def test_only_the_last_analysis_runs_again(head, tmp_path, caplog):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "nr": 10**7 + 7919 * np.arange(300),
            "name": ["".join(rng.choice([*"abdeilmnorst"], 8)) for _ in range(300)],
            "age": rng.integers(30, 80, 300),
            "arm": rng.integers(2, size=300),
            **{name: rng.integers(100, 800, 300) for name in ("seen", "day")},
        }
    )
    tables = (
        {"alice": rows, "bob": rows[50:]}
        if head is LINKED
        else {"alice": rows[::2], "bob": rows[1::2]}
    )
    text = "".join(f'[[analysis]]\nname = "a{n}"\n{each}\n' for n, each in enumerate(ANALYSES))

    def run(**options):
        public = {"study": parse_study(head + text)}
        return mpc.simulate(run_study, **tables, public=public, options=options)

    def stop(description, done, _):
        if (description, done) == ("The study's steps", len(ANALYSES)):
            raise mpc.InputError("stopped")

    whole = run()
    with pytest.raises(mpc.InputError, match="stopped"):
        run(resume=tmp_path, progress=stop)
    again = run(resume=tmp_path)
    assert again["bob"].text() == whole["bob"].text() and list(again["bob"].failures) == ["a3"]
    assert "other inputs than before" not in caplog.text
    last = max(work.bytes for name, work in again.cost.sections.items() if name.endswith("a5"))
    assert again.cost.bytes - last < whole.cost.bytes / 10
