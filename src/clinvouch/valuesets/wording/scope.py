"""Splitting a statement of scope into what it is about, what it includes and what it excludes."""

import re
from dataclasses import dataclass

# The four headings of VSAC, which many other authors borrow.
_HEADING = re.compile(
    r"\b(clinical focus|data element scope|(?:inclusion|exclusion)s?(?: criteria)?)\s*:", re.IGNORECASE
)
_HEADINGS = {"c": "Clinical Focus", "d": "Data Element Scope", "i": "Inclusion Criteria"}
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)\.(?:\s|$)|\n", re.IGNORECASE)
_LIST_LINE = re.compile(r"\s*\n\s*(?:[-*\u2022]|\d+[.)])\s+|(?<=[:,])\s*\n")
"""The items of a list belong to the sentence that leads into it."""
_TURN = re.compile(
    r"\b(?P<out>(?:do(?:es)?\s?n[o']t|not|never)\s+(?:includ|want|count)\w*|exclud\w+|except(?:\s+for)?|but\s+not"
    r"|other\s+than|omit\w*|leav(?:e|ing)\s+out|ignor(?:e|ing)|a(?:part|side)\s+from|besides|minus|save\s+for"
    r"|with\s+the\s+exception\s+of|rather\s+than|as\s+opposed\s+to|unless|excl|neither)\b"
    r"|(?:^|[;,])\s*(?:please\s+)?(?P<order>drop|remove|skip|avoid|disregard)\s"
    r"|(?:^|[;,(]|\s-|\bbut|\band)\s*(?P<denial>no|not|nothing|never|neither)\s|(?:^|;)\s*(?P<without>without)\s"
    r"|(?:^|;|\bbut)\s*(?:includes?|keep)\b",
    re.IGNORECASE,
)
_PASSIVE = re.compile(
    r"(?:\b(?:is|are|(?:should|must|to|can)\s+be|falls?|stays?)\s+(?:also\s+)?(?:excluded|out)\b"
    r"|\b(?:(?:is|are|do|does|should|must)\s*)?(?:not|n't)\s+(?:be\s+)?"
    r"(?:included|wanted|needed|counted|eligible|relevant|in\s+scope|of\s+interest|part\s+of"
    r"|(?:count|belong|qualify|apply)(?=\W*$|\s+here))"
    r"|\b(?:(?:is|are|(?:should|must|to)\s+be)\s+)?(?:out(?:side)?\s+(?:of\s+)?(?:the\s+)?scope"
    r"|(?:is|are|goes|go|belongs?|has|have)\s+(?:\w+\s+){0,2}(?:separate(?:ly)?|another|its\s+own|elsewhere)"
    r"|(?:excluded|omitted|left\s+out|removed|dropped|ignored)(?=\W*$|\s+(?:from|here))))",
    re.IGNORECASE,
)
_COUNTS = re.compile(
    r"^(.+?) (?:(?:also )?(?:counts?|qualif(?:y|ies)|belongs?)(?: as .*| too| here)?"
    r"|too|as well|(?:is|are|(?:should|must|to) be) (?:also )?(?:included|counted|in scope))\W*$",
    re.IGNORECASE,
)
"""Another way to say "include"."""
_LEAVE_OUT = re.compile(r"\b(?:leave|keep) (?!out)([^.;]{1,200}?) out\b", re.IGNORECASE)
_NOT_INCLUDED = re.compile(r"\b(?:(?:do(?:es)?|is|are)\s?n[o']t|not)\s+(?:includ|contain)\w*", re.IGNORECASE)
_EXCEPTION = re.compile(r"(?:\b(?:except|unless|other\s+than|but)|(?<=\w\s)not|n't)\b[^;]*", re.IGNORECASE)
"""Within an exclusion, what follows these words is wanted: "any method that is not an implant"."""
_ONLY = re.compile(
    r"(?:(?:(?:includes?|keep) )?(?:only|just)|(?:limit|restrict)(?:ed)? to) (.+)|(.+?) only\W*(?:\(.*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Scope:
    focus: tuple[str, ...]
    usage: str
    inclusions: tuple[str, ...]
    exclusions: tuple[str, ...]
    limits: tuple[str, ...]
    """What plain sentences, such as "Type 2 only", confine the set to."""
    has_headings: bool
    """Whether it is written under VSAC's headings, whose sentences describe the set at length."""
    wanted_text: str
    """The scope without what it excludes."""


def read_scope(text: str) -> Scope:
    """Read VSAC's headings or plain sentences, such as "Systolic only. Exclude rheumatic disease."."""
    lead, *rest = _HEADING.split(text)
    sections = [(heading[0].lower(), body) for heading, body in zip(rest[::2], rest[1::2], strict=True)]
    wanted: dict[str, list[str]] = {"c": [], "d": [], "i": []}
    exclusions: list[str] = []
    for heading, body in [*sections, ("c" if any(h == "i" for h, _ in sections) else "i", lead)]:
        for sentence in _SENTENCE_END.split(_LIST_LINE.sub(", ", body.strip(" (),"))):
            if heading == "e":
                exclusions.append(sentence)
            else:
                kept, left_out = split_exclusions(sentence)
                wanted[heading] += kept
                exclusions += left_out
    if not sections:
        clauses = (clause for sentence in wanted["i"] for clause in sentence.split(";"))
        wanted["i"] = [_COUNTS.sub(r"include \1", clause) for clause in clauses]
    plain = [] if sections else [" ".join(sentence.split()) for sentence in wanted["i"]]
    return Scope(
        tuple(wanted["c"]),
        " ".join(wanted["d"]),
        tuple(wanted["i"]),
        tuple(_EXCEPTION.sub("", _NOT_INCLUDED.sub("", each)) for each in exclusions),
        tuple(only[1] or only[2] for only in map(_ONLY.fullmatch, plain) if only),
        has_headings=bool(sections),
        wanted_text=" ".join(f"{_HEADINGS[key]}: {'. '.join(each)}." for key, each in wanted.items() if each),
    )


def split_exclusions(sentence: str, *, in_title: bool = False) -> tuple[list[str], list[str]]:
    """The stretches of a sentence that say what is wanted, and those that say what is not."""
    sentence = _LEAVE_OUT.sub(r"leave out \1", sentence)
    if passive := _PASSIVE.search(sentence):
        *before, subject = re.split(r"[;(]|\bbut\b", sentence[: passive.start()])
        if subject.strip():
            kept, left_out = split_exclusions(sentence[passive.end() :].partition(";")[2])
            return before + kept, [subject, *left_out]
    stretches: dict[bool, list[str]] = {False: [], True: []}
    start, excluding = 0, False
    for turn in _TURN.finditer(sentence):
        # A title such as "No fixed abode" has nothing yet to exclude from.
        if not (in_title and turn.start() == 0):
            stretches[excluding].append(sentence[start : turn.start()])
            excluding = turn.lastgroup is not None
            start = turn.end() if excluding else turn.start()
    stretches[excluding].append(sentence[start:])
    return stretches[False], stretches[True]
