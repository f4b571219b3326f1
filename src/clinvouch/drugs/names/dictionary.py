"""Every name that a workspace knows, looked up by its first word."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from clinvouch.drugs.products import product_brands, product_ingredients
from clinvouch.drugs.store import Entry, Store
from clinvouch.terminology.drug_names import (
    FORMS,
    Drug,
    Name,
    base_name,
    common_names,
    name_words,
)
from clinvouch.terminology.drug_names_installed import InstalledNames
from clinvouch.text.word_frequency import is_everyday

Phrases = list[tuple[tuple[str, ...], Name]]
_OF_THE_BODY = ("ase", "virus", "ogen", "thrombin", "emia")
"""Endings of what is sold as a medicine, but far more often measured or caught."""


class Dictionary:
    """Common names come first, then those of stored labels, then those of RxNorm and the NDC Directory.

    Labels are read only when a text has one of their words, so a large store costs little.
    """

    def __init__(self, store: Store, installed: InstalledNames) -> None:
        self._store = store
        self._installed = installed
        self._stored = _by_first_word(store.names())
        self._brands = _by_first_word(list(installed.brands))
        self._generics = _by_first_word([name for name in installed.generics if "+" not in name])
        self.first_words = frozenset([*_common(), *self._stored, *self._brands, *self._generics])
        self._phrases: dict[str, Phrases] = {}
        self._labels: dict[str, list[Entry]] = {}

    def phrases(self, word: str) -> Phrases:
        """The names that begin with `word`, longest first."""
        if word not in self._phrases:
            names = [*_common().get(word, ()), *self._label_names(word)]
            ranked = [*names, *self._installed_names(word)]
            found = {tuple(name_words(name.written)): name for name in reversed(ranked)}
            if (word,) not in found and (short := self._short_name(word, names)):
                found[word,] = short
            phrases = [(words, name) for words, name in found.items() if words[:1] == (word,)]
            self._phrases[word] = sorted(phrases, key=lambda phrase: -len(phrase[0]))
        return self._phrases[word]

    def labels(self, name: str) -> list[Entry]:
        """The newest label of each product that has a name which begins as `name` does."""
        word = "".join(name_words(name)[:1])
        if word not in self._stored:
            return []
        if word not in self._labels:
            self._labels[word] = self._store.labels_named(self._stored[word])
        return self._labels[word]

    def is_combination(self, parts: tuple[str, ...]) -> bool:
        """Whether these ingredients are sold as one product."""
        return "+".join(parts) in self._combinations

    @cached_property
    def spellings(self) -> list[str]:
        """The names of one word, for suggestions."""
        common = (name.written.lower() for name in common_names())
        names = [*common, *self._store.names(), *self._installed.generics, *self._installed.brands]
        return sorted({name for name in names if name.isalpha() and len(name) > 3})

    @cached_property
    def _combinations(self) -> set[str]:
        common = ("+".join(name.drug.ingredients) for name in common_names())
        return {name for name in [*common, *self._store.names(), *self._installed.generics] if "+" in name}

    def _label_names(self, word: str) -> Iterator[Name]:
        for product in (label.product for label in self.labels(word) if label.product):
            parts = product_ingredients(product)
            for part in parts:
                # The lesser parts of combinations and remedies include water, sugar and salt.
                minor = len(parts) > 1 or product.over_the_counter
                yield Name(part, Drug(ingredients=(part,)), minor and _is_plain(part))
            for brand in product_brands(product):
                drug = Drug(ingredients=parts or (brand.lower(),), brand=brand)
                doubtful = (product.over_the_counter or " " in brand) and _is_plain(brand)
                yield Name(brand.title(), drug, doubtful)

    def _installed_names(self, word: str) -> Iterator[Name]:
        for name in self._generics.get(word, ()):
            yield Name(name, Drug(ingredients=(name,)), _is_plain(name) or name.endswith(_OF_THE_BODY))
        for key in self._brands.get(word, ()):
            brand, parts, release, route = self._installed.brands[key]
            drug = Drug(ingredients=tuple(parts), brand=brand, release=release, route=route)
            yield Name(key, drug, _is_plain(brand) or key.endswith(_OF_THE_BODY))

    @staticmethod
    def _short_name(word: str, names: Sequence[Name]) -> Name | None:
        """A rare first word stands for the whole, as in "Incruse Ellipta". "Sodium" stands for nothing."""
        longer = [name for name in names if name_words(name.written)[:1] == [word]]
        if len({name.drug.ingredients for name in longer}) != 1 or len(word) < 4 or word in FORMS:
            return None
        first = longer[0]
        if base_name(first.written) != word and (is_everyday(word) or word.endswith(("ic", "ous", "yl"))):
            return None
        drug = Drug(ingredients=first.drug.ingredients, brand=word.title() if first.drug.brand else "")
        return Name(word.title() if first.written.istitle() else word, drug, first.doubtful)


def _is_plain(name: str) -> bool:
    return all(map(is_everyday, name_words(name)))


def _by_first_word(names: Sequence[str]) -> dict[str, list[str]]:
    table = defaultdict(list)
    for name in names:
        table[name.replace("+", " ").partition(" ")[0]].append(name)
    return dict(table)


@cache
def _common() -> dict[str, list[Name]]:
    table = defaultdict(list)
    for name in common_names():
        table[name_words(name.written)[0]].append(name)
    return dict(table)
