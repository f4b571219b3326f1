"""Narrowing and widening a title's phrases by the items of its scope."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from clinvouch.text.qualifiers import find_scales
from clinvouch.text.tokens import PREPOSITIONS
from clinvouch.valuesets.wording.coordination import is_adjective, is_complete, stands_alone
from clinvouch.valuesets.wording.denials import Vocabulary, split_denials
from clinvouch.valuesets.wording.framing import framed
from clinvouch.valuesets.wording.items import LONGEST_ITEM, items_of, trimmed
from clinvouch.valuesets.wording.ranges import without_ranges
from clinvouch.valuesets.wording.spelling import spelled_out
from clinvouch.valuesets.wording.terms import terms
from clinvouch.valuesets.wording.words import listed_terms


@dataclass(frozen=True)
class Refiner:
    vocabulary: Vocabulary
    phrases: Sequence[str]

    def narrowed(self, items: Sequence[str]) -> list[str]:
        """Each phrase with each item that some code says of it. One that suits no item stays whole."""
        items = [each for each in items if len(terms(each)) <= LONGEST_ITEM]
        narrowed = [
            [*filter(self._is_said, (_joined(phrase, each) for each in items))] for phrase in self.phrases
        ]
        kept = (found or [phrase] for phrase, found in zip(self.phrases, narrowed, strict=True))
        return list(chain(*kept)) if any(narrowed) else []

    def additions(self, text: str) -> list[str]:
        """What "including ..." adds."""
        return [each for item in items_of(text, self.vocabulary, is_list=True) for each in self._named(item)]

    def defined(self, items: Sequence[str]) -> list[str]:
        """The phrases as a bare list leaves them; nothing, unless every item of it is understood.

        A list of stages or types leaves out the others, and any list defines a phrase that no code says.
        """
        named = [self.narrowed([item]) or self._named(item) for item in items]
        kept = [] if any(map(find_scales, items)) else filter(self.vocabulary.uses, self.phrases)
        return list(chain(kept, *named)) if all(named) else []

    def _is_said(self, phrase: str) -> bool:
        """A range and a denial are applied to the codes of the rest, so only the rest need be said."""
        return self.vocabulary.uses(split_denials(without_ranges(phrase), self.vocabulary)[0])

    def _named(self, item: str) -> list[str]:
        """Kinds of the title's subject, or else another thing beside it."""
        if not self.phrases or len(terms(item)) > LONGEST_ITEM:
            return []
        vocabulary, frame, kinds = self.vocabulary, framed(self.phrases[0]), self.narrowed([item])
        if item.split()[0] in PREPOSITIONS or listed_terms("names", "general").issuperset(terms(item)):
            return kinds
        if frame.topic != self.phrases[0] and not kinds:
            return [frame.around(item)] if vocabulary.uses(item) else []
        if stands_alone(spelled_out(item), vocabulary):
            kinds = [*filter(vocabulary.is_clause, (_joined(phrase, item) for phrase in self.phrases))]
            return kinds or self._swapped(item) or [frame.around(item)]
        telling = trimmed(item, listed_terms("names", "vague") | listed_terms("study", "respects")) or item
        if kinds := kinds or self.narrowed([telling]) or self._swapped(telling):
            return kinds
        return [item] if telling == item and is_complete(item.split(), vocabulary) else self._beside(item)

    def _swapped(self, item: str) -> list[str]:
        """The item in the place of the first word: "bilateral" for the "left" of "left ovarian cancer"."""
        first, _, rest = self.phrases[0].partition(" ")
        kind = _joined(rest, item)
        return [kind] if is_adjective(first) and terms(rest) and self.vocabulary.uses(kind) else []

    def _beside(self, item: str) -> list[str]:
        """The item as if the title listed it: "appendix", for "colon cancer", is appendix cancer."""
        whole = items_of(f"{self.phrases[0]} or {item}", self.vocabulary)[-1:]
        return [*filter(self.vocabulary.is_clause if whole == [item] else self.vocabulary.uses, whole)]


def _joined(phrase: str, item: str) -> str:
    ours, theirs = (set(terms(spelled_out(each))) for each in (phrase, item))
    if ours <= theirs:
        return item
    words = " ".join(word for word in item.split() if not ours.intersection(terms(word)) or len(word) == 1)
    return f"{phrase} {words}".strip()
