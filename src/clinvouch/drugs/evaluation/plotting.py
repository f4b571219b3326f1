"""Risk against coverage, as SVG."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from xml.sax.saxutils import escape

from clinvouch.drugs.evaluation.evaluating import Evaluation

_LEFT, _TOP, _SIDE, _PANEL = 60, 36, 300, 390
_STROKES = [
    ("#0072b2", ""),
    ("#d55e00", "8 3"),
    ("#009e73", "2 3"),
    ("#cc79a7", "8 3 2 3"),
    ("#555555", "4 4"),
]


def risk_coverage_svg(evaluations: Sequence[Evaluation]) -> str:
    """A panel for each job, with a line for each method that has scores of its own."""
    jobs = list(dict.fromkeys(evaluation.job for evaluation in evaluations))
    panels = (
        f'<g transform="translate({_LEFT} {_TOP + at * _PANEL})">'
        f"{''.join(_panel([e for e in evaluations if e.job == job]))}</g>"
        for at, job in enumerate(jobs)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{_PANEL * len(jobs)}" '
        'font-family="sans-serif" '
        f'font-size="12"><rect width="100%" height="100%" fill="white"/>{"".join(panels)}</svg>\n'
    )


def _panel(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    yield f'<text y="-14" font-weight="bold">{evaluations[0].job}: {evaluations[0].cases:,} cases</text>'
    for percent in range(0, 101, 25):
        at = _SIDE * percent / 100
        yield f'<path d="M{at} 0V{_SIDE}M0 {at}H{_SIDE}" stroke="#dddddd"/>'
        yield f'<text x="{at}" y="{_SIDE + 16}" text-anchor="middle">{percent}%</text>'
        yield f'<text x="-6" y="{_SIDE - at + 4}" text-anchor="end">{percent}%</text>'
    yield f'<text x="{_SIDE / 2}" y="{_SIDE + 36}" text-anchor="middle">Coverage: cases passed</text>'
    upright = f'transform="translate(-44 {_SIDE / 2}) rotate(-90)"'
    yield f'<text {upright} text-anchor="middle">Risk: passed, yet unusable</text>'
    methods: dict[object, Evaluation] = {}
    for evaluation in evaluations:
        if evaluation.curve:
            methods.setdefault(evaluation.curve, evaluation)
    for row, (evaluation, (colour, dashes)) in enumerate(zip(methods.values(), cycle(_STROKES))):
        points = " ".join(
            f"{coverage * _SIDE:.1f},{(1 - risk) * _SIDE:.1f}" for coverage, risk in evaluation.curve
        )
        style = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes or "none"}"'
        yield f'<polyline points="{points}" {style}/><path d="M{_SIDE + 16} {row * 20 + 8}h28" {style}/>'
        yield f'<text x="{_SIDE + 50}" y="{row * 20 + 12}">{escape(evaluation.method)}</text>'
