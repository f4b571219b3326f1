"""A claim's exact parts, each against its counterpart in a passage: numbers, groups, drugs, opposites."""

import math
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from clinvouch.drugs.conditions import MEASURED, TAKEN, Aspect, Condition, Match, meets
from clinvouch.drugs.parsing.parsed import ParsedText
from clinvouch.terminology.drug_names import moiety
from clinvouch.text.lexicon import term_set
from clinvouch.text.numbers import Range
from clinvouch.text.quantities import Quantity
from clinvouch.text.schedules import DAY, Schedule
from clinvouch.text.tokens import word_set

_LOOSE_AXES = frozenset(
    {"direction", "order", "frequency", "pace", "purpose", "sex", "potency", "form", "rate"}
)
"""A passage can say these in too many ways for their absence to prove anything."""
_OWNED = ("concentration", "effect", "dose", "absorption", "clearance", "stop", "start")
_WHOSE = "whose "
_THIS_DRUG = "this drug"
_WHICH = "which "
_ORDINALS = ("first", "second", "third", "fourth")
_BEFORE_A_DRUG = word_set(
    "a an the you your of with take taking giving administration administering dose treatment therapy"
)
_CLAUSE_BREAK = 5
"""How many words a comma or semicolon counts for, in the distance between two places."""
_CLEARLY_NEARER = 1.25


class Agreement(IntEnum):
    CONTRARY = 0
    MISSING = 1
    DOUBTFUL = 2
    """The passage has the value, but seems to say it of something else."""
    LOOSE = 3
    """It lies within the passage's range, or is of a sort that may be said in other words."""
    SAME = 4


@dataclass(frozen=True, slots=True)
class Detail:
    axis: str
    """Two details can agree or differ only on one axis, such as "mg", "age" or "food"."""
    value: Quantity | Schedule | Condition | str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Compared:
    detail: Detail
    agreement: Agreement
    instead: str = ""
    """What the passage has in its place."""
    rewording: str = ""
    """The very same amount or schedule, as the passage writes it: "500 mg" for "0.5 g"."""


def compare_details(
    claim: ParsedText,
    wanted: Sequence[Detail],
    passage: ParsedText,
    weights: Mapping[str, float],
    *,
    opposed: bool,
    spent: Collection[int] = (),
) -> list[Compared]:
    """`opposed` is whether just one of the two forbids: "under 12" in one is then "12 or over" in the other.

    What stands at the positions `spent` has shown something else already.
    """
    offered = [detail for detail in details_of(passage) if detail.start not in spent]
    compared = []
    for detail in wanted:
        rivals = [other for other in offered if _comparable(detail, other, is_a_step=claim.raises_the_dose)]
        if _in_numbers(detail) and any(map(_in_numbers, rivals)):
            rivals = list(filter(_in_numbers, rivals))
        agreements = [_agreement(detail, other, claim, opposed=opposed) for other in rivals]
        if not rivals and (
            detail.axis.startswith(_WHICH) or (detail.value == _THIS_DRUG and not passage.others())
        ):
            continue
        if not rivals:
            is_loose = _may_be_reworded(detail, passage)
            compared.append(Compared(detail, Agreement.LOOSE if is_loose else Agreement.MISSING))
            continue
        # Where a passage has several, the one among the same words is the counterpart.
        near = [_nearness(claim, detail, passage, other, weights) if rivals[1:] else 1.0 for other in rivals]
        best = max(range(len(rivals)), key=lambda at: (agreements[at], near[at]))
        nearest = max(range(len(rivals)), key=near.__getitem__)
        agreement = agreements[best]
        binds = detail.axis != "drug" and not _are_listed(passage, rivals[best], rivals[nearest])
        sides = _side(claim, detail), _side(passage, rivals[best]), _side(passage, rivals[nearest])
        binds = binds and not (all(sides) and sides[0] == sides[1] != sides[2])
        if (
            binds
            and agreements[nearest] is Agreement.CONTRARY < agreement
            and near[nearest] > _CLEARLY_NEARER * near[best]
        ):
            agreement = Agreement.DOUBTFUL
        instead, same = (passage.text[rivals[at].start : rivals[at].end] for at in (nearest, best))
        compared.append(Compared(detail, agreement, instead, same if _is_equal(detail, rivals[best]) else ""))
    return compared


def _may_be_reworded(detail: Detail, passage: ParsedText) -> bool:
    """To lower a risk is to prevent, and to relieve is not."""
    if detail.value == "prevention":
        return any(term.stem in term_set("risk avoid maintenance") for term in passage.all_terms)
    return detail.axis in _LOOSE_AXES or detail.axis.startswith(_WHOSE)


