"""One object that knows a workspace's drug names."""

import re
import shlex
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from clinvouch.drugs.documents import Document, Topic
from clinvouch.drugs.names.class_mentions import find_classes
from clinvouch.drugs.names.dictionary import Dictionary
from clinvouch.drugs.names.enzymes import is_enzyme_class, without_strength
from clinvouch.drugs.names.label_choice import choose_labels, plainness
from clinvouch.drugs.names.mentions import DrugMention, find_mentions
from clinvouch.drugs.names.unknown_names import find_unknown
from clinvouch.drugs.products import product_brands, product_ingredients
from clinvouch.drugs.results import MissingLabel
from clinvouch.drugs.store import Entry, Store
from clinvouch.terminology.drug_classes import classes_of, drug_classes
from clinvouch.terminology.drug_names import Drug, common_names, moiety
from clinvouch.terminology.drug_names_installed import find_releases, installed_names
from clinvouch.terminology.release import Release
from clinvouch.workspace import Workspace

_DESCRIBING = (Topic.INDICATIONS, Topic.INTERACTIONS)
_FDA_ENZYME = re.compile(r"Cytochrome P450|P-Glycoprotein")


class DrugNames:
    """Get it from `open`. It is safe to share between threads."""

    def __init__(self, workspace: Workspace, releases: tuple[Release, ...] = ()) -> None:
        self._store = Store(workspace)
        self._installed = installed_names(workspace.root, releases)
        self._dictionary = Dictionary(self._store, self._installed)
        self._classes: dict[str, frozenset[str]] = {}
        self.fingerprint = "+".join(release.fingerprint for release in releases)
        """Changes with the installed vocabularies, and not with the labels."""

    @staticmethod
    def open(workspace: Workspace | None = None) -> "DrugNames":
        """The names as they stand now. It is made again only when labels or vocabularies have changed."""
        workspace = workspace or Workspace()
        return _open(workspace.root, Store(workspace).revision(), find_releases(workspace))

    def find(self, text: str, *, unknown: bool = False) -> list[DrugMention]:
        """The drugs that `text` names, in order. With `unknown`, also the words that only look like drugs."""
        known = find_mentions(text, self._dictionary)
        if not unknown:
            return known
        return sorted(
            [*known, *find_unknown(text, known, self._dictionary)], key=lambda mention: mention.start
        )

    def labels(self, drug: Drug) -> tuple[Entry, ...]:
        """One label for each product that `drug` may mean and that fits it, the plainest first."""
        if isinstance(drug, DrugMention) and (drug.variant or not drug.known):
            return ()
        labels = self._labels_with(drug.ingredients[0]) + self._dictionary.labels(drug.brand)
        same = [label for label in dict.fromkeys(labels) if _ingredients(label) == drug.ingredients]
        if not same and not drug.brand:
            same = [label for label in labels if tuple(map(moiety, _ingredients(label))) == drug.ingredients]
        return choose_labels(drug, same)

    def labels_of(self, ingredient: str) -> tuple[Entry, ...]:
        """The labels of every product that holds `ingredient`, in any form, with combinations last."""
        labels = {label: label.product for label in self._labels_with(ingredient) if label.product}
        return tuple(sorted(labels, key=lambda label: (len(_ingredients(label)), plainness(labels[label]))))

    def missing(self, mention: DrugMention) -> MissingLabel:
        """How to get a label for a drug that has none, and the labels or names that come near."""
        related = [label.title for part in mention.ingredients for label in self.labels_of(part)[:2]]
        name = mention.written if mention.variant else mention.brand or mention.name
        near = tuple(dict.fromkeys([*mention.suggestions, *related]))
        return MissingLabel(mention.written, near, f"clinvouch drugs fetch {shlex.quote(name)}")

    def classes(self, ingredient: str) -> frozenset[str]:
        """By the shipped list, the name's stem, the NDC Directory and what its own label says of it."""
        if ingredient not in self._classes:
            found = {*classes_of(ingredient), *classes_of(moiety(ingredient))}
            graded = {name.partition(" ")[2] for name in found if is_enzyme_class(name)}
            # The list has the last word on strength and on the main class: carvedilol is no alpha blocker.
            rivals = _main_classes() if found & _main_classes() else frozenset()
            stated = (name for name in self._stated_classes(ingredient) if name not in rivals)
            found |= {name for name in stated if not name.endswith(tuple(graded))}
            self._classes[ingredient] = _with_wider_classes(found)
        return self._classes[ingredient]

    def is_in(self, member: str, drug_class: str) -> bool:
        """Whether an ingredient, or the whole of a class, is in a class that a `ClassMention` gives."""
        is_class = member in drug_classes() or all(map(is_enzyme_class, member.split(" + ")))
        own = _with_wider_classes(set(member.split(" + "))) if is_class else self.classes(member)
        return own.issuperset(drug_class.split(" + "))

    def _labels_with(self, ingredient: str) -> list[Entry]:
        """The labels of products that hold `ingredient`, or another form of its moiety."""
        wanted = moiety(ingredient)
        labels = (label for name in _spellings(wanted) for label in self._dictionary.labels(name))
        return [label for label in dict.fromkeys(labels) if wanted in map(moiety, _ingredients(label))]

    def _stated_classes(self, ingredient: str) -> Iterator[str]:
        stated = list(self._installed.classes.get(ingredient, ()))
        for label in self.labels_of(ingredient)[:1]:
            if label.product and _ingredients(label) == (ingredient,):
                stated += label.product.classes
                yield from _self_descriptions(self._store.read(label.id), ingredient)
        # The FDA's enzyme classes have no strength, and hold the weakest inhibitors too.
        for wording in (each for each in stated if not _FDA_ENZYME.search(each)):
            yield from _class_that_is(re.sub(r" ?\[\w+\]", "", wording))


