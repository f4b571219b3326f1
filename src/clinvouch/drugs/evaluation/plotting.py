"""Risk against coverage."""

from collections.abc import Sequence

from clinvouch.drugs.evaluation.evaluating import Evaluation
from clinvouch.metrics.plots import Plot, Points, plots_svg


def risk_coverage_svg(evaluations: Sequence[Evaluation]) -> str:
    """A panel for each job, with a line for each method that has scores of its own."""
    jobs = dict.fromkeys(evaluation.job for evaluation in evaluations)
    return plots_svg([_plot([each for each in evaluations if each.job == job]) for job in jobs])


def _plot(evaluations: Sequence[Evaluation]) -> Plot:
    methods: dict[Points, str] = {}
    for evaluation in evaluations:
        if evaluation.curve:
            methods.setdefault(evaluation.curve, evaluation.method)
    return Plot(
        f"{evaluations[0].job}: {evaluations[0].cases:,} cases",
        "Coverage: share of cases passed",
        "Risk: share of those that are unusable",
        [(method, curve) for curve, method in methods.items()],
    )