@lru_cache(maxsize=256)
def details_of(parsed: ParsedText) -> tuple[Detail, ...]:
    marks = (
        Detail("drug" if condition.aspect in TAKEN else condition.aspect, condition, start, end)
        for condition, start, end in parsed.marks
    )
    return (
        *map(_amount, parsed.quantities),
        *(Detail("schedule", schedule, schedule.start, schedule.end) for schedule in parsed.schedules),
        *_kinds(parsed),
        *(_in_order(parsed, Detail(*contrast)) for contrast in parsed.contrasts),
        *_changes(parsed),
        *_contents(parsed),
        *marks,
        *_owners(parsed),
    )


def _amount(quantity: Quantity) -> Detail:
    if quantity.unit == "%" and quantity.range == Range.exactly(50):
        return Detail("share", "half", quantity.start, quantity.end)
    return Detail(quantity.unit, quantity, quantity.start, quantity.end)


def _kinds(parsed: ParsedText) -> Iterator[Detail]:
    """The values that tell kinds of one thing apart: "first-degree", "hypotension"."""
    words = [token for token in parsed.tokens if token.is_word]
    for at, token in enumerate(words):
        later = (word for word in words[at:] if word.text not in (*_ORDINALS, "or", "and"))
        if token.text in _ORDINALS and (noun := next(later, None)):
            beyond = "beyond " if words[at - 1].text == "than" else ""
            yield Detail(_WHICH + noun.text, beyond + token.text, token.start, noun.end)
    for term in parsed.all_terms:
        if level := re.fullmatch(r"(hypo|hyper)(\w{3,})", term.stem):
            yield Detail(_WHICH + level[2], level[1], term.start, term.end)


def _in_numbers(detail: Detail) -> bool:
    """Whether it is a group with a threshold, which a word such as "adults" can neither show nor deny."""
    return isinstance(group := detail.value, Condition) and group.in_numbers and not group.range.is_point


def _in_order(parsed: ParsedText, detail: Detail) -> Detail:
    """ "A before B" and "B after A" are one order."""
    if detail.axis != "order":
        return detail
    for start, end, owner in _drugs(parsed):
        between = {token.text for token in parsed.tokens if detail.end <= token.start < start}
        if detail.end <= start and between <= _BEFORE_A_DRUG:
            is_first = (detail.value == "after") == (owner == _THIS_DRUG)
            return Detail(f"{_WHOSE}turn", "first" if is_first else "second", detail.start, end)
    return detail


def _changes(parsed: ParsedText) -> Iterator[Detail]:
    """To reduce a dose by a third is not to reduce it to a third."""
    for quantity in parsed.quantities:
        is_a_share = (quantity.unit == "%" and quantity.range.low != 50) or (
            not quantity.unit and quantity.range.high < 1
        )
        is_a_share = is_a_share or (quantity.is_dose and bool(parsed.contrasts_on("direction")))
        words = [token.text for token in parsed.tokens if token.end <= quantity.start][-3:]
        if is_a_share and (link := next((word for word in reversed(words) if word in ("by", "to")), None)):
            yield Detail(f"{_WHOSE}change", link, quantity.start, quantity.end)


def _contents(parsed: ParsedText) -> Iterator[Detail]:
    """In a combination, an amount is that of the ingredient beside it."""
    parts = (drug for drug in parsed.own if len(drug.ingredients) == 1 < len(parsed.parser.ingredients))
    for drug in parts:
        for amount in (quantity for quantity in parsed.quantities if quantity.is_dose):
            is_before = parsed.text[amount.end : drug.start] in (" ", " of ")
            if is_before or parsed.text[drug.end : amount.start] == " ":
                end = drug.end if is_before else amount.end
                yield Detail(_WHICH + moiety(*drug.ingredients), str(amount), drug.start, end)


def _drugs(parsed: ParsedText) -> list[tuple[int, int, str]]:
    drugs = [(drug.start, drug.end, _THIS_DRUG) for drug in parsed.own]
    drugs += [(mark.start, mark.end, "another drug") for mark in parsed.others()]
    return drugs + [
        (token.start, token.end, _THIS_DRUG) for token in parsed.tokens if token.text in ("its", "it")
    ]


