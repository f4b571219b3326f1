"""Findings that answer in the label's own words."""

from collections.abc import Sequence
from dataclasses import replace

from clinvouch.drugs.comparing.doses import Fit
from clinvouch.drugs.comparing.findings import Finding, quotes
from clinvouch.drugs.questions.searching import Hit, Inquiry
from clinvouch.drugs.results import Scores, Status

MOST_QUOTED, MOST_LISTED = 5, 12


def in_words(fits: Sequence[Fit]) -> str:
    distinct = {(str(fit.regimen), fit.regimen.stage): str(fit) for fit in reversed(fits)}
    said = "; ".join(list(reversed(distinct.values()))[:4]) + ("; and others" if len(distinct) > 4 else "")
    return f"{said[0].upper()}{said[1:]}."


def quoting(status: Status, opening: str, answering: Sequence[Hit], inquiry: Inquiry) -> Finding:
    label, best = inquiry.label, answering[0].passage
    found = Finding(
        status,
        f"{opening}: {label.passages[best].reading}",
        quotes(label, *(hit.passage for hit in answering[:3])),
        Scores.of(status),
    )
    return with_hits(found, inquiry, MOST_QUOTED - len(found.evidence))


def with_hits(finding: Finding, inquiry: Inquiry, count: int) -> Finding:
    near = (hit.passage for hit in inquiry.hits if hit.fits or not hit.lacks)
    more = [
        quote
        for quote in quotes(inquiry.label, *near)
        if all(quote.quote != own.quote for own in finding.evidence)
    ]
    return replace(finding, evidence=(*finding.evidence, *more[:count]))


def silent(inquiry: Inquiry) -> Finding:
    lacks = inquiry.hits[0].lacks if inquiry.hits else ()
    about = f" about {', '.join(lacks)}" if lacks else ""
    nearest = (hit.passage for hit in inquiry.hits[:2] if hit.fits)
    return Finding(
        Status.OMITTED,
        f"Nothing was found in the label{about} that answers this.",
        quotes(inquiry.label, *nearest),
    )
