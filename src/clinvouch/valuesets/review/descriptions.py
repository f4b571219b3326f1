"""Noticing that a file describes a code in another code's words, as when a column has slipped by a row."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from clinvouch.terminology.codes import Code
from clinvouch.terminology.release import Release
from clinvouch.valuesets.review.placement import by_release
from clinvouch.workspace import Workspace


def misdescribed(codes: Iterable[Code], workspace: Workspace) -> dict[Code, str]:
    """Why each such code is suspect. A description in the author's own words fits no code, and passes."""
    return {
        code: f'The file calls it "{code.display}", which fits {other} instead.'
        for release, some in by_release((code for code in codes if code.display), workspace)
        for code, other in _fitting_others(release, list(_not_in_own_words(release, some)))
    }


def _not_in_own_words(release: Release, codes: Sequence[Code]) -> Iterator[Code]:
    """A list may also give a synonym, or the name of the category."""
    located = zip(codes, release.rows(code.code for code in codes), strict=True)
    held = {code: row for code, row in located if row is not None}
    displays = release.values("display", list(held.values()))
    for (code, row), display in zip(held.items(), displays, strict=True):
        if unknown := _words(code.display) - _words(display):
            # Chapters and blocks are named after their every branch, so they would excuse any word.
            lineage = [r for r in release.broader.reach([row]) if not release.concept_at(r).is_heading]
            synonyms = (name for names in release.values("synonyms", lineage) for name in names)
            if unknown - _words(" ".join([*release.values("display", lineage), *synonyms])):
                yield code


def _fitting_others(release: Release, codes: Sequence[Code]) -> Iterator[tuple[Code, str]]:
    """Each code with the shortest name that has every word of its description, if there is one."""
    if not codes:
        return
    wanted = _words(" ".join(code.display for code in codes))
    displays = release.concepts()["display"].to_pylist()
    rows_with = defaultdict(set)
    for row, display in enumerate(displays):
        for word in _words(display) & wanted:
            rows_with[word].add(row)
    for code in codes:
        if fitting := set.intersection(*sorted((rows_with[word] for word in _words(code.display)), key=len)):
            (other,) = release.codes_at([min(fitting, key=lambda row: (len(displays[row]), row))])
            yield code, other.code


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
