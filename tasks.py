"""Set up .venv in this clone, and run a task in it. Needs only Python 3.11 or later.

python3 tasks.py demo                 run the example study between two processes, and train a tree
python3 tasks.py test [ARGS...]       run all tests but the slow ones; ARGS go to pytest
python3 tasks.py test-slow [ARGS...]  run the slow ones: builds, faults, networks and large runs
python3 tasks.py lint                 run ruff, mypy and the checks of layers and import circles

On Windows, write `py` for `python3`.
"""

import hashlib
import itertools
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
BUILD_INPUTS = [ROOT / "pyproject.toml", ROOT / "setup.py", *sorted(ROOT.glob("mpc/kernel/*.[ch]"))]


def run(program: str, *arguments: str) -> None:
    if status := subprocess.run([BIN / program, *arguments], cwd=ROOT, check=False).returncode:
        sys.exit(status)


def install(requirement: str) -> None:
    """Install the clone in place, unless nothing that the build reads has changed."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in BUILD_INPUTS))
    stamp = VENV / f"installed {requirement}.txt"
    stamps = VENV.glob("installed *") if requirement == "." else [stamp]  # any extra has the core
    if any(each.exists() and each.read_text() == digest.hexdigest() for each in stamps):
        return
    print("Installing into .venv ...", file=sys.stderr)
    if Path(sys.prefix) != VENV:  # a running Python cannot replace itself
        venv.create(VENV, with_pip=True)
    run("python", "-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", requirement)
    run("python", "-m", "compileall", "-q", "transport", "mpc", "protocols", "scripts")
    stamp.write_text(digest.hexdigest())


def demo() -> None:
    (runs := ROOT / "demo").mkdir(exist_ok=True)
    folder = next(path for n in itertools.count(1) if not (path := runs / str(n)).exists())
    study = [f"examples/study/{name}" for name in ("study.toml", "cohort.csv", "registry.csv")]
    run("mpc", "study", "run", *study, "-o", str(folder))
    print("\n== The paper's tennis tree ==", flush=True)
    tables = ["examples/tennis-alice.csv", "examples/tennis-bob.csv"]
    run("mpc", "id3", "train", *tables, "--target", "Play Tennis")
    print(f"\nOpen the study's report in a browser: {folder / 'report.html'}")


def main() -> None:
    match sys.argv[1:]:
        case ["demo"]:
            install(".")
            demo()
        case ["test" | "test-slow" as task, *arguments]:
            install(".[test]")
            marks = "slow" if task == "test-slow" else "not slow"
            run("pytest", "-q", "-n", "2", "-m", marks, *arguments)
        case ["lint"]:
            install(".[test]")
            run("ruff", "check", ".")
            run("ruff", "format", "--check", ".")
            run("mypy")
            run("lint-imports")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
