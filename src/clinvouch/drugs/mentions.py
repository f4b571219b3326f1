"""The drugs that a text names, and the stored labels that are theirs. A look-alike never stands in."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from clinvouch.drugs.documents import Product
from clinvouch.drugs.language.classes import has_drug_stem
from clinvouch.drugs.language.cues import routes_in
from clinvouch.drugs.language.drug_names import (
    EXTENDED,
    FORMS,
    SALTS,
    brand_names,
    ingredients,
    name_words,
    salts,
)
from clinvouch.drugs.language.terms import lexicon_terms, plain, term_set
from clinvouch.drugs.results import MissingLabel
from clinvouch.drugs.store import Entry, Store

Rank = Callable[[str], int | None]
"""A word's place among English words, commonest first; None if it is very rare."""

_LONGEST_NAME = 6
_EVERYDAY_RANK = 20_000
_MOST_PRODUCTS = 3
_JOINER = re.compile(r" ?[/+,-] ?| (?:and|with|plus) |, and ")


@dataclass(frozen=True, slots=True)
class Mention:
    written: str
    start: int
    end: int
    name: str
    """The generic name where it is known; a combination's ingredients are joined by `+`."""
    labels: tuple[Entry, ...] = ()
    """One for each distinct product that the name may mean. Empty if there is no label."""
    near: tuple[str, ...] = ()


def is_everyday(word: str, rank: Rank) -> bool:
    return (rank(word.lower()) or _EVERYDAY_RANK) < _EVERYDAY_RANK


def find_drugs(text: str, store: Store, rank: Rank) -> list[Mention]:
    """The drugs named in `text`, with a label or without, in order."""
    words = list(re.finditer(r"[^\W_]+", text))
    stored = _combine(list(_stored_names(text, words, store, rank)), text, store)
    mentions = [_narrow(mention, text) for mention in stored]
    for word in words:
        if not any(m.start <= word.start() < m.end for m in mentions) and _looks_like_drug(
            word[0], store, rank
        ):
            mentions.append(Mention(word[0], *word.span(), word[0].lower()))
    return sorted(mentions, key=lambda mention: mention.start)


def unknown_names(text: str, rank: Rank) -> list[Mention]:
    """Rare words that may be drugs, for a text in which no drug was recognised. The likeliest is first."""
    rare = [
        Mention(word[0], *word.span(), word[0].lower())
        for word in re.finditer(r"[^\W\d_]{4,}", text)
        if rank(word[0].lower()) is None and not term_set(word[0]) <= lexicon_terms()
    ]
    return sorted(rare, key=lambda mention: not mention.written[0].isupper())


def missing_label(mention: Mention, store: Store) -> MissingLabel:
    name = mention.name.replace("+", " and ")
    spelled_alike = get_close_matches(name, store.names_starting(name[0]), cutoff=0.72)
    combinations = [entry.title for entry in store.labels(name, "part")[:2]]
    near = [
        *mention.near,
        *combinations,
        *(other.replace("+", " and ") for other in spelled_alike if other != name),
    ]
    return MissingLabel(
        mention.written, tuple(dict.fromkeys(near)), f"clinvouch drugs fetch {shlex.quote(name)}"
    )


def _looks_like_drug(word: str, store: Store, rank: Rank) -> bool:
    listed = (
        len(word) > 4
        and not is_everyday(word, rank)
        and word.lower() not in FORMS
        and not routes_in(word)
        and store.classes(word.lower())
    )
    return bool(listed) or has_drug_stem(word)


def _stored_names(text: str, words: Sequence[re.Match[str]], store: Store, rank: Rank) -> Iterator[Mention]:
    keys = [word[0].lower() for word in words]
    phrases = {
        (at, size): " ".join(keys[at : at + size])
        for at in range(len(keys))
        for size in range(1, _LONGEST_NAME + 1)
    }
    known = store.known_names(set(phrases.values()))
    at = 0
    while at < len(keys):
        size = next(
            (n for n in range(min(_LONGEST_NAME, len(keys) - at), 0, -1) if phrases[at, n] in known), 0
        )
        if size:
            name, start, end = phrases[at, size], words[at].start(), words[at + size - 1].end()
            if labels := store.labels(name, "generic"):
                yield Mention(text[start:end], start, end, name, tuple(labels))
            elif labels := store.labels(name, "brand") or _of_one_drug(store.labels(name, "short")):
                # Some brands are plain words: "Allergy Relief" is a product, and "allergy relief" is not.
                capitalised = all(not word[0].islower() for word in words[at : at + size]) and (
                    at > 0 or size > 1
                )
                if capitalised or not all(is_everyday(word, rank) for word in name.split()):
                    yield Mention(text[start:end], start, end, _generic(labels[0]) or name, tuple(labels))
            elif store.labels(name, "part") and not is_everyday(name.split()[0], rank):
                yield Mention(text[start:end], start, end, name)
        at += size or 1


