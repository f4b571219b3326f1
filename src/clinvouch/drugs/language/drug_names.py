"""The parts of a drug's name: its ingredients, their salts, and the form of the product."""

import re

from clinvouch.drugs.documents import Product
from clinvouch.text.tokens import word_set

_CATIONS = word_set("""aluminum ammonium calcium ferric ferrous magnesium potassium silver sodium zinc""")
SALTS = word_set(
    """acetate anhydrous besylate bisulfate bitartrate bromide calcium camsylate carbonate chloride citrate
    decanoate dihydrate dihydrochloride dimesylate dipropionate disodium etexilate fumarate furoate
    gluconate hcl hemihydrate hyclate hydrobromide hydrochloride lactate magnesium malate maleate
    medoxomil meglumine mesylate monohydrate olamine oxalate palmitate pamoate phosphate potassium
    propionate sodium succinate sulfate tartrate tosylate trihydrate tromethamine valerate"""
)
_HYDRATES = word_set("anhydrous dihydrate hemihydrate monohydrate trihydrate")
EXTENDED = word_set("cd cr er extended la sr sustained xl xr")
FORMS = EXTENDED | word_set(
    """capsule capsules chewable coated cream delayed disintegrating dr film gel immediate inhalation
    injection ir odt ointment ophthalmic oral orally release solution spray suspension tablet
    tablets topical usp"""
)
_WORD = re.compile(r"[^\W_]+")


def name_words(name: str) -> list[str]:
    return _WORD.findall(name.lower())


def base_name(name: str) -> str:
    """A name without salt, form or biologic suffix: "Metoprolol Succinate ER" gives "metoprolol"."""
    words = name_words(re.sub(r"\(.*?\)|(?<=(?:mab|ept|ase|tim))-[a-z]{4}\b", " ", name.lower()))
    words = [word for word in words if word not in FORMS] or words
    # In a mineral's name, such as potassium chloride, the salt is the drug.
    shortest = 2 if words and words[0] in _CATIONS else 1
    while len(words) > shortest and words[-1] in SALTS:
        words.pop()
    return " ".join(words)


def ingredients(generic: str) -> tuple[str, ...]:
    """The base names of a generic name's ingredients, sorted."""
    parts = re.split(r"[,/;+&]|\b(?:and|with)\b", generic.lower().partition(" in ")[0])
    return tuple(sorted({name for part in parts if (name := base_name(part))}))


def salts(words: list[str]) -> frozenset[str]:
    return frozenset("hydrochloride" if word == "hcl" else word for word in words) & SALTS - _HYDRATES


def brand_names(product: Product) -> list[str]:
    """The brands that are not merely the generic name again."""
    generic = set(name_words(product.generic)) - SALTS - FORMS
    return [brand for brand in product.brands if not generic & set(base_name(brand).split()[:1])]


def says_extended_release(text: str) -> bool:
    return not EXTENDED.isdisjoint(name_words(text))


def describe(product: Product) -> str:
    """For example "Toprol-XL (metoprolol succinate), oral, extended-release"."""
    brands, generic = " / ".join(brand.title() for brand in brand_names(product)), product.generic.lower()
    name = f"{brands} ({generic})" if brands and generic else brands or generic
    notes = ["extended-release"] * product.extended_release + ["over the counter"] * product.over_the_counter
    return ", ".join([name, *product.routes[:2], *notes])