def _owners(parsed: ParsedText) -> Iterator[Detail]:
    """That A raises the level of B is no evidence that B raises the level of A."""
    owners = _drugs(parsed)
    for noun in _OWNED:
        for term in (term for term in parsed.all_terms if term.stem in term_set(noun)):
            for start, end, owner in owners:
                before = (
                    [t.text for t in parsed.tokens if end <= t.start < term.start]
                    if end <= term.start
                    else None
                )
                after = (
                    [t.text for t in parsed.tokens if term.end <= t.start < start]
                    if term.end <= start
                    else None
                )
                if noun in ("stop", "start"):
                    owns = after is not None and set(after) <= {
                        "of",
                        "a",
                        "an",
                        "the",
                        "taking",
                        "treatment",
                        "therapy",
                        "with",
                    }
                else:
                    owns = (
                        before is not None
                        and set(before) <= {"plasma", "serum", "blood", "systemic", "less", "more"}
                    ) or (after is not None and after[:1] in (["of"], ["to"]) and len(after) <= 2)
                if owns:
                    yield Detail(_WHOSE + noun, owner, min(start, term.start), max(end, term.end))


def _gaps(*details: Detail) -> list[Range]:
    values = (detail.value for detail in details)
    return [
        v.hours if isinstance(v, Schedule) else v.range for v in values if isinstance(v, Schedule | Quantity)
    ]


def _comparable(ours: Detail, theirs: Detail, *, is_a_step: bool) -> bool:
    """`is_a_step` is whether the claim tells of changing the dose, so that its gaps lie between changes."""
    if isinstance(ours.value, Quantity) and isinstance(theirs.value, Quantity):
        return (
            ours.axis == theirs.axis
            or not (ours.axis and theirs.axis)
            or (ours.value.is_dose and theirs.value.is_dose)
        )
    if {ours.axis, theirs.axis} <= {"schedule", "hours"} and (gaps := _gaps(ours, theirs)):
        # "Every 2 weeks" may be "at intervals of 2 weeks", and "twice a day" says nothing of either.
        return (is_a_step and all(gap.high > DAY for gap in gaps)) or (
            ours.axis == theirs.axis and not (is_a_step and max(gap.high for gap in gaps) > DAY)
        )
    if {ours.axis, theirs.axis} in ({"drug", Aspect.ALLERGY}, {Aspect.DIALYSIS, Aspect.CLEARANCE}):
        return True
    return ours.axis == theirs.axis


def _agreement(detail: Detail, other: Detail, claim: ParsedText, *, opposed: bool) -> Agreement:
    match detail.value, other.value:
        case Quantity() as ours, Quantity() as theirs:
            if (
                ours.is_dose
                and math.isinf(ours.range.high)
                and not math.isinf(theirs.range.high)
                and not (opposed or claim.stance)
            ):
                return Agreement.MISSING
            if ours.unit == theirs.unit:
                return _ranges(ours.range, theirs.range, ours.tolerance(theirs), opposed=opposed)
            if ours.unit and theirs.unit:
                return Agreement.CONTRARY
            written = ours.range.scaled(1 / ours.scale), theirs.range.scaled(1 / theirs.scale)
            found = _ranges(*written, 1e-6, opposed=opposed)
            return Agreement.MISSING if found is Agreement.CONTRARY and ours.unit != theirs.unit else found
        case Schedule() as ours, Schedule() as theirs:
            if ours.hours.same_as(theirs.hours, 0.09 if ours.hours.low > 20 * DAY else 1e-6):
                return Agreement.SAME
            daily = (ours.total and theirs.hours.high <= DAY) or ours.hours.within(theirs.hours)
            return (
                Agreement.LOOSE
                if daily
                else Agreement.MISSING
                if theirs.total and ours.hours.high < DAY
                else Agreement.CONTRARY
            )
        case (Schedule(), Quantity()) | (Quantity(), Schedule()):
            first, second = _gaps(detail, other)
            return _ranges(first, second, 0.09, opposed=opposed)
        case Condition() as ours, Condition() as theirs:
            return _conditions(ours, theirs, claim, opposed=opposed)
    if detail.value == other.value:
        return Agreement.SAME
    # "Any time" allows the morning, though it does not require it.
    either = other.value in ("with or without food", "any time") and claim.stance == "permitted"
    return Agreement.LOOSE if either else Agreement.CONTRARY


def _is_equal(ours: Detail, theirs: Detail) -> bool:
    match ours.value, theirs.value:
        case Quantity() as first, Quantity() as second:
            return first.unit == second.unit and first.range.same_as(second.range)
        case Schedule() as first, Schedule() as second:
            return first.total == second.total and first.hours.same_as(second.hours)
    return False