@lru_cache(maxsize=4)
def _open(root: Path, revision: str, releases: tuple[Release, ...]) -> DrugNames:
    return DrugNames(Workspace(root), releases)


@cache
def _main_classes() -> frozenset[str]:
    return frozenset(each.name for each in drug_classes().values() if each.once)


def _with_wider_classes(classes: set[str]) -> frozenset[str]:
    wider = (each.name for each in drug_classes().values() if each.includes & classes)
    return frozenset([*classes, *wider, *filter(None, map(without_strength, classes))])


def _ingredients(label: Entry) -> tuple[str, ...]:
    if label.product is None:
        return ()
    return product_ingredients(label.product) or tuple(map(str.lower, product_brands(label.product)[:1]))


@lru_cache(maxsize=1 << 10)
def _spellings(wanted: str) -> tuple[str, ...]:
    """The names under which a moiety's labels may be stored."""
    names = (name for name in common_names() if not name.drug.brand and moiety(name.drug.name) == wanted)
    return (wanted, *(name.written for name in names))


def _class_that_is(wording: str) -> tuple[str, ...]:
    """The class that a whole phrase names: "Opioid Agonist" is one, and "Estrogen Antagonist" is not."""
    last = find_classes(wording)[-1:]
    return last[0].classes if last and last[0].end == len(wording) else ()


def _self_descriptions(label: Document, ingredient: str) -> Iterator[str]:
    """From sentences such as "Veltra is a strong CYP3A inhibitor"."""
    brands = product_brands(label.product) if label.product else []
    names = "|".join(map(re.escape, [ingredient, *brands]))
    pattern = re.compile(
        rf"\b(?:{names})\W{{0,3}} is an? ([^.;,]{{3,80}}?)(?= indicated| and | \(|[.;,])", re.I
    )
    for section in label.sections:
        if section.topic in _DESCRIBING:
            for match in pattern.finditer(label.text, section.start, section.end):
                stated = _class_that_is(match[1])
                yield from (name for name in stated if len(stated) == 1 and not name.endswith("substrate"))
