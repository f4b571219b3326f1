"""From a title and scope to ideas, unions, exclusions and qualifiers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, dropwhile
from typing import Protocol

from clinvouch.text.qualifiers import find_scales
from clinvouch.text.tokens import FUNCTION_WORDS, PREPOSITIONS
from clinvouch.valuesets.wording import coordination, lexicon
from clinvouch.valuesets.wording.citations import citations, is_only_codes, without_citations
from clinvouch.valuesets.wording.coordination import is_adjective, is_complete, stands_alone
from clinvouch.valuesets.wording.drugs import broader_names, is_drug
from clinvouch.valuesets.wording.framing import framed
from clinvouch.valuesets.wording.kinds import Kind, kind_of
from clinvouch.valuesets.wording.parsed import Idea, ParsedRequest
from clinvouch.valuesets.wording.ranges import spelled_out_list
from clinvouch.valuesets.wording.scope import Scope, read_scope, split_exclusions
from clinvouch.valuesets.wording.spelling import folded, parted, spelled_out, without_filler, without_glosses
from clinvouch.valuesets.wording.study import without_study_phrasing, without_uncoded
from clinvouch.valuesets.wording.terms import terms
from clinvouch.valuesets.wording.words import listed_terms

MOST_ITEMS = 40
"""Of ideas, and of exclusions."""

LONG_TERM_USE = "long-term use"
"""How a diagnosis code says that a patient takes a drug."""

_LONGEST_ITEM = 8
"""In terms. A longer stretch of a scope describes the set, and names no one thing."""
_EITHER_WAY = re.compile(
    r"\b(?:with (?:or|and) without|regardless of|irrespective of|whether or not)\b[^,;()]*"
    r"|\bnot (?:elsewhere classified|otherwise specified)\b"
)
_DENIAL = re.compile(
    r"^not (\S+)|(?!^)(?<!\bdo )(?<!\bdid )\b(?:without|not|no) "
    r"(?:due to |caused by |related to |associated with |in |on )?"
    r"(.+?)(?= with | without | in | due to |$)|\bnon[ -](\w+(?:-\w+)*)"
)
_INCLUDING = re.compile(r"\b(?:(?:also )?includ\w+|incl\b\.?|such as|e\.?g\b\.?|plus|also|add|keep|count)\b")
_TAKING = re.compile(r"(?:\w+ ){0,2}(?:on|taking|receiving) ", re.IGNORECASE)
_ISOLATED = re.compile(r"\bisolated |(?<!living) alone\b")
_BOTH = re.compile(r"\bboth(?= (\w+s)\b(?! and ))")
_THE_REST = re.compile(r"^other (?!specified|and |or )")
"""After the first item of a list, "other dementias" makes it all of them."""
_TELLING = frozenset(terms("other use group system human e term person descending"))
"""These are boilerplate in the midst of a description, but part of a name in a list."""
_DENIALS = ("no", "not", "non", "without")
_NEGATIVE_PREFIX = re.compile(r"\b(?:(non)-?|un|an?|extra-?)(?=[a-z]{4})(\w+)")
_NOUN = re.compile(r"\w+(?:ion|ence|ance|ment)s?")
_WITHOUT = re.compile(r"(.*?\w) without ((?:(?! with | in | due to ).)+)(.*)")
_SHARED_ROOT = re.compile(
    r"\b(hypo|hyper|pre|post|intra|extra)-?(,? (?:or|and|and/or) |/)(hypo|hyper|pre|post|intra|extra)-?(\w+)"
)


class Vocabulary(coordination.Vocabulary, Protocol):
    def __contains__(self, stem: object) -> bool:
        """Whether some code uses a word with this stem."""

    def is_diagnosis(self, phrase: str) -> bool:
        """Whether it is the name of a diagnosis code."""

    def correction(self, word: str) -> str | None:
        """The word that was meant, if no code uses this one and it is one slip from one that is used."""


def parse_request(title: str, scope: str, vocabulary: Vocabulary) -> ParsedRequest:
    """Title and scope are read alike: either may list, narrow and exclude."""
    reader, stated = _Reader(vocabulary, is_about_use=bool(_TAKING.match(title))), read_scope(scope)
    asked, refused = split_exclusions(title, in_title=True)
    wanted = ", ".join(asked)
    only_cited = any(map(is_only_codes, [wanted, *stated.limits]))
    phrases, described = reader.with_scope(reader.title_phrases(wanted) or [title], stated)
    excluded = [phrase for text in [*refused, *stated.exclusions] for phrase in reader.items(text)]
    ideas, exclusions = _distinct(map(reader.idea, phrases)), _distinct(map(reader.idea, excluded))
    return ParsedRequest(
        ideas=() if only_cited else ideas[:MOST_ITEMS],
        exclusions=exclusions[:MOST_ITEMS],
        cited=citations([*asked[: is_only_codes(wanted)], *stated.inclusions, *stated.limits]),
        cited_out=citations([*refused, *stated.exclusions]),
        description=stated.wanted_text if stated.has_headings else ". ".join(described),
        described=tuple(described),
        set_aside=tuple(dict.fromkeys(reader.set_aside)),
        unread=tuple(each.text for each in (*ideas[MOST_ITEMS:], *exclusions[MOST_ITEMS:])),
        corrections=tuple(reader.corrections.items()),
    )


def reworded(
    parsed: ParsedRequest, ideas: Sequence[str], exclusions: Sequence[str], vocabulary: Vocabulary
) -> ParsedRequest:
    """With these phrases, each of which is one thing, in place of its own."""
    reader = _Reader(vocabulary)
    wanted, unwanted = (
        _distinct(reader.idea(folded(each)) for each in phrases[:MOST_ITEMS] if terms(each))
        for phrases in (ideas, exclusions)
    )
    return replace(
        parsed, ideas=wanted, exclusions=unwanted, described=(), corrections=(), unread=(), is_reworded=True
    )


@dataclass
class _Reader:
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
        phrases = self._alternatives(main)
        return phrases + [each for text in examples for each in self._additions(phrases, text)]

    def with_scope(self, phrases: list[str], scope: Scope) -> tuple[list[str], list[str]]:
        """The phrases as a plain scope narrows and widens them, and its sentences that do neither."""
        added: list[str] = []
        described: list[str] = []
        sentences = [] if scope.has_headings else [" ".join(each.split()) for each in scope.inclusions]
        for limit in scope.limits:
            if narrowed := self._narrowed(phrases, self._alternatives(self._content(limit))):
                phrases, sentences = narrowed, [each for each in sentences if limit not in each]
        for sentence in sentences:
            lead, *examples = map(self._content, _INCLUDING.split(folded(sentence)))
            more = [each for text in examples for each in self._additions(phrases, text)]
            options = self._alternatives(lead)
            narrowed = self._narrowed(phrases, options)
            if len(options) == 1 and narrowed and (" and " in options[0] or " and " not in sentence):
                phrases, added = narrowed, self._narrowed(added, options) or added
            elif len(options) > 1 and (listed := self._listed_kinds(phrases, options)):
                # A list of stages or types leaves out the others. Any list defines a title that no code says.
                is_counted = any(map(find_scales, options))
                phrases = [
                    each for each in phrases if not is_counted and self.vocabulary.uses(each)
                ] or listed
                more += listed
            else:
                more += narrowed
            added += more
            if terms(" ".join([lead, *examples])) and not narrowed and not more:
                described.append(sentence.strip(" ,"))
        return phrases + added, described

    def items(self, text: str) -> list[str]:
        """What a stretch of exclusions lists."""
        items = self._alternatives(_INCLUDING.sub(",", _ISOLATED.sub("", self._content(text))), is_list=True)
        trimmed = (_trimmed(item, lexicon.boilerplate() - _TELLING) for item in items)
        return [item for item in trimmed if 0 < len(terms(item)) <= _LONGEST_ITEM]

    def idea(self, phrase: str) -> Idea:
        text = self._with_drug_class(" ".join(spelled_out(phrase).split()))
        ranges = [(text[s.start : s.end], s) for s in find_scales(text) if s.is_range]
        subject, set_aside = without_uncoded(_without_ranges(text), self.vocabulary)
        self.set_aside += set_aside
        if set_aside and not ranges:
            text = _trimmed(subject)
        subject = _NEGATIVE_PREFIX.sub(self._parted_non, subject)
        denied = tuple("".join(parts) for parts in _DENIAL.findall(subject))
        subject = _trimmed(_DENIAL.sub(" ", subject))
        is_condition = ranges or self.vocabulary.is_diagnosis(text) or kind_of(text) == Kind.CONDITION
        kind = Kind.CONDITION if is_condition else kind_of(subject)
        if kind == Kind.DRUG and self.is_about_use:
            use = self._with_drug_class(f"{LONG_TERM_USE} of {_TAKING.sub('', subject)}")
            text, subject = (use, use) if self.vocabulary.uses(use) else (text, subject)
        first, without, rest = text.partition(" without ")
        text = first + without + rest.replace(" without ", " or ")
        return Idea(text, subject, tuple(ranges), denied, kind, phrase)

    def _with_drug_class(self, text: str) -> str:
        """No code says "Zoloft overdose", and one says that of its class."""
        words = text.split()
        if len(words) < 2 or not any(map(is_drug, words)) or kind_of(text) != Kind.CONDITION:
            return text
        options = (
            text.replace(word, name) for word in words if is_drug(word) for name in broader_names(word)
        )
        return spelled_out(next(filter(self.vocabulary.uses, chain([text], options)), text))

    def _parted_non(self, word: re.Match[str]) -> str:
        """A word that no code uses is the denial of its root, as "acalculous" is.

        So is any with "non", unless it is a thing in itself, as "nonunion" is.
        """
        root, whole = terms(word[2]), word[0].replace("-", "")
        is_known = terms(whole)[0] in self.vocabulary or lexicon.knows(whole)
        if word[1] and is_known and _NOUN.fullmatch(whole):
            return whole
        is_participle = whole.startswith("un") and whole.endswith("ed") and whole != "unspecified"
        denies = word[1] or not is_known or (is_participle and not self.vocabulary.uses(word.string))
        return f"non {word[2]}" if denies and root and root[0] in self.vocabulary else word[0]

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
        return without_filler(text)

    def _content(self, text: str) -> str:
        """A stretch of a scope without codes, study phrasing and its opening talk about the value set."""
        return _trimmed(self._plain(without_citations(text)), lexicon.boilerplate() - _TELLING)

    def _alternatives(self, text: str, *, is_list: bool = False) -> list[str]:
        if not is_list and (denial := _WITHOUT.fullmatch(text)) and " or " in denial[2]:
            absent = " without ".join(self._alternatives(denial[2], is_list=True))
            return [f"{each} without {absent}{denial[3]}" for each in self._alternatives(denial[1])]
        if is_list and (denial := _WITHOUT.fullmatch(text)) and "," not in text and " or " in denial[1]:
            return [f"{each} without {denial[2]}{denial[3]}" for each in self._alternatives(denial[1])]
        frame = framed(text)
        phrases = spelled_out_list(frame.topic, self.vocabulary, is_list=is_list)
        items = [each for each in map(_trimmed, phrases) if terms(each) and each not in FUNCTION_WORDS]
        if len(items) == 1:
            return [f"{frame.opening}{items[0]}{frame.closing}"]
        items[1:] = [each if is_list else _THE_REST.sub("", each) for each in items[1:]]
        return [frame.around(each) for each in items]

    def _narrowed(self, phrases: Sequence[str], options: Sequence[str]) -> list[str]:
        """Each phrase with each option that some code says of it. One that suits no option stays whole."""
        narrowed = [
            [both for each in options if self._is_said(both := self._joined(phrase, each), each)]
            for phrase in phrases
        ]
        kept = (found or [phrase] for phrase, found in zip(phrases, narrowed, strict=True))
        return [phrase for found in kept for phrase in found] if any(narrowed) else []

    def _is_said(self, phrase: str, option: str) -> bool:
        """A range and a denial are applied to the codes of the rest, so only the rest need be said."""
        rest = _DENIAL.sub(" ", _NEGATIVE_PREFIX.sub(self._parted_non, _without_ranges(phrase)))
        return len(terms(option)) <= _LONGEST_ITEM and self.vocabulary.uses(rest)

    def _joined(self, phrase: str, option: str) -> str:
        ours, theirs = (set(terms(spelled_out(each))) for each in (phrase, option))
        if ours <= theirs:
            return option
        words = " ".join(
            word for word in option.split() if not ours.intersection(terms(word)) or len(word) == 1
        )
        return f"{phrase} {words}".strip()

    def _additions(self, phrases: Sequence[str], text: str) -> Iterator[str]:
        """What "including ..." adds."""
        return (
            each for item in self._alternatives(text, is_list=True) for each in self._kinds(phrases, item)
        )

    def _listed_kinds(self, phrases: Sequence[str], items: Sequence[str]) -> list[str]:
        """What a list with no "including" names; nothing, unless every item of it is understood."""
        kinds = [self._narrowed(phrases, [item]) or [*self._kinds(phrases, item)] for item in items]
        return list(chain(*kinds)) if all(kinds) else []

    def _kinds(self, phrases: Sequence[str], item: str) -> Iterator[str]:
        """What an item of a scope names: kinds of the title's subject, or another thing beside it."""
        if not phrases or len(terms(item)) > _LONGEST_ITEM:
            return
        if item.split()[0] in PREPOSITIONS or listed_terms("names", "general").issuperset(terms(item)):
            yield from self._narrowed(phrases, [item])
            return
        frame = framed(phrases[0])
        if frame.topic != phrases[0] and not self._narrowed(phrases, [item]):
            yield from [frame.around(item)] if self.vocabulary.uses(item) else []
            return
        if stands_alone(spelled_out(item), self.vocabulary):
            kinds = filter(self.vocabulary.is_clause, (self._joined(phrase, item) for phrase in phrases))
            yield from [*kinds] or [frame.around(item)]
            return
        telling = _trimmed(item, listed_terms("names", "vague") | listed_terms("study", "respects")) or item
        if kinds := self._narrowed(phrases, [item]) or self._narrowed(phrases, [telling]):
            yield from kinds
        elif swapped := self._swapped(phrases[0], telling):
            yield swapped
        elif is_complete(item.split(), self.vocabulary) and telling == item:
            yield item
        else:
            beside = self._alternatives(f"{phrases[0]} or {item}")[-1]
            if self.vocabulary.uses(beside) if beside != item else self.vocabulary.is_clause(item):
                yield beside

    def _swapped(self, phrase: str, item: str) -> str | None:
        """The item in the place of the first word: "bilateral" for the "left" of "left ovarian cancer"."""
        first, _, rest = phrase.partition(" ")
        kind = self._joined(rest, item)
        return kind if is_adjective(first) and terms(rest) and self.vocabulary.uses(kind) else None


def _distinct(ideas: Iterable[Idea]) -> tuple[Idea, ...]:
    """Each once, whatever the order of its words."""
    distinct: dict[object, Idea] = {}
    for idea in ideas:
        key = frozenset(terms(idea.text)), tuple(scale.values for _, scale in idea.ranges)
        distinct.setdefault(key, idea)
    return tuple(distinct.values())


def _without_ranges(text: str) -> str:
    for scale in reversed(find_scales(text)):
        text = text[: scale.start] + text[scale.end :] if scale.is_range else text
    return text


def _trimmed(phrase: str, stems: frozenset[str] = frozenset()) -> str:
    """Without small words, or words with these stems, at either end. A final letter is a type."""

    def is_small(word: str) -> bool:
        return not re.search(r"[\d<>≤≥]", word) and word not in _DENIALS and stems.issuperset(terms(word))

    words = list(dropwhile(is_small, phrase.split()))
    while words and is_small(words[-1]) and not re.fullmatch(r"[a-zA-Z]\W*", words[-1]):
        words.pop()
    return " ".join(words).strip(" .")
