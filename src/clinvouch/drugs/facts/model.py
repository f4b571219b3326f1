"""The facts of a label."""

from dataclasses import dataclass
from enum import StrEnum

from clinvouch.drugs.conditions import Aspect, Criteria
from clinvouch.drugs.parsing.regimens import Regimen
from clinvouch.drugs.parsing.stances import Stance


@dataclass(frozen=True, slots=True)
class Use:
    """What a dose or restriction is for, in words of the label's indications. Empty means every use."""

    text: str = ""
    terms: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True, kw_only=True)
class Dose:
    regimen: Regimen
    """A maximum with `patients` is a cap for them."""
    use: Use
    patients: Criteria
    """Empty for adults in general."""
    forms: frozenset[tuple[str, str]]
    """The routes and forms that the passage names, such as ("route", "oral")."""
    passage: int
    """Its number among the label's passages."""


class Barred(StrEnum):
    PATIENT = "patient"
    """Whoever meets a trigger."""
    USE = "use"
    """Taking the drug for what a trigger names: "not indicated for hypertension"."""
    ACT = "act"
    """Doing what a trigger names, such as crushing it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Restriction:
    strength: Stance
    bars: Barred = Barred.PATIENT
    triggers: Criteria
    """Drugs, classes, conditions, groups or acts."""
    exception: str = ""
    """As written: "except in women with mechanical heart valves"."""
    exempt: Criteria = ()
    use: Use = Use()
    passage: int

    @property
    def is_worded(self) -> bool:
        """Whether no trigger is a drug or a typed group, so that only words can meet it."""
        return all(c.aspect is Aspect.OTHER for conditions in self.triggers for c in conditions)


@dataclass(frozen=True, slots=True)
class Facts:
    doses: tuple[Dose, ...]
    restrictions: tuple[Restriction, ...]
    uses: frozenset[str]
    """The terms that tell the label's indications apart."""
