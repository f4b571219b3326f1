"""The products that an idea means: from a class or brand to its ingredients, and on to their products."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from clinvouch.terminology.drug_names import moiety, name_words, salt_in
from clinvouch.terminology.drug_products import Product, Products, ingredient_name
from clinvouch.terminology.study_classes import StudyClass, study_classes
from clinvouch.valuesets.vocabularies.drug_ideas import Drug, DrugIdea, Qualifier, routes_named

USUAL_USE = "the usual route and products"
"""Stands among the qualifiers for what a class assumes, as "beta blockers" are not eye drops."""

_EXTENDED = re.compile(r"extended.release|\b(?:12|24|72|168) hr\b")

Matches = dict[Product, frozenset[str]]
"""Products, each with those of its ingredients that were asked for."""


@dataclass(frozen=True, slots=True)
class Matched:
    products: Matches
    """Before any qualifier."""
    ruled_out: dict[Product, str]
    """With the words that rule each out."""


class DrugMatcher:
    def __init__(self, products: Products) -> None:
        self.products = products
        self._drug = lru_cache(maxsize=256)(self._products_of)

    def match(self, idea: DrugIdea) -> Matched:
        products = self._all_parts(idea.parts, assumes=False)
        ruled_out = {}
        axes = defaultdict(list)
        for qualifier in idea.qualifiers:
            axes[qualifier.axis].append(qualifier)
        usual = products if "route" in axes else self._all_parts(idea.parts, assumes=True)
        for product, asked in products.items():
            unmet = [each for each in axes.values() if not any(meets(product, asked, q) for q in each)]
            if unmet or product not in usual:
                ruled_out[product] = " or ".join(each.text for each in unmet[0]) if unmet else USUAL_USE
        for denial in idea.denied:
            ruled_out |= dict.fromkeys(self.described_by(denial, products), f"not {denial.text}")
        return Matched(products, ruled_out)

    def described_by(self, exclusion: DrugIdea, products: Matches) -> list[Product]:
        """Those of `products` that an exclusion means."""
        if not exclusion.parts:
            return [
                product
                for product, asked in products.items()
                if all(meets(product, asked, qualifier) for qualifier in exclusion.qualifiers)
            ]
        # To exclude a brand is not to exclude the other brands of its ingredient.
        parts = tuple(tuple(replace(drug, is_distinct=True) for drug in part) for part in exclusion.parts)
        matched = self.match(replace(exclusion, parts=parts))
        return [each for each in products if each in matched.products and each not in matched.ruled_out]

    def has_products(self, parts: Sequence[Sequence[Drug]]) -> bool:
        """Whether the names of each part have an ingredient in common, and one product has all the parts."""
        found = [[self._drug(drug, False) for drug in part] for part in parts]
        common = (frozenset.intersection(*map(_asked, part)) for part in found if len(part) > 1)
        return (
            bool(parts) and all(common) and (len(parts) == 1 or bool(self._all_parts(parts, assumes=False)))
        )

    def has_usual_products(self, idea: DrugIdea) -> bool:
        """A drug that the release lacks is still a drug, so only qualifiers can make this false."""
        matched = self.match(idea)
        return not idea.qualifiers or len(matched.ruled_out) < len(matched.products)

    def names(self, name: str, *, exactly: bool = False) -> list[str]:
        """The ingredients whose names begin with this one: "insulin" begins "insulin glargine"."""
        name = ingredient_name(name)
        found = [
            each for each in self._by_first_word[name.partition(" ")[0]] if f"{each} ".startswith(f"{name} ")
        ]
        if exactly and name in found:
            found = [name]
        # An acid and its salts are one drug: alendronic acid and alendronate.
        other_form = (
            re.sub("ate$", "ic acid", name) if name.endswith("ate") else name.replace("ic acid", "ate")
        )
        acids = [other_form] if other_form in self.products.ingredients else []
        # RxNorm turns some names about: "estrogens, conjugated".
        turned = {" ".join(reversed(name.split()))}.intersection(self.products.ingredients)
        return list(dict.fromkeys([*found, *acids, *self._by_moiety[name], *turned]))

    def _all_parts(self, parts: Sequence[Sequence[Drug]], *, assumes: bool) -> Matches:
        first, *others = (self._part(part, assumes) for part in parts)
        return _combined(first, others)

    def _part(self, drugs: Sequence[Drug], assumes: bool) -> Matches:
        """A second name narrows the first, unless they have nothing in common."""
        found = self._drug(drugs[0], assumes)
        for drug in drugs[1:]:
            wanted = _asked(self._drug(drug, False))
            narrowed = {product: asked & wanted for product, asked in found.items() if asked & wanted}
            found = narrowed or found
            if assumes and drug.of_class and drug.kind == "class" and narrowed:
                usual = self._drug(drug, True)
                found = {product: asked for product, asked in found.items() if product in usual} or found
        return found

    def _products_of(self, drug: Drug, assumes: bool) -> Matches:
        if drug.of_class:
            return self._class(drug.of_class, assumes)
        if drug.kind == "class":
            return self._containing(
                each for name in drug.ingredients for each in self.names(name, exactly=True)
            )
        first, *others = (self._containing(self.names(name, exactly=True)) for name in drug.ingredients)
        found = _with_salt(_combined(first, others), drug.salt)
        return _like_brand(found, drug) if drug.kind == "brand" and assumes else found

    def _class(self, drug_class: StudyClass, assumes: bool) -> Matches:
        by_stem = (
            [name for name in self.products.ingredients if _has_stem(name, drug_class.stems)]
            if drug_class.stems
            else []
        )
        found = _union(
            [
                self._containing(by_stem),
                *map(self._member, drug_class.members),
                *(self._class(study_classes()[name], assumes) for name in drug_class.includes),
            ]
        )
        dropped = _union(map(self._member, drug_class.without))
        return {
            product: asked
            for product, asked in found.items()
            if product not in dropped and (not assumes or _is_usual(product, asked, drug_class))
        }

    def _member(self, member: str) -> Matches:
        if " + " in member:
            first, *others = map(self._member, member.split(" + "))
            return _combined(first, others)
        name, _, last = member.rpartition(" ")
        if last in ("ER", "mg"):
            name, _, amount = name.partition(" ")
            limit = Qualifier("strength", float(amount)) if amount else Qualifier("release", True)
            return {each: asked for each, asked in self._member(name).items() if meets(each, asked, limit)}
        salt = salt_in(name_words(member)[len(ingredient_name(member).split()) :])
        return _with_salt(self._containing(self.names(member)), salt)

    def _containing(self, names: Iterable[str]) -> Matches:
        return _union(dict.fromkeys(self.products.containing(name), frozenset([name])) for name in names)

    @cached_property
    def _by_first_word(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for name in self.products.ingredients:
            found[name.partition(" ")[0]].append(name)
        return found

    @cached_property
    def _by_moiety(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for name in self.products.ingredients:
            found[moiety(name)].append(name)
        return found


drug_matcher = lru_cache(maxsize=4)(DrugMatcher)


def meets(product: Product, asked: frozenset[str], qualifier: Qualifier) -> bool:
    match qualifier.axis:
        case "route":
            return product.route in qualifier.value
        case "form":
            return bool(re.search(qualifier.value, product.description))
        case "release":
            return bool(product.route) and bool(_EXTENDED.search(product.description)) == qualifier.value
        case "combination":
            return (len(product.ingredients) > 1) == bool(qualifier.value)
        case "brand":
            return product.branded == bool(qualifier.value)
        case "strength":
            return qualifier.value in _strengths(product, asked)


def _strengths(product: Product, asked: frozenset[str]) -> set[float]:
    """RxNorm gives each ingredient its strength, between slashes. The FDA lists the strengths apart."""
    components = [each for each in product.description.split(" / ") if any(name in each for name in asked)]
    return {
        float(n)
        for n in re.findall(r"(\d+\.?\d*) (?:mg|mcg|ug)\b", " ".join(components) or product.description)
    }


def _is_usual(product: Product, asked: frozenset[str], drug_class: StudyClass) -> bool:
    if drug_class.products == "single" and product.ingredients != asked:
        return False
    if drug_class.products == "combination" and len(product.ingredients) == 1:
        return False
    routes = frozenset().union(*map(routes_named, drug_class.routes))
    return not routes or not product.route or product.route in routes


def _like_brand(found: Matches, brand: Drug) -> Matches:
    """A brand stands for the products with just its ingredients and its routes, under any name."""
    alike = {product: asked for product, asked in found.items() if product.ingredients == asked}
    own = [
        product
        for product in alike
        if re.search(rf"(^|\[){re.escape(brand.name.lower())}\b", product.description)
    ]
    if brand.is_distinct and own:
        generics = {product.description.partition(" [")[0] for product in own}
        return {
            product: asked
            for product, asked in alike.items()
            if product in own or product.description in generics
        }
    routes = {product.route for product in own} - {""}
    return {
        product: asked for product, asked in alike.items() if not routes or product.route in (*routes, "")
    }


def _with_salt(found: Matches, salt: str) -> Matches:
    """RxNorm names a salt only where it matters."""
    return {product: asked for product, asked in found.items() if salt in product.description} or found


def _asked(matches: Matches) -> frozenset[str]:
    return frozenset().union(*matches.values())


def _has_stem(name: str, stems: tuple[str, ...]) -> bool:
    return any(word.endswith(stems) for word in name.split())


def _union(matches: Iterable[Matches]) -> Matches:
    found: Matches = {}
    for each in matches:
        for product, asked in each.items():
            found[product] = found.get(product, asked) | asked
    return found


def _combined(first: Matches, others: Sequence[Matches]) -> Matches:
    """The products that are in all, through a different ingredient for each."""
    shared = {
        product: asked.union(*(each[product] for each in others))
        for product, asked in first.items()
        if all(product in each for each in others)
    }
    return {product: asked for product, asked in shared.items() if len(asked) > len(others)}
