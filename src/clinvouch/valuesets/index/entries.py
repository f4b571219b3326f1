"""What the releases and the library say about each code, before it is indexed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.concepts import HEADING_KINDS
from clinvouch.terminology.release import Release
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.index.kinds import bare_name, kind_of

_MOST_SYNONYMS = 16
_COLUMNS = ("code", "display", "active", "billable", "kind", "synonyms", "excludes")


class Entry(NamedTuple):
    system: str
    code: str
    display: str
    standing: Standing
    kind: str = ""
    synonyms: Sequence[str] = ()
    excludes: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        texts = (self.display, *self.synonyms[:_MOST_SYNONYMS])
        return list(dict.fromkeys([bare_name(self.system, text) for text in texts]))

    @property
    def kind_label(self) -> str:
        billable = self.standing != Standing.NOT_BILLABLE
        return f"{self.system} {kind_of(self.system, self.display, billable=billable, stated=self.kind)}"


def held_codes(sets: Iterable[CodeSet]) -> defaultdict[str, dict[str, str]]:
    """By system and code, the best display that any set gives."""
    held: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for code_set in sets:
        for code in code_set.codes:
            displays = held[code.system]
            known = displays.setdefault(code.code, code.display)
            if known != code.display:
                displays[code.code] = better_display(known, code.display)
    return held


def better_display(one: str, other: str) -> str:
    """The longer. The choice does not depend on which came first."""
    return max(one, other, key=lambda display: (len(display), display))


def system_entries(
    system: str, release: Release | None, held: Mapping[str, str], *, only_held: bool = False
) -> list[Entry]:
    """The active codes of a release, and whatever else the library holds, in order of code."""
    entries = {code: Entry(system, code, display, Standing.UNCHECKED) for code, display in held.items()}
    if release:
        concepts = release.concepts().select(_COLUMNS)
        if only_held:
            rows = [row for row in release.rows(held) if row is not None]
            concepts = concepts.take(rows) if rows else concepts.slice(0, 0)
        for code, display, active, billable, kind, *notes in zip(*concepts.to_pydict().values(), strict=True):
            if code in held or (active and not only_held):
                entries[code] = Entry(system, code, display, _standing(kind, active, billable), kind, *notes)
    return [entries[code] for code in sorted(entries)]


def _standing(kind: str, active: bool, billable: bool) -> Standing:
    if kind in HEADING_KINDS:
        return Standing.HEADING
    if not active:
        return Standing.RETIRED
    return Standing.VALID if billable else Standing.NOT_BILLABLE
