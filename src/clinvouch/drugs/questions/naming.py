"""The drugs of a question. One with no label must be named as missing, and never read as some other thing."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clinvouch.drugs.language.classes import classes_in
from clinvouch.drugs.language.drug_names import name_words
from clinvouch.drugs.language.terms import FILLER, lexicon_terms, term_set
from clinvouch.drugs.mentions import Mention, Rank, find_drugs, is_everyday, unknown_names
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.claims import drug_classes

_COMMON_RANK, _RARE_RANK = 4000, 45_000
_DOSE = r"\d[\d.,]* ?(?:m?c?g|iu|units)\b"
_SEPARATOR = r"(?:[,;\n+]|\band\b)"
_LIST_ITEM = re.compile(
    rf"(?i)(?:{_SEPARATOR}|:)[ *•-]*(?:and )?([^\W\d][\w'-]*(?: (?!and\b)[^\W\d][\w'-]*){{0,2}}?)"
    rf"(?= *(?:{_SEPARATOR}|[.?]|$|{_DOSE}))"
)
_TAG_QUESTIONS = frozenset({"ok", "okay", "safe", "please", "right", "correct", "alright", "thanks"})
_OWN = r"(?: (?:my|his|her|their|some))?"
_TAKEN = re.compile(
    rf"(?i)\b(?:takes?|taking|took|add|adds|added|adding|interacts? with|(?:along|together) with"
    rf"|(?:am|is|are|'m|'s|also|while|already|been|patient|pt) on){_OWN} \Z"
)
_BESIDE = re.compile(
    rf"(?i)\b(?:with|on|start|started|starting|give|use|instead of|switch\w* (?:from|to)){_OWN} \Z"
)
_PATIENT_WITH = re.compile(
    r"(?i)\b(?:patients?|pts?|someone|people|person|adults?|child|children|m[ae]n|wom[ae]n|old"
    r"|diagnosed) with \Z"
)
_JOINED = re.compile(rf"(?i)(?: {_DOSE})?(?:,|,? (?:and|plus|\+)|(?: \w+){{0,3}} with){_OWN} |\n")
_CLASS_WORDS = r"([\w-]+(?: (?:channel |pump |receptor )?(?:blocker|inhibitor|antagonist))?)"
_CLASS_BEFORE = re.compile(rf"(?i)\b(?:the|my|his|her) {_CLASS_WORDS} \Z")
_CLASS_AFTER = re.compile(rf"(?i)(?:, | \()an? {_CLASS_WORDS}(?:\)|,(?! (?:and|or)\b))")
_CONDITION = re.compile(
    r"(?i)\w*(?:itis|osis|emia|oma|pathy|algia|ism|uria|penia|asis)\b|\w+(?:'s|-)"
    r"|\w+ (?:disease|syndrome|disorder|deficiency|infection|anemia|lymphoma|palsy|test|level|block)"
)


def named_drugs(text: str, shelf: Shelf) -> list[Mention]:
    """The drugs that are recognised, and the words that stand where only a drug would, in order."""
    rank = shelf.nli.word_rank
    known = find_drugs(text, shelf.store, rank)
    known = [_with_class(_with_alias(drug, text, known, rank), text, shelf) for drug in known]
    if not known:
        return unknown_names(text, rank)[:1]
    drugs = _merged(known, list(_strangers(text, known, rank)))
    return _merged(drugs, list(_list_items(text, drugs, rank)))


def dose_spans(mention: Mention, text: str) -> Iterator[tuple[int, int]]:
    """Where a dose is written beside a name: "80 mg of simvastatin", "simvastatin 80 mg"."""
    if before := re.search(rf"(?i){_DOSE} of \Z", text[: mention.start]):
        yield before.span()
    if after := re.compile(rf"(?i) {_DOSE}").match(text, mention.end):
        yield after.span()


def _with_alias(drug: Mention, text: str, known: Sequence[Mention], rank: Rank) -> Mention:
    """A brand that is not stored, with its generic name beside it in brackets, is that same drug."""
    pairs = re.finditer(r"\b(\w+) \((\w+)\)", text)
    pair = next((pair for pair in pairs if (drug.start, drug.end) in (pair.span(1), pair.span(2))), None)
    if pair is None or sum(pair.start() <= other.start < pair.end() for other in known) > 1:
        return drug
    alias = pair[2] if pair.start() == drug.start else pair[1]
    if not alias.istitle() or _is_familiar(alias, rank, opening=True):
        return drug
    return replace(drug, start=pair.start(), end=pair.end())


def _with_class(drug: Mention, text: str, shelf: Shelf) -> Mention:
    """In "the statin X" and "X, a statin," the class is that same drug, and not a second one."""

    def is_own(words: str) -> bool:
        return bool(classes_in(words) & drug_classes(drug, shelf))

    if (before := _CLASS_BEFORE.search(text, 0, drug.start)) and is_own(before[1]):
        return replace(drug, start=before.start())
    if (after := _CLASS_AFTER.match(text, drug.end)) and is_own(after[1]):
        return replace(drug, end=after.end())
    return drug


def _merged(drugs: Sequence[Mention], others: Sequence[Mention]) -> list[Mention]:
    apart = [one for one in others if not any(d.start < one.end and one.start < d.end for d in drugs)]
    return sorted([*drugs, *apart], key=lambda mention: mention.start)


def _strangers(text: str, known: Sequence[Mention], rank: Rank) -> Iterator[Mention]:
    """Unfamiliar words that are taken, or used with a known drug. Most are brands that are not stored."""
    for word in re.finditer(r"\b[A-Za-z][a-z]{3,}\b", text):
        capital, before = word[0][0].isupper(), text[: word.start()]
        opening = not re.search(r"\w,? $", before)
        if _is_familiar(word[0], rank, opening=opening) or _CONDITION.match(text, word.start()):
            continue
        joined = any(
            _JOINED.fullmatch(text, word.end(), drug.start) or _JOINED.fullmatch(text, drug.end, word.start())
            for drug in known
        )
        beside = joined or (_BESIDE.search(before) and not _PATIENT_WITH.search(before))
        if _TAKEN.search(before) or (beside and (capital or "together" in text)):
            yield Mention(word[0], *word.span(), word[0].lower())


def _is_familiar(word: str, rank: Rank, *, opening: bool) -> bool:
    """A capital marks a name, unless it opens a sentence."""
    commonest = min(rank(form) or math.inf for form in (word, word.lower()))
    limit = _COMMON_RANK if word[0].isupper() and not opening else _RARE_RANK
    return commonest < limit or term_set(word) <= lexicon_terms() or bool(classes_in(word))


def _list_items(text: str, drugs: Sequence[Mention], rank: Rank) -> Iterator[Mention]:
    """The items of a medication list, which may be everyday words, as "fish oil" is."""
    opened = len(drugs) > 1 or ":" in text[: drugs[0].start]
    if not opened or len(re.findall(_SEPARATOR, text[drugs[0].start : drugs[-1].end + 40])) < 2:
        return
    for item in _LIST_ITEM.finditer(text):
        words = name_words(item[1])
        familiar = term_set(item[1]) <= lexicon_terms() and all(is_everyday(word, rank) for word in words)
        if words[0] not in FILLER | _TAG_QUESTIONS and not familiar:
            yield Mention(item[1], *item.span(1), item[1].lower())
