"""A document made ready to search, and text put into the form in which it is compared."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clinvouch.drugs.documents import Document, Topic
from clinvouch.drugs.language.drug_names import SALTS, ingredients
from clinvouch.drugs.language.quantities import HOURS_A_DAY, MONTH, WEEK, YEAR, Quantity, find_quantities
from clinvouch.drugs.language.terms import Rewriter, defined_abbreviations, plain, stem, terms
from clinvouch.drugs.passages import Passage, cut
from clinvouch.drugs.store import product_names
from clinvouch.search.embedder import Embedder, Vectors
from clinvouch.search.models import in_threads

SUBJECT = "Medix"
"""Stands for the label's drug under any name, so that a model's memory of the drug plays no part."""

_CONTEXT_WEIGHT = 0.6
_SHORTLIST = 24
_TOPIC_WORDS = {
    Topic.BOXED_WARNING: "boxed warning",
    Topic.INDICATIONS: "indications",
    Topic.DOSAGE: "dosage",
    Topic.CONTRAINDICATIONS: "is contraindicated in",
    Topic.WARNINGS: "warnings",
    Topic.ADVERSE_REACTIONS: "adverse reactions",
    Topic.INTERACTIONS: "drug interactions",
    Topic.PREGNANCY: "in pregnancy",
    Topic.LACTATION: "and breastfeeding",
    Topic.OVERDOSE: "overdose",
}
_TOPIC_WEIGHTS = {
    Topic.STUDIES: 0.75,
    Topic.ANIMAL_STUDIES: 0.75,
    Topic.PHARMACOLOGY: 0.92,
    Topic.ADVERSE_REACTIONS: 0.92,
}


class Wording:
    """A text in plain wording, with what the checks read from it."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text)) - {stem(SUBJECT)}

    @cached_property
    def quantities(self) -> list[Quantity]:
        return find_quantities(self.text)


@dataclass(frozen=True, slots=True)
class Hit:
    number: int
    passage: Passage
    premise: Wording
    """The passage under its headings, as a sentence about `SUBJECT`."""
    overlap: float
    """Its share of the best score for shared words."""
    similarity: float

    @property
    def relevance(self) -> float:
        return 0.4 * self.overlap + self.similarity


