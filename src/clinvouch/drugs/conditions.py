"""What a label can ask of a patient, what is known of one, and whether the two meet."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from clinvouch.drugs.names import DrugNames
from clinvouch.text.numbers import Range


class Aspect(StrEnum):
    AGE = "age"
    """In years."""
    WEIGHT = "weight"
    """In kilograms."""
    CLEARANCE = "clearance"
    """Creatinine clearance or eGFR, in mL/min. Grades of renal impairment are read as their usual ranges."""
    DIALYSIS = "dialysis"
    LIVER = "liver"
    """The grade of impairment: 0 is none, 1 mild, 2 moderate and 3 severe."""
    PREGNANCY = "pregnancy"
    """In weeks."""
    BREASTFEEDING = "breastfeeding"
    DRUG = "drug"
    """`names` holds the ingredients of one product that is taken, and `range` its milligrams a day."""
    DRUG_CLASS = "class"
    ALLERGY = "allergy"
    """`names` holds ingredients or classes."""
    OTHER = "other"
    """A diagnosis, a result or an act, such as crushing. `names` holds its terms."""


MEASURED = (Aspect.AGE, Aspect.WEIGHT, Aspect.CLEARANCE, Aspect.LIVER, Aspect.PREGNANCY)
TAKEN = (Aspect.DRUG, Aspect.DRUG_CLASS)
_ORDINARY = {Aspect.AGE: 40, Aspect.WEIGHT: 70, Aspect.CLEARANCE: 100, Aspect.LIVER: 0}


@dataclass(frozen=True, slots=True)
class Condition:
    aspect: Aspect
    text: str = field(compare=False)
    """As it was written."""
    range: Range = field(default_factory=Range)
    names: frozenset[str] = frozenset()
    degrees: frozenset[str] = frozenset()
    """The terms that narrow an `OTHER`, such as "severe"."""
    unit: str = ""
    """Of the range of an `OTHER`, such as "for longer than 12 weeks"."""
    in_numbers: bool = field(default=False, compare=False)
    """Whether the range was written, and not taken from a word such as "elderly"."""

    @property
    def is_ordinary(self) -> bool:
        """Whether it holds for the healthy adult of whom a text speaks when it names nobody."""
        return self.aspect in _ORDINARY and Range.exactly(_ORDINARY[self.aspect]).within(self.range)

    def __str__(self) -> str:
        has_a_dose = self.aspect is Aspect.DRUG and self.range != Range()
        return f"{self.text} ({self.range} mg a day)" if has_a_dose else self.text


Criteria = tuple[tuple[Condition, ...], ...]
"""Alternatives, each of conditions that must all hold."""


class Match(IntEnum):
    NO = 0
    """What is known rules it out."""
    UNKNOWN = 1
    MAYBE = 2
    """What is known is too loose: "kidney disease", against a clearance under 30."""
    YES = 3


@dataclass(frozen=True, slots=True)
class Patient:
    """What is known of a patient, or of the people that a text speaks of."""

    conditions: tuple[Condition, ...] = ()
    denied: tuple[Condition, ...] = ()

    def __add__(self, other: "Patient") -> "Patient":
        """Both together. Where both give a measure, the second's stands."""
        newer = {condition.aspect for condition in other.conditions if condition.aspect in MEASURED}
        kept = tuple(condition for condition in self.conditions if condition.aspect not in newer)
        return Patient(kept + other.conditions, self.denied + other.denied)

    @property
    def is_child(self) -> bool:
        ages = [known.range for known in self.conditions if known.aspect is Aspect.AGE]
        return bool(ages) and all(age.high < 18 for age in ages)

    def meets(self, wanted: Condition, names: DrugNames) -> Match:
        matches = [meets(known, wanted, names) for known in self.conditions]
        if (best := max(matches, default=Match.UNKNOWN)) > Match.UNKNOWN:
            return best
        if Match.NO in matches or any(meets(wanted, absent, names) is Match.YES for absent in self.denied):
            return Match.NO
        return Match.UNKNOWN

    def grounds(self, wanted: Iterable[Condition], names: DrugNames) -> tuple[Condition, ...]:
        """What is known that meets, or may meet, any of `wanted`."""
        wanted = list(wanted)
        return tuple(k for k in self.conditions if any(meets(k, w, names) > Match.UNKNOWN for w in wanted))


def meets(known: Condition, wanted: Condition, names: DrugNames) -> Match:
    """Whether one who has `known` has `wanted`."""
    if known.aspect in TAKEN and wanted.aspect in TAKEN:
        return _takes(known, wanted, names)
    if (known.aspect, wanted.aspect) == (Aspect.DIALYSIS, Aspect.CLEARANCE):
        return _within(Range(0, 9), wanted.range)
    if known.aspect is not wanted.aspect:
        return Match.UNKNOWN
    if known.aspect is Aspect.ALLERGY:
        shared = any(_is_a(a, b, names) or _is_a(b, a, names) for a in known.names for b in wanted.names)
        return Match.YES if shared else Match.UNKNOWN
    if known.aspect is Aspect.OTHER:
        return _has(known, wanted)
    if known.aspect is Aspect.CLEARANCE and _is_doubtful_impairment(known, wanted):
        return Match.MAYBE
    return _within(known.range, wanted.range)


def describe(criteria: Criteria) -> str:
    return "; or ".join(dict.fromkeys(" and ".join(_said_once(each)) for each in criteria))


def _said_once(conditions: Iterable[Condition]) -> list[str]:
    """ "Children up to 70 kg" has said "children"."""
    said = list(dict.fromkeys(map(str, conditions)))
    return [text for text in said if not any(f" {text} " in f" {other} " for other in said if other != text)]


def _within(known: Range, wanted: Range) -> Match:
    if known.within(wanted) or (not known.is_point and known.same_as(wanted)):
        return Match.YES
    return Match.MAYBE if known.overlaps(wanted) else Match.NO


def _is_doubtful_impairment(known: Condition, wanted: Condition) -> bool:
    """A label that says only "renal impairment" may or may not mean an eGFR of 75."""
    is_ungraded = not wanted.in_numbers and wanted.range.low == 0 and "mild" not in wanted.text.lower()
    return is_ungraded and known.in_numbers and known.range.low >= 60 and known.range.within(wanted.range)


def _is_a(name: str, other: str, names: DrugNames) -> bool:
    return name == other or names.is_in(name, other)


def _takes(known: Condition, wanted: Condition, names: DrugNames) -> Match:
    if wanted.aspect is Aspect.DRUG and known.aspect is Aspect.DRUG:
        return _within(known.range, wanted.range) if wanted.names <= known.names else Match.UNKNOWN
    if any(_is_a(name, wider, names) for name in known.names for wider in wanted.names):
        return Match.YES
    narrower = any(_is_a(name, wider, names) for name in wanted.names for wider in known.names)
    return Match.MAYBE if narrower else Match.UNKNOWN


def _has(known: Condition, wanted: Condition) -> Match:
    if not wanted.names <= known.names:
        return Match.UNKNOWN
    if wanted.range != Range():
        comparable = known.range != Range() and (
            known.unit == wanted.unit or not (known.unit and wanted.unit)
        )
        if not comparable:
            return Match.MAYBE if wanted.names else Match.UNKNOWN
        if (measured := _within(known.range, wanted.range)) is not Match.YES:
            return measured
    return Match.YES if not wanted.degrees or wanted.degrees & known.degrees else Match.MAYBE
