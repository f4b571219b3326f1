"""From "in patients over 60, or with asthma or gout who take a nitrate" to alternatives of conditions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice, pairwise, product

from clinvouch.drugs.conditions import MEASURED, TAKEN, Aspect, Condition, Criteria
from clinvouch.drugs.parsing.marks import Mark
from clinvouch.drugs.parsing.parsed import ParsedText, Spanned, positions
from clinvouch.drugs.parsing.words import listed
from clinvouch.text.lexicon import Term, term_set
from clinvouch.text.negation import Span
from clinvouch.text.numbers import Range, to_number
from clinvouch.text.tokens import Token, word_set

_OR = word_set(", ; ( ) [ ] or and nor including such like eg e g")
_AND = word_set(
    ": with who whose when if in during for following after while taking receiving using on weighing"
)
_PEOPLE = word_set("patients patient those people persons individuals women men anyone subjects")
_OPENS_ALTERNATIVE = _PEOPLE | word_set("in for during if when")
_REPEATED = word_set("on with in during")
_SIZES = (Aspect.AGE, Aspect.WEIGHT)
_ADJECTIVE_ENDINGS = ("ic", "al", "ary", "ive", "ous", "ar", "nd", "ory")
_SAYS_NOTHING = re.compile(
    r"\([A-Z][A-Z0-9-]{1,7}s?\)|(?<=the following )[a-z]+(?= ?:)"
    r"|\bwith or without [\w -]+|(?<=patients), including the elderly"
    r"|\b(?:[Aa]lone|single agent|monotherapy),? or (?:in combination )?with [\w-]+(?: and [\w-]+)?"
    r"|\bsee [A-Z][a-zA-Z ,]*|, either (?:in|as|by) [^,]+,"
    r"|(?<=[a-z] )\([a-z-]+\)(?= (?!or |and |with |in |who |is |are )[a-z])"
    r"|(?:(?<=drugs )|(?<=medicines )|(?<=medications ))for [a-z -]+(?= \(|,? such as)"
)
"""Initials or a word in brackets say again what stands before them, and "the following circumstances" what
comes after. In "drugs for angina (nitrates)", the angina is no condition."""
_LEFT_OVER = re.compile(r"^(?:as|to|have|are|were|\.) ")
"""Of "such as" or "who have", before a condition's own words."""
_ONLY_DESCRIBES = re.compile(r"(?i)\w+(?:emic|iac|ign|ignant|ive|ous|ular|onic)")
_OWN_OR_INHERITED = re.compile(r"(?i)\b(?:personal|patient) (?:history )?(?:and/)?or (?:a )?family\b")
_MOST_ALTERNATIVES = 96
_MOST_CONDITIONS = 4


@dataclass
class _Item:
    """One of the things that a list offers."""

    marks: list[Mark] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    start: int = 0
    end: int = 0
    is_example: bool = False


def read_criteria(parsed: ParsedText, spans: Sequence[Spanned], terms: Sequence[Term]) -> Criteria:
    """The conditions within `spans`: the typed ones, and those that `terms` put in words.

    Phrases such as "with ..." and "who ..." must all hold, and each may list alternatives.
    """
    inside = positions(spans) - positions(
        Span(*match.span()) for match in _SAYS_NOTHING.finditer(parsed.text)
    )
    tokens = [token for token in parsed.tokens if token.start in inside]
    alternatives: list[tuple[Condition, ...]] = []
    for phrases in _alternatives(parsed, tokens, terms):
        choices = [found for items in phrases if (found := _choices(parsed, items))]
        if choices and (needed := _needed(tokens)) > 1:
            choices[-1] = [sum(chosen, ()) for chosen in combinations(choices[-1], needed)] or choices[-1]
        each_way = islice(product(*choices), _MOST_ALTERNATIVES) if choices else ()
        alternatives += (_one_of_each_measure(sum(chosen, ())) for chosen in each_way)
    # What takes so many phrases to say is a paragraph that lost its bullets.
    return tuple(each for each in dict.fromkeys(alternatives) if 0 < len(each) <= _MOST_CONDITIONS)


def narrowed(outer: Criteria, inner: Criteria) -> Criteria:
    """Both together, as of a heading and a sentence under it. The inner has the last word on its aspects."""
    if not (outer and inner):
        return outer or inner
    said = {condition.aspect for conditions in inner for condition in conditions}
    said |= set(TAKEN) if said & set(TAKEN) else set()
    rest = {tuple(c for c in conditions if c.aspect not in said): None for conditions in outer}
    pairs = product([()] if () in rest else rest, inner)
    return tuple(ours + theirs for ours, theirs in islice(pairs, _MOST_ALTERNATIVES))


