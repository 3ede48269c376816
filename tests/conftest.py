"""The option --force, which runs any tests in the modes of `tests/modes.py`."""

import gc

import pytest

from tests.modes import MODES


def pytest_addoption(parser):
    parser.addoption(
        "--force",
        type=lambda text: text.split(","),
        default=[],
        metavar="MODE,...",
        help=f"Force the engine's choices for the whole run: {', '.join(MODES)}.",
    )


def pytest_configure(config):
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    for name in config.getoption("--force"):
        if name not in MODES:
            raise pytest.UsageError(f"--force takes {', '.join(MODES)}, not {name!r}.")
        MODES[name](patch)


def pytest_runtest_setup(item):
    if item.config.getoption("--force") and item.get_closest_marker("counts"):
        pytest.skip("asserts the engine's own choices, or what they cost")


def pytest_collection_finish():
    """Every full collection of garbage would otherwise go through all tests and libraries."""
    gc.freeze()
