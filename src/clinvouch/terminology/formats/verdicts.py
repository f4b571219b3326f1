"""What a reviewer has decided about a code, and the words for it."""

from enum import StrEnum

from clinvouch.errors import InputError


class Verdict(StrEnum):
    INCLUDE = "include"
    EXCLUDE = "exclude"
    UNDECIDED = "undecided"


_WORDS = {
    Verdict.INCLUDE: ("include", "included", "yes", "y", "true", "1"),
    Verdict.EXCLUDE: ("exclude", "excluded", "left out", "no", "n", "false", "0"),
    Verdict.UNDECIDED: ("undecided", "review", "to review", "maybe", "?", ""),
}
VERDICT_COLUMNS = {
    "decision": ["verdict", "include", "included", "is included"],
    "excluded": ["exclude", "is excluded"],
}
_BY_WORD = {word: verdict for verdict, words in _WORDS.items() for word in words}


def read_verdict(word: str) -> Verdict:
    if verdict := _BY_WORD.get(word.casefold().replace("_", " ").rstrip(".")):
        return verdict
    raise InputError(f"{word!r} is not a decision. Write include, exclude or undecided.")


def row_verdict(decision: str | None, excluded: str) -> Verdict:
    """From the cells of `VERDICT_COLUMNS`. With no decision column, a row is included."""
    verdict = Verdict.INCLUDE if decision is None else read_verdict(decision)
    return Verdict.EXCLUDE if read_verdict(excluded) == Verdict.INCLUDE else verdict
