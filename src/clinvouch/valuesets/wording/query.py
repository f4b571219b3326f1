"""A title and scope as phrases to search for."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass

from clinvouch.valuesets.wording import lexicon
from clinvouch.valuesets.wording.citations import Citation, citations, is_only_codes
from clinvouch.valuesets.wording.lexicon import Terms
from clinvouch.valuesets.wording.scope import read_scope, split_exclusions
from clinvouch.valuesets.wording.spelling import named_systems, parted, spelled_out, without_filler
from clinvouch.valuesets.wording.terms import DENIED, opposite, read_words, stem, term, terms

_LIST_BREAK = re.compile(r"[,;:()\[\]\"/&]|\b(?:and|or|including|such as|as well as)\b", re.IGNORECASE)
_DENIED_STRETCH = re.compile(r"\b(?:without|no|not)\s+([^,;()]+)|\bnon[ -](\w+)", re.IGNORECASE)
_EMPTIED_BRACKETS = re.compile(r"\((?:[\s,/&]|and|or)*\)")
_OPENS_WITH_DENIAL = re.compile(r"\s*(?:no|not|without)\b", re.IGNORECASE)
_MOST_PHRASES = 40
_MOST_TERMS = 40
_LONGEST_LIMIT = 4
_NOT_OF_CODES = frozenset(terms("active adult billable confirmed current men principal valid women"))
"""These limit records or patients, and in a display they mean something else."""


@dataclass(frozen=True, slots=True)
class Phrase:
    text: str
    terms: Terms


@dataclass(frozen=True, slots=True)
class Query:
    title: Phrase
    parts: tuple[Phrase, ...]
    """The items of a title that lists several; otherwise the title."""
    options: tuple[Phrase, ...]
    """Those items with the words that they share: "acute or chronic hepatitis" holds "acute hepatitis"."""
    focus: Phrase
    inclusion: Phrase
    inclusions: tuple[Phrase, ...]
    exclusions: tuple[Phrase, ...]
    """Each holds only the terms that set it apart from the title."""
    cited: tuple[Citation, ...]
    cited_out: tuple[Citation, ...]
    """The codes that are asked for, and those that are excluded."""
    only_cited: bool
    """Whether the request wants those codes and no others."""
    named_systems: frozenset[str]
    wanted_text: str
    unwanted_text: str

    @property
    def wanted_terms(self) -> Terms:
        """Those of the title first."""
        phrases = (self.title, *self.parts, self.focus, self.inclusion, *self.inclusions)
        return tuple(dict.fromkeys(t for phrase in phrases for t in phrase.terms))

    @property
    def terms(self) -> Terms:
        return tuple(dict.fromkeys([*self.wanted_terms, *(t for p in self.exclusions for t in p.terms)]))

    @property
    def scope_text(self) -> str:
        """What the scope asks for, without boilerplate; the title's subject if it adds nothing."""
        return ", ".join(filter(None, [self.inclusion.text, self.focus.text])) or self.title.text

    def alternatives(self) -> dict[str, list[Terms]]:
        """For each term, the phrases of which any one stands for it in a code's text."""
        found: dict[str, list[Terms]] = {t: [(t,)] for t in self.terms}
        for phrase in (self.title, self.focus, *self.inclusions, *self.exclusions):
            for covered, others in lexicon.other_wordings(phrase.terms):
                for t in covered:
                    found[t] += [other for other in others if other not in found[t]]
        for t, others in found.items():
            if t.startswith(DENIED):
                others.append((f"non{opposite(t)}",))
            elif t.startswith("non"):
                others.append((opposite(t.removeprefix("non")),))
        return found


