"""The ways of saying one thing, kept as data in `data/`, and the terms that they give a text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from clinvouch.text.negation import denied_spans
from clinvouch.text.tokens import FUNCTION_WORDS, Token, stem, tokenize, without_articles

_DEFINITION = re.compile(r"\( ?([A-Z][A-Za-z]{0,5}[A-Z])s? ?\)")
_NUMBERED = frozenset({"type", "class", "stage", "grade", "genotyp"})
_NUMERALS = {word: n for n, roman in enumerate(["i", "ii", "iii", "iv", "v"], 1) for word in (roman, str(n))}
_Phrases = dict[str, list[tuple[tuple[str, ...], tuple[str, ...]]]]


class Term(NamedTuple):
    """A content word, as the stem of its usual wording. The words of "heart attack" give two, on one span."""

    stem: str
    start: int
    end: int
    denied: bool = False


def data_lines(name: str, package: str = "clinvouch.text") -> list[str]:
    """The lines of a file in a package's `data/`, without comments and blank lines."""
    text = (files(package) / "data" / name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


@cache
def abbreviations() -> dict[str, str]:
    """By capitals. A leading ! marks one that is also a word."""
    return dict(line.split(" = ") for line in data_lines("abbreviations.txt"))


def expansion(token: str) -> str | None:
    """What `token` abbreviates, in any case unless it is also a word, and in the plural too."""
    table = abbreviations()
    singular = token.removesuffix("s") if token[:-1].isupper() else token
    return table.get(token.upper()) or table.get(singular.upper()) or table.get(f"!{singular}")


def defined_abbreviations(text: str) -> dict[str, str]:
    """The initialisms that a text defines, as in "erosive esophagitis (EE)"."""
    found: dict[str, str] = {}
    for match in _DEFINITION.finditer(text):
        short = match[1]
        words = re.findall(r"[A-Za-z']+", text[max(0, match.start() - 90) : match.start()])[-len(short) :]
        if "".join(word[0] for word in words).lower() == short.lower():
            found.setdefault(short, " ".join(words).lower())
    return found


def find_terms(
    text: str, tokens: Sequence[Token] | None = None, defined: Mapping[str, str] | None = None
) -> list[Term]:
    """The terms of `text`, in order. `defined` holds a document's own abbreviations, which come first.

    >>> [term.stem for term in find_terms("no high blood pressure") if term.denied]
    ['hypertens']
    """
    tokens = tokenize(text) if tokens is None else tokens
    denials = denied_spans(text, tokens)
    tokens = without_articles(tokens)
    stems, phrases = _numbered(tokens), _phrases()
    terms: list[Term] = []
    at = 0
    while at < len(tokens):
        token, length = tokens[at], 1
        for phrase, usual in phrases.get(stems[at], ()):
            if stems[at : at + len(phrase)] == phrase:
                found, length = usual, len(phrase)
                break
        else:
            written, is_numbered = text[token.start : token.end], "_" in stems[at]
            found = (
                (stems[at],)
                if is_numbered
                else _word_terms(written, token.text, (defined or {}).get(written))
            )
        if found:
            denied = bool(denials) and any(span.holds(token.start) for span in denials)
            terms += [Term(each, token.start, tokens[at + length - 1].end, denied) for each in found]
        at += length
    return terms


@lru_cache(maxsize=1 << 12)
def term_set(words: str) -> frozenset[str]:
    return frozenset(term.stem for term in find_terms(words))


@cache
def clinical_terms() -> frozenset[str]:
    """The terms that the lexicon has other words for. However common their words, they name a subject."""
    return frozenset(term for entries in _phrases().values() for _, usual in entries for term in usual)


def usual_wording(text: str, defined: Mapping[str, str] | None = None) -> str:
    """`text` with lay phrases and abbreviations spelled as a label would, for a model that knows neither."""
    tokens = tokenize(text)
    words, table = tuple(token.text for token in tokens), _interchangeable()
    parts, done = [], 0
    for at, token in enumerate(tokens):
        if token.start < done:
            continue
        known = ((phrase, usual) for phrase, usual in table.get(token.text, ()))
        phrase, usual = next(((p, u) for p, u in known if words[at : at + len(p)] == p), ((), ()))
        written = text[token.start : token.end]
        spelled = " ".join(usual) or _spelled(written, defined or {})
        if spelled and text[token.start - 1 : token.end + 1] != f"({written})":
            parts += [text[done : token.start], spelled]
            done = tokens[at + max(1, len(phrase)) - 1].end
    return "".join([*parts, text[done:]])


@lru_cache(maxsize=1 << 16)
def _word_terms(written: str, word: str, defined_as: str | None) -> tuple[str, ...]:
    if word in FUNCTION_WORDS or not word[0].isalnum() or not word.strip("0123456789.,"):
        return ()
    spelled = defined_as or _spelled(written, {})
    return _phrase_terms(spelled) if spelled else (stem(word),)


def _spelled(written: str, defined: Mapping[str, str]) -> str | None:
    """In a sentence, two small letters are a unit or a slip, and no abbreviation."""
    return defined.get(written) or (expansion(written) if len(written) > 2 or written.isupper() else None)


@lru_cache(maxsize=1 << 12)
def _phrase_terms(phrase: str) -> tuple[str, ...]:
    """Its abbreviations are not spelled out again, so that a definition cannot go round in a circle."""
    return _apply(_stems(phrase), _phrases())


def _stems(phrase: str) -> tuple[str, ...]:
    return _numbered(without_articles(tokenize(phrase)))


def _numbered(tokens: Sequence[Token]) -> tuple[str, ...]:
    """The stems, with "type 2" and "type II" both ending in "type_2"."""
    stems = [stem(token.text) for token in tokens]
    for at in range(1, len(stems)):
        if stems[at - 1] in _NUMBERED and (number := _NUMERALS.get(stems[at])):
            stems[at] = f"{stems[at - 1]}_{number}"
    return tuple(stems)


def _apply(stems: tuple[str, ...], table: _Phrases) -> tuple[str, ...]:
    terms: list[str] = []
    while stems:
        known = ((p, usual) for p, usual in table.get(stems[0], ()) if stems[: len(p)] == p)
        phrase, usual = next(known, (stems[:1], stems[:1]))
        terms += [term for term in usual if term not in _function_stems() and term[0].isalpha()]
        stems = stems[len(phrase) :]
    return tuple(terms)


@cache
def _function_stems() -> frozenset[str]:
    return frozenset(map(stem, FUNCTION_WORDS))


def _entries(sign: str) -> Iterator[tuple[str, str]]:
    for line in data_lines("wording.txt"):
        usual, found, others = line.partition(f" {sign} ")
        if found:
            yield from ((other, usual) for other in others.split(", "))


def _by_first_word(pairs: Sequence[tuple[tuple[str, ...], tuple[str, ...]]]) -> _Phrases:
    table: _Phrases = {}
    for phrase, usual in sorted(pairs, key=lambda pair: -len(pair[0])):
        table.setdefault(phrase[0], []).append((phrase, usual))
    return table


@cache
def _phrases() -> _Phrases:
    """The stems of each phrase, longest first, with the terms that stand for it."""
    pairs = [(_stems(other), _stems(usual)) for sign in "=~" for other, usual in _entries(sign)]
    # A usual wording has other entries' words in it: "renal impairment" and "kidney" must agree.
    table = _by_first_word(pairs)
    return _by_first_word([(phrase, _apply(usual, table)) for phrase, usual in pairs])


@cache
def _interchangeable() -> _Phrases:
    pairs = [(tuple(token.text for token in tokenize(other)), (usual,)) for other, usual in _entries("=")]
    return _by_first_word(pairs)
