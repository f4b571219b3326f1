"""Time each feature through the command line, Python, HTTP and MCP, and the peers, as Markdown tables.

Run it from the repository's root. The default workspace lends its models.
"""

import os
import traceback
from itertools import chain, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from cyclopts import App

from benchmarks.speed import homes, interfaces, peers
from benchmarks.speed.feature import Bench
from benchmarks.speed.features import SECTIONS
from benchmarks.speed.mocks import services

app = App(name="python -m benchmarks.speed", help=__doc__, help_format="plaintext")

_COLUMNS = ("Feature", "Input", "Command, s", "Peak MB", "Python, s", "HTTP, s", "MCP, s")


@app.default
def main(
    data: Path,
    /,
    *only: str,
    torch: Path | None = None,
    meds_peers: Path | None = None,
    keep: Path | None = None,
):
    """
    Parameters
    ----------
    data
        The folder of evaluation data.
    only
        Time only the features that start so, such as "drugs" or "valueset draft". "peers" matches none.
    torch
        An environment with sentence-transformers and simple-icd-10-cm, for the peers of value sets and drugs.
    meds_peers
        An environment with es-aces and meds-reader, for the peers of patients.
    keep
        Keep the prepared workspaces here, for the next run.
    """
    with TemporaryDirectory() as scratch, services(data.resolve()) as mock:
        bench = Bench(data.resolve(), (keep or Path(scratch)).resolve(), mock)
        homes.prepare(bench, ["bare", "usual"])
        # Every program gets compiled bytecode, as after an ordinary install.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(bench.folder / "bytecode"))
        interfaces.compile_imports(bench)
        for title, features in SECTIONS.items():
            if chosen := [each for each in features if each.name.startswith(only or "")]:
                homes.prepare(bench, {name for feature in chosen for name in feature.homes})
                print_table(title, _COLUMNS, chain.from_iterable(rows_or_failure(bench, f) for f in chosen))
        if torch or meds_peers:
            homes.prepare(bench, ["large"])
            print_table("Beside the peers", peers.COLUMNS, peers.rows(bench, torch, meds_peers))


def rows_or_failure(bench, feature):
    """One broken feature should not cost the rest of a long run."""
    try:
        return rows(bench, feature)
    except Exception:
        traceback.print_exc()
        return [[feature.name, "**Failed**"]]


def rows(bench, feature):
    runs = interfaces.by_command(bench, feature) if feature.command else []
    ways = [
        (feature.python, interfaces.by_python),
        (feature.http, interfaces.by_http),
        (feature.mcp, interfaces.by_mcp),
    ]
    columns = [
        [f"`{feature.name}`" if feature.command else feature.name],
        feature.sizes,
        [_rounded(run.seconds) for run in runs],
        [f"{run.megabytes:,.0f}" for run in runs],
        *(map(_rounded, way(bench, feature)) if offered else [] for offered, way in ways),
    ]
    return list(zip_longest(*columns, fillvalue=""))


def print_table(title, columns, rows):
    print(f"## {title}\n\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def _rounded(seconds):
    """The system counts a server's time in hundredths of a second."""
    return f"{seconds:.{1 if seconds >= 1 else 2}f}" if seconds >= 0.005 else "<0.01"


if __name__ == "__main__":
    app()
