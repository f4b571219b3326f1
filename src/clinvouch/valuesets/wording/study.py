"""Setting aside the phrasing of a study, such as "30-day readmission for"."""

import re
from functools import cache
from itertools import dropwhile

from clinvouch.text.tokens import FUNCTION_WORDS, PREPOSITIONS
from clinvouch.valuesets.wording.coordination import Vocabulary, is_adjective
from clinvouch.valuesets.wording.terms import terms
from clinvouch.valuesets.wording.words import listed

_OPENERS = "|".join(
    sorted({*PREPOSITIONS, "who", "aged", "requiring"} - {"over", "under", "above", "below", "up"})
)
_PHRASE_START = re.compile(rf"(?=[,;(]|\b(?:{_OPENERS}) )|(?<=[:)])")
_WORD = re.compile(r"[^\W\d_]+")
_DENIALS = frozenset({"no", "not", "non", "without", "other"})
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def without_study_phrasing(text: str, vocabulary: Vocabulary) -> tuple[str, list[str]]:
    """`text` is in lower case. Returns what is left of it, and what was set aside."""
    if (
        not any(map(_is_study, _WORD.findall(text)))
        and not _phrases().search(text)
        and not _YEAR.search(text)
    ):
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
    return " ".join(words[opening:end]), [
        each for each in shown if terms(each) and each not in FUNCTION_WORDS
    ]


def without_uncoded(phrase: str, vocabulary: Vocabulary) -> tuple[str, list[str]]:
    """Without words such as "current" and "adult", unless some code says them of this subject."""
    phrase, respects = _without_respects(phrase, vocabulary)
    words = "|".join(listed("study", "unless_coded"))
    doubtful = re.compile(rf"(?<!pre-)-?(?<!high.)(?<!low.)\b(?:{words})s?\b(?!-)")
    rest = doubtful.sub(" ", phrase)
    if rest == phrase or not terms(rest) or is_adjective(rest) or not vocabulary.uses(rest):
        return phrase, respects
    found = [word.strip("-") for word in doubtful.findall(phrase)]
    # Many codes say "current" or "first" of something else than their subject.
    is_coded = vocabulary.is_clause if set(found) & {"current", "active", "new"} else vocabulary.uses
    return (phrase, respects) if is_coded(phrase) else (rest, respects + found)


def _without_respects(phrase: str, vocabulary: Vocabulary) -> tuple[str, list[str]]:
    """A name gives a value and seldom its axis: "undetermined", and not "undetermined intent"."""
    respect = re.compile(rf"(?<=\w )(?:{'|'.join(listed('study', 'respects'))})s?$")
    match = respect.search(phrase := phrase.strip())
    if match and not vocabulary.uses(phrase) and vocabulary.uses(rest := phrase[: match.start()]):
        return rest, [match[0]]
    return phrase, []


def _is_study(phrase: str) -> bool:
    words = [word for word in _WORD.findall(phrase) if word not in FUNCTION_WORDS - _DENIALS]
    return bool(words or _YEAR.search(phrase)) and all(
        _is_in("words", w) or _is_in("people", w) for w in words
    )


def _is_coded(phrase: str, before: str, vocabulary: Vocabulary) -> bool:
    """As "in children" is after "neglect", and "of 24 hours" after "loss of consciousness"."""
    own = [word for word in _WORD.findall(phrase) if word not in FUNCTION_WORDS]
    is_doubtful = all(_is_in("unless_coded", word) for word in own)
    return bool(own and terms(before)) and is_doubtful and vocabulary.uses(f"{before} {' '.join(own)}")


def _is_plainly_study(word: str) -> bool:
    """A small word goes with the study words around it. "30-day" is one of them, and a bare number is not."""
    parts = _WORD.findall(word)
    if len(parts) == 1 and word[0].isalpha() and _is_in("unless_coded", parts[0]):
        return False
    is_small = (
        word in FUNCTION_WORDS - _DENIALS - PREPOSITIONS.difference(_OPENERS.split("|")) and len(word) > 1
    )
    return is_small or (bool(parts) and all(_is_in("words", part) for part in parts))


def _is_in(name: str, word: str) -> bool:
    """By its spelling, in either number. Stems would take "lead" for "leading"."""
    return any(
        each in listed("study", name)
        for each in (word, word[:-1] * (word[-1] == "s"), f"{word[:-3]}y" * word.endswith("ies"))
    )


@cache
def _phrases() -> re.Pattern[str]:
    """Each in either number."""
    respects = "|".join(listed("study", "respects"))
    patterns = [
        "s?[ -]".join(each.split()) for each in sorted(listed("study", "phrases"), key=len, reverse=True)
    ]
    unnarrowed = rf"(?:(?:of|at|from|in) )?(?:any|all|every) (?:{respects})(?:s? (?:and|or) (?:{respects}))?"
    return re.compile(rf"\b(?:{'|'.join([*patterns, unnarrowed])})s?\b")
