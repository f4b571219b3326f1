"""Putting a few codes into a catalog and taking a few out, without reading the others again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from clinvouch.search.vectors import Packed
from clinvouch.valuesets.index.arrays import Rows, renumbered, stretches
from clinvouch.valuesets.index.build_catalog import Contents, Embed, completed, contents_of
from clinvouch.valuesets.index.build_words import Vocabulary, read_texts
from clinvouch.valuesets.index.catalog import Catalog
from clinvouch.valuesets.index.entries import Entry
from clinvouch.valuesets.index.kinds import bare_name


@dataclass(frozen=True)
class Numbering:
    """For each number of the earlier catalog, the number that it has now; negative if it is gone."""

    rows: Rows
    systems: Rows
    kinds: Rows
    terms: Rows


def updated_catalog(
    old: Catalog, dropped: Rows, entries: Sequence[Entry], embed: Embed
) -> tuple[Catalog, Numbering]:
    """Each of the `dropped` rows has one name. Neither they nor `entries` have links or excludes notes."""
    new = contents_of(entries, (), embed)
    order = _merged_order(old, dropped, entries)
    place = np.full(len(old) + len(entries), -1, np.int32)
    place[order] = np.arange(len(order))

    old_words = _vocabulary_of(old)
    gone, _ = read_texts(bare_name(code.system, code.display) for code in old.take(dropped))
    vocabulary = old_words.changed(new.vocabulary, gone)
    terms, term_count = old_words.terms_in(vocabulary), 2 * len(vocabulary.stem_numbers)
    uris, system, systems = _merged_labels(old.systems, old.system, new.system_uris, new.system, order)
    labels, kind, kinds = _merged_labels(old.kind_labels.tolist(), old.kind, new.kind_labels, new.kind, order)

    name_counts = np.concatenate([np.diff(old.name_starts), new.name_counts])
    _, names = stretches(np.concatenate([[0], name_counts.cumsum()]), order)
    name_terms = [
        renumbered(old.name_terms, terms, term_count),
        renumbered(new.name_terms, new.vocabulary.terms_in(vocabulary), term_count),
    ]

    def relinked(links: csr_array) -> csr_array:
        unlinked = csr_array((len(entries), len(order)), dtype=np.float32)
        return vstack([renumbered(links, place, len(order)), unlinked], "csr")[order]

    contents = Contents(
        system_uris=uris,
        system=system,
        codes=old.codes.merged(new.codes, order),
        displays=old.displays.merged(new.displays, order),
        standing=np.concatenate([old.standing, new.standing])[order],
        kind_labels=labels,
        kind=kind,
        name_counts=name_counts[order],
        name_vectors=_merged_vectors(old.name_vectors, new.name_vectors, names),
        name_terms=vstack(name_terms, "csr")[names],
        vocabulary=vocabulary,
        parents=relinked(old.parents),
        ancestors=relinked(old.ancestors),
        related=relinked(old.related),
        excluded_terms=renumbered(old.excluded_terms, terms, term_count),
        note_counts=np.concatenate([np.diff(old.notes.indptr), new.note_counts])[order],
    )
    catalog = completed(contents, _word_vectors(old, vocabulary.spellings(), embed))
    return catalog, Numbering(place[: len(old)], systems, kinds, terms)


def _merged_order(old: Catalog, dropped: Rows, entries: Sequence[Entry]) -> Rows:
    """The rows of the new catalog, as places among the old rows followed by the entries."""
    before = np.array([old.place_of(entry.system, entry.code) for entry in entries], int)
    order = np.insert(np.arange(len(old)), before, len(old) + np.arange(len(entries)))
    return order[~np.isin(order, dropped)]


def _vocabulary_of(catalog: Catalog) -> Vocabulary:
    words, stems = catalog.all_words.tolist(), catalog.stems.tolist()
    return Vocabulary(
        dict(zip(words, catalog.all_word_uses.tolist(), strict=True)),
        dict(zip(words, [stems[number] for number in catalog.all_word_stems.tolist()], strict=True)),
    )


def _merged_labels(
    old_labels: list[str], old: Rows, new_labels: list[str], new: Rows, order: Rows
) -> tuple[list[str], Rows, Rows]:
    """The labels that are still in use, the number of each row's, and the new number of each old label."""
    labels = [*old_labels, *new_labels]
    by_row = np.concatenate([old, len(old_labels) + new])[order]
    used = sorted({labels[number] for number in np.flatnonzero(np.bincount(by_row))})
    numbers = np.array([used.index(label) if label in used else -1 for label in labels], np.int32)
    return used, numbers[by_row], numbers[: len(old_labels)]


def _merged_vectors(old: Packed, new: Packed, order: Rows) -> Packed:
    """`concatenate([old, new])[order]`, with one copy of the old vectors and not two."""
    vectors = old.take(order, axis=0, mode="clip")
    is_new = order >= len(old)
    vectors[is_new] = new[order[is_new] - len(old)]
    return vectors


def _word_vectors(old: Catalog, spellings: list[str], embed: Embed) -> Packed:
    places = {word: place for place, word in enumerate(old.spellings)}
    unseen = [word for word in spellings if word not in places]
    places |= {word: len(old.spellings) + number for number, word in enumerate(unseen)}
    order = np.array([places[word] for word in spellings], int)
    return _merged_vectors(old.word_vectors, embed(unseen, "Indexing words"), order)