def _of_one_drug(labels: list[Entry]) -> list[Entry]:
    """A word that opens the brands of different drugs, as a shop's name does, names none of them."""
    return labels if len(set(map(_generic, labels))) == 1 else []


def _combine(mentions: list[Mention], text: str, store: Store) -> list[Mention]:
    """Join neighbours that name one combination, or one drug twice: "Zocor (simvastatin)"."""
    joined: list[Mention] = []
    while mentions:
        run = 1
        while run < len(mentions) and _JOINER.fullmatch(_between(mentions[run - 1], mentions[run], text)):
            run += 1
        mention, used = mentions[0], 1
        for size in range(run, 1, -1):
            parts, name = mentions[:size], "+".join(sorted(part.name for part in mentions[:size]))
            written = text[mention.start : parts[-1].end]
            as_one = re.search(r"\w[/-]\w", written) or not all(part.labels for part in parts)
            if as_one and (labels := store.labels(name, "generic")):
                mention, used = Mention(written, mention.start, parts[-1].end, name, tuple(labels)), size
                break
        if joined and joined[-1].name == mention.name and _between(joined[-1], mention, text) == " (":
            first = joined.pop()
            end = mention.end + text.startswith(")", mention.end)
            fewest = min(first.labels, mention.labels, key=len)
            mention = Mention(text[first.start : end], first.start, end, mention.name, fewest)
        joined.append(mention)
        mentions = mentions[used:]
    return joined


def _between(first: Mention, second: Mention, text: str) -> str:
    return re.sub(rf"(?i)^ (?:{'|'.join(SALTS)})\b", "", text[first.end : second.start])


def _narrow(mention: Mention, text: str) -> Mention:
    """Keep the labels that fit the salt, route and release form written beside the name."""
    if not mention.labels:
        return mention
    before = name_words(plain(text[max(0, mention.start - 20) : mention.start]))[-2:]
    after = name_words(plain(re.split(r"[,;.?(]", text[mention.end : mention.end + 48])[0]))
    salt = salts(after[:1])
    beside = [*(before if before[-1:] == ["release"] else before[-1:]), *_leading(after)]
    routes = routes_in(" ".join(before[-1:] + [word for word in _leading(after) if word in FORMS]))

    def fits(product: Product) -> bool:
        own_salt = salts(name_words(" ".join([product.generic, *product.substances])))
        return not (
            (salt and own_salt and not salt & own_salt)
            or (routes and product.routes and not routes & routes_in(" ".join(product.routes)))
            or ("immediate" in beside and product.extended_release)
        )

    labels = [label for label in mention.labels if label.product and fits(label.product)]
    if EXTENDED.intersection(beside):
        labels = [label for label in labels if label.product and label.product.extended_release]
    end = mention.end + len(after[0]) + 1 if salt else mention.end
    if not labels:
        qualifiers = [word for word in beside if word in FORMS | SALTS or routes_in(word)]
        written = f"{mention.written} ({' '.join(qualifiers)})"
        return replace(
            mention, written=written, end=end, labels=(), near=tuple(e.title for e in mention.labels)
        )
    return replace(mention, end=end, labels=_distinct(labels, routes_in(plain(text))))


def _leading(words: list[str]) -> list[str]:
    return words[: next((at for at, word in enumerate(words) if word not in FORMS | SALTS), len(words))]


def _distinct(labels: list[Entry], routes: set[str]) -> tuple[Entry, ...]:
    """The products that a question may mean, the plainest first. A generic label stands for its brands."""
    products = {label: label.product for label in labels if label.product}
    by_route = {label: p for label, p in products.items() if routes & routes_in(" ".join(p.routes))}
    forms: dict[object, list[Entry]] = {}
    for label, product in (by_route or products).items():
        forms.setdefault((product.routes[:1], product.extended_release, product.over_the_counter), []).append(
            label
        )
    chosen = [
        label
        for group in forms.values()
        for label in [entry for entry in group if not brand_names(products[entry])][:1] or group
    ]
    chosen.sort(
        key=lambda e: (
            products[e].over_the_counter,
            "oral" not in products[e].routes,
            products[e].extended_release,
        )
    )
    return tuple(chosen[:_MOST_PRODUCTS])


def _generic(label: Entry) -> str:
    return "+".join(ingredients(label.product.generic)) if label.product else ""
