"""The folder of a study's results. It appears whole or not at all, and replaces nothing."""

import contextlib
import itertools
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mpc import InputError
from mpc.files import FilePath, write_text
from protocols.study.results import Results
from protocols.tables import write_csv

REPORT, RECORD = "report.html", "report.json"


def check_folder(path: FilePath) -> None:
    """Refuse, before the work, a folder that has files in it or cannot be made."""
    target = Path(os.path.realpath(path))
    with _draft_beside(path) as draft:
        if not _is_free(target):
            raise InputError(
                f"{path} exists, and results never replace anything. Choose a new folder, such as "
                f"{_free_name(target).name}."
            )
        (draft / REPORT).write_bytes(b"\n")  # A full disk still lets an empty folder be made.


def save_results(
    results: Results, path: FilePath, record: Callable[[Sequence[Path]], str] | None = None
) -> Path:
    """Write flow.csv, NAME.csv for each result, NAME.json for each tree model, and report.html.

    Args:
        results: From `run_study`.
        path: A new or empty folder. If it is neither by now, a number is added to its name.
        record: Gives the run's record as JSON, with the files that it is given as the outputs.

    Returns:
        The folder that was written.

    Example:
        print(save_results(results, "results") / "report.html")
    """
    from protocols.study.report import report_page  # matplotlib takes a second to import

    target = Path(os.path.realpath(path))
    with _draft_beside(path) as draft:
        write_csv(draft / "flow.csv", results.flow_frame())
        for name, result in results.analyses.items():
            result.save(draft / f"{name}.csv")
        so_far = record and json.loads(record(sorted(draft.iterdir())))
        write_text(draft / REPORT, report_page(results, so_far))
        if record:
            write_text(draft / RECORD, record(sorted(draft.iterdir())))
        while True:
            chosen = _free_name(target)
            try:
                with contextlib.suppress(FileNotFoundError):
                    chosen.rmdir()  # It is empty, and Windows renames onto nothing that exists.
                draft.rename(chosen)
            except OSError:
                if _is_free(chosen):  # Else another run has taken it this moment.
                    raise
            else:
                return Path(path) if chosen == target else chosen


@contextlib.contextmanager
def _draft_beside(path: FilePath) -> Iterator[Path]:
    draft = Path(os.path.realpath(path)).parent / f".{secrets.token_hex(8)}.part"
    try:
        draft.mkdir()
        yield draft
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _is_free(folder: Path) -> bool:
    """Whether a new folder can take its place."""
    if not os.path.lexists(folder):
        return True
    is_in_use = folder.is_symlink() or os.path.ismount(folder) or folder == Path.cwd().resolve()
    return folder.is_dir() and not is_in_use and not any(folder.iterdir())


def _free_name(target: Path) -> Path:
    numbered = (target.parent / f"{target.name}-{number}" for number in itertools.count(2))
    return next(filter(_is_free, itertools.chain([target], numbered)))