def _one_of_each_measure(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """After a first range of a measure, a second belongs to a remark, unless the two make one range.

    No label asks for two allergies at once.
    """
    kept: list[Condition] = []
    for each in dict.fromkeys(conditions):
        if each.aspect is Aspect.ALLERGY and any(c.aspect is Aspect.ALLERGY for c in kept):
            continue
        earlier = [c.range for c in kept if c.aspect is each.aspect and c.aspect in MEASURED and c.in_numbers]
        if not earlier or (earlier[0].low < each.range.high < earlier[0].high == Range().high):
            kept.append(each)
    return tuple(kept)


def _needed(tokens: Sequence[Token]) -> int:
    """Two, for "at least two of the following"."""
    words = [token.text for token in tokens]
    for at, word in enumerate(words):
        if word in ("2", "3", "two", "three") and " ".join(words[at + 1 : at + 6]).count("of the following"):
            return int(to_number(word))
    return 1


def _alternatives(
    parsed: ParsedText, tokens: Sequence[Token], terms: Sequence[Term]
) -> list[list[list[_Item]]]:
    """Alternatives, each of phrases, each of items."""
    found: list[list[list[_Item]]] = [[[_Item()]]]
    typed = positions([*parsed.marks, *parsed.quantities])
    depth, is_example, opener = 0, False, ""
    for at, token in enumerate(tokens):
        phrases, item = found[-1], found[-1][-1][-1]
        if token.start in typed or (token.text not in _OR and token.text not in _AND):
            here = (mark for mark in parsed.marks if mark.start <= token.start < mark.end)
            item.marks += [mark for mark in here if mark not in item.marks and not parsed.is_denied(mark)]
            item.terms += [term for term in terms if term.start == token.start and not parsed.is_denied(term)]
            item.start, item.end = item.start if item.end else token.start, token.end
            continue
        depth += (token.text in "([") - (token.text in ")]")
        is_example = (
            depth > 0 or token.text in ("such", "like") or (is_example and token.text in (",", "or", "and"))
        )
        # In "on pregnant women, on infants, or on newborns", each repeat of the word opens another case.
        if depth <= 0 and token.text == opener and tokens[at - 1].text in (",", "or") and _is_said(phrases):
            found.append([[_Item()]])
            continue
        opener = token.text if token.text in _REPEATED and not _is_said(phrases) else opener
        if (
            token.text in _AND
            and at
            and tokens[at - 1].text in ("or", "and", "and/or")
            and not (item.marks or item.terms)
        ):
            continue
        if token.text in _AND or (token.text == "and" and _both_hold(parsed, item, token)):
            phrases[-1].append(_Item(is_example=True)) if depth > 0 else phrases.append([_Item()])
        elif depth <= 0 and token.text not in ")]" and _opens_alternative(tokens[at : at + 3], phrases):
            found.append([[_Item()]])
        else:
            phrases[-1].append(_Item(is_example=is_example))
    return found


def _is_said(phrases: list[list[_Item]]) -> bool:
    return any(item.marks or item.terms for items in phrases for item in items)


def _opens_alternative(tokens: Sequence[Token], phrases: list[list[_Item]]) -> bool:
    word, following, then, *_ = [*(token.text for token in tokens), "", ""]
    said = _is_said(phrases)
    if word == ",":
        return said and (following in _PEOPLE or (following == "in" and then in _PEOPLE))
    following = then if following == "other" and then in _PEOPLE else following
    opens = following in _OPENS_ALTERNATIVE or (word == "or" and following in ("with", "who", "have"))
    return said and opens and word in ("or", "and", ";")


def _both_hold(parsed: ParsedText, item: _Item, link: Token) -> bool:
    """ "Over 6 years and under 30 kg" is one group, and "children and pregnant women" two."""
    following = next((mark for mark in parsed.marks if mark.start >= link.end), None)
    if not (item.marks and following and following.start - link.end < 16):
        return False
    ours, theirs = item.marks[-1].condition, following.condition
    sized = ours.aspect in _SIZES and theirs.aspect in MEASURED and theirs.in_numbers
    return ours.aspect is not theirs.aspect and sized


def _choices(parsed: ParsedText, items: list[_Item]) -> list[tuple[Condition, ...]]:
    choices: list[tuple[Condition, ...]] = []
    has_drugs, including = False, parsed.text.find("including", items[0].end, items[-1].start)
    degrees: frozenset[str] = frozenset()
    _share_heads(parsed, items)
    for at, item in enumerate(items):
        # "Strong inhibitors (some macrolides)" does not speak of every macrolide.
        has_examples = items[at + 1 :][:1] and parsed.text.startswith(" (e.g", item.end)
        is_example = has_drugs and (item.is_example or (0 <= including < item.start and has_examples))
        marks = [m for m in item.marks if not (is_example and m.condition.aspect is Aspect.DRUG_CLASS)]
        has_drugs = has_drugs or any(mark.condition.aspect in (*TAKEN, Aspect.ALLERGY) for mark in item.marks)
        stems = frozenset(term.stem for term in item.terms)
        is_allergy = stems - listed("trigger filler") - listed("degree") == term_set("hypersensitivity")
        has_drugs = has_drugs or is_allergy
        # Of "asthma or other allergic reactions after aspirin", the allergy alone is enough.
        choices += [()] if is_allergy and choices and not (item.is_example or item.marks) else []
        # In "active bleeding, such as an ulcer", the ulcer is active too.
        degrees = degrees if item.is_example else stems & listed("degree")
        # In "second- or third-degree block", either degree will do.
        earlier = frozenset(term.stem for term in items[at - 1].terms) if at else frozenset()
        degrees |= earlier if degrees and earlier <= listed("degree") else frozenset()
        if marks:
            choices += _typed(marks)
        elif item.terms and not item.marks and not (item.is_example and has_drugs):
            choices += _worded(parsed, item, items[at + 1 :], degrees)
    return choices


def _share_heads(parsed: ParsedText, items: list[_Item]) -> None:
    """In "bleeding of the gastrointestinal or respiratory tract", the respiratory tract bleeds too."""
    head: list[Term] = []
    for item in (item for item in items if item.terms):
        text, shared = parsed.text[item.start : item.end], head
        of = item.start + text.rfind(" of ")
        head = [term for term in item.terms if term.start < of] or head
        head = head if text.endswith(_ADJECTIVE_ENDINGS) else []
        item.terms = [*shared, *item.terms]


def _typed(marks: list[Mark]) -> Iterator[tuple[Condition, ...]]:
    """Marks side by side hold together, as in "pregnant adolescents", unless they are of one sort."""
    sorts: dict[object, list[Condition]] = {}
    for mark in marks:
        aspect = mark.condition.aspect
        sort = TAKEN if aspect in TAKEN else "organ" if aspect in (Aspect.CLEARANCE, Aspect.LIVER) else aspect
        sorts.setdefault(sort, []).append(mark.condition)
    yield from product(*sorts.values())


def _worded(
    parsed: ParsedText, item: _Item, later: list[_Item], degrees: frozenset[str]
) -> Iterator[tuple[Condition, ...]]:
    stems = {term.stem for term in item.terms} - listed("trigger filler")
    stems = {stem for stem in stems if len(stem) > 1 or len(stems) > 1}
    if _OWN_OR_INHERITED.search(parsed.text):
        stems -= term_set("personal family")
    # In "low sodium", the direction is part of the finding.
    stems |= {
        a.stem
        for a, b in pairwise(item.terms)
        if a.stem in term_set("increase decrease") and b.stem in stems and b.start - a.end < 2
    }
    text = _LEFT_OVER.sub("", parsed.text[item.start : item.end]).rstrip(".")
    if len(item.terms) == 1 and text.endswith(_ADJECTIVE_ENDINGS):
        # In "hereditary or idiopathic angioedema", the noun serves both.
        noun = next((other.terms[-1] for other in later if len(other.terms) > 1), None)
        if noun and stems - listed("degree"):
            stems, text = stems | {noun.stem}, f"{text} {parsed.text[noun.start : noun.end]}"
    names = frozenset(stems - listed("degree"))
    bounds = [q for q in parsed.quantities if item.start <= q.start < item.end and len(q.range.ends) == 1]
    bounds = [q for q in bounds if not q.range.is_point and (names or q.range.high == Range().high)]
    if not bounds and len(names) == 1 and _ONLY_DESCRIBES.fullmatch(text):
        return
    if (names and not names <= term_set("hypersensitivity")) or bounds:
        span, unit = (bounds[0].range, bounds[0].unit) if bounds else (Range(), "")
        yield (
            Condition(
                Aspect.OTHER, text, span, names, frozenset(stems - names) | degrees, unit, bool(bounds)
            ),
        )