def read_query(title: str, scope: str, stems: Container[str]) -> Query:
    """`stems` are those that codes use; a token with any other is tried as several words."""
    stated = read_scope(scope)
    spoken = spelled_out(without_filler(parted(title, stems)))
    kept, left_out = ([spoken], []) if _OPENS_WITH_DENIAL.match(spoken) else split_exclusions(spoken)
    subject = " ".join(_EMPTIED_BRACKETS.sub(" ", " ".join(kept)).split()).strip(" ,-")
    subject = _narrowed(subject if terms(subject) else title, stated.limits, stems)
    main = Phrase(subject, terms(subject)[:_MOST_TERMS])
    parts = [Phrase(part.strip(), terms(part)[:_MOST_TERMS]) for part in _LIST_BREAK.split(subject)]
    denied = [a or b for a, b in _DENIED_STRETCH.findall(subject)]

    def items(sentences: Iterable[str], ignored: Terms = ()) -> tuple[Phrase, ...]:
        pieces = (piece for sentence in sentences for piece in _LIST_BREAK.split(sentence))
        return _distinct(_content(spelled_out(parted(piece, stems)), ignored) for piece in pieces)

    asked, refused = split_exclusions(title)
    listed = _distinct(parts) or (main,)
    inclusions = items(stated.inclusions)
    exclusions = items([*left_out, *denied, *stated.exclusions], main.terms)
    return Query(
        title=main,
        parts=listed,
        options=_options(subject, listed),
        focus=_joined(items(stated.focus)),
        inclusion=_joined(inclusions),
        inclusions=inclusions,
        exclusions=tuple(phrase for phrase in exclusions if phrase not in inclusions),
        cited=citations([*asked[: is_only_codes(" ".join(asked))], *stated.inclusions, *stated.limits]),
        cited_out=citations([*refused, *stated.exclusions]),
        only_cited=any(map(is_only_codes, [subject, *stated.limits])),
        named_systems=named_systems(title) or named_systems(" ".join(stated.focus + stated.inclusions)),
        wanted_text=" ".join([title, *stated.focus, stated.usage, *stated.inclusions]),
        unwanted_text=" ".join(stated.exclusions),
    )


def _narrowed(subject: str, limits: Iterable[str], stems: Container[str]) -> str:
    """A few words that codes use become part of the title: "Diabetes", "Type 2 only" is type 2 diabetes."""
    for limit in limits:
        words = " ".join(without_filler(spelled_out(parted(limit, stems))).split())
        added = set(terms(words)) - set(terms(subject))
        known = all(t.removeprefix(DENIED) in stems for t in added)
        clinical = added - lexicon.boilerplate() - _NOT_OF_CODES
        if known and clinical and len(added) <= _LONGEST_LIMIT and not is_only_codes(limit):
            subject = words if set(terms(subject)) <= set(terms(words)) else f"{words} {subject}"
    return subject


def _options(subject: str, parts: tuple[Phrase, ...]) -> tuple[Phrase, ...]:
    if len(parts) == 1:
        return parts
    # Either "infection of pharynx, larynx" shares its beginning, or the last item shares its end.
    beginning, preposition, _ = re.split(r"\b(of|in|to|for|with|on)\b|$", parts[0].text, maxsplit=1)
    shared = terms(beginning) if preposition else parts[-1].terms[1:]
    return tuple(Phrase(part.text, tuple(dict.fromkeys(part.terms + shared))) for part in parts)


def _content(text: str, ignored: Terms) -> Phrase:
    """A piece of a scope without its boilerplate. A letter is kept after a word: "hepatitis A"."""
    words: list[tuple[str, bool]] = []
    for word, denied in read_words(text):
        if stem(word) not in lexicon.boilerplate() or (
            len(word) == 1 and words and f" {word.upper()}" in text
        ):
            words.append((word, denied))
    shown = " ".join(f"non {word}" if denied else word for word, denied in words)
    content = dict.fromkeys(t for word in words if (t := term(*word)) not in ignored)
    return Phrase(shown, tuple(content)[:_MOST_TERMS])


def _distinct(phrases: Iterable[Phrase]) -> tuple[Phrase, ...]:
    return tuple({phrase.terms: phrase for phrase in phrases if phrase.terms}.values())[:_MOST_PHRASES]


def _joined(phrases: tuple[Phrase, ...]) -> Phrase:
    joined = dict.fromkeys(t for phrase in phrases for t in phrase.terms)
    return Phrase(", ".join(phrase.text for phrase in phrases), tuple(joined)[:_MOST_TERMS])
