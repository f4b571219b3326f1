"""An evaluation as one HTML file, with its plots inside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan, log2
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from clinvouch.patients.evaluation.experiments import Evaluation
from clinvouch.patients.evaluation.scores import HEADLINE
from clinvouch.workspace import atomic_file

Points = Sequence[tuple[float, float]]

_QUARTERS = tuple((step / 4, f"{step / 4:g}") for step in range(5))


@dataclass(frozen=True, slots=True)
class Plot:
    """Lines in the unit square, one for each result."""

    title: str
    x_label: str
    y_label: str
    lines: Sequence[Points]
    x_ticks: Sequence[tuple[float, str]] = _QUARTERS
    diagonal: bool = True
    marks: bool = True
    reference: Points = ()
    """A thin line that belongs to no result."""


def write_report(evaluation: Evaluation, path: str | Path) -> None:
    """The report holds scores, counts and quartiles, and no patient's values."""
    results = evaluation.results
    plots = [
        Plot(
            "ROC curve",
            "False positive rate",
            "True positive rate",
            [r.curves.roc for r in results],
            marks=False,
        ),
        Plot(
            "Calibration",
            "Predicted probability",
            "Observed frequency",
            [r.curves.calibration for r in results],
        ),
    ]
    if treat_all := next((r.curves.treat_all for r in results if r.curves.treat_all), ()):
        prevalence = treat_all[0][1]
        plots.append(
            Plot(
                "Decision curve (the thin line acts on everyone)",
                "Risk at which to act",
                "Net benefit, as a share of the most possible",
                [[(x, max(y, 0) / prevalence) for x, y in r.curves.net_benefit] for r in results],
                diagonal=False,
                marks=False,
                reference=[(x, max(y, 0) / prevalence) for x, y in treat_all],
            )
        )
    if shots := sorted({count for result in results for count in result.few_shot}):
        place = {count: log2(count) / max(log2(shots[-1]), 1) for count in shots}
        ticks = [(x, str(count)) for count, x in place.items()]
        for name in HEADLINE:
            lines = [[(place[n], card.scores[name].value) for n, card in r.few_shot.items()] for r in results]
            defined = [[point for point in line if not isnan(point[1])] for line in lines]
            plots.append(
                Plot("Few-shot learning", "Examples of each class", name, defined, ticks, diagonal=False)
            )
    loader = PackageLoader("clinvouch.patients.evaluation", "")
    template = Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template(
        "report.html"
    )
    with atomic_file(Path(path)) as scratch:
        page = template.render(evaluation=evaluation, plots=plots, headline=HEADLINE, quarters=_QUARTERS)
        scratch.write_text(page, encoding="utf-8")
