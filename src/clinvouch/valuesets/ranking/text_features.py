"""How well a code's own names, and those of its ancestors, answer the request."""

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.vectors import cosines
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, first_columns, ratio, row_max, segment_max
from clinvouch.valuesets.index.catalog import Standing, is_denied
from clinvouch.valuesets.ranking.features import Features
from clinvouch.valuesets.ranking.search import Search

_INHERITED = (
    "title_fit",
    "title_cover",
    "part_fit",
    "option_fit",
    "inclusion_fit",
    "title_cosine",
    "core_cosine",
    "scope_cosine",
    "part_cosine",
    "exclusion_cover",
    "exclusion_weight",
    "title_denied",
)


def text_features(search: Search, rows: Rows) -> Features:
    catalog = search.catalog
    lineage = catalog.ancestors[rows]
    nodes = np.union1d(rows, lineage.indices)
    own = nodes.searchsorted(rows)
    above = _renumbered(lineage, nodes)

    starts, names = catalog.names_of(nodes)
    hit = search.hits_by_name[names].toarray()
    by_name = _wording(search, names, hit) | _meaning(search, names)
    table = np.stack(list(by_name.values()), axis=1)
    best = dict(zip(by_name, segment_max(starts, table).T, strict=True))

    features: Features = {name: values[own] for name, values in best.items()}
    features |= {
        f"display_{n}": by_name[n][starts[own]] for n in ("title_cover", "title_cosine", "exclusion_cover")
    }
    inherited = np.stack([best[name] for name in _INHERITED] + [_excluded_by_notes(search, nodes)], axis=1)
    from_above = row_max(above, inherited, -1)
    features |= {f"ancestor_{name}": from_above[:, n] for n, name in enumerate(_INHERITED)}
    from_parent = row_max(_renumbered(catalog.parents[rows], nodes), inherited, -1)
    features |= {
        f"parent_{name}": from_parent[:, _INHERITED.index(name)] for name in ("title_fit", "title_cosine")
    }

    # One word of the title may be in the code's name, another in its parent's, a third in a synonym above.
    node_hit = segment_max(starts, hit[:, : len(search.query.title.terms)])
    path_hit = np.maximum(node_hit[own], above @ node_hit > 0)
    strength = best["title_fit"] + best["title_cosine"]
    below = np.diff(catalog.descendants.indptr)[nodes]
    is_code = catalog.standing[nodes] != Standing.HEADING
    is_category = catalog.categories[nodes] >= 0
    display_fit, display_cover = (by_name[name][starts[:-1]] for name in ("title_fit", "title_cover"))

    def along_path(values: Floats, among: Mask) -> Floats:
        masked = np.where(among, values, np.float32(-1))
        return np.maximum(masked[own], row_max(above, masked, -1))

    # Under "Influenza and pneumonia" many codes say influenza again, so one that does not is something else.
    complete = catalog.ancestors[search.complete_matches].sum(axis=0)[nodes]
    return features | {
        "path_title_share": path_hit @ search.plain_shares,
        "path_code_cover": along_path(best["title_cover"], is_code),
        "path_code_fit": along_path(best["title_fit"], is_code),
        "path_display_fit": along_path(display_fit, is_code),
        "path_display_cover": along_path(display_cover, is_code),
        "heading_display_fit": along_path(display_fit, ~is_code),
        "category_cover": along_path(best["title_cover"], is_category),
        "category_fit": along_path(best["title_fit"], is_category),
        "category_cosine": along_path(best["core_cosine"], is_category),
        "category_echo": along_path(ratio(complete, below), is_category),
        "title_echo": row_max(above, ratio(complete, below) * best["title_cover"] ** 4),
        "path_title_cover": path_hit @ search.shares_of([search.query.title])[: path_hit.shape[1], 0],
        "path_salient_cover": path_hit @ search.salience,
        "lineage_strength": np.maximum(strength[own], row_max(above, strength)),
        "best_ancestor_breadth": _breadth_of_best(above, strength, below),
        "lineage_fit_gap": np.maximum(best["title_fit"][own], from_above[:, _INHERITED.index("title_fit")])
        - search.best_fit,
        "excluded_by_note": np.maximum(inherited[own, -1], from_above[:, -1]),
        "title_cosine_gap": best["core_cosine"][own] - search.best_cosines.max(),
        "lineage_cosine_gap": np.maximum(
            best["core_cosine"][own], from_above[:, _INHERITED.index("core_cosine")]
        )
        - search.best_cosines[catalog.system[rows]],
    }


