"""python -m training DATA [STEP]"""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

from cyclopts import run

from clinvouch.errors import ClinvouchError

STEPS = ("word-table", "ranker", "guidance", "adjudication", "drugs")
"""In the order in which they build on each other. Each is a module with a function `rebuild`."""


def main(data: Path, step: str = "", /, *, work: Path = Path("build/training"), llm: str = "") -> None:
    """Rebuild the weights that the package ships, and write them into its source.

    Parameters
    ----------
    data
        The folder of public data that docs/rebuilding.md describes.
    step
        One step to run, in place of all.
    work
        Where indexes and other costly results are kept between runs.
    llm
        The model whose verdicts the adjudication weights are fitted to, as PROVIDER:MODEL.
    """
    if not data.is_dir():
        sys.exit(f"{data} is not a folder. docs/rebuilding.md says what it should hold.")
    if not step:
        _run_all(data, work, llm)
    elif step not in STEPS:
        sys.exit(f"There is no step {step!r}. Choose from {', '.join(STEPS)}.")
    elif step == "adjudication" and not llm:
        sys.exit("The adjudication weights are fitted to a model's verdicts. Add --llm PROVIDER:MODEL.")
    else:
        rebuild = import_module(f"training.{step.replace('-', '_')}").rebuild
        work.mkdir(parents=True, exist_ok=True)
        try:
            rebuild(data, work, llm) if step == "adjudication" else rebuild(data, work)
        except (ClinvouchError, FileNotFoundError) as error:
            sys.exit(str(error))


def _run_all(data: Path, work: Path, llm: str) -> None:
    """Each step has a process of its own, so that it reads what the one before has written."""
    for step in STEPS:
        if step == "adjudication" and not llm:
            print("Kept the adjudication weights, which need --llm.", flush=True)
            continue
        print(f"Rebuilding: {step}", flush=True)
        command = [sys.executable, "-m", "training", data, step, f"--work={work}", f"--llm={llm}"]
        if status := subprocess.call(command):
            sys.exit(status)


if __name__ == "__main__":
    run(main)