def _ranges(ours: Range, theirs: Range, tolerance: float, *, opposed: bool) -> Agreement:
    def close(a: float, b: float) -> bool:
        return math.isclose(a, b, rel_tol=tolerance)

    bounds = [not each.is_point and len(each.ends) == 1 for each in (ours, theirs)]
    if all(bounds) and close(ours.ends[0], theirs.ends[0]):
        same_side = math.isfinite(ours.low) == math.isfinite(theirs.low)
        return (
            Agreement.SAME
            if same_side != opposed
            else Agreement.DOUBTFUL
            if same_side
            else Agreement.CONTRARY
        )
    if ours.same_as(theirs, tolerance):
        return Agreement.SAME
    if len(ours.ends) == len(theirs.ends) == 1 and close(ours.ends[0], theirs.ends[0]):
        return Agreement.SAME if ours.is_point else Agreement.LOOSE
    if bounds[0] and close(ours.ends[0], theirs.low if math.isfinite(ours.low) else theirs.high):
        return Agreement.LOOSE
    if ours.is_point and not bounds[1] and ours.within(theirs):
        return Agreement.LOOSE
    return Agreement.CONTRARY


def _conditions(ours: Condition, theirs: Condition, claim: ParsedText, *, opposed: bool) -> Agreement:
    names = claim.parser.names
    if ours.aspect not in MEASURED or theirs.aspect is not ours.aspect:
        if Aspect.ALLERGY in (ours.aspect, theirs.aspect) and ours.aspect is not theirs.aspect:
            return Agreement.LOOSE if ours.names & theirs.names else Agreement.MISSING
        found = {Match.YES: Agreement.SAME, Match.MAYBE: Agreement.DOUBTFUL}
        return found.get(meets(ours, theirs, names), Agreement.MISSING)
    if ours.in_numbers and theirs.in_numbers and not ours.range.is_point:
        # A threshold is the label's or it is wrong, even if it is the more careful.
        ours_ends, their_ends = (_thresholds(each) for each in (ours, theirs))
        inside = all(
            any(
                math.isclose(a, b, rel_tol=0.01, abs_tol=0.11 if ours.aspect is Aspect.CLEARANCE else 0)
                for b in their_ends
            )
            for a in ours_ends
        )
        overlap = (ours.range & theirs.range).high - (ours.range & theirs.range).low > 0.01
        return (
            Agreement.SAME
            if inside and overlap != opposed
            else Agreement.DOUBTFUL
            if inside and overlap
            else Agreement.CONTRARY
        )
    found = {Match.YES: Agreement.SAME, Match.MAYBE: Agreement.DOUBTFUL, Match.NO: Agreement.CONTRARY}
    return found[meets(ours, theirs, names)]


def _thresholds(condition: Condition) -> list[float]:
    """The ends that were written. "Children over 6" ends at 18 only because children do."""
    ends = [round(end, 4) for end in condition.range.ends if end > 0]
    return [end for end in ends if condition.aspect is not Aspect.AGE or end != 18] or ends


def _are_listed(passage: ParsedText, first: Detail, second: Detail) -> bool:
    """In "15 or 20 mg", whatever is said of one is said of the other."""
    between = passage.text[min(first.end, second.end) : max(first.start, second.start)]
    return between.strip(" ,()") in ("", "or", "and", "to")


def _side(parsed: ParsedText, gap: Detail) -> str:
    """Whether it is a time "before" or "after" something, which tells it from another time."""
    return next((order.value for order in parsed.contrasts_on("order") if order.start == gap.end + 1), "")


def _nearness(
    claim: ParsedText, ours: Detail, passage: ParsedText, theirs: Detail, weights: Mapping[str, float]
) -> float:
    here, there = _around(claim, ours), _around(passage, theirs)
    return sum(weights.get(stem, 1) * here[stem] * there[stem] for stem in here.keys() & there.keys())


def _around(parsed: ParsedText, detail: Detail) -> dict[str, float]:
    """Each term, and each other number, with how near it stands to `detail`."""
    places, starts = _places(parsed), [token.start for token in parsed.tokens]

    def place(position: int) -> int:
        return places[max(0, bisect_right(starts, position) - 1)]

    first, last = place(detail.start), place(detail.end - 1)
    named = [(term.stem, term.start) for term in parsed.all_terms]
    named += [(str(quantity.range), quantity.start) for quantity in parsed.quantities]
    near: dict[str, float] = {}
    for stem, start in named:
        if not detail.start <= start < detail.end or detail.axis == "direction":
            distance = max(first - place(start), place(start) - last, 0)
            near[stem] = max(near.get(stem, 0), 1 / (1 + distance / 3))
    return near


@lru_cache(maxsize=256)
def _places(parsed: ParsedText) -> list[int]:
    places, place = [], 0
    for token in parsed.tokens:
        place += _CLAUSE_BREAK if token.text in (",", ";", ".", "and", "but", "while", "whereas") else 1
        places.append(place)
    return places