def _breadth_of_best(above: csr_array, strength: Floats, below: Rows) -> Floats:
    """The scaled log size of the ancestor that best answers the title. Of near equals, the largest."""
    worst_first = np.lexsort((below, np.round(strength * 50)))
    best_place = row_max(above, np.argsort(worst_first).astype(np.float32), -1).astype(int)
    return np.where(best_place >= 0, np.log1p(below[worst_first[best_place]]) / 20, 0)


def _renumbered(links: csr_array, nodes: Rows) -> csr_array:
    return csr_array(
        (links.data, nodes.searchsorted(links.indices), links.indptr), (links.shape[0], len(nodes))
    )


def _wording(search: Search, names: Rows, hit: Floats) -> dict[str, Floats]:
    """*Cover* is the share of a phrase that a name matches; *fit* also asks that the name say little else."""
    catalog, query = search.catalog, search.query
    count = len(query.title.terms)
    used, mass = catalog.name_terms[names], catalog.name_mass[names]
    in_title, wanted, denied = search.term_roles
    said = ratio(used @ (catalog.idf * in_title), mass)
    said_anywhere = ratio(used @ (catalog.idf * wanted), mass)

    def covers(shares: Floats) -> Floats:
        return np.asarray((hit @ shares).max(axis=1, initial=0))

    def strongest(weights: Floats) -> Floats:
        """The weight of the heaviest phrase that is matched nearly whole."""
        matched = hit @ weights
        return np.asarray((matched * ratio(matched, weights.sum(axis=0)) ** 3).max(axis=1, initial=0))

    title = search.shares_of([query.title])
    beyond_title = search.weight * (np.arange(len(search.terms)) >= count)
    # A word that no code uses still belongs to an exclusion: "juvenile zoster" does not exclude all zoster.
    exclusions = search.shares_of(query.exclusions, search.rarity)
    return {
        "title_cover": covers(title),
        "title_share": hit[:, :count] @ search.plain_shares,
        "title_cover_plain": covers(search.shares_of([query.title], search.idf)),
        "title_matched": hit @ search.weights_of([query.title])[:, 0],
        "title_kept": -((1 - hit[:, :count]) * search.weight[:count]).max(axis=1, initial=0),
        "title_fit": covers(title) * np.sqrt(said),
        "title_said": said,
        "title_leads": in_title[first_columns(used)] * (np.diff(used.indptr) > 0),
        "title_adjacent": ratio(_adjacent_pairs(used, in_title), max(count - 1, 1)),
        "salient_cover": hit[:, :count] @ search.salience,
        "title_denied": ratio(used @ (catalog.idf * denied), search.idf[:count].sum()),
        "rarest_cover": hit[:, search.weight[:count].argmax()] if count else mass * 0,
        "sharp_cover": covers(search.shares_of([query.title], search.weight**3)),
        "lead_cover": covers(search.shares_of(query.parts[:1])),
        "last_cover": covers(search.shares_of(query.parts[-1:])),
        "option_cover": covers(search.shares_of(query.options)),
        "option_fit": covers(search.shares_of(query.options)) ** 2 * np.sqrt(said),
        "part_cover": covers(search.shares_of(query.parts)),
        "part_weight": strongest(search.weights_of(query.parts)),
        "part_fit": covers(search.shares_of(query.parts)) * np.sqrt(said),
        "focus_cover": covers(search.shares_of([query.focus])),
        "inclusion_cover": covers(search.shares_of([query.inclusion])),
        "inclusion_weight": strongest(search.weights_of(query.inclusions)),
        "inclusion_extra": strongest(search.weights_of(query.inclusions, beyond_title)),
        "inclusion_fit": covers(search.shares_of(query.inclusions)) ** 2 * said_anywhere,
        "exclusion_cover": covers(exclusions),
        "exclusion_weight": strongest(search.weights_of(query.exclusions, search.idf)),
        "said_anywhere": said_anywhere,
        "rarest_unsaid": -row_max(used, catalog.idf * (1 - wanted)),
        "brevity": -mass,
        **_kindred_words(search, used, hit[:, :count], title[:count, 0], mass),
    }


