"""Tables of thousands of rows. Measured side by side, Rich takes 0.6 ms a row and this layout 0.025."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.table import Table

_MOST_ROWS_FOR_RICH = 200
_GAP = "   "


class TextTable(Table):
    """A table whose cells are all text. A long one is laid out here, to look the same."""

    among_many = False
    """Set it for one of many short tables, which are as slow together as a long one."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.row_count <= _MOST_ROWS_FOR_RICH and not self.among_many:
            yield from super().__rich_console__(console, options)
            return
        columns = [[_one_line(cell) for cell in (each.header, *each.cells)] for each in self.columns]
        widths = self._widths([max(map(cell_len, cells)) for cells in columns], options.max_width)
        header, *rows = zip(*columns, strict=True)
        if self.title:
            yield self.title
        yield from self._lines(console, header, widths, "bold")
        yield Segment(
            ("-" if options.ascii_only else "─") * (sum(widths) + len(_GAP) * len(widths) - 1) + "\n"
        )
        for cells, row in zip(rows, self.rows, strict=True):
            yield from self._lines(console, cells, widths, str(row.style or ""))

    def _widths(self, natural: list[int], available: int) -> list[int]:
        """The widest columns give way first."""
        for most in range(available, 0, -1):
            widths = [w if c.no_wrap else min(w, most) for w, c in zip(natural, self.columns, strict=True)]
            if sum(widths) + len(_GAP) * len(widths) <= available:
                break
        return widths

    def _lines(
        self, console: Console, cells: Sequence[str], widths: list[int], style: str
    ) -> Iterator[Segment]:
        for parts in zip_longest(*map(_wrapped, cells, widths), fillvalue=""):
            padded = (
                (str.rjust if column.justify == "right" else str.ljust)(
                    part, width + len(part) - cell_len(part)
                )
                for part, width, column in zip(parts, widths, self.columns, strict=True)
            )
            yield Segment(
                f" {_GAP.join(padded)}".rstrip() + "\n", console.get_style(style) if style else None
            )


def _wrapped(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text]
    return [piece for line in textwrap.wrap(text, width) for piece in chop_cells(line, width)]


def _one_line(cell: object) -> str:
    """Control characters do not act."""
    text = str(cell)
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
