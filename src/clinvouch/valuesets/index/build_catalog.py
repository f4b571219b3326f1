"""Building the catalog from the current releases and the codes that the library holds."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.vectors import Packed
from clinvouch.terminology import systems
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.concepts import IS_A
from clinvouch.terminology.release import Release
from clinvouch.valuesets.index.arrays import Mask, Rows, Strings, first_columns, links_of
from clinvouch.valuesets.index.build_words import Vocabulary, read_texts
from clinvouch.valuesets.index.catalog import Catalog
from clinvouch.valuesets.index.entries import Entry, held_codes, system_entries
from clinvouch.workspace import track

Embed = Callable[[Sequence[str], str], Packed]
"""Embeds texts, showing a description of the work."""

_DRUG_LINK = re.compile("ingredient|part|tradename|reformulat|doseformgroup")
_MEANINGFUL_PREFIXES = {systems.ICD10CM, systems.ICD9CM, systems.ICD10PCS, systems.CPT, systems.HCPCS}


@dataclass(frozen=True)
class Contents:
    """The fields of a catalog from which the others follow."""

    system_uris: list[str]
    system: Rows
    codes: Strings
    displays: Strings
    standing: Rows
    kind_labels: list[str]
    kind: Rows
    name_counts: Rows
    name_vectors: Packed
    name_terms: csr_array
    vocabulary: Vocabulary
    parents: csr_array
    ancestors: csr_array
    related: csr_array
    excluded_terms: csr_array
    note_counts: Rows


def build_catalog(releases: Mapping[str, Release], sets: Iterable[CodeSet], embed: Embed) -> Catalog:
    held = held_codes(sets)
    uris = sorted({*releases, *held})
    entries = [entry for uri in uris for entry in system_entries(uri, releases.get(uri), held[uri])]
    contents = contents_of(entries, releases.values(), embed)
    return completed(contents, embed(contents.vocabulary.spellings(), "Indexing words"))


def contents_of(entries: Sequence[Entry], releases: Iterable[Release], embed: Embed) -> Contents:
    """`entries` are in order of system and code. They are linked as `releases` say."""
    parents, related = _links(releases, entries)
    names = [entry.names for entry in entries]
    name_count = sum(map(len, names))
    texts = [text for group in (*names, *(entry.excludes for entry in entries)) for text in group]
    vocabulary, terms = read_texts(track(texts, "Reading codes"))
    uris, system = _numbered([entry.system for entry in entries])
    kind_labels, kind = _numbered([entry.kind_label for entry in entries])
    return Contents(
        system_uris=uris,
        system=system,
        codes=Strings.of(entry.code for entry in entries),
        displays=Strings.of(entry.display for entry in entries),
        standing=np.array([entry.standing for entry in entries], np.int8),
        kind_labels=kind_labels,
        kind=kind,
        name_counts=np.array([len(group) for group in names], int),
        name_vectors=embed(_texts_to_embed(entries, names, parents), "Indexing codes"),
        name_terms=terms[:name_count],
        vocabulary=vocabulary,
        parents=parents,
        ancestors=_closure(parents),
        related=related,
        excluded_terms=terms[name_count:],
        note_counts=np.array([len(entry.excludes) for entry in entries], int),
    )


def completed(contents: Contents, word_vectors: Packed) -> Catalog:
    """`word_vectors` are those of the vocabulary's spellings."""
    vocabulary, name_terms = contents.vocabulary, contents.name_terms
    rows = np.arange(len(contents.codes), dtype=np.int32)
    postings = name_terms.T.tocsr()
    idf = np.log(1 + name_terms.shape[0] / (1 + np.diff(postings.indptr))).astype(np.float32)
    note_rows = rows.repeat(contents.note_counts)
    return Catalog(
        system_uris=Strings.of(contents.system_uris),
        system_starts=contents.system.searchsorted(np.arange(len(contents.system_uris) + 1)),
        system=contents.system,
        codes=contents.codes,
        displays=contents.displays,
        standing=contents.standing,
        kind_labels=Strings.of(contents.kind_labels),
        kind=contents.kind,
        family=_families(contents),
        name_starts=np.concatenate([[0], contents.name_counts.cumsum()]),
        name_row=rows.repeat(contents.name_counts),
        name_vectors=contents.name_vectors,
        name_terms=name_terms,
        name_mass=name_terms @ idf,
        postings=postings,
        idf=idf,
        stems=Strings.of(vocabulary.stem_numbers),
        words=Strings.of(vocabulary.spellings()),
        word_vectors=word_vectors,
        all_words=Strings.of(vocabulary.words),
        all_word_stems=vocabulary.word_stems,
        all_word_uses=vocabulary.word_uses,
        parents=contents.parents,
        children=contents.parents.T.tocsr(),
        ancestors=contents.ancestors,
        descendants=contents.ancestors.T.tocsr(),
        related=contents.related,
        excluded_terms=contents.excluded_terms,
        notes=links_of(note_rows, np.arange(len(note_rows)), (len(rows), len(note_rows))),
    )