def _adjacent_pairs(used: csr_array, in_title: Floats) -> Floats:
    """How often each name has one term of the title directly after another."""
    flags = in_title[used.indices]
    name = np.arange(used.shape[0]).repeat(np.diff(used.indptr))
    same_name = name[1:] == name[:-1]
    return np.bincount(name[1:], flags[1:] * flags[:-1] * same_name, used.shape[0]).astype(np.float32)


def _kindred_words(
    search: Search, used: csr_array, hit: Floats, shares: Floats, mass: Floats
) -> dict[str, Floats]:
    """Cover by words of like meaning, and by words that the library's sets use for the title's."""
    catalog = search.catalog
    terms, entry = np.unique(used.indices, return_inverse=True)
    local = csr_array((used.data, entry, used.indptr), (used.shape[0], len(terms)))
    alike = cosines(catalog.term_vectors(terms), search.word_vectors).clip(0.35) - 0.35
    alike *= ~is_denied(terms)[:, None] / np.float32(0.65)
    learned = search.associations[:, terms].T.toarray()
    alike_hit, learned_hit = np.split(row_max(local, np.hstack([alike, learned])), 2, axis=1)
    either = np.maximum(hit, np.maximum(alike_hit, learned_hit))
    idf = catalog.idf[terms]
    return {
        "alike_cover": np.maximum(hit, alike_hit) @ shares,
        "alike_salient_cover": np.maximum(hit, alike_hit) @ search.salience,
        "alike_least": np.maximum(hit, alike_hit).min(axis=1, initial=1),
        "alike_said": ratio(local @ (idf * alike.max(axis=1, initial=0)), mass),
        "held_word_cover": learned_hit
        @ search.shares_of([search.query.title], search.rarity)[: len(shares), 0],
        "held_word_least": np.maximum(hit, learned_hit).min(axis=1, initial=1),
        "held_word_said": ratio(local @ (idf * learned.max(axis=1, initial=0)), mass),
        "held_either_cover": either @ shares,
    }


def _meaning(search: Search, names: Rows) -> dict[str, Floats]:
    groups = search.vectors
    table = cosines(search.catalog.name_vectors[names], np.concatenate(list(groups.values())))
    parts = np.split(table, np.cumsum([len(group) for group in groups.values()])[:-1], axis=1)
    best = {name: part.max(axis=1, initial=-1) for name, part in zip(groups, parts, strict=True)}
    return {
        "title_cosine": best["title"],
        "literal_cosine": best["literal"],
        "core_cosine": best["core"],
        "scope_cosine": best["scope"],
        "part_cosine": best["parts"],
        "inclusion_cosine": best["inclusions"],
        "exclusion_cosine": best["exclusions"],
        "exclusion_margin": best["exclusions"] - np.maximum(best["title"], best["scope"]),
    }


def _excluded_by_notes(search: Search, nodes: Rows) -> Floats:
    """How nearly one of a code's excludes notes names the title, which then belongs elsewhere."""
    catalog = search.catalog
    title = catalog.idf * search.term_roles.in_title
    notes = catalog.excluded_terms
    matched = notes @ title
    whole = search.idf[: len(search.query.title.terms)].sum()
    fit = ratio(matched, whole).clip(max=1) ** 2 * np.sqrt(ratio(matched, notes @ catalog.idf))
    return row_max(catalog.notes[nodes], fit)
