"""A document made ready to compare with: its passages, an index of their words, and its facts."""

import math
import re
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from functools import cached_property, partial

from clinvouch.drugs.documents import Document, Topic
from clinvouch.drugs.facts.model import Facts
from clinvouch.drugs.facts.reading import read_facts
from clinvouch.drugs.fingerprints import READING, WORDING, fingerprint
from clinvouch.drugs.label_cache import LabelCache
from clinvouch.drugs.names import DrugMention, DrugNames
from clinvouch.drugs.parsing.parsed import ParsedText, Parser
from clinvouch.drugs.passages import Passage, cut
from clinvouch.drugs.products import product_ingredients, product_routes
from clinvouch.drugs.store import Entry, Store
from clinvouch.search.embedder import Embedder, load_embedder
from clinvouch.search.nli import NliModel, load_nli
from clinvouch.text.lexicon import defined_abbreviations, find_terms, term_set
from clinvouch.workspace import Workspace

TOPIC_WORDS = {
    Topic.BOXED_WARNING: "boxed warning serious cause risk",
    Topic.INDICATIONS: "indicated treat",
    Topic.DOSAGE: "dose",
    Topic.CONTRAINDICATIONS: "contraindicated",
    Topic.WARNINGS: "warning cause risk",
    Topic.ADVERSE_REACTIONS: "adverse reaction cause",
    Topic.INTERACTIONS: "interaction",
    Topic.PREGNANCY: "pregnancy",
    Topic.LACTATION: "breastfeeding",
    Topic.OVERDOSE: "overdose",
}
"""What a passage is about for standing in its section, though it may not say so."""
_LABELS_KEPT = 48
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")


class Label:
    """Passages are known by their numbers. Each is parsed only when it comes up."""

    def __init__(
        self,
        document: Document,
        names: DrugNames,
        ingredients: frozenset[str],
        cache: LabelCache | None = None,
    ) -> None:
        self.document, self.names, self._cache = document, names, cache
        self.passages = cut(document)
        self.parser = Parser(names, ingredients, defined_abbreviations(document.text))

    @cached_property
    def facts(self) -> Facts:
        read = partial(read_facts, self.passages, self.parser)
        version = f"{fingerprint(READING)} {self.names.fingerprint}"
        return self._cache.get("facts", version, Facts, read) if self._cache else read()

    @property
    def routes(self) -> set[str]:
        return set(product_routes(self.document.product)) if self.document.product else set()

    def parsed(self, *numbers: int) -> ParsedText:
        """These passages as one text, under their headings."""
        first, *rest = (self.passages[number] for number in numbers)
        return self.parser(" ".join([first.in_context, *(_continuing(first, later) for later in rest)]))

    def about(self, *topics: Topic) -> list[int]:
        return [number for number, passage in enumerate(self.passages) if passage.topic in topics]

    def terms(self, number: int) -> frozenset[str]:
        """The terms and numbers of a passage, of its headings and of its section."""
        return self._terms[number]

    def has(self, term: str) -> bool:
        return term in self._postings

    def weight(self, term: str) -> float:
        """How much a term narrows the search."""
        return math.log(1 + (len(self.passages) + 50) / (len(self._postings.get(term, ())) + 2))

    def search(self, terms: Iterable[str]) -> dict[int, float]:
        """For each passage with any of `terms`, the weight of those that it has."""
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(set(terms)):
            weight = self.weight(term)
            for number in self._postings.get(term, ()):
                scores[number] += weight
        return scores

    @cached_property
    def _terms(self) -> list[frozenset[str]]:
        cache = self._cache
        own = (
            cache.get("terms", fingerprint(WORDING), list[str], self._own_terms)
            if cache
            else self._own_terms()
        )
        topics = (term_set(TOPIC_WORDS.get(passage.topic, "")) for passage in self.passages)
        return [topic.union(terms.split()) for terms, topic in zip(own, topics, strict=True)]

    def _own_terms(self) -> list[str]:
        def terms(text: str) -> str:
            found = find_terms(text, defined=self.parser.abbreviations)
            return " ".join([*(term.stem for term in found), *_NUMBER.findall(text.replace(",", ""))])

        contexts = {context: terms(context) for context in {passage.context for passage in self.passages}}
        return [f"{terms(passage.reading)} {contexts[passage.context]}" for passage in self.passages]

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings: dict[str, list[int]] = defaultdict(list)
        for number, terms in enumerate(self._terms):
            for term in terms:
                postings[term].append(number)
        return dict(postings)


def _continuing(first: Passage, later: Passage) -> str:
    return later.reading if later.context == first.context else later.in_context


_labels: OrderedDict[tuple[str, str, str], Label] = OrderedDict()
_lock = threading.Lock()


class Labels:
    """What answering needs from a workspace: its labels, read once a process, drug names and models."""

    def __init__(self, workspace: Workspace | None = None) -> None:
        self.workspace = workspace or Workspace()
        self.store = Store(self.workspace)

    @cached_property
    def names(self) -> DrugNames:
        return DrugNames.open(self.workspace)

    @cached_property
    def nli(self) -> NliModel:
        return load_nli(self.workspace)

    @cached_property
    def embedder(self) -> Embedder:
        return load_embedder(self.workspace)

    def of(self, drug: DrugMention) -> list[Label]:
        return [self.open(entry) for entry in self.names.labels(drug)]

    def open(self, entry: Entry) -> Label:
        key = (entry.id, entry.digest, self.names.fingerprint)
        with _lock:
            _labels[key] = label = _labels.pop(key, None) or self._read(entry)
            if len(_labels) > _LABELS_KEPT:
                _labels.popitem(last=False)
        return label

    def _read(self, entry: Entry) -> Label:
        ingredients = frozenset(product_ingredients(entry.product) if entry.product else ())
        return Label(
            self.store.read(entry.id), self.names, ingredients, LabelCache(self.workspace, entry.digest)
        )
