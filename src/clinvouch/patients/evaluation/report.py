"""An evaluation as one HTML file, with its plots inside it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from clinvouch.metrics.plots import DIAGONAL, Plot, Points, plots_svg
from clinvouch.patients.evaluation.experiments import Evaluation, Result
from clinvouch.patients.evaluation.scores import HEADLINE
from clinvouch.workspace import atomic_file


def write_report(evaluation: Evaluation, path: str | Path) -> None:
    """The report holds scores, counts and quartiles, and no patient's values."""
    loader = PackageLoader("clinvouch.patients.evaluation", "")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    plots = plots_svg(list(_plots(evaluation.results)))
    page = environment.get_template("report.html").render(
        evaluation=evaluation, plots=plots, headline=HEADLINE
    )
    with atomic_file(Path(path)) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _plots(results: Sequence[Result]) -> Iterator[Plot]:
    roc = [(each.overall.name, each.curves.roc) for each in results]
    yield Plot("ROC curve", "False positive rate", "True positive rate", roc, DIAGONAL)
    calibration = [(each.overall.name, each.curves.calibration) for each in results]
    yield Plot(
        "Calibration", "Predicted probability", "Observed frequency", calibration, DIAGONAL, marks=True
    )
    if treat_all := next((each.curves.treat_all for each in results if each.curves.treat_all), ()):
        prevalence = treat_all[0][1]
        yield Plot(
            "Decision curve (thin line: act on all)",
            "Risk at which to act",
            "Net benefit, as a share of the most possible",
            [(each.overall.name, _shares(each.curves.net_benefit, prevalence)) for each in results],
            _shares(treat_all, prevalence),
        )
    if shots := sorted({count for each in results for count in each.few_shot}):
        for score in HEADLINE:
            lines = [(each.overall.name, _by_shots(each, score)) for each in results]
            yield Plot("Few-shot learning", "Examples of each class", score, lines, marks=True, counts=shots)


def _shares(benefits: Points, most: float) -> Points:
    return [(risk, max(benefit, 0) / most) for risk, benefit in benefits]


def _by_shots(result: Result, score: str) -> Points:
    return [(shots, card.scores[score].value) for shots, card in result.few_shot.items()]
