"""A site's own documents and PubMed abstracts, as a second voice beside the label."""

import re
from collections.abc import Sequence
from dataclasses import replace

from clinvouch.drugs.comparing.findings import Finding
from clinvouch.drugs.documents import Document, Kind, Section
from clinvouch.drugs.labels import Label, Labels
from clinvouch.drugs.names import DrugMention
from clinvouch.drugs.results import Status
from clinvouch.text.sentences import sentence_spans


def other_labels(drug: DrugMention, text: str, labels: Labels) -> list[Label]:
    """The parts of other documents that are about `drug` and near to `text`, readable as its label is."""
    products = (entry.product for entry in labels.names.labels(drug) if entry.product)
    names = sorted(
        {" and ".join(drug.ingredients), *(brand for product in products for brand in product.brands)}
    )
    named = re.compile(rf"(?i)\b(?:{'|'.join(map(re.escape, names))})\b")
    documents = (
        labels.store.read(entry.id) for entry in labels.store.others(names, re.findall(r"\w+", text))
    )
    about = (replace(document, sections=_about(document, named)) for document in documents)
    return [Label(each, labels.names, frozenset(drug.ingredients)) for each in about if each.sections]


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


def with_other_sources(labelled: Finding, others: Sequence[Finding]) -> Finding:
    """The label's finding, unless another source disagrees with it, or speaks where it is silent."""
    voices = [each for each in (labelled, *others) if each.status is not Status.OMITTED and each.evidence]
    if not voices or not others:
        return labelled
    first = voices[0]
    evidence = (*first.evidence, *(each.evidence[0] for each in voices[1:]))
    if Status.CONFLICTING in (statuses := {each.status for each in voices}) and len(statuses) > 1:
        titles = "; ".join(dict.fromkeys(quote.title for quote in evidence))
        return replace(
            first, status=Status.CONFLICTING, reason=f"The sources disagree ({titles}).", evidence=evidence
        )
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
