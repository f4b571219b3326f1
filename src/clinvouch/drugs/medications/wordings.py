"""The lists in `data/note_words.txt`, as patterns."""

import re
from functools import cache

from clinvouch.text.lexicon import data_lines

PACKAGE = "clinvouch.drugs.medications"


@cache
def wordings(name: str) -> frozenset[str]:
    lines = (line.partition(": ") for line in data_lines("note_words.txt", PACKAGE))
    return frozenset(entry for own, _, entries in lines if own == name for entry in entries.split(", "))


@cache
def pattern(name: str) -> re.Pattern[str]:
    """Finds any wording of a list as whole words, the longest first."""
    entries = sorted(wordings(name), key=lambda entry: (-len(entry), entry))
    return re.compile(rf"(?<![^\W\d])(?:{'|'.join(map(re.escape, entries))})(?!\w)", re.IGNORECASE)
