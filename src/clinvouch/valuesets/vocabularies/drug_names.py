"""Every name by which a request can ask for a drug: ingredients, brands and the FDA's classes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from clinvouch.terminology.drug_names import SALTS, common_names
from clinvouch.terminology.drug_names_installed import installed_names
from clinvouch.terminology.drug_products import ingredient_name, rxnorm_products
from clinvouch.terminology.release import Release
from clinvouch.terminology.study_classes import class_wordings, study_classes
from clinvouch.terminology.systems import RXNORM
from clinvouch.text.word_frequency import zipf
from clinvouch.valuesets.vocabularies.drug_ideas import (
    Drug,
    Meaning,
    folded_word,
    other_words,
    read_drug_idea,
)
from clinvouch.valuesets.vocabularies.phrases import Phrasebook

_TARGET = re.compile(r"(.*\d.*|\w{2,5}) (?:inhibitor|blocker|antagonist)")
_MIMICKED = re.compile(r"(.+ .+) (?:agonist|analog)")
"""Of several words, so that "glucagon-like peptide 1" is not taken for glucagon."""
_COMMON_WORD = 3.6
"""As `zipf` counts. "Today" and "Muse" are brands, and commoner than this. "Viagra" is rarer."""


@lru_cache(maxsize=2)
def installed_phrasebook(root: Path, releases: tuple[Release, ...]) -> Phrasebook[Meaning]:
    """For RxNorm, the NDC Directory or both, in the workspace at `root`."""
    installed = installed_names(root, releases)
    rxnorm = next((rxnorm_products(release) for release in releases if release.system == RXNORM), None)
    brands = {brand: tuple(names) for brand, names, *_ in installed.brands.values()}
    generics = {name for generic in installed.generics for name in generic.split("+")}
    if rxnorm:
        brands |= {brand: tuple(sorted(names)) for brand, names in rxnorm.brands.items() if names}
        generics |= {*rxnorm.ingredients, *(name.split()[0] for name in rxnorm.ingredients if name)}
    distinct = {name.drug.brand.lower() for name in common_names() if name.distinct}
    names = [(name, Drug(name, ingredients=(name,), kind="ingredient")) for name in sorted(generics)]
    names += [
        (brand, Drug(brand, ingredients=ingredients, kind="brand", is_distinct=brand.lower() in distinct))
        for brand, ingredients in brands.items()
        if ingredient_name(brand) not in generics
    ]
    unusual = [(written, drug) for written, drug in names if _is_unusual(written.lower())]
    classes = [*_classes(), *other_words()]
    # The FDA's list of a class has only the products whose makers filled it in, so ours comes first.
    ours = Phrasebook(classes, folded_word)
    theirs = [
        (name, drug) for name, drug in _fda_classes(installed.classes) if read_drug_idea(name, ours).unread
    ]
    return Phrasebook(
        [*theirs, *_by_target_or_stem(), *unusual, *_common_drugs(brands), *classes], folded_word
    )


def _classes() -> Iterator[tuple[str, Drug]]:
    for each in study_classes().values():
        yield from ((use, Drug(each.name, each, kind="use")) for use in each.treats)
    for wording, each in class_wordings():
        yield wording, Drug(each.name, each)
        if target := _TARGET.fullmatch(wording):
            yield f"anti {target[1]}", Drug(each.name, each)


def _by_target_or_stem() -> Iterator[tuple[str, Drug]]:
    """ "SGLT2" and "gliflozins" name a class too."""
    for wording, each in class_wordings():
        if target := _TARGET.fullmatch(wording) or _MIMICKED.fullmatch(wording):
            yield target[1], Drug(each.name, each, kind="use")
        if target := _MIMICKED.fullmatch(wording):
            yield f"{target[1]} analog", Drug(each.name, each)
        yield from ((stem, Drug(each.name, each)) for stem in each.stems if len(each.stems) == 1)


def _is_unusual(name: str) -> bool:
    return zipf(name) < _COMMON_WORD and name not in SALTS and not name.isdigit()


def _fda_classes(classes: dict[str, list[str]]) -> Iterator[tuple[str, Drug]]:
    members = defaultdict(list)
    for ingredient, stated in classes.items():
        for name in stated:
            members[name].append(ingredient)
    # An established class is the FDA's own name for a kind of drug, and so is the last word.
    for name in sorted(members, key=lambda name: name.endswith("[EPC]")):
        wording = name.rpartition(" [")[0].removesuffix(" Drug").removesuffix(" Agent")
        if name.endswith(("[EPC]", "[MoA]")):
            yield wording, Drug(f"{wording} (the FDA's class)", ingredients=tuple(members[name]))


def _common_drugs(installed_brands: dict[str, tuple[str, ...]]) -> Iterator[tuple[str, Drug]]:
    """Abbreviations, other countries' names, and brands that the installed releases lack."""
    known = set(map(str.lower, installed_brands))
    for name in common_names():
        drug = name.drug
        if not drug.brand:
            yield (
                name.written,
                Drug(drug.name, ingredients=drug.ingredients, kind="ingredient", salt=drug.salt),
            )
        elif drug.brand.lower() not in known or zipf(drug.brand.lower()) >= _COMMON_WORD:
            yield name.written, Drug(drug.brand, ingredients=drug.ingredients, kind="brand", salt=drug.salt)
