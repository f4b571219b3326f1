"""From a title and scope to ideas, unions, exclusions and qualifiers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import dropwhile
from typing import Protocol

from clinvouch.text.lexicon import abbreviations
from clinvouch.text.qualifiers import find_scales
from clinvouch.text.tokens import FUNCTION_WORDS, stem
from clinvouch.valuesets.wording import coordination, lexicon
from clinvouch.valuesets.wording.citations import citations, is_only_codes, without_citations
from clinvouch.valuesets.wording.coordination import alternatives, stands_alone
from clinvouch.valuesets.wording.kinds import Kind, kind_of
from clinvouch.valuesets.wording.parsed import Idea, ParsedRequest
from clinvouch.valuesets.wording.scope import Scope, read_scope, split_exclusions
from clinvouch.valuesets.wording.spelling import parted, spelled_out, without_filler
from clinvouch.valuesets.wording.terms import terms
from clinvouch.valuesets.wording.words import listed

MOST_ITEMS = 40
"""Of ideas, and of exclusions."""

_LONGEST_ITEM = 8
"""In terms. A longer stretch of a scope describes the set, and names no one thing."""
_SEVERITIES = ("mild", "moderate", "severe", "profound")
_SEVERITY = "|".join(_SEVERITIES)
_SEVERITY_RANGE = re.compile(
    rf"\b(?:({_SEVERITY})(?:[ -]to[ -]({_SEVERITY})| (?:or|and) (?:worse|greater|higher|above))"
    rf"|at least ({_SEVERITY}))\b"
)
_EITHER_WAY = re.compile(
    r"\b(?:with (?:or|and) without|regardless of|irrespective of|whether or not)\b[^,;()]*"
    r"|\bnot (?:elsewhere classified|otherwise specified)\b"
)
_DENIAL = re.compile(
    r"^(?:not|no) (\S+)|\b(?:without|not|no) (?:due to |caused by |related to |associated with |in |on )?"
    r"(.+?)(?= with | in | due to |$)|\bnon[ -](\w+)"
)
_INCLUDING = re.compile(
    r"\b(?:(?:also )?includ\w+|such as|e\.?g\b\.?|plus|also|add|keep)\b|\b(?:as well|too)\W*$"
)
_TELLING = frozenset(terms("other use group system human e term person"))
"""These are boilerplate in the midst of a description, but part of a name in a list."""
_DENIALS = ("no", "not", "non", "without")
_GLOSS = re.compile(r"\b(\w{2,6}) \(([^()]+ [^()]+)\)|((?:[\w'-]+ ){2,6})\((\w{2,6})\)")
_LETTER_A = re.compile(r"(\w+) a\b")
_RANGE_MARK = re.compile(r"range(\d+)mark")


class Vocabulary(coordination.Vocabulary, Protocol):
    def __contains__(self, stem: object) -> bool:
        """Whether some code uses a word with this stem."""

    def is_diagnosis(self, phrase: str) -> bool:
        """Whether it is the name of a diagnosis code."""

    def correction(self, word: str) -> str | None:
        """The word that was meant, if no code uses this one and it is one slip from one that is used."""


def parse_request(title: str, scope: str, vocabulary: Vocabulary) -> ParsedRequest:
    """Title and scope are read alike: either may list, narrow and exclude."""
    reader, stated = _Reader(vocabulary), read_scope(scope)
    asked, refused = split_exclusions(title, in_title=True)
    wanted = ", ".join(asked)
    only_cited = any(map(is_only_codes, [wanted, *stated.limits]))
    phrases, described = reader.with_scope(reader.title_phrases(wanted) or [title], stated)
    excluded = [phrase for text in [*refused, *stated.exclusions] for phrase in reader.items(text)]
    ideas, exclusions = _merged(map(reader.idea, phrases)), _merged(map(reader.idea, excluded))
    return ParsedRequest(
        ideas=() if only_cited else ideas[:MOST_ITEMS],
        exclusions=exclusions[:MOST_ITEMS],
        cited=citations([*asked[: is_only_codes(wanted)], *stated.inclusions, *stated.limits]),
        cited_out=citations([*refused, *stated.exclusions]),
        description=stated.wanted_text if stated.has_headings else ". ".join(described),
        set_aside=tuple(dict.fromkeys(reader.set_aside)),
        unread=tuple(each.text for each in (*ideas[MOST_ITEMS:], *exclusions[MOST_ITEMS:])),
        corrections=tuple(reader.corrections.items()),
    )


@dataclass
class _Reader:
    vocabulary: Vocabulary
    set_aside: list[str] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)

    def title_phrases(self, title: str) -> list[str]:
        text = re.sub(r"[A-Za-z]+", self._corrected, self._plain(title))
        if not terms(text):
            text = without_filler(_folded(parted(title, self.vocabulary)))
        main, *examples = _INCLUDING.split(text)
        phrases = self._alternatives(main)
        return phrases + [each for text in examples for each in self._additions(phrases, text)]

    def with_scope(self, phrases: list[str], scope: Scope) -> tuple[list[str], list[str]]:
        """The phrases as a plain scope narrows and widens them, and its sentences that do neither."""
        added: list[str] = []
        described: list[str] = []
        for limit in scope.limits:
            phrases = self._narrowed(phrases, self._alternatives(self._content(limit))) or phrases
        for sentence in () if scope.has_headings else scope.inclusions:
            lead, *examples = map(self._content, _INCLUDING.split(_folded(sentence)))
            more = [each for text in examples for each in self._additions(phrases, text)]
            options = self._alternatives(lead)
            narrowed = self._narrowed(phrases, options)
            if len(options) == 1 and narrowed:
                phrases = narrowed
            else:
                more += narrowed
            added += more
            if terms(" ".join([lead, *examples])) and not narrowed and not more:
                described.append(sentence.strip())
        return phrases + added, described

    def items(self, text: str) -> list[str]:
        """What a stretch of exclusions lists."""
        items = self._alternatives(_INCLUDING.sub(",", self._content(text)), is_list=True)
        trimmed = (_trimmed(item, lexicon.boilerplate() - _TELLING) for item in items)
        return [item for item in trimmed if 0 < len(terms(item)) <= _LONGEST_ITEM]

    def idea(self, phrase: str) -> Idea:
        text = " ".join(spelled_out(self._without_uncoded(phrase)).split())
        ranges = [(text[s.start : s.end], s) for s in find_scales(text) if s.is_range]
        subject = text
        for written, _ in ranges:
            subject = subject.replace(written, " ")
        subject = re.sub(r"\bnon(?=[a-z]{4})(\w+)", self._parted_non, subject)
        denied = tuple("".join(parts) for parts in _DENIAL.findall(subject))
        subject = " ".join(_DENIAL.sub(" ", subject).split())
        kind = Kind.CONDITION if ranges or self.vocabulary.is_diagnosis(text) else kind_of(subject)
        return Idea(text, subject, tuple(ranges), denied, kind)

    def _parted_non(self, word: re.Match[str]) -> str:
        return f"non {word[1]}" if terms(word[1]) and terms(word[1])[0] in self.vocabulary else word[0]

    def _corrected(self, word: re.Match[str]) -> str:
        if meant := self.vocabulary.correction(word[0].lower()):
            self.corrections[word[0].lower()] = meant
        return meant or word[0]

    def _plain(self, text: str) -> str:
        """In lower case, without study phrasing, and with a range of severity as a list."""
        text = _EITHER_WAY.sub(" ", _folded(parted(text, self.vocabulary)))
        rest = _study("always").sub(" ", text)
        if rest != text and not (terms(rest) and self.vocabulary.is_name(text)):
            self.set_aside += _study("always").findall(text)
            text = rest
        return _SEVERITY_RANGE.sub(_severities, without_filler(_GLOSS.sub(_without_initials, text)))

    def _content(self, text: str) -> str:
        """A stretch of a scope without codes, study phrasing and its opening talk about the value set."""
        return _trimmed(self._plain(without_citations(text)), lexicon.boilerplate() - _TELLING)

    def _without_uncoded(self, phrase: str) -> str:
        rest = _study("unless_coded").sub(" ", phrase)
        if rest == phrase or not terms(rest) or self.vocabulary.uses(phrase):
            return phrase
        self.set_aside += _study("unless_coded").findall(phrase)
        return rest

    def _alternatives(self, text: str, *, is_list: bool = False) -> list[str]:
        """A range is held as one word meanwhile, as its "or" parts nothing."""
        ranges = [text[scale.start : scale.end] for scale in find_scales(text) if scale.is_range]
        for number, written in enumerate(ranges):
            text = text.replace(written, f" range{number}mark ", 1)
        phrases = alternatives(text, _Unmarked(self.vocabulary), is_list=is_list)
        phrases = [_RANGE_MARK.sub(lambda mark: ranges[int(mark[1])], phrase) for phrase in phrases]
        return [trimmed for phrase in phrases if terms(trimmed := _trimmed(phrase))]

    def _narrowed(self, phrases: Sequence[str], options: Sequence[str]) -> list[str]:
        """Each phrase with each option, as far as some code says both."""
        return [
            both
            for phrase in phrases
            for option in options
            if len(terms(option)) <= _LONGEST_ITEM
            and self.vocabulary.uses(_without_ranges(both := self._joined(phrase, option)))
        ]

    def _joined(self, phrase: str, option: str) -> str:
        ours, theirs = (set(terms(spelled_out(each))) for each in (phrase, option))
        if ours <= theirs:
            return option
        words = " ".join(word for word in option.split() if not ours.intersection(terms(word)))
        return f"{phrase} {words}".strip()

    def _additions(self, phrases: Sequence[str], text: str) -> Iterator[str]:
        """What "including ..." adds: kinds of the title's subject, or other things beside it."""
        for item in self._alternatives(text, is_list=True):
            if stands_alone(item, self.vocabulary):
                kinds = [self._joined(phrase, item) for phrase in phrases]
                yield from [kind for kind in kinds if self.vocabulary.is_clause(kind)] or [item]
            elif kinds := self._narrowed(phrases, [item]):
                yield from kinds
            elif phrases and len(terms(item)) <= _LONGEST_ITEM:
                beside = self._alternatives(f"{phrases[0]} or {item}")[-1]
                if beside != item or self.vocabulary.is_clause(item):
                    yield beside


