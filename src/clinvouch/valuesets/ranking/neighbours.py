"""The library sets that resemble a request, by several views of resemblance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.vectors import cosines
from clinvouch.valuesets.index.arrays import Floats, Rows, ratio, row_sums, top
from clinvouch.valuesets.index.priors import slots, trigram_slots
from clinvouch.valuesets.ranking.analogues import Analogues, in_icd, in_other_sets
from clinvouch.valuesets.ranking.features import Features, as_table
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.trees import Trees
from clinvouch.valuesets.wording.terms import terms

_SHORTLISTED = {
    "title_cosine": 20,
    "centroid_cosine": 14,
    "title_cover": 12,
    "trigram_dice": 8,
    "scope_cosine": 10,
    "members_cover": 10,
    "matches_overlap": 10,
}
_DECORATION_WORTH = 0.3
_STYLE_SETS = 24
_STYLE_TERMS_CHECKED = 300


@dataclass(frozen=True, eq=False)
class Shortlist:
    sets: Rows
    features: Features
    members: csr_array
    """Each set's members in the wanted systems."""
    alike: Rows
    """Sets that are worded like the request, whatever their subject."""
    likeness: Floats
    analogues: dict[str, Analogues]

    def feature(self, name: str) -> Floats:
        return np.asarray(self.features[name], np.float32)

    @property
    def table(self) -> Floats:
        return as_table(self.features, len(self.sets))


@dataclass(frozen=True, eq=False)
class Neighbours:
    shortlist: Shortlist
    precision: Floats
    """By shortlisted set: the expected share of its members that belong."""
    recall: Floats
    """The expected share that it holds of what belongs, within its own systems."""

    @classmethod
    def predict(cls, shortlist: Shortlist, precision: Trees, recall: Trees) -> "Neighbours":
        table = shortlist.table
        return cls(shortlist, precision.predict(table), recall.predict(table))


def shortlist_sets(search: Search, also: Rows | None = None) -> Shortlist:
    priors = search.priors
    size = priors.system_counts @ search.wanted_systems.astype(np.float32)
    usable = np.flatnonzero(search.view.visible & (size > 0))
    views = _resemblance(search, size)
    chosen = [usable[top(views[name][usable], count)] for name, count in _SHORTLISTED.items()]
    sets = np.unique(np.concatenate(chosen if also is None else [*chosen, also]))
    members = priors.members[sets]
    members.data = search.allowed[members.indices].astype(np.float32)
    members.eliminate_zeros()

    features: Features = {name: scores[sets] for name, scores in views.items()}
    features |= {
        f"{name}_gap": views[name][sets] - views[name][usable].max(initial=0) for name in _SHORTLISTED
    }
    has_system = priors.system_counts[sets] > 0
    shared_systems = (has_system & search.wanted_systems).sum(axis=1)
    named = np.isin(search.catalog.systems, list(search.query.named_systems))
    alike, likeness, style_cosine = _style(search, usable, sets)
    features |= {
        **_title_overlap(search, sets),
        **_agreement(members, (views["title_cosine"][sets] + views["centroid_cosine"][sets]) / 2),
        "style_cosine": style_cosine,
        "size": size[sets],
        "share_in_systems": size[sets] / priors.size[sets],
        "systems_held": shared_systems / len(search.request.systems) if search.request.systems else -1,
        "system_count": has_system.sum(axis=1),
        "share_in_named_systems": priors.system_counts[sets] @ named / priors.size[sets]
        if named.any()
        else -1,
        "title_terms": len(search.query.title.terms),
        "scope_terms": len(search.terms) - len(search.query.title.terms),
        "complete_matches": len(search.complete_matches),
    }
    closeness = np.mean([views[name] for name in ("title_cosine", "title_cover", "core_cosine")], axis=0)
    analogues = {"held_set_analogue": in_other_sets(search, closeness), "icd_analogue": in_icd(search)}
    return Shortlist(sets, features, members, alike, likeness, analogues)


