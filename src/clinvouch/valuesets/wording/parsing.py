"""From a title and scope to ideas, unions, exclusions and qualifiers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Protocol

from clinvouch.text.qualifiers import find_scales
from clinvouch.text.tokens import FUNCTION_WORDS
from clinvouch.valuesets.wording import denials, lexicon
from clinvouch.valuesets.wording.citations import citations, is_only_codes, without_citations
from clinvouch.valuesets.wording.drugs import is_drug, with_classes
from clinvouch.valuesets.wording.items import LONGEST_ITEM, items_of, trimmed
from clinvouch.valuesets.wording.kinds import Kind, kind_of
from clinvouch.valuesets.wording.parsed import Idea, ParsedRequest
from clinvouch.valuesets.wording.ranges import without_ranges
from clinvouch.valuesets.wording.refining import Refiner
from clinvouch.valuesets.wording.scope import Scope, read_scope, split_exclusions
from clinvouch.valuesets.wording.spelling import folded, parted, spelled_out, without_filler, without_glosses
from clinvouch.valuesets.wording.study import without_study_phrasing, without_uncoded
from clinvouch.valuesets.wording.terms import stem, terms

MOST_ITEMS = 40
"""Of ideas, and of exclusions."""

LONG_TERM_USE = "long-term use"
"""How a diagnosis code says that a patient takes a drug."""

_EITHER_WAY = re.compile(
    r"\b(?:with (?:or|and) without|regardless of|irrespective of|whether or not)\b[^,;()]*"
    r"|\bnot (?:elsewhere classified|otherwise specified)\b"
)
_INCLUDING = re.compile(r"\b(?:(?:also )?includ\w+|incl\b\.?|such as|e\.?g\b\.?|plus|also|add|keep|count)\b")
_TAKING = re.compile(r"(?:\w+ ){0,2}(?:on|taking|receiving) ", re.IGNORECASE)
_ISOLATED = re.compile(r"\bisolated |(?<!living) alone\b")
_LIST_END = re.compile(r"(?<=\bcodes),? (?:and|n?or)\b", re.IGNORECASE)
"""What comes before has had its noun, and takes none from the next item."""
_INNER_BRACKETS = re.compile(r"\(([\w -]+)\)(?= +(\w+))")
_GAP = re.compile(r"\b([a-z]{3,})(?=[ -]([a-z]{3,}))")
_BOTH = re.compile(r"\bboth(?= (\w+s)\b(?! and ))")
_TELLING = frozenset(terms("other use group system human e term person descending"))
"""These are boilerplate in the midst of a description, but part of a name in a list."""
_SHARED_ROOT = re.compile(
    r"\b(hypo|hyper|pre|post|intra|extra)-?(,? (?:or|and|and/or) |/)(hypo|hyper|pre|post|intra|extra)-?(\w+)"
)


class Vocabulary(denials.Vocabulary, Protocol):
    def is_diagnosis(self, phrase: str) -> bool:
        """Whether it is the name of a diagnosis code."""

    def correction(self, word: str) -> str | None:
        """The word that was meant, if no code uses this one and it is one slip from one that is used."""


def parse_request(title: str, scope: str, vocabulary: Vocabulary) -> ParsedRequest:
    """Title and scope are read alike: either may list, narrow and exclude."""
    parser, stated = _Parser(vocabulary, is_about_use=bool(_TAKING.match(title))), read_scope(scope)
    asked, refused = split_exclusions(title, in_title=True)
    wanted = ", ".join(asked)
    only_cited = any(map(is_only_codes, [wanted, *stated.limits]))
    phrases, described = parser.with_scope(parser.title_phrases(wanted) or [title], stated)
    excluded = [phrase for text in [*refused, *stated.exclusions] for phrase in parser.exclusions(text)]
    ideas, exclusions = _distinct(map(parser.idea, phrases)), _distinct(map(parser.idea, excluded))
    return ParsedRequest(
        ideas=() if only_cited else ideas[:MOST_ITEMS],
        exclusions=exclusions[:MOST_ITEMS],
        cited=citations([*asked[: is_only_codes(wanted)], *stated.inclusions, *stated.limits]),
        cited_out=citations([*refused, *stated.exclusions]),
        description=stated.wanted_text if stated.has_headings else ". ".join(described),
        described=tuple(described),
        set_aside=tuple(dict.fromkeys(parser.set_aside)),
        unread=tuple(each.text for each in (*ideas[MOST_ITEMS:], *exclusions[MOST_ITEMS:])),
        corrections=tuple(parser.corrections.items()),
    )


def reworded(
    parsed: ParsedRequest, ideas: Sequence[str], exclusions: Sequence[str], vocabulary: Vocabulary
) -> ParsedRequest:
    """With these phrases, each of which is one thing, in place of its own."""
    parser = _Parser(vocabulary)
    wanted, unwanted = (
        _distinct(parser.idea(folded(each)) for each in phrases[:MOST_ITEMS] if terms(each))
        for phrases in (ideas, exclusions)
    )
    return replace(
        parsed, ideas=wanted, exclusions=unwanted, described=(), corrections=(), unread=(), is_reworded=True
    )


@dataclass
class _Parser:
    vocabulary: Vocabulary
    is_about_use: bool = False
    """Whether the title is about people who take its drugs."""
    set_aside: list[str] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)

    def title_phrases(self, title: str) -> list[str]:
        text = re.sub(r"[A-Za-z]+", self._corrected, self._plain(title))
        if not terms(text):
            text, self.set_aside = without_filler(folded(parted(title, self.vocabulary))), []
        main, *examples = _INCLUDING.split(text)
        phrases = items_of(main, self.vocabulary)
        return phrases + [
            each for text in examples for each in Refiner(self.vocabulary, phrases).additions(text)
        ]

    def with_scope(self, phrases: list[str], scope: Scope) -> tuple[list[str], list[str]]:
        """The phrases as a plain scope narrows and widens them, and its sentences that do neither."""
        vocabulary = self.vocabulary
        added: list[str] = []
        described: list[str] = []
        sentences = [] if scope.has_headings else [" ".join(each.split()) for each in scope.inclusions]
        for limit in scope.limits:
            if narrowed := Refiner(vocabulary, phrases).narrowed(items_of(self._content(limit), vocabulary)):
                phrases, sentences = narrowed, [each for each in sentences if limit not in each]
        for sentence in sentences:
            lead, *examples = map(self._content, _INCLUDING.split(folded(sentence)))
            refiner, items = Refiner(vocabulary, phrases), items_of(lead, vocabulary)
            more, narrowed = [*chain(*map(refiner.additions, examples))], refiner.narrowed(items)
            if len(items) == 1 and narrowed and (" and " in items[0] or " and " not in sentence):
                phrases, added = narrowed, Refiner(vocabulary, added).narrowed(items) or added
            elif len(items) > 1 and (defined := refiner.defined(items)):
                phrases = defined
            elif narrowed or not items:
                more += narrowed
            else:
                # Examples of something that was not understood count only where they repeat the title.
                more = [each for each in more if set(terms(each)).intersection(terms(" ".join(phrases)))]
                described.append(sentence.strip(" ,"))
            if not items and not more and terms(" ".join(examples)):
                described.append(sentence.strip(" ,"))
            added += more
        return phrases + added, described

    def exclusions(self, text: str) -> list[str]:
        lists = (
            _INCLUDING.sub(",", _ISOLATED.sub("", self._content(each))) for each in _LIST_END.split(text)
        )
        items = map(
            _without_boilerplate, chain(*(items_of(each, self.vocabulary, is_list=True) for each in lists))
        )
        return [item for item in items if 0 < len(terms(item)) <= LONGEST_ITEM]

    def idea(self, phrase: str) -> Idea:
        text = self._with_drug_class(self._respaced(" ".join(spelled_out(phrase).split())))
        ranges = [(text[s.start : s.end], s) for s in find_scales(text) if s.is_range]
        subject, set_aside = without_uncoded(without_ranges(text), self.vocabulary)
        self.set_aside += set_aside
        if set_aside and not ranges:
            text = trimmed(subject)
        subject, denied = denials.split_denials(subject, self.vocabulary)
        subject = trimmed(subject)
        is_condition = ranges or self.vocabulary.is_diagnosis(text) or kind_of(text) == Kind.CONDITION
        kind = Kind.CONDITION if is_condition else kind_of(subject)
        if kind == Kind.DRUG and self.is_about_use:
            use = self._with_drug_class(f"{LONG_TERM_USE} of {_TAKING.sub('', subject)}")
            text, subject = (use, use) if self.vocabulary.uses(use) else (text, subject)
        first, without, rest = text.partition(" without ")
        text = first + without + rest.replace(" without ", " or ")
        return Idea(text, subject, tuple(ranges), denied, kind, phrase)

    def _respaced(self, text: str) -> str:
        """Two words as one, where only then a code says it: "coal worker's", "heat stroke"."""
        gaps = (gap for gap in _GAP.finditer(text) if stem(gap[1] + gap[2]) in self.vocabulary)
        options = [text[: gap.end(1)] + text[gap.start(2) :] for gap in gaps]
        return next(filter(self.vocabulary.uses, [text, *options] if options else []), text)

    def _with_drug_class(self, text: str) -> str:
        """No code says "Zoloft overdose", and one says that of its class."""
        words = text.split()
        if len(words) < 2 or not any(map(is_drug, words)) or kind_of(text) != Kind.CONDITION:
            return text
        if self.vocabulary.uses(text):
            return text
        # The words of "vitamin K antagonist" are all in "anticoagulant antagonists, vitamin K".
        options = with_classes(text)
        said = chain(filter(self.vocabulary.is_clause, options), filter(self.vocabulary.uses, options))
        return spelled_out(next(said, text))

    def _bilateral(self, both: re.Match[str]) -> str:
        return "bilateral" if self.vocabulary.uses(f"bilateral {both[1]}") else both[0]

    def _corrected(self, word: re.Match[str]) -> str:
        if meant := self.vocabulary.correction(word[0].lower()):
            self.corrections[word[0].lower()] = meant
        return meant or word[0]

    def _plain(self, text: str) -> str:
        """In lower case, and without study phrasing."""
        text = without_glosses(_EITHER_WAY.sub(" ", folded(parted(text, self.vocabulary))))
        text = _BOTH.sub(self._bilateral, _SHARED_ROOT.sub(r"\1\4\2\3\4", text))
        text, set_aside = without_study_phrasing(text, self.vocabulary)
        self.set_aside += set_aside
        return _INNER_BRACKETS.sub(_unbracketed, without_filler(text))

    def _content(self, text: str) -> str:
        """A stretch of a scope without codes, study phrasing and its opening talk about the value set."""
        return _without_boilerplate(self._plain(without_citations(text)))


def _unbracketed(brackets: re.Match[str]) -> str:
    """Brackets end no item where the name goes on after them: "type b (Hib) vaccine"."""
    return brackets[0] if brackets[2] in FUNCTION_WORDS else brackets[1]


def _without_boilerplate(phrase: str) -> str:
    return trimmed(phrase, lexicon.boilerplate() - _TELLING)


def _distinct(ideas: Iterable[Idea]) -> tuple[Idea, ...]:
    """Each once, whatever the order of its words."""
    distinct: dict[object, Idea] = {}
    for idea in ideas:
        key = frozenset(terms(idea.text)), tuple(scale.values for _, scale in idea.ranges)
        distinct.setdefault(key, idea)
    return tuple(distinct.values())
