"""The brands, ingredients and FDA classes in the installed RxNorm and NDC Directory, as an index."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import orjson

from clinvouch.terminology.drug_names import (
    Drug,
    base_name,
    ingredients,
    name_words,
    release_in,
    routes_in,
)
from clinvouch.terminology.release import Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import RXNORM
from clinvouch.workspace import Workspace, built_folder, notify

_FORMAT = 1
_FILE = "names.json"
_PRODUCT = re.compile(r"(?:[\d.]+ \w+ |NDA\d+ )*(?P<contents>[^\[]+?)(?: \[(?P<brand>.+)\])?")
_STRENGTH = re.compile(r" [\d.]+ [A-Z%].*")
_APPROVED = ("NDA", "ANDA", "BLA")


@dataclass(frozen=True, slots=True)
class InstalledNames:
    brands: dict[str, tuple[str, list[str], str, str]]
    """By its words in lower case: each brand as written, its ingredients, its release form and its route."""
    generics: list[str]
    """Ingredients, and combinations joined by `+`."""
    classes: dict[str, list[str]]
    """The FDA's pharmacologic classes of each ingredient."""


def find_releases(workspace: Workspace) -> tuple[Release, ...]:
    terminologies = Terminologies(workspace)
    return tuple(filter(None, [terminologies.find(RXNORM), terminologies.ndc_directory()]))


@lru_cache(maxsize=2)
def installed_names(root: Path, releases: tuple[Release, ...]) -> InstalledNames:
    if not releases:
        return InstalledNames({}, [], {})
    key = hashlib.sha256(repr([_FORMAT, *(release.fingerprint for release in releases)]).encode())

    def build(folder: Path) -> None:
        notify("Indexing drug names (first use only).")
        (folder / _FILE).write_bytes(orjson.dumps(_collect(releases)))

    folder = built_folder(Workspace(root).folder("indexes") / f"drug-names-{key.hexdigest()[:16]}", build)
    return InstalledNames(**orjson.loads((folder / _FILE).read_bytes()))


def _collect(releases: tuple[Release, ...]) -> InstalledNames:
    products: dict[str, list[Drug]] = defaultdict(list)
    generics: set[str] = set()
    classes: dict[str, set[str]] = defaultdict(set)
    for release in releases:
        for drug, stated in _rxnorm_drugs(release) if release.system == RXNORM else _ndc_drugs(release):
            generics |= {"+".join(drug.ingredients), *drug.ingredients}
            if len(drug.ingredients) == 1:
                classes[drug.ingredients[0]].update(stated)
            if drug.brand:
                products[" ".join(name_words(drug.brand))].append(drug)
    generic_words = {word for name in generics for word in name_words(name)[:1]}
    brands = {
        key: (drugs[0].brand, list(drugs[0].ingredients), *_shared_form(drugs))
        for key, drugs in products.items()
        # A name that stands for different ingredients in different boxes names no drug.
        if key and key.split()[0] not in generic_words and len({drug.ingredients for drug in drugs}) == 1
    }
    return InstalledNames(brands, sorted(generics), {name: sorted(v) for name, v in classes.items() if v})


def _shared_form(drugs: list[Drug]) -> tuple[str, str]:
    releases, routes = {drug.release for drug in drugs}, {drug.route for drug in drugs}
    return releases.pop() if len(releases) == 1 else "", routes.pop() if len(routes) == 1 else ""


def _rxnorm_drugs(release: Release) -> Iterator[tuple[Drug, list[str]]]:
    """A product's name holds all its facts: "24 HR metoprolol succinate 25 MG Oral Tablet [Toprol]"."""
    for concept in release.concepts().select(["display", "kind", "active"]).to_pylist():
        if concept["active"] and concept["kind"] in ("SCD", "SBD"):
            parts = _PRODUCT.fullmatch(concept["display"])
            if parts and (found := ingredients("+".join(_components(parts["contents"])))):
                form = name_words(parts["contents"].rpartition(" / ")[2])[1:]
                yield _drug(found, parts["brand"] or "", form), []


def _components(contents: str) -> Iterator[str]:
    """RxNorm qualifies a name after a comma: "insulin isophane, human"."""
    return (_STRENGTH.sub("", part).partition(",")[0] for part in contents.split(" / "))


def _ndc_drugs(release: Release) -> Iterator[tuple[Drug, list[str]]]:
    """Approved products only. The rest are shops' and homeopaths' remedies, with names such as "Pain"."""
    categories = release.property_values("category").to_pydict()
    products: dict[int, dict[str, list[str]]] = {
        row: defaultdict(list)
        for row, category in zip(categories["row"], categories["value"], strict=True)
        if category.startswith(_APPROVED)
    }
    for name in ("brand", "type", "substance", "route", "form", "class"):
        values = release.property_values(name).to_pydict()
        for row, value in zip(values["row"], values["value"], strict=True):
            if row in products:
                products[row][name].append(value)
    for facts in products.values():
        found = ingredients("+".join(substance.partition(",")[0] for substance in facts["substance"]))
        brand, kind = " ".join(facts["brand"]), " ".join(facts["type"])
        if found and "ALLERGENIC" not in kind:
            is_brand = "PRESCRIPTION" in kind or len(base_name(brand).split()) == 1
            form = name_words(" ".join(facts["route"] + facts["form"]))
            yield _drug(found, brand if is_brand else "", form), facts["class"]


def _drug(found: tuple[str, ...], brand: str, form: list[str]) -> Drug:
    return Drug(ingredients=found, brand=brand, release=release_in(form), route="".join(routes_in(form)[:1]))
