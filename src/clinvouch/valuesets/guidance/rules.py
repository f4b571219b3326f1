"""A question as a rule over traits: its id, the codes that it covers, and its words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote_plus, unquote_plus

from clinvouch.errors import InputError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.systems import system_label

FOUND, RULED_OUT = "origin:found", "origin:ruled-out"

FUNCTION_WORDS = frozenset(
    ["a", "an", "and", "as", "at", "by", "due", "for", "in", "of", "on", "or", "the", "to"]
)

_TRAIT = re.compile(r"(?:under|kind|code):.+:.+|(?:says|qualified|system):.+|origin:(?:found|ruled-out)")
_KINDS = {
    "initial": "initial encounters",
    "subsequent": "subsequent encounters",
    "sequela": "sequela encounters",
    "ingredient": "bare ingredients",
    "brand": "bare brand names",
    "branded": "branded products",
    "combination": "combination products",
    "component": "ingredients with a strength but no form",
    "form": "dose forms with no strength",
    "group": "dose form groups",
    "drug": "products with a strength and a form",
    "pack": "packs",
    "panel": "panels",
}
_LONGEST_PHRASE = 6
_NO_BRACKETS = str.maketrans(",()[]", "     ")


@dataclass(frozen=True, slots=True)
class Rule:
    """The codes that have all of `having` and none of `lacking`."""

    having: tuple[str, ...]
    lacking: tuple[str, ...] = ()

    @classmethod
    def parse(cls, id: str) -> "Rule":
        parts = id.split("&")
        having = tuple(unquote_plus(part) for part in parts if not part.startswith("!"))
        lacking = tuple(unquote_plus(part[1:]) for part in parts if part.startswith("!"))
        if not having or len(parts) > 4 or not all(map(_TRAIT.fullmatch, (*having, *lacking))):
            raise InputError(
                f"{id[:200]!r} is not the id of a question. Copy one from a draft's `questions`."
            )
        return cls(having, lacking)

    @property
    def id(self) -> str:
        having, lacking = (
            [quote_plus(trait, ":/") for trait in sorted(t)] for t in (self.having, self.lacking)
        )
        return "&".join([*having, *(f"!{trait}" for trait in lacking)])

    @property
    def sole_branch(self) -> str | None:
        """The code of the branch, if the rule names one and nothing else."""
        is_branch = len(self.having) == 1 and not self.lacking and self.having[0].startswith("under:")
        return self.having[0].rpartition(":")[2] if is_branch else None


def own_trait(code: Code) -> str:
    return f"code:{system_label(code.system)}:{code.code}"


def question_text(
    rule: Rule, codes: Sequence[Code], names: Mapping[str, str], *, is_rest: bool, is_whole: bool
) -> str:
    """`names` has the displays of branches. `is_rest` says that some of the rule's codes are settled, and
    `is_whole` that the rule is a branch of which the pool lacks no code."""
    having = _by_sort(rule.having)
    conditions = [f"under {_branch(trait, names)}" for trait in having["under"]]
    conditions += [f"outside {_branch(trait, names)}" for trait in _by_sort(rule.lacking)["under"]]
    if phrases := [_longest_shared(_value(trait), codes) for trait in having["says"]]:
        conditions.append("that mention " + " and ".join(f"“{phrase}”" for phrase in dict.fromkeys(phrases)))
    conditions += [_absence(trait) for trait in rule.lacking if not trait.startswith("under:")]

    if len(codes) == 1:
        subject = f"{codes[0].code} {codes[0].display}"
    elif is_whole:
        subject = f"{'the rest' if is_rest else 'all'} of {_branch(having['under'][0], names)}"
    else:
        found = "newly found " * (FOUND in rule.having)
        noun = _noun(having, "candidates" if rule.sole_branch else "codes")
        subject = " ".join([f"the {'other ' * is_rest}{found}{noun}", *conditions]).replace(" , ", ", ")
    return f"Include {subject}{', although the request rules that out' * (RULED_OUT in rule.having)}?"


def _by_sort(traits: Sequence[str]) -> dict[str, list[str]]:
    return {
        sort: [t for t in traits if t.startswith(f"{sort}:")]
        for sort in ("under", "kind", "qualified", "says", "system")
    }


def _value(trait: str) -> str:
    return trait.partition(":")[2]


def _noun(having: Mapping[str, Sequence[str]], noun: str) -> str:
    system = "".join(f"{_value(trait)} " for trait in having["system"])
    qualifiers = "".join(f"“{_value(trait)}” " for trait in having["qualified"])
    return qualifiers + system + (" that are ".join(map(_kind, having["kind"])) or noun)


def _kind(trait: str) -> str:
    system, _, kind = _value(trait).rpartition(":")
    return _KINDS.get(kind) or f"{system} “{kind}” codes"


def _absence(trait: str) -> str:
    if trait.startswith("says:"):
        return f"without the word{'s' * (' ' in trait)} “{_value(trait)}”"
    return f", apart from {_kind(trait) if trait.startswith('kind:') else f'“{_value(trait)}”'}"


def _branch(trait: str, names: Mapping[str, str]) -> str:
    system, _, code = _value(trait).rpartition(":")
    if trait not in names:
        return f"{system} {code}*"
    # The display of a block or chapter ends with its range already.
    return f"{code} {names[trait].removesuffix(f' ({code})')}"


def _longest_shared(words: str, codes: Sequence[Code]) -> str:
    """The words with those around them that every display has too: "type 2 diabetes" for "2"."""
    displays = [f" {' '.join(code.display.lower().translate(_NO_BRACKETS).split())} " for code in codes]
    before, found, after = min(displays, key=len).partition(f" {words} ")
    if not found:
        return words
    phrase = words.split()

    def is_shared(longer: list[str]) -> bool:
        return len(longer) <= _LONGEST_PHRASE and all(f" {' '.join(longer)} " in each for each in displays)

    for word in after.split():
        if not is_shared([*phrase, word]):
            break
        phrase.append(word)
    for word in reversed(before.split()):
        if not is_shared([word, *phrase]):
            break
        phrase.insert(0, word)
    for end in (0, -1):
        while phrase[end] in FUNCTION_WORDS and len(phrase) > len(words.split()):
            del phrase[end]
    return " ".join(phrase)
