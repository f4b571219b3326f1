"""A question as it is understood: its drugs, its parts, and what it says is not so."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from clinvouch.drugs.answers import UnreadableTextError
from clinvouch.drugs.language.terms import lexicon_terms, lexicon_words, term_set
from clinvouch.drugs.mentions import Mention, Rank
from clinvouch.drugs.questions.denials import denials
from clinvouch.drugs.questions.naming import named_drugs
from clinvouch.drugs.questions.parts import Part, parts_of
from clinvouch.drugs.shelf import Shelf

MOST_DRUGS = 40
_COMPANION = re.compile(r"(?i)\b(?:with|on|takes|taking|to)(?: (?:my|his|her|their))? $")


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    stated: str
    """The text with its denials blanked, so that offsets hold for both."""
    denied: list[str]
    drugs: list[Mention]
    parts: list[Part]

    @property
    def drug_count(self) -> int:
        return len({drug.name for drug in self.drugs})

    def asked(self, part: Part) -> str:
        return self.text[part.start : part.end].strip()

    def drugs_of(self, part: Part) -> list[Mention]:
        """The drugs that a part is about, its subject first."""
        own = [drug for drug in self.drugs if part.start <= drug.start < part.end]
        # In "What is the dose, and does it interact with warfarin?" the second part has the first's subject.
        leans_back = not own or re.search(r"(?i)\b(?:it|its|with|this)\b", self.asked(part))
        earlier = [drug for drug in self.drugs if drug.start < part.start and leans_back]
        named = [*sorted(earlier, key=self._is_companion)[:1], *own] or self.drugs[:1]
        # Of two names for one drug, the one that fits fewer labels is the more exact.
        distinct = {drug.name: drug for drug in sorted(named, key=lambda drug: -len(drug.labels))}
        return sorted(
            distinct.values(),
            key=lambda drug: (
                self._is_companion(drug),
                part.start <= drug.start < part.asks_from,
                drug.start,
            ),
        )

    def _is_companion(self, drug: Mention) -> bool:
        return bool(_COMPANION.search(self.text, 0, drug.start))


def understand(text: str, shelf: Shelf) -> Question:
    text = _respelled(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"), shelf.nli.word_rank)
    named, spans = named_drugs(text, shelf), denials(text)
    # "I am not on this drug. Can I take it?" still asks about the drug.
    if named and (len(named) == 1 or re.search(r"(?i)\b(?:it|this)\b(?! (?:ok|okay|safe|fine)\b)", text)):
        spans = [(start, end) for start, end in spans if not start <= named[0].start < end]
    drugs = [drug for drug in named if not any(start <= drug.start < end for start, end in spans)]
    stated = blanked(text, spans)
    denied = [text[start:end].strip() for start, end in spans]
    question = Question(text, stated, denied, drugs, parts_of(stated))
    if question.drug_count > MOST_DRUGS:
        raise UnreadableTextError(
            f"The question names {question.drug_count} drugs, past the limit of {MOST_DRUGS}. Split the list."
        )
    return question


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """`text` with a comma, padded to the same length, in place of each span."""
    for start, end in spans:
        text = text[:start] + ",".ljust(end - start) + text[end:]
    return text


def _respelled(text: str, rank: Rank) -> str:
    """Mends a slip of one letter in a common word, as in "pregnacy". The lexicon holds no drug's name."""

    def mended(word: re.Match[str]) -> str:
        if rank(word[0]) is not None or term_set(word[0]) <= lexicon_terms():
            return word[0]
        alike = [known for known in lexicon_words() if known[:2] == word[0][:2] and rank(known)]
        return next(iter(get_close_matches(word[0], alike, n=1, cutoff=0.93)), word[0])

    return re.sub(r"\b[a-z]{7,}\b", mended, text)