@dataclass(frozen=True)
class _Unmarked:
    """A vocabulary that looks past the marks that stand for ranges."""

    vocabulary: Vocabulary

    def uses(self, phrase: str) -> bool:
        return self.vocabulary.uses(_RANGE_MARK.sub("", phrase))

    def is_name(self, phrase: str) -> bool:
        return self.vocabulary.is_name(_RANGE_MARK.sub("", phrase))

    def is_clause(self, phrase: str) -> bool:
        return self.vocabulary.is_clause(_RANGE_MARK.sub("", phrase))


def _merged(ideas: Iterable[Idea]) -> tuple[Idea, ...]:
    """Each once. "Without bleeding or perforation" was spelled out as two, and denies both."""
    merged: dict[object, Idea] = {}
    for idea in ideas:
        key = (
            frozenset(terms(idea.subject)),
            tuple(scale.values for _, scale in idea.ranges),
            bool(idea.denied),
        )
        known = merged.setdefault(key if idea.subject else idea.text, idea)
        if more := tuple(each for each in idea.denied if each not in known.denied):
            merged[key] = replace(known, text=" or ".join([known.text, *more]), denied=known.denied + more)
    return tuple(merged.values())


def _without_initials(gloss: re.Match[str]) -> str:
    """An abbreviation beside its own definition adds nothing, and the lexicon may read it another way."""
    short, long = gloss[1] or gloss[4], gloss[2] or gloss[3]
    initials = "".join(word[0] for word in re.findall(r"[\w']+", long) if word not in FUNCTION_WORDS)
    return long if initials.endswith(short.lower()) else gloss[0]


