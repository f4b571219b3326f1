"""The rules by which a task finds its stays and labels."""

import re
from collections.abc import Iterable
from datetime import timedelta
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    model_validator,
)

from clinvouch.patients.codes import family_of, matches
from clinvouch.patients.glossary import Glossary
from clinvouch.terminology.codes import Code

_SPAN = re.compile(r"(\d{1,5}(?:\.\d+)?)\s*(minute|hour|day|week)s?", re.IGNORECASE)
_DIAGNOSES = {"ICD9CM", "ICD10CM"}


def _span(text: object) -> timedelta:
    if isinstance(text, timedelta):
        return text
    if not isinstance(text, str) or not (match := _SPAN.fullmatch(text.strip())):
        raise ValueError("write a number and minutes, hours, days or weeks, such as `30 days`")
    return timedelta(**{f"{match[2].lower()}s": float(match[1])})


Span = Annotated[timedelta, BeforeValidator(_span)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Selection(Settings):
    """Events picked by the spelling of their code, or by membership of a value set."""

    codes: tuple[str, ...] = ()
    """Whole MEDS codes, in which `*` stands for any text."""
    members: frozenset[Code] = frozenset()
    """Written `value_set: FILE` in YAML. An event matches through its own code or a parent code."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.codes and not self.members:
            raise ValueError("give `codes`, or a `value_set` that has members")
        return self

    def picks(self, code: str, glossary: Glossary) -> bool:
        if matches(code, self.codes):
            return True
        return bool(self.members) and not self.members.isdisjoint(glossary.standard_codes(code))

    def uncovered(self, codes: Iterable[str], glossary: Glossary) -> set[str]:
        """Systems with no member, in a family of codes that also uses a member's: ICD-9 beside ICD-10."""
        covered = {member.system for member in self.members}
        systems = {code: {each.system for each in glossary.standard_codes(code)} for code in codes}
        families = {family_of(code) for code, found in systems.items() if found & covered}
        # Importers make each revision of the ICD a family of its own.
        if families & _DIAGNOSES:
            families |= _DIAGNOSES
        return {
            system
            for code, found in systems.items()
            if family_of(code) in families and not found & covered and not matches(code, self.codes)
            for system in found
        }


class StayRule(Settings):
    """At the end of the admission day: will the stay last this long?"""

    kind: Literal["stay"]
    at_least: Span


class OutcomeRule(Settings):
    """At the end of each day with an `at` event: will the outcome come within the window?"""

    kind: Literal["outcome"]
    at: Literal["admission", "discharge"] | Selection
    outcome: Literal["admission"] | Selection
    after: Span = timedelta(minutes=1)
    within: Span
    first_only: bool = False
    """Make no predictions once the outcome has occurred."""
    keep_censored: bool = False
    """Count a record that ends before the window does as negative, and do not drop it."""

    @model_validator(mode="after")
    def _window_is_ahead(self) -> Self:
        if not timedelta(0) < self.after <= self.within:
            raise ValueError("`after` must be more than zero and no more than `within`")
        return self


class ResultRule(Settings):
    """One minute before each result of a test: in which range will it be?"""

    kind: Literal["result"]
    test: Selection
    units: dict[str, PositiveFloat] = Field(min_length=1)
    """For each unit, the factor that gives the unit of the thresholds. Other units are dropped."""
    below: tuple[float, ...] = ()
    """Falling thresholds. The class is the number of them that the result is under."""
    above: tuple[float, ...] = ()
    """Rising thresholds. The class is the number of them that the result is over."""

    @model_validator(mode="after")
    def _one_direction(self) -> Self:
        in_order = all(a < b for a, b in pairwise(self.above or self.below[::-1]))
        if bool(self.below) == bool(self.above) or not in_order:
            raise ValueError("give either `below` with falling thresholds or `above` with rising ones")
        return self

    def factor(self, unit: str) -> float | None:
        return next((f for name, f in self.units.items() if name.casefold() == unit.strip().casefold()), None)

    def class_of(self, value: float) -> int:
        # Values are stored as float32, in which 5.3 is a little over 5.3.
        value = float(f"{value:.6g}")
        return sum(value < limit for limit in self.below) + sum(value > limit for limit in self.above)


class Stays(Settings):
    """From an admission to its `end`, else to the discharge with its `hadm_id`, else to the next one."""

    admission: tuple[str, ...] = ("HOSPITAL_ADMISSION", "HOSPITAL_ADMISSION//*", "Visit/IP", "Visit/ERIP")
    discharge: tuple[str, ...] = ("HOSPITAL_DISCHARGE", "HOSPITAL_DISCHARGE//*")
