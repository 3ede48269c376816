"""A Python warning reaches the operator as one plain line."""

import pytest

import mpc
from tests.scripts import programs
from tests.support import command

pytestmark = pytest.mark.slow

WARNS = """\
import warnings
import mpc

class Own(UserWarning):
    pass

warnings.warn("On import.")

@mpc.protocol("alice", "bob")
def warns(s):
    warnings.warn("From both,\\nin \\x1b[31mred.", Own)
    warnings.warn(f"From {s.me}, about the caller.", stacklevel=2)
    return s.exchange(1)
"""


def test_a_command_prints_each_warning_once_with_the_authors_line(tmp_path):
    file = tmp_path / "warns.py"
    file.write_text(WARNS)
    done = command("run", file)
    assert done.stdout == '{"alice": 1, "bob": 1}\n'
    assert sorted(line for line in done.stderr.splitlines() if "NumPy kernel" not in line) == [
        "Warning: From alice, about the caller.",
        "Warning: From bob, about the caller.",
        f"Warning: From both, in \\x1b[31mred. (at {file}, line 11)",
        f"Warning: On import. (at {file}, line 7)",
    ]


def test_a_warning_in_a_partys_process_is_raised_in_the_caller():
    with pytest.warns(RuntimeWarning, match="Take care") as caught:
        mpc.run_local(programs.careful, processes=True)
    assert {warning.filename for warning in caught} == {programs.__file__}
