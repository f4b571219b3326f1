"""What a phrase says is absent: "without coma", "not due to drugs", "nontraumatic"."""

import re
from typing import Protocol

from clinvouch.valuesets.wording import coordination, lexicon
from clinvouch.valuesets.wording.terms import terms

_DENIAL = re.compile(
    r"^not (\S+)|(?!^)(?<!\bdo )(?<!\bdid )\b(?:without|not|no) "
    r"(?:due to |caused by |related to |associated with |in |on )?"
    r"(.+?)(?= with | without | in | due to |$)|\bnon[ -](\w+(?:-\w+)*)"
)
_NEGATIVE_PREFIX = re.compile(r"\b(?:(non)-?|un|an?|extra-?)(?=[a-z]{4})(\w+)")
_NOUN = re.compile(r"\w+(?:ion|ence|ance|ment)s?")


class Vocabulary(coordination.Vocabulary, Protocol):
    def __contains__(self, stem: object) -> bool:
        """Whether some code uses a word with this stem."""


def split_denials(phrase: str, vocabulary: Vocabulary) -> tuple[str, tuple[str, ...]]:
    """What is left of the phrase, and each thing that it denies."""
    phrase = _NEGATIVE_PREFIX.sub(lambda word: _with_prefix_apart(word, vocabulary), phrase)
    return _DENIAL.sub(" ", phrase), tuple(map("".join, _DENIAL.findall(phrase)))


def _with_prefix_apart(word: re.Match[str], vocabulary: Vocabulary) -> str:
    """A word that no code uses is the denial of its root, as "acalculous" is.

    So is any with "non", unless it is a thing in itself, as "nonunion" is.
    """
    root, whole = terms(word[2]), word[0].replace("-", "")
    is_known = terms(whole)[0] in vocabulary or lexicon.knows(whole)
    if word[1] and is_known and _NOUN.fullmatch(whole):
        return whole
    is_participle = whole.startswith("un") and whole.endswith("ed") and whole != "unspecified"
    denies = word[1] or not is_known or (is_participle and not vocabulary.uses(word.string))
    return f"non {word[2]}" if denies and root and root[0] in vocabulary else word[0]