def _resemblance(search: Search, size: Floats) -> dict[str, Floats]:
    """Scores for every set in the library."""
    priors, query, vectors = search.priors, search.query, search.vectors
    count = len(query.title.terms)
    title_slots, trigrams = slots(query.title.terms), trigram_slots(search.request.title)
    title = search.shares_of([query.title], search.weight + 0.3)[:count, 0]
    shares = np.sqrt(search.set_shares)
    held = priors.holders[search.complete_matches].sum(axis=0)
    centroid = cosines(priors.centroids, np.concatenate([vectors["core"], vectors["scope"]]))
    return {
        "title_cosine": cosines(priors.title_vectors, vectors["title"])[:, 0],
        "core_cosine": cosines(priors.title_vectors, vectors["core"])[:, 0],
        "literal_cosine": cosines(priors.literal_vectors, vectors["literal"])[:, 0],
        "scope_cosine": cosines(priors.scope_vectors, vectors["scope"])[:, 0],
        "centroid_cosine": centroid[:, 0],
        "centroid_scope_cosine": centroid[:, 1],
        "title_cover": title @ priors.title_users[title_slots],
        "title_in_scope": title @ priors.scope_users[title_slots],
        "trigram_dice": 2
        * priors.trigram_users[trigrams].sum(axis=0)
        / (np.diff(priors.trigram_slots.indptr) + len(trigrams)),
        "members_cover": search.shares_of([query.title])[:, 0] @ shares,
        "members_miss": ((1 - shares[:count]) * search.weight[:count, None]).max(axis=0, initial=0),
        "members_cover_inclusion": search.shares_of([query.inclusion])[:, 0] @ shares,
        "members_cover_exclusion": (search.shares_of(query.exclusions).T @ shares).max(axis=0, initial=0),
        "matches_held": ratio(held, len(search.complete_matches)),
        "matches_share": ratio(held, size),
        "matches_overlap": ratio(2 * held, size + len(search.complete_matches)),
    }


def _title_overlap(search: Search, sets: Rows) -> Features:
    """How much of each set's own subject the request mentions."""
    catalog, query = search.catalog, search.query
    title_slots = search.priors.title_slots[sets]
    # Rare terms that the set's own displays use are its subject; the rest of a title is decoration.
    worth = search.priors.title_term_shares[sets]
    worth.data = np.sqrt(worth.data) * catalog.idf[worth.indices]

    def mentioned(said: Sequence[str]) -> Floats:
        by_slot = row_sums(title_slots, np.isin(title_slots.indices, slots(said)))
        by_term = row_sums(worth, worth.data * np.isin(worth.indices, catalog.term_numbers(said)))
        return _DECORATION_WORTH * by_slot + by_term

    total = _DECORATION_WORTH * np.diff(title_slots.indptr) + worth.sum(axis=1)
    in_title = mentioned(query.title.terms)
    excluded = [term for phrase in query.exclusions for term in phrase.terms]
    return {
        "own_title_cover": ratio(in_title, total),
        "own_title_in_scope": ratio(mentioned(query.wanted_terms), total),
        "own_title_excluded": ratio(mentioned(excluded), total),
        "own_title_extra": total - in_title,
    }


def _agreement(members: csr_array, closeness: Floats) -> Features:
    """How far each set overlaps the other close ones."""
    weight = np.exp(12 * (closeness - closeness.max(initial=0)))
    size = np.diff(members.indptr)
    shared = (members @ members.T).toarray() * (1 - np.eye(len(size), dtype=np.float32))
    others = weight.sum() - weight
    return {
        "agreed_precision": ratio(ratio(shared, size[:, None]) @ weight, others),
        "agreed_recall": ratio(ratio(shared, size[None, :]) @ weight, others),
        "agreed_most": (ratio(shared, size[:, None] + size - shared) * weight).max(axis=1, initial=0),
    }


def _style(search: Search, usable: Rows, sets: Rows) -> tuple[Rows, Floats, Floats]:
    """The sets nearest in wording, with their cosines, and the cosines of `sets`. Every word counts alike."""
    priors, request = search.priors, search.request
    own = np.unique(slots(terms(f"{request.title}; {request.scope}")[:_STYLE_TERMS_CHECKED]))
    cosine = ratio(
        priors.style_users[own].sum(axis=0), np.sqrt(np.diff(priors.style_slots.indptr) * len(own))
    )
    alike = usable[top(cosine[usable], _STYLE_SETS)]
    return alike, cosine[alike], cosine[sets]
