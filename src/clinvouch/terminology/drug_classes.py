"""The classes of drugs that labels and pharmacists speak of, read from `data/drug_classes.ini`."""

from configparser import ConfigParser
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True, slots=True)
class DrugClass:
    name: str
    wordings: tuple[str, ...]
    members: frozenset[str]
    """Its own, and those of the classes that it includes."""
    stems: tuple[str, ...]
    once: bool
    """Whether two members at once are usually a duplication."""
    includes: frozenset[str]
    """Every class that lies within this one."""


@cache
def drug_classes() -> dict[str, DrugClass]:
    parser = ConfigParser(interpolation=None)
    parser.read_string((files("clinvouch.terminology") / "data" / "drug_classes.ini").read_text("utf-8"))

    def listed(name: str, key: str) -> list[str]:
        return [item.strip() for item in parser[name].get(key, "").split(",") if item.strip()]

    @cache
    def read(name: str) -> DrugClass:
        inner = [read(other) for other in listed(name, "includes")]
        return DrugClass(
            name,
            tuple(listed(name, "called")),
            frozenset(listed(name, "members")).union(*(each.members for each in inner)),
            (*listed(name, "stems"), *(stem for each in inner for stem in each.stems)),
            parser[name].getboolean("once", False),
            frozenset(each.name for each in inner).union(*(each.includes for each in inner)),
        )

    return {name: read(name) for name in parser.sections()}


def classes_of(ingredient: str) -> frozenset[str]:
    """The classes that list an ingredient, or whose stem its name has."""
    return frozenset(
        each.name
        for each in drug_classes().values()
        if ingredient in each.members or ingredient.endswith(each.stems)
    )
