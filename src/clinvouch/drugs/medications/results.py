"""What `check` returns."""

from dataclasses import dataclass
from enum import StrEnum

from clinvouch.drugs.results import DISCLAIMER, Evidence, MissingLabel


class FindingKind(StrEnum):
    ALLERGY = "allergy"
    INTERACTION = "interaction"
    CONDITION = "condition"
    POPULATION = "population"
    DOSE = "dose"
    DUPLICATE = "duplicate"


class Severity(StrEnum):
    SERIOUS = "serious"
    """Contraindicated, to be avoided, not recommended, above a limit, or one ingredient twice."""
    CAUTION = "caution"


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    kind: FindingKind
    severity: Severity
    drugs: tuple[str, ...]
    """The generic names of the one or two drugs concerned."""
    text: str
    evidence: tuple[Evidence, ...] = ()
    """Empty only where the list itself shows the problem, as with a duplicate."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Medication:
    """One entry of the list, as it was understood."""

    written: str
    start: int
    end: int
    name: str
    """The generic name, or the class if the note names no more than that."""
    ingredients: tuple[str, ...]
    dose: str
    """Such as "800 mg 3 times a day". Empty if none was read."""
    daily: str
    route: str
    use: str
    stopped: bool
    labels: tuple[str, ...]
    """The titles of the labels that were read for it."""
    remark: str
    """What could not be checked, and why."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PatientSummary:
    """What was understood of the patient. A field is empty where the note does not say."""

    age: float | None = None
    """In years."""
    sex: str = ""
    weight: float | None = None
    """In kilograms."""
    kidneys: str = ""
    liver: str = ""
    pregnancy: str = ""
    breastfeeding: bool = False
    allergies: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    family: tuple[str, ...] = ()
    ruled_out: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Unread:
    """A part of the note that was not understood, and so not checked."""

    text: str
    start: int
    end: int
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class MedicationReview:
    text: str
    """The note. For a table or a FHIR Bundle, the note that was made of it, which all offsets index."""
    summary: str
    medications: tuple[Medication, ...] = ()
    patient: PatientSummary = PatientSummary()
    unread: tuple[Unread, ...] = ()
    findings: tuple[Finding, ...] = ()
    """The worst first."""
    silent_pairs: int = 0
    """The pairs of drugs for which no restriction was found. That is no finding of safety."""
    missing: tuple[MissingLabel, ...] = ()
    notices: tuple[str, ...] = ()
    disclaimer: str = DISCLAIMER
