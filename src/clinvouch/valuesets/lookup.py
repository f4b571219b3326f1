"""Plain search, for codes and for library sets."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from clinvouch.terminology.codes import Code
from clinvouch.terminology.systems import normalize_code
from clinvouch.valuesets.drafting import Drafter
from clinvouch.valuesets.index.arrays import top
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.library import Library, LibraryEntry
from clinvouch.valuesets.ranking.neighbours import shortlist_sets
from clinvouch.valuesets.ranking.retrieval import best_matches
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.request import Request
from clinvouch.workspace import Workspace

_LEAST_RESEMBLANCE = 0.3


@dataclass(frozen=True, slots=True)
class CodeMatch:
    system: str
    code: str
    display: str
    standing: str


def search_codes(
    text: str, *, systems: Iterable[str] = (), limit: int = 20, workspace: Workspace | None = None
) -> list[CodeMatch]:
    """Codes of the releases and the library, by code, wording, abbreviation or meaning; best first."""
    search = _search(text, systems, workspace)
    catalog = search.catalog
    spelled = catalog.rows(
        Code(uri, normalize_code(uri, text)) for uri in search.request.systems or catalog.systems
    )
    exact = [row for row in spelled if row is not None and catalog.standing[row] != Standing.HEADING]
    rows = np.array(list(dict.fromkeys([*exact, *best_matches(search, limit).tolist()]))[:limit], int)
    standings = (Standing(number).label for number in catalog.standing[rows])
    return [
        CodeMatch(c.system, c.code, c.display, s) for c, s in zip(catalog.take(rows), standings, strict=True)
    ]


def search_library(text: str, *, limit: int = 20, workspace: Workspace | None = None) -> list[LibraryEntry]:
    """The library's sets whose title or members are nearest to `text`, best first."""
    search = _search(text, (), workspace)
    shortlist = shortlist_sets(search)
    views = ("title_cosine", "title_cover", "trigram_dice", "centroid_cosine", "matches_overlap")
    resemblance = np.mean([shortlist.feature(view) for view in views], axis=0)
    best = top(resemblance, limit)
    near = search.priors.ids.take(shortlist.sets[best[resemblance[best] >= _LEAST_RESEMBLANCE]])
    ids = dict.fromkeys([text.strip(), *near])
    entries = {entry.id: entry for entry in Library(workspace).entries(ids)}
    return [entries[each] for each in ids if each in entries]


def _search(text: str, systems: Iterable[str], workspace: Workspace | None) -> Search:
    request = Request(text, systems=tuple(systems))
    drafter = Drafter.open(workspace=workspace).for_systems(request.systems)
    drafter.check(request)
    return Search(request, drafter.view)
