"""Exact checks. Any mismatch vetoes a certificate, whatever a model thinks.

An inference model takes hydralazine for hydroxyzine, and cannot tell 0.5 g from 50 mg.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from clinvouch.drugs.documents import Product
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.classes import classes_in, without_strength
from clinvouch.drugs.language.quantities import HOURS_A_DAY, YEAR, Quantity
from clinvouch.drugs.language.terms import WORD, stem, term_set, terms
from clinvouch.drugs.reading import Wording

_AGES = {"children": (0, 18 * YEAR), "older adults": (60 * YEAR, math.inf)}
_DENIED = re.compile(
    r"(?:\bnot|n't|\bnever|\bcannot)(?: (?:be|been|a|an|generally|usually|have|to))* (\w+)", re.IGNORECASE
)
_RESTRICTING = frozenset(
    {"children", "older adults", "renal impairment", "hepatic impairment", "poor metabolizers"}
)


@dataclass(frozen=True, slots=True)
class Name:
    """Another drug in a claim, or a word too rare to be taken on trust."""

    written: str
    classes: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Mismatch:
    reason: str
    contradicts: bool = False
    """The passage has something else in its place, and is not merely silent."""


def mismatches(
    claim: Wording, names: tuple[Name, ...], premise: Wording, product: Product | None
) -> list[Mismatch]:
    return [
        *_drugs(names, premise),
        *_codes(claim, premise),
        *quantity_mismatches(claim, premise),
        *_populations(claim, premise),
        *_routes(claim, premise, product),
        *_polarity(claim, premise),
    ]


def unstated_conditions(claim: Wording, premise: Wording) -> list[str]:
    """The groups to which a passage confines a dose that the claim gives for everyone."""
    if not any(quantity.is_dose for quantity in claim.quantities) or re.search(r"(?i)\badult", premise.text):
        return []
    groups = (cues.populations_in(premise.text) & _RESTRICTING) - _groups(claim)
    if re.search(r"(?i)\bwith (?:\w+ ){0,3}(?:inhibitor|inducer)", premise.text) and not re.search(
        r"(?i)\b(?:with|on|tak|inhib|induc)", claim.text
    ):
        groups.add("use with an interacting drug")
    # Of "in the elderly or those with liver disease", either will do.
    alternatives = re.split(r"\bor (?:in |for )?(?:those|patients|who)\b", premise.text)
    if alternatives[1:] and any(cues.populations_in(one) & _groups(claim) for one in alternatives):
        return []
    return sorted(groups)


def _drugs(names: tuple[Name, ...], premise: Wording) -> Iterator[Mismatch]:
    for name in names:
        if term_set(name.written) <= premise.terms:
            continue
        alike = get_close_matches(name.written.lower(), WORD.findall(premise.text.lower()), 1, 0.6)
        spoken = classes_in(premise.text)
        if not spoken & {*name.classes, *map(without_strength, name.classes)}:
            yield Mismatch(
                f"it does not mention {name.written}" + (f" ({alike[0]} is another word)" if alike else "")
            )


def _codes(claim: Wording, premise: Wording) -> Iterator[Mismatch]:
    """Enzymes, alleles and genotypes differ by a character."""
    stated = re.sub(r"\s", "", premise.text).lower()
    for code in re.findall(r"(?i)(?<=cyp)\d[a-z](?:(?<!3a)\d+)?|\*\d+(?:/\*\d+)?", claim.text):
        if code.lower() not in stated:
            yield Mismatch(f"it does not mention {code}")


def quantity_mismatches(claim: Wording, premise: Wording) -> Iterator[Mismatch]:
    for own in claim.quantities:
        written = claim.text[own.start : own.end]
        same = [other for other in premise.quantities if _agrees(own, other, claim, premise)]
        if not same and not (own.is_plain_daily and _has_dose(claim)):
            rivals = [
                premise.text[o.start : o.end]
                for o in premise.quantities
                if o.dimension == own.dimension != ""
            ]
            if rivals and any(own.equals(other) for other in premise.quantities):
                yield Mismatch(f"it gives {written} on another schedule", contradicts=True)
            elif rivals:
                yield Mismatch(
                    f"it has {', '.join(list(dict.fromkeys(rivals))[:3])}, not {written}", contradicts=True
                )
            else:
                yield Mismatch(f"it does not give {written}")
        elif (
            own.side
            and same
            and all(other.side == -own.side for other in same)
            and denies(claim) == denies(premise)
        ):
            yield Mismatch(f"its threshold of {written} points the other way", contradicts=True)


def _agrees(own: Quantity, other: Quantity, claim: Wording, premise: Wording) -> bool:
    if own.dimension == "schedule":
        # "Daily" fits any schedule within a day; a dose's own check sees to the total.
        within_a_day = own.is_plain_daily and other.value <= HOURS_A_DAY
        return other.dimension == "schedule" and (within_a_day or own.equals(other))
    if own.is_dose and own.every and other.every and own.dimension == other.dimension:
        return _same_regimen(own, other, claim, premise)
    if (
        own.side == other.side == -1
        and own.dimension == other.dimension == "time"
        and other.value - own.value == YEAR
    ):
        # "11 or younger" is "under 12".
        return bool(re.match(r" (?:\w+ ){0,2}(?:or|and) ", claim.text[own.end :]))
    if own.dimension and not other.dimension:
        # A table gives its unit once, in a header.
        unit = re.sub(r"^[\d.,\s-]+", "", claim.text[own.start : own.end])[:4]
        return own.equals(other) and unit.lower() in premise.text.lower()
    return own.equals(other)


def _same_regimen(own: Quantity, other: Quantity, claim: Wording, premise: Wording) -> bool:
    """For two doses that each have a schedule."""
    # In "10 mg/kg/day, every 12 hours", the second schedule belongs to no other dose.
    spare = {q.value for q in claim.quantities if q.dimension == "schedule"} - {
        HOURS_A_DAY,
        *(q.every for q in claim.quantities),
    }
    if own.equals(other) and (
        math.isclose(own.every or 0, other.every or 0, rel_tol=0.1) or other.every in spare
    ):
        return True
    # A day's total fits a divided dose, either way round.
    total = (own.every == HOURS_A_DAY and "once" not in claim.text) or (
        other.every == HOURS_A_DAY and "divided" in premise.text
    )
    return bool(total and own.daily and other.daily and math.isclose(own.daily, other.daily))


def _has_dose(wording: Wording) -> bool:
    return any(quantity.is_dose for quantity in wording.quantities)


def denies(wording: Wording) -> bool:
    return bool(cues.NEGATION.search(wording.text))


def _groups(wording: Wording) -> set[str]:
    ages = [q.value for q in wording.quantities if q.dimension == "time"] if "age" in wording.terms else []
    by_age = {group for group, (low, high) in _AGES.items() if any(low <= age <= high for age in ages)}
    return cues.populations_in(wording.text) | by_age


def _populations(claim: Wording, premise: Wording) -> Iterator[Mismatch]:
    covered = _groups(premise)
    if covered & {"pregnancy", "breastfeeding"}:
        covered.add("children")
    for organ in ("renal", "hepatic"):
        if organ in premise.terms:
            covered.add(f"{organ} impairment")
    for group in sorted(cues.populations_in(claim.text) - covered):
        yield Mismatch(f"it does not speak of {group}")
    claimed, stated = cues.severities_in(claim.text), cues.severities_in(premise.text)
    if claimed and stated and not claimed <= stated:
        yield Mismatch(
            f"it speaks of {' or '.join(sorted(stated))}, not {' or '.join(sorted(claimed - stated))}"
        )


def _routes(claim: Wording, premise: Wording, product: Product | None) -> Iterator[Mismatch]:
    stated = cues.routes_in(premise.text) | cues.routes_in(" ".join(product.routes) if product else "")
    for route in sorted(cues.routes_in(claim.text) - stated):
        if stated:
            yield Mismatch(
                f"it speaks of the {' or '.join(sorted(stated))} route, not the {route}", contradicts=True
            )


def _polarity(claim: Wording, premise: Wording) -> Iterator[Mismatch]:
    for denier, other in ((claim, premise), (premise, claim)):
        denied = {term for word in _DENIED.findall(denier.text) for term in terms(word)} - {
            stem("exceed"),
            "maximum",
        }
        said_once = {term for term in denied & other.terms if terms(denier.text).count(term) == 1}
        if said_once and not denies(other):
            yield Mismatch("one of the two denies what the other states", contradicts=True)
    if re.search(r"(?i)(?<!not )contraindicat", claim.text) and not re.search(
        r"(?i)contraindicat|\bnot\b|never", premise.text
    ):
        yield Mismatch("it states no contraindication")
