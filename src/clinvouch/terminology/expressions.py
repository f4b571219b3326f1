"""Value sets given as rules, in FHIR's terms or in ATLAS's. In both, an exclusion beats every inclusion."""

from dataclasses import dataclass

from clinvouch.terminology.codes import Code


@dataclass(frozen=True, slots=True)
class Filter:
    """A FHIR filter, such as `Filter("concept", "is-a", "E11")`."""

    property: str
    op: str
    value: str

    def __str__(self) -> str:
        return f"{self.property} {self.op} {self.value}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Clause:
    """One `include` or `exclude` of a FHIR `compose`: the codes that meet every condition given.

    A system with neither codes nor filters stands for all of its codes.
    """

    system: str = ""
    version: str = ""
    codes: tuple[Code, ...] = ()
    filters: tuple[Filter, ...] = ()
    value_sets: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Compose:
    include: tuple[Clause, ...]
    exclude: tuple[Clause, ...] = ()
    inactive: bool | None = None
    """False leaves out the codes that their release marks inactive."""


@dataclass(frozen=True, slots=True, kw_only=True)
class AtlasItem:
    concept_id: int
    code: Code | None = None
    """The code that the file gives for the concept, which is enough when no flag but `excluded` is set."""
    descendants: bool = False
    mapped: bool = False
    excluded: bool = False


@dataclass(frozen=True, slots=True)
class AtlasExpression:
    items: tuple[AtlasItem, ...]


Definition = Compose | AtlasExpression
