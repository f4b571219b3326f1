"""A site's own documents and PubMed abstracts, as a second voice beside the label."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from clinvouch.drugs.documents import Document, Kind, Product, Section
from clinvouch.drugs.language.sentences import sentence_spans
from clinvouch.drugs.mentions import Mention
from clinvouch.drugs.reading import Reading
from clinvouch.drugs.results import Claim, Status
from clinvouch.drugs.shelf import Shelf


def other_readings(drug: Mention, words: Collection[str], shelf: Shelf) -> list[Reading]:
    """The parts of other documents that are about `drug`, readable as if they were its label."""
    brands = {brand for label in drug.labels if label.product for brand in label.product.brands}
    product = Product(brands=tuple(sorted(brands)), generic=drug.name.replace("+", " and "))
    names = [product.generic, *product.brands]
    named = re.compile(rf"(?i)\b(?:{'|'.join(map(re.escape, names))})\b")
    documents = (shelf.store.read(entry.id) for entry in shelf.store.others(names, words))
    readings = (Reading(replace(d, product=product, sections=_about(d, named))) for d in documents)
    return [reading for reading in readings if reading.passages]


def _about(document: Document, named: re.Pattern[str]) -> tuple[Section, ...]:
    """Whole sections under a heading that names the drug; elsewhere, only the sentences that name it."""
    sections: list[Section] = []
    for section in document.sections:
        if named.search(section.title) or (document.kind is Kind.SITE and named.search(document.title)):
            sections.append(section)
        else:
            spans = sentence_spans(document.text, section.start, section.end)
            sections += [
                replace(section, start=start, end=end)
                for start, end in spans
                if named.search(document.text, start, end)
            ]
    return tuple(sections)


def with_other_sources(labelled: Claim, others: Sequence[Claim]) -> Claim:
    """The label's verdict, unless another source disagrees with it, or speaks where it is silent."""
    voices = [claim for claim in (labelled, *others) if claim.status is not Status.OMITTED and claim.evidence]
    if not voices or not others:
        return labelled
    first = voices[0]
    evidence = (*first.evidence, *(claim.evidence[0] for claim in voices[1:]))
    if {Status.CERTIFIED, Status.CONFLICTING} <= {claim.status for claim in voices}:
        return disagreement(first, voices[1:])
    if first is labelled:
        return replace(labelled, evidence=evidence)
    source = first.evidence[0]
    if source.kind is Kind.ABSTRACT and first.status is Status.CERTIFIED:
        return replace(
            first, status=Status.LIMITED, reason="Only an abstract says so, and no label.", evidence=evidence
        )
    return replace(
        first,
        reason=f"No label settles this; the source is {source.title}. {first.reason}",
        evidence=evidence,
    )


def disagreement(first: Claim, others: Sequence[Claim]) -> Claim:
    evidence = (*first.evidence, *(claim.evidence[0] for claim in others))
    titles = "; ".join(dict.fromkeys(quote.title for quote in evidence))
    return replace(
        first, status=Status.CONFLICTING, reason=f"The sources disagree ({titles}).", evidence=evidence
    )
