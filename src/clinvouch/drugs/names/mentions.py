"""Finding the drugs that a text names, each with the salt, release form and route written beside it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clinvouch.drugs.names.dictionary import Dictionary
from clinvouch.drugs.names.words import Word, split_words
from clinvouch.drugs.products import product_ingredients
from clinvouch.terminology.drug_names import (
    FORMS,
    NEEDS_ITS_SALT,
    RELEASES,
    SALTS,
    Drug,
    Name,
    moiety,
    release_in,
    routes_in,
    salt_in,
)
from clinvouch.text.tokens import FUNCTION_WORDS
from clinvouch.text.word_frequency import is_english

STRENGTH_FOLLOWS = re.compile(
    r"[ \t:(]{1,3}\d[\d,.]*(?:[-/][\d.]+)? ?(?:mg|mcg|µg|g|meq|units?|iu)\b(?! ?/ ?d?l\b)"
    r"| (?:supplement|pills)",
    re.IGNORECASE,
)
_WITHIN_A_NAME = re.compile(r"[®™]? ?[ \u00a0\-\u2011/#'\u2019] ?|\. ")
_BEFORE_A_FORM = re.compile(r"[®™]? ?[ \u00a0\-\u2011/]")
_TIGHT_JOIN = re.compile(r" ?/ ?|[-\u2013]")
_LOOSE_JOIN = re.compile(r",? and |, | with ")
_OTHER_NAME = re.compile(r" ?[®™]? ?[(\[] ?")
_LEADING_FORMS = frozenset(RELEASES) | {
    *("release", "oral", "iv", "intravenous", "subcutaneous", "intramuscular", "sublingual", "sl"),
    *(
        "topical",
        "transdermal",
        "inhaled",
        "nebulized",
        "nasal",
        "intranasal",
        "rectal",
        "vaginal",
        "ophthalmic",
    ),
}
_NOT_A_FORM = frozenset({"eye", "eyes", "mouth", "controlled", "cutaneous"})
"""These are as often the next word of a sentence."""
_ENZYME = frozenset({"dehydrogenase", "hydroxylase", "reductase", "oxidase", "resistance"})


@dataclass(frozen=True, slots=True, kw_only=True)
class DrugMention(Drug):
    written: str
    start: int
    end: int
    known: bool = True
    """False for a word that only looks like a drug. Its one ingredient is then that word."""
    variant: str = ""
    """An unknown word after a brand, which may make it another product: "Qvantig" in "Opdivo Qvantig"."""
    suggestions: tuple[str, ...] = ()
    """Known names that an unknown one may be a misspelling of. They are never used in its place."""


def find_mentions(text: str, dictionary: Dictionary) -> list[DrugMention]:
    mentions = list(_single_names(text, split_words(text), dictionary))
    return _join_other_names(_join_combinations(mentions, text, dictionary), text)


def _single_names(text: str, words: Sequence[Word], dictionary: Dictionary) -> Iterator[DrugMention]:
    done = 0
    for at, word in enumerate(words):
        if at < done or word.text not in dictionary.first_words:
            continue
        for phrase, name in dictionary.phrases(word.text):
            span = words[at : at + len(phrase)]
            if _is_written(phrase, span, text) and _is_meant(name, span, text):
                before, after = (
                    _forms_before(words, at, done, text),
                    _forms_after(words, at + len(span), text),
                )
                done = at + len(span) + len(after)
                if done < len(words) and words[done].text in _ENZYME:
                    break
                mention = _mention(name.drug, before, span, after, text)
                if name.drug.brand and not after and _is_variant(words, done, text, dictionary):
                    variant, done = words[done], done + 1
                    written = text[mention.start : variant.end]
                    mention = replace(mention, written=written, end=variant.end, variant=variant.text)
                yield mention
                break


def _is_written(phrase: tuple[str, ...], span: Sequence[Word], text: str) -> bool:
    return tuple(word.text for word in span) == phrase and all(
        _WITHIN_A_NAME.fullmatch(text, span[at - 1].end, span[at].start) for at in range(1, len(span))
    )


def _is_meant(name: Name, span: Sequence[Word], text: str) -> bool:
    """Whether the words mean the drug, where they could also be an abbreviation, a test or a plain word."""
    start, end = span[0].start, span[-1].end
    written, has_strength = text[start:end], bool(STRENGTH_FOLLOWS.match(text, end))
    if name.written.isupper() and written != name.written:
        return has_strength
    if span[-1].text.isdigit() and name.drug.brand and re.match(r"[.,]\d| ?(?:mg|g|tab)", text[end:][:5]):
        return False
    if not name.doubtful or (has_strength and len(written) > 2 and written.lower() not in FUNCTION_WORDS):
        return True
    follows_a_word = text[max(0, start - 2) : start].strip().islower()
    return name.written.istitle() and written.istitle() and (follows_a_word or len(span) > 1)


def _forms_before(words: Sequence[Word], at: int, done: int, text: str) -> Sequence[Word]:
    first = at
    while first > done and words[first - 1].text in _LEADING_FORMS and _is_joined(words, first, text):
        first -= 1
    before = words[first:at]
    # A bare "release" or "delayed" is a word of the sentence.
    spelled_out = any(word.text == "release" for word in before) and release_in(word.text for word in before)
    return before if spelled_out or all(word.text not in {*RELEASES, "release"} for word in before) else ()


def _forms_after(words: Sequence[Word], first: int, text: str) -> Sequence[Word]:
    end = first
    while end < len(words) and _is_joined(words, end, text):
        word, following = words[end].text, words[end + 1].text if end + 1 < len(words) else ""
        # In "warfarin potassium chloride", the potassium begins another drug.
        is_salt = word in SALTS and not (word in NEEDS_ITS_SALT and following in SALTS - {"trihydrate"})
        is_form = word in FORMS and (word not in _NOT_A_FORM or following in ("drops", "release"))
        if not (is_salt or is_form):
            break
        end += 1
    return words[first:end]


def _is_joined(words: Sequence[Word], at: int, text: str) -> bool:
    return bool(_BEFORE_A_FORM.fullmatch(text, words[at - 1].end, words[at].start))


def _is_variant(words: Sequence[Word], at: int, text: str, dictionary: Dictionary) -> bool:
    if at == len(words) or text[words[at - 1].end : words[at].start] != " ":
        return False
    word, written = words[at].text, text[words[at].start : words[at].end]
    is_name = written.istitle() and word.isalpha() and len(word) > 4
    return is_name and word not in dictionary.first_words and not is_english(word)


def _mention(
    drug: Drug, before: Sequence[Word], span: Sequence[Word], after: Sequence[Word], text: str
) -> DrugMention:
    beside = [word.text for word in (*before, *after)]
    own = [word.text for word in span[1:]] if drug.brand else []
    start, end = (before or span)[0].start, (after or span)[-1].end
    return DrugMention(
        written=text[start:end],
        start=start,
        end=end,
        ingredients=drug.ingredients,
        brand=drug.brand,
        salt=salt_in(beside) or drug.salt,
        release=release_in(beside + own) or drug.release,
        route="".join(routes_in(beside)[:1]) or drug.route,
    )


def _join_combinations(mentions: list[DrugMention], text: str, dictionary: Dictionary) -> list[DrugMention]:
    """Neighbours are one drug if they are sold as one: "lisinopril/HCTZ", but not "warfarin/aspirin"."""
    joined, at = [], 0
    while at < len(mentions):
        runs = (mentions[at : at + size] for size in range(min(4, len(mentions) - at), 1, -1))
        run = next((run for run in runs if _is_one_product(run, text, dictionary)), mentions[at : at + 1])
        joined.append(run[0] if len(run) == 1 else replace(_merge(run, text), salt=""))
        at += len(run)
    return joined


def _is_one_product(run: Sequence[DrugMention], text: str, dictionary: Dictionary) -> bool:
    gaps = [(run[at - 1].end, run[at].start) for at in range(1, len(run))]
    if any(end - start > 6 for start, end in gaps) or any(part.brand for part in run):
        return False
    parts = _all_ingredients(run)
    if len(parts) < len(run):
        return False
    if all(_TIGHT_JOIN.fullmatch(text, *gap) for gap in gaps):
        return dictionary.is_combination(parts)
    # With "and", they are two drugs unless that leaves one of them with no label but the combination's.
    is_list = all(_LOOSE_JOIN.fullmatch(text, *gap) for gap in gaps) and text[slice(*gaps[-1])] != ", "
    return is_list and _has_label(parts, dictionary) and not all(_has_label((p,), dictionary) for p in parts)


def _has_label(parts: tuple[str, ...], dictionary: Dictionary) -> bool:
    labels = dictionary.labels(parts[0])
    return any(label.product and product_ingredients(label.product) == parts for label in labels)


def _join_other_names(mentions: list[DrugMention], text: str) -> list[DrugMention]:
    """ "Zocor (simvastatin)" names one drug."""
    joined: list[DrugMention] = []
    for mention in mentions:
        last = joined[-1] if joined else None
        is_same = last and set(map(moiety, mention.ingredients)) == set(map(moiety, last.ingredients))
        if last and is_same and _OTHER_NAME.fullmatch(text, last.end, mention.start):
            closed = replace(mention, end=mention.end + text.startswith((")", "]"), mention.end))
            named = closed if closed.brand else last
            joined[-1] = replace(_merge([last, closed], text), ingredients=named.ingredients)
        else:
            joined.append(mention)
    return joined


def _merge(run: Sequence[DrugMention], text: str) -> DrugMention:
    def first(field: str) -> str:
        return next(filter(None, (getattr(mention, field) for mention in run)), "")

    return DrugMention(
        written=text[run[0].start : run[-1].end],
        start=run[0].start,
        end=run[-1].end,
        ingredients=_all_ingredients(run),
        brand=first("brand"),
        salt=first("salt"),
        release=first("release"),
        route=first("route"),
        variant=first("variant"),
    )


def _all_ingredients(run: Sequence[DrugMention]) -> tuple[str, ...]:
    return tuple(sorted({ingredient for mention in run for ingredient in mention.ingredients}))
