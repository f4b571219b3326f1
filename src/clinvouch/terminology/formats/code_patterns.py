"""Patterns such as `I50.x` and `250.x0`, and ranges such as `I60-I69`, as the codes that they stand for."""

import re
from bisect import bisect_left
from dataclasses import dataclass

from clinvouch.errors import InputError
from clinvouch.terminology.formats.known_codes import KnownCodes
from clinvouch.terminology.formats.mentions import Mention
from clinvouch.terminology.hierarchies import NESTED_SYSTEMS
from clinvouch.terminology.systems import ATC, CPT, HCPCS, ICD9CM, ICD10CM, ICD10PCS, is_icd9_procedure

ORDERED_SYSTEMS = (*NESTED_SYSTEMS, CPT, HCPCS)
"""Those in which a pattern or a range has a meaning."""

_RANGE = re.compile(r"(\w[\w.*%]*)-([\w.][\w.*%]*)")
_WILDCARD = re.compile(r"[*%?]|-$")
_AFTER_EVERY_CODE = "~"


@dataclass(frozen=True, slots=True)
class Span:
    """The codes from `first` to `last` and below, all without dots. `shape` narrows them."""

    first: str
    last: str
    shape: str = ".*"
    procedures: bool = False
    """ICD-9-CM's diagnoses and procedures differ only in where the dot is."""


def is_range(text: str) -> bool:
    return bool(_RANGE.fullmatch(text))


def is_pattern(mention: Mention, known: KnownCodes) -> bool:
    """Whether it can only be a pattern or a range. X is also a letter of real codes, such as J09.X."""
    text, system = mention.text, mention.system
    if system not in ORDERED_SYSTEMS:
        return False
    if is_range(text):
        # VSAC counts a block such as I20-I25 as a member. Typed by hand, the same text means a range.
        return not mention.name.formal or system in (CPT, HCPCS, ICD10PCS) or bool(re.search("[x*%]", text))
    if _WILDCARD.search(text):
        return True
    if "x" not in text[1:].lower():
        return False
    if system in (ICD9CM, CPT, HCPCS):
        # HCPCS has modifiers such as KX.
        return len(text) > 3
    stands_out = "x" in text[1:] and not text[0].islower()
    if system in (ICD10PCS, ATC):
        return stands_out and text.endswith("x") and text.rstrip("x") == text.rstrip("x").upper()
    if stands_out:
        return text.endswith("x") or not known.holds(system, text)
    typed = not mention.name.formal and re.fullmatch(r"\w{3}\.(\w*[xX]|[xX]\d)", text)
    return bool(typed) and not known.holds(system, text)


def read_span(mention: Mention) -> Span:
    """Of a pattern, a range, or a code with its subdivisions."""
    text, system = mention.text, mention.system
    procedures = system == ICD9CM and (mention.name.kind == "procedure" or bool(re.match(r"\d\d\.", text)))
    if found := _RANGE.fullmatch(text):
        first, last = (_wildcards(end, system).rstrip("*") for end in _completed(*found.groups()))
        if (
            not (first + last).isalnum()
            or first[: len(last)] > last
            or first[0].isalpha() != last[0].isalpha()
        ):
            raise InputError("is not a range from one code to a later one")
        if system == ICD9CM and not procedures and min(len(first), len(last)) < 3:
            raise InputError("has lost its leading zeros")
        return Span(first, last, procedures=procedures)
    pattern = _wildcards(text, system).rstrip("*")
    start = re.split(r"[*?]", pattern)[0]
    if not start or not re.fullmatch(r"[0-9A-Z*?]+", pattern):
        raise InputError("is not a pattern that starts with a code")
    return Span(start, start, pattern.replace("?", ".").replace("*", ".*") + ".*", procedures)


def _completed(first: str, last: str) -> tuple[str, str]:
    """`I60-69` and `425.4-9` leave out what the two ends share."""
    tail = re.sub(r"\d", r"\\d", re.escape(last))
    if (
        re.fullmatch(r"\.?\d\d?", last)
        and not re.match(r"\d\d(\.|$)", first)
        and re.search(f".{tail}$", first)
    ):
        return first, first[: -len(last)] + last
    return first, last


def _wildcards(text: str, system: str) -> str:
    """Without dots, with `?` for any one character and `*` for any number."""
    any_one = "[x?_]" if system in (ICD10PCS, ATC) else "[xX?_]"
    rest = re.sub(any_one, "?", text[1:].replace(".", ""))
    return (text[0] + re.sub(r"%|[?*%-]+$", "*", rest)).upper()


class Expander:
    """Finds the codes of spans in every installed release of one system."""

    def __init__(self, system: str, known: KnownCodes) -> None:
        known.require(system)
        self._system, self._known = system, known
        self._codes = sorted((code.replace(".", ""), code) for code in known.displays(system))
        self.passed_over: list[str] = []
        """Categories such as C7A that sort into a range, though the tabular list has them elsewhere."""

    def codes(self, span: Span) -> list[str]:
        start, end = (bisect_left(self._codes, (key,)) for key in (span.first, span.last + _AFTER_EVERY_CODE))
        shape, in_block = re.compile(span.shape), self._block(span)
        between = (code for key, code in self._codes[start:end] if shape.fullmatch(key))
        return sorted(in_block.union(code for code in between if code in in_block or self._fits(code, span)))

    def _block(self, span: Span) -> set[str]:
        """The tabular list's M05-M14 holds M1A too."""
        block, displays = f"{span.first}-{span.last}", self._known.displays(self._system)
        releases = (
            self._known.releases(self._system) if self._system == ICD10CM and span.first != span.last else []
        )
        return {code for r in releases if block in r for code in r.descendants(block) if code in displays}

    def _fits(self, code: str, span: Span) -> bool:
        if self._system == ICD9CM:
            return span.procedures == is_icd9_procedure(code)
        category = code[:3]
        if self._system != ICD10CM or category[2:].isdigit() or span.first == span.last:
            return True
        # A lettered category belongs to a range that names it, or that has all ten of its neighbours.
        named = category in (span.first[:3], span.last[:3])
        if named or (span.first <= f"{category[:2]}0" and span.last >= f"{category[:2]}9"):
            return True
        self.passed_over.append(category)
        return False
