"""Setting aside the phrasing of a study, such as "30-day readmission for"."""

import re
from functools import cache
from itertools import dropwhile

from clinvouch.text.tokens import FUNCTION_WORDS, PREPOSITIONS, stem
from clinvouch.valuesets.wording.coordination import Vocabulary
from clinvouch.valuesets.wording.terms import terms
from clinvouch.valuesets.wording.words import listed, listed_terms

_OPENERS = "|".join(
    sorted({*PREPOSITIONS, "who", "aged", "requiring"} - {"over", "under", "above", "below", "up"})
)
_PHRASE_START = re.compile(rf"(?=[,;(]|\b(?:{_OPENERS}) )|(?<=[:)])")
_WORD = re.compile(r"[^\W\d_]+")
_DENIALS = frozenset({"no", "not", "non", "without", "other"})
_PEOPLE = ("adult", "child", "children", "elderly")


def without_study_phrasing(text: str, vocabulary: Vocabulary) -> tuple[str, list[str]]:
    """`text` is in lower case. Returns what is left of it, and what was set aside."""
    if not _study_stems().intersection(terms(text)) and not _phrases().search(text):
        return text, []
    if len(terms(text)) > 1 and vocabulary.is_name(text):
        return text, []
    set_aside = _phrases().findall(text)
    kept: list[str] = []
    for phrase in _PHRASE_START.split(_phrases().sub(" ", text)):
        if _is_study(phrase) and not _is_coded(phrase, "".join(kept), vocabulary):
            set_aside.append(phrase)
        else:
            kept.append(phrase)
    # "Women diagnosed with ..." has one between two words that stay.
    rest = re.sub(
        r"\b(\w+ed) (?=with |for )", lambda word: "" if _is_plainly_study(word[1]) else word[0], "".join(kept)
    )
    words = rest.split()
    opening = len(words) - len(list(dropwhile(_is_plainly_study, words)))
    end = max(opening, len(list(dropwhile(_is_plainly_study, reversed(words)))))
    set_aside += [" ".join(words[:opening]), " ".join(words[end:])]
    shown = (" ".join(each.split()).strip(" ,;:()") for each in set_aside)
    return " ".join(words[opening:end]), [each for each in shown if terms(each)]


def without_uncoded(phrase: str, vocabulary: Vocabulary) -> tuple[str, list[str]]:
    """Without words such as "current" and "adult", unless some code says them of this subject."""
    doubtful = re.compile(rf"(?<!pre-)-?\b(?:{'|'.join(listed('study', 'unless_coded'))})s?\b(?!-)")
    rest = doubtful.sub(" ", phrase)
    if rest == phrase or not terms(rest) or not vocabulary.uses(rest):
        return phrase, []
    found = [word.strip("-") for word in doubtful.findall(phrase)]
    # Many codes say "current" or "first" of something else than their subject.
    is_coded = vocabulary.is_clause if set(found) & {"current", "active", "new"} else vocabulary.uses
    return (phrase, []) if is_coded(phrase) else (rest, found)


def _is_study(phrase: str) -> bool:
    words = [word for word in _WORD.findall(phrase) if word not in FUNCTION_WORDS - _DENIALS]
    is_year = bool(re.search(r"\b(?:19|20)\d\d\b", phrase))
    return (bool(words) or is_year) and all(stem(word) in _study_stems() for word in words)


def _is_coded(phrase: str, before: str, vocabulary: Vocabulary) -> bool:
    """As "in children" is after "neglect", and "of 24 hours" after "loss of consciousness"."""
    own = [word for word in _WORD.findall(phrase) if word not in FUNCTION_WORDS]
    is_doubtful = all(stem(word) in listed_terms("study", "unless_coded") for word in own)
    return bool(own and terms(before)) and is_doubtful and vocabulary.uses(f"{before} {' '.join(own)}")


def _is_plainly_study(word: str) -> bool:
    """A small word goes with the study words around it. "30-day" is one of them, and a bare number is not."""
    parts = _WORD.findall(word)
    if len(parts) == 1 and word[0].isalpha() and stem(parts[0]) in listed_terms("study", "unless_coded"):
        return False
    is_small = (
        word in FUNCTION_WORDS - _DENIALS - PREPOSITIONS.difference(_OPENERS.split("|")) and len(word) > 1
    )
    return is_small or (bool(parts) and all(stem(part) in listed_terms("study", "words") for part in parts))


@cache
def _study_stems() -> frozenset[str]:
    return listed_terms("study", "words") | set(map(stem, _PEOPLE))


@cache
def _phrases() -> re.Pattern[str]:
    """Each in either number."""
    respects = "|".join(listed("study", "respects"))
    patterns = [
        "s?[ -]".join(each.split()) for each in sorted(listed("study", "phrases"), key=len, reverse=True)
    ]
    unnarrowed = rf"(?:(?:of|at|from|in) )?(?:any|all|every) (?:{respects})(?:s? (?:and|or) (?:{respects}))?"
    return re.compile(rf"\b(?:{'|'.join([*patterns, unnarrowed])})s?\b")
