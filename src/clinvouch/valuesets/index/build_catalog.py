"""Building the catalog from the current releases and the codes that the library holds."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.vectors import Packed
from clinvouch.terminology import systems
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.concepts import HEADING_KINDS, IS_A
from clinvouch.terminology.release import Release
from clinvouch.valuesets.index.arrays import Rows, Strings, links_of, matrix_of
from clinvouch.valuesets.index.catalog import Catalog, Standing
from clinvouch.valuesets.index.kinds import bare_name, kind_of
from clinvouch.valuesets.wording.terms import read_words, stem
from clinvouch.workspace import track

Embed = Callable[[Sequence[str], str], Packed]
"""Embeds texts, showing a description of the work."""

_MOST_SYNONYMS = 16
_DRUG_LINK = re.compile("ingredient|part|tradename|reformulat|doseformgroup")
_MEANINGFUL_PREFIXES = {systems.ICD10CM, systems.ICD9CM, systems.ICD10PCS, systems.CPT, systems.HCPCS}


class _Entry(NamedTuple):
    system: str
    code: str
    display: str
    standing: Standing
    kind: str = ""
    synonyms: Sequence[str] = ()
    excludes: Sequence[str] = ()


class _Vocabulary:
    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._uses: Counter[str] = Counter()

    def number(self, text: str) -> list[int]:
        words = list(read_words(text))
        self._uses.update([word for word, _ in words])
        numbers = self.numbers
        return list({2 * numbers.setdefault(stem(w), len(numbers)) + denied: None for w, denied in words})

    def spellings(self) -> list[str]:
        commonest = {stem(word): word for word, _ in reversed(self._uses.most_common())}
        return [commonest[each] for each in self.numbers]


def build_catalog(releases: Mapping[str, Release], sets: Iterable[CodeSet], embed: Embed) -> Catalog:
    held = held_codes(sets)
    uris = sorted({*releases, *held})
    by_system = [_entries(uri, releases.get(uri), held[uri]) for uri in uris]
    entries = [entry for group in by_system for entry in group]
    row_of = {(entry.system, entry.code): row for row, entry in enumerate(entries)}
    parents, related = _links(releases.values(), row_of)
    ancestors = _closure(parents)

    names = [_names(entry) for entry in entries]
    vocabulary = _Vocabulary()
    numbered = [vocabulary.number(name) for group in track(names, "Reading codes") for name in group]
    notes = [vocabulary.number(note) for entry in entries for note in entry.excludes]
    term_count = 2 * len(vocabulary.numbers)
    name_terms = matrix_of(numbered, term_count)
    postings = name_terms.T.tocsr()
    idf = np.log(1 + len(numbered) / (1 + np.diff(postings.indptr))).astype(np.float32)
    words = vocabulary.spellings()

    rows = np.arange(len(entries), dtype=np.int32)
    note_rows = rows.repeat([len(entry.excludes) for entry in entries])
    kind_labels, kind = np.unique([_kind(entry) for entry in entries], return_inverse=True)
    return Catalog(
        system_uris=Strings.of(uris),
        system_starts=np.cumsum([0, *map(len, by_system)]),
        system=np.arange(len(uris), dtype=np.int32).repeat([len(group) for group in by_system]),
        codes=Strings.of(entry.code for entry in entries),
        displays=Strings.of(entry.display for entry in entries),
        standing=np.array([entry.standing for entry in entries], np.int8),
        kind_labels=Strings.of(kind_labels),
        kind=kind.astype(np.int32),
        family=_families(entries, parents),
        name_starts=np.cumsum([0, *map(len, names)]),
        name_row=rows.repeat([len(group) for group in names]),
        name_vectors=embed(_texts_to_embed(entries, names, parents), "Indexing codes"),
        name_terms=name_terms,
        name_mass=name_terms @ idf,
        postings=postings,
        idf=idf,
        stems=Strings.of(vocabulary.numbers),
        words=Strings.of(words),
        word_vectors=embed(words, "Indexing words"),
        parents=parents,
        children=parents.T.tocsr(),
        ancestors=ancestors,
        descendants=ancestors.T.tocsr(),
        related=related,
        excluded_terms=matrix_of(notes, term_count),
        notes=links_of(note_rows, np.arange(len(notes)), (len(entries), len(notes))),
    )


def held_codes(sets: Iterable[CodeSet]) -> defaultdict[str, dict[str, str]]:
    """By system and code, the longest display that any set gives. Of equals, the last."""
    held: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for code in (code for code_set in sets for code in code_set.codes):
        if len(code.display) >= len(held[code.system].get(code.code, "")):
            held[code.system][code.code] = code.display
    return held


def _entries(system: str, release: Release | None, held: Mapping[str, str]) -> list[_Entry]:
    """The active codes of a release, and whatever else the library holds."""
    entries = {code: _Entry(system, code, display, Standing.UNCHECKED) for code, display in held.items()}
    if release:
        columns = ("code", "display", "active", "billable", "kind", "synonyms", "excludes")
        concepts = release.concepts().select(columns).to_pydict().values()
        for code, display, active, billable, kind, synonyms, excludes in zip(*concepts, strict=True):
            if active or code in held:
                usable = Standing.VALID if billable else Standing.NOT_BILLABLE
                standing = (
                    Standing.HEADING if kind in HEADING_KINDS else usable if active else Standing.RETIRED
                )
                entries[code] = _Entry(system, code, display, standing, kind, synonyms, excludes)
    return [entries[code] for code in sorted(entries)]


def _names(entry: _Entry) -> list[str]:
    texts = (entry.display, *entry.synonyms[:_MOST_SYNONYMS])
    return list(dict.fromkeys(bare_name(entry.system, text) for text in texts))


def _kind(entry: _Entry) -> str:
    billable = entry.standing != Standing.NOT_BILLABLE
    return f"{entry.system} {kind_of(entry.system, entry.display, billable=billable, stated=entry.kind)}"


def _texts_to_embed(entries: Sequence[_Entry], names: Sequence[list[str]], parents: csr_array) -> list[str]:
    """Half of ICD-10-CM differs from its parent only by an episode of care, and borrows its vector."""
    return [
        entries[parents.indices[parents.indptr[row]]].display if entry.kind == "seventh-character" else name
        for row, entry in enumerate(entries)
        for name in names[row]
    ]


def _links(releases: Iterable[Release], row_of: Mapping[tuple[str, str], int]) -> tuple[csr_array, csr_array]:
    """The hierarchy from child to parent, and the drug graph."""
    shape = (len(row_of), len(row_of))
    parents = related = links_of([], [], shape)
    for release in releases:
        rows = np.array([row_of.get((release.system, c), -1) for c in release.concepts()["code"].to_pylist()])
        links = release.links()
        sources, targets = (rows[links[end].to_numpy()] for end in ("source", "target"))
        kinds = links["kind"].to_numpy()
        present = (sources >= 0) & (targets >= 0) & (sources != targets)
        is_a = present & (kinds == IS_A)
        parents = parents + links_of(sources[is_a], targets[is_a], shape)
        if release.system == systems.RXNORM:
            drug = present & np.isin(kinds, [kind for kind in set(kinds) if _DRUG_LINK.search(kind)])
            related = links_of(sources[drug], targets[drug], shape)
    return parents, related + related.T


def _closure(parents: csr_array) -> csr_array:
    closure, size = parents, -1
    while closure.nnz > size:
        size = closure.nnz
        closure = closure + closure @ parents
        closure.data[:] = 1
    return closure


def _families(entries: Sequence[_Entry], parents: csr_array) -> Rows:
    def family(row: int, entry: _Entry) -> object:
        if parents.indptr[row] < parents.indptr[row + 1]:
            return int(parents.indices[parents.indptr[row]])
        return (entry.system, entry.code[:-1]) if entry.system in _MEANINGFUL_PREFIXES else entry[:2]

    numbers: dict[object, int] = {}
    return np.array(
        [numbers.setdefault(family(*pair), len(numbers)) for pair in enumerate(entries)], np.int32
    )
