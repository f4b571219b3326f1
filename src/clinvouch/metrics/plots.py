"""Line plots as SVG."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Points = Sequence[tuple[float, float]]

DIAGONAL: Points = ((0, 0), (1, 1))

_PANEL_INCHES = 3.9
_PANELS_ACROSS = 3
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888888")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
_DASHES = ("solid", "dashed", "dotted", "dashdot")
_SETTINGS: dict[Any, Any] = {
    # Words stay words, a "$" in a name starts no formula, and the same plots give the same file.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "clinvouch",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
}


@dataclass(frozen=True, slots=True)
class Plot:
    """Named lines, whose heights lie between 0 and 1."""

    title: str
    x_label: str
    y_label: str
    lines: Sequence[tuple[str, Points]]
    reference: Points = ()
    """A thin line that belongs to no result."""
    marks: bool = False
    counts: Sequence[int] = ()
    """The ticks of a logarithmic x axis. Without them it runs from 0 to 1."""


def plots_svg(plots: Sequence[Plot]) -> str:
    """One picture, with a panel for each plot. A name has the same colour in all of them."""
    across = min(len(plots), _PANELS_ACROSS)
    down = -(-len(plots) // across)
    names = dict.fromkeys(name for plot in plots for name, _ in plot.lines)
    numbers = {name: number for number, name in enumerate(names)}
    with matplotlib.rc_context(_SETTINGS):
        size = (_PANEL_INCHES * across, _PANEL_INCHES * down + 0.2 * len(names))
        figure = Figure(size, layout="constrained")
        for place, plot in enumerate(plots, 1):
            _draw(figure.add_subplot(down, across, place), plot, numbers)
        if drawn := {str(line.get_label()): line for axes in figure.axes for line in axes.lines[1:]}:
            figure.legend(drawn.values(), drawn, loc="outside lower left", frameon=False)
        figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()[text.getvalue().index("<svg") :]


def _draw(axes: Axes, plot: Plot, numbers: Mapping[str, int]) -> None:
    axes.plot(*_columns(plot.reference), color="#555555", linewidth=0.6)
    for name, points in plot.lines:
        colour, dashes = _COLOURS[numbers[name] % len(_COLOURS)], _DASHES[numbers[name] % len(_DASHES)]
        marker = "o" if plot.marks else ""
        axes.plot(*_columns(points), label=name, color=colour, linestyle=dashes, marker=marker, markersize=4)
    axes.set(title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label, ylim=(-0.02, 1.02))
    axes.grid(color="#e5e5e5")
    if plot.counts:
        axes.set_xscale("log", base=2)
        axes.set_xticks(plot.counts, map(str, plot.counts))
    else:
        axes.set_xlim(-0.02, 1.02)


def _columns(points: Points) -> tuple[list[float], list[float]]:
    return [x for x, _ in points], [y for _, y in points]
