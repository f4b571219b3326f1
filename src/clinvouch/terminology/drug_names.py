"""The parts of a drug's name (ingredients, salt, release form and route), and the names of common drugs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from clinvouch.terminology.drug_classes import drug_classes
from clinvouch.text.lexicon import data_lines
from clinvouch.text.tokens import word_set

_HYDRATES = word_set("anhydrous dihydrate hemihydrate monohydrate trihydrate")
SALTS = _HYDRATES | word_set(
    """acetate acetonide axetil besylate bisulfate bitartrate bromide calcium camsylate carbonate chloride
    cilexetil citrate cypionate decanoate dihydrochloride dimesylate dipropionate disodium enanthate
    ethylsuccinate etexilate fumarate furoate gluconate hbr hcl hemifumarate hyclate hydrobromide
    hydrochloride lactate
    macrocrystals magnesium malate maleate medoxomil meglumine mesylate mofetil nitrate olamine oxalate
    palmitate pamoate phosphate potassium propionate proxetil sodium succ succinate sulfate tart tartrate
    tosylate tromethamine valerate"""
)
_SALT_SPELLINGS = {"hcl": "hydrochloride", "hbr": "hydrobromide", "succ": "succinate", "tart": "tartrate"}
NEEDS_ITS_SALT = word_set(
    """aluminum ammonium calcium dimethyl diroximel ferric ferrous gallium magnesium monomethyl potassium
    silver sodium zinc"""
)
"""In potassium chloride or dimethyl fumarate, the salt is part of the drug."""

_RELEASES = {
    "extended": "cd cr controlled er extended la sr sustained xl xr xt",
    "immediate": "immediate ir",
    "delayed": "delayed dr ec enteric",
}
_ROUTES = {
    "oral": "cap caplet caplets caps capsule capsules chewable elixir mouth odt oral orally po syrup "
    "tab tablet tablets tabs",
    "intravenous": "infusion intravenous intravenously iv ivpb",
    "subcutaneous": "sc sq subcut subcutaneous subcutaneously subq",
    "intramuscular": "im intramuscular intramuscularly",
    "intrathecal": "intrathecal",
    "sublingual": "sl sublingual sublingually",
    "topical": "cream cutaneous gel lotion ointment shampoo topical topically",
    "transdermal": "patch patches transdermal",
    "inhaled": "diskus ellipta hfa inhalation inhalations inhaled inhaler mdi neb nebs nebulized "
    "nebulizer puff puffs respimat",
    "nasal": "intranasal nasal nostril",
    "rectal": "rectal rectally suppository",
    "vaginal": "vaginal vaginally",
    "ophthalmic": "eye eyes ophthalmic",
    "otic": "otic",
}
RELEASES = {word: release for release, words in _RELEASES.items() for word in words.split()}
ROUTES = {word: route for route, words in _ROUTES.items() for word in words.split()}
_OTHER_FORMS = word_set(
    """coated disintegrating drops ds film injectable injection kit liquid pen powder release solution spray
    suspension usp"""
)
FORMS = _OTHER_FORMS.union(RELEASES, ROUTES)

_WORD = re.compile(r"[^\W_]+")
_AFFIX = re.compile(r"\(.*?\)|(?<=[a-z]{7})-[a-z]{4}\b|^\s*(?:ado|fam|tbo|ziv)-")
"""A remark in brackets, or the meaningless letters that the FDA adds to the name of a biologic."""
_LINE = re.compile(r"(?P<ingredients>[^\[:]+)(?:\[(?P<form>.+)\])?:?(?P<names>.*)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Drug:
    """What a name means. A field is empty where the name does not say."""

    ingredients: tuple[str, ...]
    """Generic names without their salts, sorted."""
    brand: str = ""
    salt: str = ""
    release: str = ""
    """extended, immediate or delayed."""
    route: str = ""

    @property
    def name(self) -> str:
        return " and ".join(self.ingredients)


@dataclass(frozen=True, slots=True)
class Name:
    """One way of writing a drug."""

    written: str
    drug: Drug
    doubtful: bool = False
    """Whether it is also an everyday word or a laboratory test."""
    distinct: bool = False
    """Whether it is a brand whose uses or doses differ from those of other products of its ingredients."""


def name_words(name: str) -> list[str]:
    return _WORD.findall(name.lower())


@lru_cache(maxsize=1 << 16)
def base_name(name: str) -> str:
    """A name without salt, form or biologic suffix: "Metoprolol Succinate ER" gives "metoprolol"."""
    words = name_words(_AFFIX.sub(" ", name.lower()))
    words = [word for word in words if word not in FORMS] or words
    shortest = 2 if words and words[0] in NEEDS_ITS_SALT else 1
    while len(words) > shortest and words[-1] in SALTS:
        words.pop()
    return " ".join(words)


@lru_cache(maxsize=1 << 16)
def ingredients(generic: str) -> tuple[str, ...]:
    """The ingredients of a generic name, each under its usual name, sorted."""
    parts = re.split(r"[,/;+&]|\b(?:and|with)\b", generic.lower().partition(" in ")[0])
    usual = _usual_names()
    return tuple(sorted({usual.get(name, name) for part in parts if (name := base_name(part))}))


def salt_in(words: Iterable[str]) -> str:
    return next((_SALT_SPELLINGS.get(w, w) for w in words if w in SALTS and w not in _HYDRATES), "")


def release_in(words: Iterable[str]) -> str:
    return next((RELEASES[word] for word in words if word in RELEASES), "")


def routes_in(words: Iterable[str]) -> list[str]:
    """In order, but with the oral route last: "sublingual tablet" and "oral inhalation" are not swallowed."""
    routes = dict.fromkeys(ROUTES[word] for word in words if word in ROUTES)
    return sorted(routes, key=lambda route: route == "oral")


def moiety(ingredient: str) -> str:
    """The same for ingredients that are one substance in the body, as divalproex and valproic acid are."""
    return _moieties().get(ingredient, ingredient)


@cache
def common_names() -> tuple[Name, ...]:
    """The names in `data/common_drugs.txt`, and the members of every class."""
    names = [name for line in _lines() if " > " not in line for name in _names_on(line)]
    members = {member for each in drug_classes().values() for member in each.members}
    members |= {ingredient for name in names for ingredient in name.drug.ingredients}
    members -= {name.written for name in names if name.doubtful}
    return (*names, *(Name(member, Drug(ingredients=(member,))) for member in sorted(members)))


def _names_on(line: str) -> Iterator[Name]:
    parts = _LINE.match(line)
    if parts is None:
        raise ValueError(line)
    form = (parts["form"] or "").split()
    drug = Drug(
        ingredients=tuple(sorted(parts["ingredients"].strip().split(" + "))),
        salt=salt_in(form),
        release=release_in(form),
        route="".join(routes_in(form)),
    )
    for entry in (parts["names"].strip() or drug.name).split(", "):
        written = entry.rstrip("!?")
        brand = "" if written.islower() or written.isupper() or written == drug.name else written
        yield Name(written, replace(drug, brand=brand), entry.endswith("?"), entry.endswith("!"))


def _lines() -> list[str]:
    return data_lines("common_drugs.txt", "clinvouch.terminology")


@cache
def _moieties() -> dict[str, str]:
    return dict(line.split(" > ") for line in _lines() if " > " in line)


@cache
def _usual_names() -> dict[str, str]:
    return {
        " ".join(name_words(name.written)): name.drug.name
        for name in common_names()
        if len(name.drug.ingredients) == 1 and not name.drug.brand
    }
