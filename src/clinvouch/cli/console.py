"""Results to standard output or a file; progress, notices and errors to standard error."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO, TypeVar

from cyclopts import Parameter
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from clinvouch.cli.long_tables import TextTable
from clinvouch.files.json_text import to_json
from clinvouch.workspace import Listener, atomic_file, notify

T = TypeVar("T")

Output = Annotated[
    Path | None, Parameter(name=["--output", "-o"], help="Write the result here, not to standard output.")
]
TableOrJson = Annotated[
    Literal["table", "json"], Parameter(help="A readable table, or one JSON object a line.")
]

_FILE_WIDTH = 160
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], " ")


class _LiteralConsole(Console):
    """Shows users' text as text: brackets are not markup, and control characters do not act."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(text.translate(_CONTROLS), **options)


def console(stream: TextIO) -> Console:
    width = None if stream.isatty() or "COLUMNS" in os.environ else _FILE_WIDTH
    return _LiteralConsole(file=stream, width=width, markup=False, emoji=False, highlight=False)


@contextmanager
def open_output(path: Path | None, *, private: bool = False) -> Iterator[TextIO]:
    """Standard output, or a file that appears only when the block succeeds."""
    if path is None:
        yield sys.stdout
        return
    with (
        atomic_file(path, private=private) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as out,
    ):
        yield out


def table(*columns: str | Column, title: str | None = None) -> TextTable:
    """In a narrow window a cell wraps. It is never cut, since half a code or a figure misleads."""
    rows = TextTable(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False)
    for column in rows.columns:
        column.overflow = "fold"
    return rows


def print_json(stream: TextIO, value: object) -> None:
    stream.write(to_json(value) + "\n")


def show_list(
    objects: Sequence[object], rows: Table, format: str, output: Path | None, if_none: str = ""
) -> None:
    """Write `objects` as JSON Lines, or `rows`, which say the same as a table."""
    if if_none and not objects:
        notify(if_none)
    with open_output(output) as stream:
        if format == "json":
            for each in objects:
                print_json(stream, each)
        elif objects:
            console(stream).print(rows)


def report(message: str) -> None:
    console(sys.stderr).print(f"Error: {message}", style="red", soft_wrap=True)


class TerminalListener(Listener):
    def __init__(self) -> None:
        self._console = console(sys.stderr)

    def notify(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    def track(self, items: Iterable[T], description: str, total: int | None) -> Iterable[T]:
        from tqdm import tqdm

        # Quick work shows no bar, and a log file gets a line now and then rather than an animation.
        interval = 0.1 if sys.stderr.isatty() else 15
        shape = "{desc}: {percentage:3.0f}%|{bar:30}| {elapsed}, {remaining} left" if total else None
        return tqdm(items, description, total, leave=False, delay=1, mininterval=interval, bar_format=shape)
