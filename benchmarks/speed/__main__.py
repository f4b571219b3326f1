"""Time each feature through the command line, Python, HTTP and MCP, and the peers, as Markdown tables.

Run it from the repository's root. The default workspace lends its models and its embedded vectors.
"""

import os
import sys
import traceback
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from cyclopts import App

from benchmarks.speed import homes, interfaces, peers
from benchmarks.speed.feature import Bench
from benchmarks.speed.features import SECTIONS
from benchmarks.speed.mocks import services

app = App(name="python -m benchmarks.speed", help=__doc__, help_format="plaintext")

_COLUMNS = ("Feature", "Usual and large", "Command, ms", "Peak MB", "Python, ms", "HTTP, ms", "MCP, ms")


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
        homes.prepare(bench)
        # Every program gets compiled bytecode, as after an ordinary install.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(bench.folder / "bytecode")
        interfaces.compile_imports(bench)
        for title, features in SECTIONS.items():
            if chosen := [each for each in features if each.name.startswith(only or "")]:
                print_table(title, _COLUMNS, (row_or_failure(bench, feature) for feature in chosen))
        if torch or meds_peers:
            print_table("Beside the peers", peers.COLUMNS, peers.rows(bench, torch, meds_peers))


def row_or_failure(bench, feature):
    """One broken feature should not cost the rest of a long run."""
    try:
        return row(bench, feature)
    except Exception:
        traceback.print_exc()
        return [feature.name, "**Failed**"]


def row(bench, feature):
    runs = interfaces.by_command(bench, feature) if feature.command else []
    if cpu := _joined(1000 * median(run.cpu for run in size) for size in runs):
        print(f"{feature.name}: {cpu} ms of processor time as a command", file=sys.stderr)
    ways = [
        (feature.python, interfaces.by_python),
        (feature.http, interfaces.by_http),
        (feature.mcp, interfaces.by_mcp),
    ]
    return [
        f"`{feature.name}`" if feature.command else feature.name,
        feature.sizes,
        _joined(1000 * median(run.seconds for run in size) for size in runs),
        _joined(max(run.megabytes for run in size) for size in runs),
        *(_joined(1000 * each for each in way(bench, feature)) if offered else "" for offered, way in ways),
    ]


def print_table(title, columns, rows):
    print(f"## {title}\n\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def _joined(figures):
    return " / ".join(f"{figure:,.0f}" if figure >= 1 else "<1" for figure in figures)


if __name__ == "__main__":
    app()
