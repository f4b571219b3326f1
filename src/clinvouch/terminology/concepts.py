"""What a release says about one code."""

from dataclasses import dataclass
from typing import NamedTuple

IS_A = "is-a"
"""The relation from a child to its parent."""
REPLACED_BY = "replaced-by"
"""The relation from a retired code to a successor."""
MEMBER_OF = "member-of"
"""The relation from a SNOMED CT concept to a reference set."""
CODING_NOTES = ("code-first", "use-additional-code", "code-also")
"""The relations from an ICD-10-CM code to those that its notes say to record with it."""
HEADING_KINDS = ("chapter", "block")
"""Concepts of these kinds group codes but are not codes, so no value set holds them."""
VALID_FROM, VALID_TO = "valid-from", "valid-to"
"""The properties that hold a code's first and last day, where its publisher states them."""
ADDED, DELETED = "added", "deleted"
"""The properties of a code that became, or ceased to be, billable in the fiscal year of its release."""


class Designation(NamedTuple):
    """A name for a concept, in a language or for a use."""

    value: str
    language: str = ""
    use_system: str = ""
    use_code: str = ""


class Property(NamedTuple):
    code: str
    value: str
    type: str = "string"
    """The FHIR type of the value. A Coding is held as `system|code`."""


class Relation(NamedTuple):
    kind: str
    target: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Concept:
    system: str
    code: str
    display: str
    active: bool
    billable: bool
    """Usable in a record: false for an ICD category with subdivisions, or FHIR's `notSelectable`."""
    kind: str
    """An ICD level, RxNorm term type, SNOMED CT semantic tag, LOINC class or OMOP concept class."""
    synonyms: tuple[str, ...]
    excludes: tuple[str, ...]
    """ICD-10-CM's excludes notes."""
    definition: str
    designations: tuple[Designation, ...]
    properties: tuple[Property, ...]

    @property
    def is_heading(self) -> bool:
        return self.kind in HEADING_KINDS
