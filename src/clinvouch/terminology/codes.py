"""Codes, and lists of them."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True, slots=True, order=True)
class Code:
    """A code in a system. Two codes are the same whatever their displays."""

    system: str
    """The FHIR URI."""
    code: str
    """Text, because leading zeros matter. ICD-10-CM codes have their dot."""
    display: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class CodeSet:
    """A value set with every member spelled out."""

    id: str
    title: str
    codes: tuple[Code, ...]
    scope: str = ""
    publisher: str = ""
    version: str = ""
    url: str = ""
    status: str = field(default="", compare=False)
    """`draft` or `retired`, where the set's steward says that it is not for use."""

    def marked(self) -> "CodeSet":
        """With its status in its title, where everyone who meets it in a library will see it."""
        return replace(self, title=f"{self.title} ({self.status})", status="") if self.status else self