class Reading:
    """One document's passages and their index. Only passages that come up in a search are ever embedded."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.passages = cut(document)
        self._expand = Rewriter(defined_abbreviations(document.text))
        self._names = _name_pattern(document)
        self._premises: dict[int, Wording] = {}
        self._own_words = [self.word(passage.reading) for passage in self.passages]
        self._vectors: dict[tuple[str, str], Vectors] = {}
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)
        self._terms: list[frozenset[str]] = []
        self._index()

    def word(self, text: str) -> Wording:
        """`text` in plain wording, with the document's abbreviations spelled out, and `SUBJECT`."""
        text = self._names.sub(SUBJECT, text) if self._names else text
        text = self._expand(plain(text))
        # Spelling out "erosive esophagitis (EE)" says it twice.
        return Wording(re.sub(r"(?i)\b([\w' -]{3,60}) \( ?\1s? ?\)", r"\1", text) if "(" in text else text)

    def is_about(self, name: str) -> bool:
        product = self.document.product
        return product is not None and any(
            name == own and role != "part" for own, role in product_names(product)
        )

    def own_words(self, number: int) -> Wording:
        """A passage in plain wording, without what it stands under."""
        return self._own_words[number]

    def premise(self, number: int) -> Wording:
        if number not in self._premises:
            self._premises[number] = self.premise_of(self.passages[number])
        return self._premises[number]

    def premise_of(self, passage: Passage) -> Wording:
        """A passage under its headings, as a sentence about its drug."""
        parts = [_context(passage), passage.reading]
        if passage.topic is Topic.CONTRAINDICATIONS and re.match(r"None\b", passage.reading):
            parts = [f"{SUBJECT} has no contraindications."]
        elif product := passage.document.product:
            stated = passage.topic is Topic.CONTRAINDICATIONS and re.search(
                r"(?i)contraindicat|do not|none|\bno\b", " ".join(parts)
            )
            subject = SUBJECT if passage.document.id == self.document.id else product.generic.lower()
            parts.insert(0, f"{subject} {'' if stated else _TOPIC_WORDS.get(passage.topic, '')}".strip())
        return self.word(": ".join(filter(None, parts)))

    def weight(self, term: str) -> float:
        """How much a term narrows the search. One that the document lacks weighs the most."""
        return math.log(1 + (len(self.passages) + 50) / (len(self._postings.get(term, ())) + 0.5))

    def has(self, term: str) -> bool:
        return term in self._postings

    def having(self, wanted: Iterable[str]) -> set[int]:
        """The numbers of the passages that have every one of these terms, headings included."""
        sets = [set(self._postings.get(term, ())) for term in wanted]
        return set.intersection(*sets) if sets else set()

    def having_any(self, wanted: Iterable[str]) -> set[int]:
        return {number for term in wanted for number in self._postings.get(term, ())}

    def about(self, *topics: Topic) -> set[int]:
        return {number for number, passage in enumerate(self.passages) if passage.topic in topics}

    def matching(self, pattern: str | re.Pattern[str], among: Iterable[int]) -> set[int]:
        return {number for number in among if re.search(pattern, self.passages[number].reading)}

    def terms_of(self, number: int) -> frozenset[str]:
        return self._terms[number]

    def coverage(self, wanted: frozenset[str], found: frozenset[str]) -> float:
        return sum(map(self.weight, sorted(wanted & found))) / (sum(map(self.weight, sorted(wanted))) or 1)

    def search(self, query: Wording, embedder: Embedder) -> list[Hit]:
        """The passages that share most with `query`, reordered by meaning."""
        found = self.hits(query, self.nearest(query, None, _SHORTLIST), embedder)
        return sorted(found, key=lambda hit: -hit.relevance)

    def nearest(self, query: Wording, among: Collection[int] | None, count: int) -> list[int]:
        """The numbers of the passages that share most words with `query`, among some or all."""
        scores = self._scores(query)
        distinct: dict[str, int] = {}
        for number in sorted(
            range(len(scores)) if among is None else sorted(among), key=lambda n: -scores[n]
        ):
            # A label says many things twice: in its highlights, and in full.
            distinct.setdefault(self.premise(number).text, number)
            if len(distinct) == count:
                break
        return list(distinct.values())

    def hits(self, query: Wording, numbers: Sequence[int], embedder: Embedder) -> list[Hit]:
        """How near each of these passages is to `query`."""
        scores = self._scores(query)
        top = max(scores, default=0) or 1
        wanted, *vectors = self._embed([query.text, *(self.premise(n).text for n in numbers)], embedder)
        return [
            Hit(
                number,
                self.passages[number],
                self.premise(number),
                scores[number] / top,
                float(vector @ wanted),
            )
            for number, vector in zip(numbers, vectors, strict=True)
        ]

    def _scores(self, query: Wording) -> list[float]:
        scores = [0.0] * len(self.passages)
        for term in sorted(query.terms | _numbers(query)):
            weight = self.weight(term)
            for number, strength in self._postings.get(term, {}).items():
                scores[number] += weight * strength
        return scores

    def _embed(self, texts: Sequence[str], embedder: Embedder) -> Vectors:
        query, *passages = texts
        new = [text for text in passages if (embedder.fingerprint, text) not in self._vectors]
        # A search has so few texts that the embedder's own batches would leave a core idle.
        vectors = np.concatenate(
            list(in_threads(embedder.embed, [[text.replace(SUBJECT, "it")] for text in (query, *new)]))
        )
        self._vectors.update(zip(((embedder.fingerprint, text) for text in new), vectors[1:], strict=True))
        return np.stack([vectors[0], *(self._vectors[embedder.fingerprint, text] for text in passages)])

    def _index(self) -> None:
        contexts: dict[str, frozenset[str]] = {}
        for number, passage in enumerate(self.passages):
            context = f"{_TOPIC_WORDS.get(passage.topic, '')} {_context(passage)}"
            if context not in contexts:
                contexts[context] = self.word(context).terms
            own = self.own_words(number).terms | set(
                re.findall(r"\d+(?:\.\d+)?", passage.reading.replace(",", ""))
            )
            self._terms.append(own | contexts[context])
            # BM25's allowance for length, with each term counted once.
            strength = _TOPIC_WEIGHTS.get(passage.topic, 1) * 2.2 / (1.72 + 0.48 * len(own) / 14)
            for term in contexts[context]:
                self._postings[term][number] = strength * _CONTEXT_WEIGHT
            for term in own:
                self._postings[term][number] = strength


def _context(passage: Passage) -> str:
    """The context, less any heading with which the passage itself opens."""
    headings = (part for part in passage.heading.split(": ") if part not in passage.reading[:120])
    return replace(passage, heading=": ".join(headings)).context


def _numbers(query: Wording) -> set[str]:
    """The numbers of a query, as written and as a label might write them."""
    scales = {"mass": (1, 1e3, 1e-3), "time": (1, HOURS_A_DAY, WEEK, MONTH, YEAR)}
    values = [
        q.value / scale
        for q in query.quantities
        if q.dimension != "schedule"
        for scale in scales.get(q.dimension, (1,))
    ]
    return {f"{value:g}" for value in values} | set(re.findall(r"\d+(?:\.\d+)?", query.text))


def _name_pattern(document: Document) -> re.Pattern[str] | None:
    if document.product is None:
        return None
    salt = rf"(?: (?:{'|'.join(sorted(SALTS))})\b)*"
    names = {name for name, role in product_names(document.product) if role != "part" and "+" not in name}
    spellings = [
        r"[\W_]{1,3}".join(map(re.escape, name.split())) for name in sorted(names, key=lambda n: (-len(n), n))
    ]
    if len(parts := ingredients(document.product.generic)) > 1:
        part = f"(?:{'|'.join(map(re.escape, parts))}){salt}"
        spellings.insert(0, rf"{part}(?:(?: ?[/,-] ?|,? and | with ){part}){{{len(parts) - 1}}}")
    return re.compile(rf"\b(?:{'|'.join(spellings)})(?:(?<=mab)-[a-z]{{4}})?\b{salt}", re.IGNORECASE)
