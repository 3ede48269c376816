"""A file of numbers as one array."""

import numpy as np
import pytest

from mpc import InputError
from protocols.tables.matrix import read_matrix
from tests.support import ROOT, command


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("age\n70\n34\n", [70, 34]),
        ("70\r\n34\r\n", [70, 34]),
        ("\ufeff1.5e+00,2\n3,-4\n", [[1.5, 2], [3, -4]]),
        ("1\t2\n3\t4\n", [[1, 2], [3, 4]]),
        ("a;e\n1,5;2\n3;-4\n", [[1.5, 2], [3, -4]]),
        ("a,b,\n1,2,\n \n,,\n3,4,\n\n", [[1, 2], [3, 4]]),
        ("a\n1\n\n\n", [1]),
        ('"a","b"\n1,2\n', [[1, 2]]),
    ],
)
def test_with_and_without_a_header(text, wanted, tmp_path):
    (path := tmp_path / "x.csv").write_text(text, "utf-8")
    found = read_matrix(str(path))
    assert (found.tolist(), found.dtype) == (wanted, np.array(wanted).dtype)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,\n", 'line 3: b is "", and must be a number'),
        ("a\n1\n\n2\n", 'line 3: a is ""'),
        ("a\n1\nn/a\n", 'line 3: a is "n/a"'),
        ("1;2\n3;4\n", "starts with numbers"),
        ("9007199254740993\n", "may be rounded"),
    ],
)
def test_what_is_no_number_is_refused(text, message, tmp_path):
    (path := tmp_path / "x.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_matrix(str(path))


@pytest.mark.slow
def test_mpc_run_takes_csv_and_npy(tmp_path):
    (tmp_path / "a.csv").write_text("age\n70\n34\n81\n")
    np.save(tmp_path / "b.npy", [66, 20])
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    words = ["run", ROOT / "examples/noisy_count.py", "--set", "epsilon=1e3", "--input"]
    done = command(*words, "alice=@a.csv", "--input", "bob=@b.npy", cwd=tmp_path)
    assert done.stdout == '{"alice": 3, "bob": 3}\n'
    done = command(*words, "bob=@pickled.npy", cwd=tmp_path, status=2)
    assert "pickled.npy is not an array of numbers" in done.stderr
