"""A weekly drug written daily. The slip can kill, so it is caught with no label stored."""

from collections.abc import Iterator

from clinvouch.drugs.medications.entries import Listed
from clinvouch.drugs.medications.results import Finding, FindingKind, Severity
from clinvouch.drugs.medications.wordings import PACKAGE
from clinvouch.text.lexicon import data_lines


def interval_findings(drug: Listed) -> Iterator[Finding]:
    regimen = drug.order.directions.regimen
    schedule = (regimen and regimen.schedule) or drug.order.directions.schedule
    milligrams = regimen.amount.range.low if regimen and regimen.amount.unit == "mg" else 0
    for line in data_lines("intervals.txt", PACKAGE):
        ingredient, route, least, hours, usual = line.split(" | ")
        is_meant = ingredient in drug.ingredients and route in ("any", drug.order.drug.route)
        if is_meant and schedule and milligrams >= float(least) and schedule.hours.high < float(hours):
            text = f"{drug.title}: ordered {drug.order.directions}; it is taken {usual}."
            yield Finding(kind=FindingKind.DOSE, severity=Severity.SERIOUS, drugs=(drug.name,), text=text)