def _numbered(labels: Sequence[str]) -> tuple[list[str], Rows]:
    """The distinct labels in order, and the place of each label among them."""
    places = {label: place for place, label in enumerate(sorted(set(labels)))}
    return list(places), np.array([places[label] for label in labels], np.int32)


def _texts_to_embed(entries: Sequence[Entry], names: Sequence[list[str]], parents: csr_array) -> list[str]:
    """Half of ICD-10-CM differs from its parent only by an episode of care, and borrows its vector."""
    parent = first_columns(parents).tolist()
    return [
        entries[parent[row]].display if entry.kind == "seventh-character" and parent[row] >= 0 else name
        for row, entry in enumerate(entries)
        for name in names[row]
    ]


def _links(releases: Iterable[Release], entries: Sequence[Entry]) -> tuple[csr_array, csr_array]:
    """The hierarchy from child to parent, and the drug graph."""
    shape = (len(entries), len(entries))
    parents = related = links_of([], [], shape)
    for release in releases:
        row_of = {entry.code: row for row, entry in enumerate(entries) if entry.system == release.system}
        rows = np.array([row_of.get(code, -1) for code in release.concepts()["code"].to_pylist()], int)
        sources, targets, is_a = indexed_links(release)
        sources, targets = rows[sources], rows[targets]
        present = (sources >= 0) & (targets >= 0) & (sources != targets)
        parents = parents + links_of(sources[present & is_a], targets[present & is_a], shape)
        related = related + links_of(sources[present & ~is_a], targets[present & ~is_a], shape)
    return parents, related + related.T


def indexed_links(release: Release) -> tuple[Rows, Rows, Mask]:
    """The links that a catalog keeps, as rows of the release: sources, targets, and whether each is is-a."""
    links = release.links()
    kinds = links["kind"].to_numpy()
    kept = is_a = kinds == IS_A
    if release.system == systems.RXNORM:
        kept = is_a | np.isin(kinds, [kind for kind in set(kinds) if _DRUG_LINK.search(kind)])
    return links["source"].to_numpy()[kept], links["target"].to_numpy()[kept], is_a[kept]


def _closure(parents: csr_array) -> csr_array:
    closure, size = parents, -1
    while closure.nnz > size:
        size = closure.nnz
        closure = closure + closure @ parents
        closure.data[:] = 1
    return closure


def _families(contents: Contents) -> Rows:
    """A family is known by its parent or, if it has none, by its first member."""
    parent = first_columns(contents.parents)
    first_member = np.arange(len(parent))
    for number, uri in enumerate(contents.system_uris):
        if uri in _MEANINGFUL_PREFIXES:
            rows = np.flatnonzero((contents.system == number) & (parent < 0))
            firsts: dict[str, int] = {}
            codes = zip(contents.codes.take(rows), rows.tolist(), strict=True)
            first_member[rows] = [firsts.setdefault(code[:-1], row) for code, row in codes]
    keys = np.where(parent >= 0, parent, len(parent) + first_member)
    return np.unique(keys, return_inverse=True)[1].astype(np.int32)
