"""How old a person is: "an eight-year-old", "67 yo", "74M", "children under 12", "the elderly"."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from clinvouch.text.numbers import Range
from clinvouch.text.quantities import Quantity, find_quantities
from clinvouch.text.schedules import MONTH, YEAR

_UNDER_18 = Range.below(18).high
_GROUPS = {
    r"neonat\w+|newborns?": Range(0, 1 / 12),
    r"infants?|bab(?:y|ies)": Range(0, Range.below(2).high),
    r"toddlers?": Range(1, 3),
    r"adolescents?|teen(?:ager)?s?": Range(12, _UNDER_18),
    r"pa?ediatrics?|child(?!\W?pugh|\W?bearing)|children|kids?|boys?|girls?": Range(0, _UNDER_18),
    r"elderly|geriatrics?|seniors?|older (?:adults?|people|patients?|persons?)": Range(low=65),
    r"adults?": Range(low=18),
}
_GROUP = re.compile(rf"\b(?:{'|'.join(f'({pattern})' for pattern in _GROUPS)})\b", re.IGNORECASE)
_PERSON = (
    r"patients?|people|persons?|adults?|child(?:ren)?|kids?|adolescents?|teens?|infants?|bab(?:y|ies)|anyone"
    r"|those|wom[ae]n|m[ae]n|mother|father|mom|dad|son|daughter|wife|husband|grand\w+|s?he|you|i"
)
_AGE_BEFORE = re.compile(r"\b(?:ages?|aged|age of|turn(?:s|ed)?|birth to(?: less than)?):? $", re.IGNORECASE)
_PERSON_BEFORE = re.compile(
    rf"\b(?:{_PERSON})(?: who| that)?(?: is| are| am| was|['\u2019](?:s|re|m))?(?: from| between| now)? \(?$",
    re.IGNORECASE,
)
_OPENING = re.compile(r"(?:^|: )$")
_AGE_WORDS = re.compile(r"older|young|\bage\b|\bold\b|y/?o|y\.o|birthday", re.IGNORECASE)
_AGE_AFTER = re.compile(r"[ -]olds?\b| of age", re.IGNORECASE)
_WITH_SEX = re.compile(r"(?<![\w.°])([0-9]{1,3}) ?[MF]\b(?!/[0-9])")
_OLDEST = 120


@dataclass(frozen=True, slots=True)
class Age:
    years: Range
    start: int
    end: int
    in_numbers: bool = True
    """False for a word such as "children", whose limits are only usual."""


def find_ages(text: str, quantities: Sequence[Quantity] | None = None) -> list[Age]:
    """Each age or range of ages, in order. A number narrows the word before it, as in "adults over 60".

    >>> [str(age.years) for age in find_ages("adults, and children aged 6 years and older")]
    ['at least 18', '6 to 18']
    """
    quantities = find_quantities(text) if quantities is None else quantities
    found = [age for quantity in quantities if (age := _age(quantity, text))]
    found += [Age(Range.exactly(float(match[1])), *match.span()) for match in _WITH_SEX.finditer(text)]
    for match in _GROUP.finditer(text):
        years = list(_GROUPS.values())[(match.lastindex or 1) - 1]
        found.append(Age(years, *match.span(), in_numbers=False))
    ages: list[Age] = []
    for age in sorted(found, key=lambda age: age.start):
        if ages and _is_one_group(ages[-1], age, text):
            first = ages.pop()
            group, numbers = (age, first) if first.in_numbers else (first, age)
            narrowed = group.years & numbers.years
            both = narrowed if narrowed.low <= narrowed.high and group.years.low < 65 else numbers.years
            age = Age(both, first.start, age.end)
        if not ages or ages[-1].end <= age.start:
            ages.append(age)
    return ages


def _age(quantity: Quantity, text: str) -> Age | None:
    if quantity.unit not in ("", "hours"):
        return None
    years = quantity.range.scaled(1 / YEAR) if quantity.unit else quantity.range
    lookback = (max(0, quantity.start - 32), quantity.start)
    after = _AGE_AFTER.match(text, quantity.end)
    said = (
        after or _AGE_WORDS.search(text, quantity.start, quantity.end) or _AGE_BEFORE.search(text, *lookback)
    )
    # "She is 82" is an age, and "she is 4 months late" is not.
    could_be = quantity.scale == YEAR or not quantity.unit or (quantity.scale >= MONTH and not years.is_point)
    heads_a_row = quantity.scale == YEAR and not years.is_point and _OPENING.search(text, *lookback)
    if not (said or heads_a_row or (could_be and _PERSON_BEFORE.search(text, *lookback))):
        return None
    if any(end > _OLDEST for end in years.ends):
        return None
    low = years.low if math.isfinite(years.low) else 0.0
    return Age(Range(low, years.high), quantity.start, after.end() if after else quantity.end)


def _is_one_group(first: Age, second: Age, text: str) -> bool:
    between = text[first.end : second.start].lower()
    return first.in_numbers != second.in_numbers and bool(
        re.fullmatch(
            r"(?: patients?| population)?(?: (?:who|that) (?:is|are))?(?: \(?(?:aged?s?|from))? \(?", between
        )
    )
