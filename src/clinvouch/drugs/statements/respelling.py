"""A claim as the inference model is to read it, which cannot tell that 0.5 g is 500 mg."""

import re

from clinvouch.drugs.documents import Product
from clinvouch.drugs.language.quantities import HOURS_A_DAY, Quantity
from clinvouch.drugs.reading import SUBJECT, Wording


def respelled(claim: Wording, premise: Wording, product: Product | None) -> str:
    """The claim with what the checks have settled put as the passage puts it: 0.5 g reads 500 mg."""
    text = claim.text
    for own, start, end in reversed(_spellings(claim)):
        same = [
            premise.text[first:last]
            for others, first, last in _spellings(premise)
            if _same_amounts(own, others)
        ]
        if (
            same
            and claim.text[start:end] not in same
            and not (claim.text[end - 1].isdigit() or same[0][-1].isdigit())
        ):
            text = text[:start] + same[0] + text[end:]
    if "recommended" in premise.text.lower() and "usual" not in premise.text.lower():
        text = re.sub(r"(?i)\b(?:usual|standard|normal|typical)(?=(?: \w+){0,2} dos)", "recommended", text)
    if re.search(r"\bindicated\b", premise.text) and "approv" not in premise.text:
        text = re.sub(r"\b(?:FDA-)?approved(?= (?:for|in|to|as)\b)", "indicated", text)
    if product and product.routes == ("oral",) and "oral" not in premise.text:
        text = re.sub(rf" orally|(?i:oral) (?={SUBJECT})", "", text)
    return text


def _spellings(wording: Wording) -> list[tuple[list[Quantity], int, int]]:
    """Each amount, range and exact schedule, with its span."""
    groups: list[list[Quantity]] = []
    for quantity in wording.quantities:
        if groups and (quantity.ranged > 0 or quantity.start == groups[-1][-1].start):
            groups[-1].append(quantity)
        elif not (
            quantity.dimension == "schedule" and (quantity.value == HOURS_A_DAY or "divided" in wording.text)
        ):
            groups.append([quantity])
    return [(group, group[0].start, group[-1].end) for group in groups]


def _same_amounts(first: list[Quantity], second: list[Quantity]) -> bool:
    return len(first) == len(second) and all(
        a.dimension == b.dimension and a.equals(b) for a, b in zip(first, second, strict=True)
    )
