"""One ingredient twice, or two drugs of a class of which one is enough."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from clinvouch.drugs.medications.entries import Listed
from clinvouch.drugs.medications.results import Finding, FindingKind, Severity
from clinvouch.drugs.medications.wordings import wordings
from clinvouch.drugs.names import DrugNames
from clinvouch.terminology.drug_classes import drug_classes
from clinvouch.terminology.drug_names import moiety


def find_duplicates(listed: Sequence[Listed], names: DrugNames) -> Iterator[Finding]:
    for first, second in combinations(sorted(listed, key=lambda each: each.name), 2):
        shared = sorted(
            {substance_of(i) for i in first.ingredients} & {substance_of(i) for i in second.ingredients}
        )
        if shared:
            yield from _same_substance(first, second, shared[0])
        elif first.acts_locally == second.acts_locally:
            yield from _same_class(first, second, names)


def is_split_dose(first: Listed, second: Listed) -> bool:
    """Whether two lines are one drug's doses at different times, as in the morning and at night."""
    ours, theirs = first.order.directions.times, second.order.directions.times
    is_one_product = (first.ingredients, first.order.drug.release) == (
        second.ingredients,
        second.order.drug.release,
    )
    is_named_alike = first.order.drug.brand.lower() == second.order.drug.brand.lower()
    return is_one_product and is_named_alike and bool(ours and theirs) and ours.isdisjoint(theirs)


def _same_substance(first: Listed, second: Listed, substance: str) -> Iterator[Finding]:
    if is_split_dose(first, second):
        return
    pair = (first, second)
    drugs = tuple(
        dict.fromkeys(next(i for i in each.ingredients if substance_of(i) == substance) for each in pair)
    )
    written = " and ".join(each.order.drug.written for each in pair)
    has_rescue_dose = any(
        a.order.drug.release == "extended"
        and b.order.directions.as_needed
        and not a.order.directions.as_needed
        for a, b in (pair, pair[::-1])
    )
    is_meant = any(each.acts_locally for each in pair) and first.order.drug.route != second.order.drug.route
    if len(drugs) == 1:
        text = f"{drugs[0][0].upper()}{drugs[0][1:]} is listed twice: {written}."
    else:
        text = f"{drugs[0].capitalize()} and {drugs[1]} act as one substance."
    severity = Severity.CAUTION if is_meant or has_rescue_dose else Severity.SERIOUS
    yield Finding(kind=FindingKind.DUPLICATE, severity=severity, drugs=drugs, text=text)


def _same_class(first: Listed, second: Listed, names: DrugNames) -> Iterator[Finding]:
    for ours in first.ingredients:
        for theirs in second.ingredients:
            shared = sorted(
                name
                for name in names.classes(ours) & names.classes(theirs)
                if name in drug_classes() and drug_classes()[name].once
            )
            for name in shared[:1]:
                is_grave = name in wordings("never doubled") and not _is_a_bridge(ours, theirs, names)
                yield Finding(
                    kind=FindingKind.DUPLICATE,
                    severity=Severity.SERIOUS if is_grave else Severity.CAUTION,
                    drugs=(ours, theirs),
                    text=f"{ours.capitalize()} and {theirs} are of one class: {name}.",
                )


def _is_a_bridge(first: str, second: str, names: DrugNames) -> bool:
    """An injected anticoagulant is given until warfarin takes effect."""
    is_injected = any(not names.is_in(each, "oral anticoagulant") for each in (first, second))
    return "warfarin" in (first, second) and is_injected


def substance_of(ingredient: str) -> str:
    """The same for a drug, its active half and its metabolite."""
    pairs = (entry.split(" > ") for entry in wordings("one substance"))
    return next((parent for derived, parent in pairs if derived == ingredient), moiety(ingredient))