def _severities(match: re.Match[str]) -> str:
    first, last = _SEVERITIES.index(match[1] or match[3]), _SEVERITIES.index(match[2] or "severe")
    return " or ".join(_SEVERITIES[first : last + 1]) or match[0]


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


def _folded(text: str) -> str:
    """In lower case, but for a letter that names a type, and an abbreviation that is also a word."""

    def fold(word: re.Match[str]) -> str:
        capitals = word[0].upper()
        is_meant = (word[0].isupper() and not text.isupper()) or (
            word[0] == text.strip() and word[0] != "all"
        )
        return capitals if f"!{capitals}" in abbreviations() and is_meant else word[0].lower()

    return _LETTER_A.sub(_letter, re.sub(r"[^\W_]+", fold, text))


def _letter(match: re.Match[str]) -> str:
    """An article follows a small word, and a type follows what it is a type of."""
    is_article = match[1] in FUNCTION_WORDS or stem(match[1]) in lexicon.boilerplate() - _TELLING
    return match[0] if is_article else f"{match[1]} A"


@cache
def _study(name: str) -> re.Pattern[str]:
    """Each phrase in either number and either spelling."""
    phrases = sorted(listed("study", name), key=len, reverse=True)
    patterns = ("s?[ -]".join(phrase.lower().replace("iz", "i[sz]").split()) for phrase in phrases)
    return re.compile(rf"(?<!pre-)-?\b(?:{'|'.join(patterns)})s?\b", re.IGNORECASE)
