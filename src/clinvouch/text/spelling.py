"""Words that are a slip of the keys apart: a letter added, lost or changed, or two letters swapped."""

from collections.abc import Collection

from rapidfuzz import process
from rapidfuzz.distance import OSA


def nearest_spellings(word: str, known: Collection[str], slips: int = 1) -> list[str]:
    """The known words that are fewest slips from `word`, if that is at most `slips`. Empty if it is known."""
    near = process.extract(word, known, scorer=OSA.distance, score_cutoff=slips, limit=3)
    return [spelling for spelling, distance, _ in near if 0 < distance == near[0][1]]


def correction(word: str, known: Collection[str]) -> str | None:
    """The one known word that is a slip from `word` and begins as it does. With two, a guess is unsafe."""
    near = nearest_spellings(word, known)
    return near[0] if len(near) == 1 and near[0][0] == word[0] else None
