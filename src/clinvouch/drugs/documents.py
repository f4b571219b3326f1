"""A stored document: one text, with its sections and table rows as spans of that text."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

OLD_AFTER_DAYS = 2 * 365


class Kind(StrEnum):
    LABEL = "label"
    ABSTRACT = "abstract"
    SITE = "site"
    """A site's own document."""
    GIVEN = "given"
    """A passage that came with the text to verify, and is not stored."""


class Topic(StrEnum):
    BOXED_WARNING = "boxed_warning"
    INDICATIONS = "indications"
    DOSAGE = "dosage"
    CONTRAINDICATIONS = "contraindications"
    WARNINGS = "warnings"
    ADVERSE_REACTIONS = "adverse_reactions"
    INTERACTIONS = "interactions"
    POPULATIONS = "populations"
    PREGNANCY = "pregnancy"
    LACTATION = "lactation"
    OVERDOSE = "overdose"
    PRODUCT = "product"
    PHARMACOLOGY = "pharmacology"
    STUDIES = "studies"
    ANIMAL_STUDIES = "animal_studies"
    PATIENT_ADVICE = "patient_advice"
    OTHER = "other"
    PACKAGING = "packaging"
    """Cartons, references and lists of changes: kept, but never evidence."""


SERIOUS = (Topic.BOXED_WARNING, Topic.CONTRAINDICATIONS)


@dataclass(frozen=True, slots=True)
class Section:
    topic: Topic
    title: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Row:
    """A table's row, or one long cell of it, with the headers that give it meaning."""

    start: int
    end: int
    context: str
    reading: str
    """The cells under their headers; empty for a long cell, which is read sentence by sentence."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Product:
    """What a label is for."""

    brands: tuple[str, ...]
    generic: str
    substances: tuple[str, ...] = ()
    routes: tuple[str, ...] = ()
    extended_release: bool = False
    over_the_counter: bool = False
    classes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    id: str
    """A label's set id, `pubmed:PMID`, or `site:NAME`."""
    kind: Kind
    title: str
    version: int | None
    date: str | None
    """ISO 8601, as exact as the source."""
    text: str
    sections: tuple[Section, ...]
    rows: tuple[Row, ...] = ()
    product: Product | None = None

    @property
    def old(self) -> bool:
        """Whether this is a label dated so long ago, or not at all, that a newer version is likely."""
        if self.kind is not Kind.LABEL:
            return False
        return self.date is None or (date.today() - date.fromisoformat(self.date)).days > OLD_AFTER_DAYS
