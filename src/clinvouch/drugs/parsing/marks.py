"""Where a text names a group of patients: by age, weight, kidneys, liver, pregnancy or breastfeeding."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from clinvouch.drugs.conditions import Aspect, Condition
from clinvouch.text.ages import find_ages
from clinvouch.text.numbers import Range
from clinvouch.text.quantities import Quantity
from clinvouch.text.schedules import MONTH, WEEK


class Mark(NamedTuple):
    """A condition, where a text names it."""

    condition: Condition
    start: int
    end: int


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{text})", re.IGNORECASE)


_GRADES = {"normal": 0, "mild": 1, "moderate": 2, "severe": 3, "a": 1, "b": 2, "c": 3}
_GRAVE = r"end[- ]stage|advanced|decompensated|marked|serious|significant"
_GRADE = rf"(?:normal|mild|moderate|severe|{_GRAVE})(?:ly)?"
_GRADED = rf"(?P<grades>(?:{_GRADE}(?: \([^()]{{0,60}}\))?(?:,? (?:or|and|to) |, |-to-|/| ))*)"
_IMPAIRED = r"impaired|reduced|decreased|poor|bad|weak|compromised|failing|impairment of|diminished"
_IMPAIRMENT = r"impair\w+|insufficiency|dysfunction|diseases?|problems?|trouble|issues|failure|decompensation"


def _organ(own: str, other: str, names: str) -> re.Pattern[str]:
    """ "Severe renal or hepatic impairment" names both organs."""
    beside = r"(?:,? (?:or|and|and/or) |/)"
    return _pattern(
        rf"{_GRADED}(?:(?:chronic |active |acute )?(?:(?:{other}){beside})?(?:{own})(?:{beside}(?:{other}))?"
        rf" (?:function )?(?:{_IMPAIRMENT})|(?:{_IMPAIRED}|(?<=normal )) ?(?:(?:{other}){beside})?(?:{own})"
        rf"(?:{beside}(?:{other}))?(?: function)?|{names})"
    )


_KIDNEY = _organ(r"renal(?:ly)?|kidneys?", "hepatic|liver", r"ckd\b|es[rk]d\b")
_LIVER = _organ(r"hepatic(?:ally)?|liver", "renal|kidney", r"cirrho\w+")
_CKD_STAGE = re.compile(r",? ?\(?(?:stage )?G?([1-5])[ab]?\b(?! ?m[lg])", re.IGNORECASE)
_CHILD_PUGH = _pattern(
    r"child.?(?:turcotte.)?pugh,? (?:class(?:es|ification)? |score |grade )?((?:[abc]\b(?:,? or | and |, |/"
    r"| to )?)+)"
)
_CLEARANCE = _pattern(r"creatinine clearance|cr ?cl|cl ?cr|c cr|e?gfr|glomerular filtration rate")
_WEIGHT = _pattern(r"weigh|body weight")
_DIALYSIS = _pattern(r"(?:ha?emo|peritoneal )?dialysis")
_PREGNANCY = _pattern(
    r"(?P<which>(?:(?:first|second|third|1st|2nd|3rd|last|final)(?:,? (?:or|and) |, "
    r"| ))+)trimesters?(?: of pregnancy)?"
    r"|(?P<late>late pregnancy|late in pregnancy|(?:at|near) term)|(?P<early>early (?:in )?pregnancy)"
    r"|pregnan\w+\b(?! test| exposure registr| registr)|gestation\b|(?<=weeks )along\b"
    r"|expect(?:ing a (?:baby|child)|ant mother)|(?<=['\u2019a]m )expecting"
)
_BREASTFEEDING = _pattern(r"breast[- ]?f(?:eed\w*|ed)|lactat(?:ing|ion)|nursing(?! home)|(?<=to )nurse\b")
_OF_A_MOTHER = _pattern(r"pregnan|breast|lactat|nursing|milk|unborn|in utero|for a baby|conceiv|fathering")
_CLEARANCES = [Range(low=90), Range(60, 89.9), Range(30, 59.9), Range(0, 29.9)]
_CKD_CLEARANCES = [*_CLEARANCES[:3], Range(15, 29.9), Range(0, 14.9)]
_TRIMESTERS = {"fi": Range(0, 13.9), "1s": Range(0, 13.9), "se": Range(14, 27.9), "2n": Range(14, 27.9)}
_TERM = 42
_NEAR = 60
"""How many characters may lie between a measure's name and its value."""


def find_groups(text: str, quantities: Sequence[Quantity]) -> list[Mark]:
    """Each group of patients, in order. Where words and numbers name one group, the numbers stand."""
    found = [
        *(
            _mark(Aspect.AGE, text, a.start, a.end, a.years, a.in_numbers)
            for a in find_ages(text, quantities)
        ),
        *_measures(text, quantities),
        *_kidneys(text),
        *_livers(text),
        *_pregnancies(text, quantities),
        *(_mark(Aspect.DIALYSIS, text, *match.span()) for match in _DIALYSIS.finditer(text)),
        *(_mark(Aspect.BREASTFEEDING, text, *match.span()) for match in _BREASTFEEDING.finditer(text)),
    ]
    # Beside a pregnancy or breastfeeding, the baby is not the patient.
    if _OF_A_MOTHER.search(text):
        found = [
            m
            for m in found
            if m.condition.aspect is not Aspect.AGE
            or (m.condition.range.high > 2 and not text.endswith("ing a ", 0, m.start))
        ]
    marks: list[Mark] = []
    for mark in sorted(found, key=lambda mark: mark.start):
        if marks and (joined := _joined(marks[-1], mark, text)):
            marks[-1] = joined
        else:
            marks.append(mark)
    return marks


def _mark(
    aspect: Aspect, text: str, start: int, end: int, span: Range | None = None, in_numbers: bool = False
) -> Mark:
    return Mark(Condition(aspect, text[start:end], span or Range(), in_numbers=in_numbers), start, end)


def _joined(first: Mark, second: Mark, text: str) -> Mark | None:
    """One group named twice: "severe renal impairment (CrCl < 30)", "CrCl ≥ 10 and ≤ 30"."""
    ours, theirs = first.condition, second.condition
    between = text[first.end : second.start].strip().lower()
    if ours.aspect is not theirs.aspect or len(between) > 30:
        return None
    both = ours.range & theirs.range
    explains = between[:1] in ("(", "[", "") or between in ("with", "patients", "women", "women in the")
    if between in ("and", "to", "but") and ours.in_numbers and theirs.in_numbers and both.low < both.high:
        span = both
    elif explains and (both.low <= both.high or theirs.in_numbers) and not re.search(r"\bor\b|\)", between):
        span = theirs.range if theirs.in_numbers else ours.range if ours.in_numbers else both
    else:
        return None
    end = max(first.end, second.end)
    end += text[end : end + 1] in (")", "]") and between[:1] in ("(", "[")
    numbers = ours.in_numbers or theirs.in_numbers
    return Mark(replace(ours, text=text[first.start : end], range=span, in_numbers=numbers), first.start, end)


def _measures(text: str, quantities: Sequence[Quantity]) -> Iterator[Mark]:
    for aspect, name, unit in ((Aspect.CLEARANCE, _CLEARANCE, "mL/min"), (Aspect.WEIGHT, _WEIGHT, "kg")):
        names, done = list(name.finditer(text)), 0
        for quantity in quantities:
            near = [m for m in names if done <= m.start() and 0 <= quantity.start - m.end() <= _NEAR]
            # A bare number is the measure's only if nothing else stands between them.
            bare = (
                near and not quantity.unit and not re.search(r"[0-9;]", text[near[-1].end() : quantity.start])
            )
            is_change = text[max(0, quantity.start - 5) : quantity.start].endswith(
                ("lose ", "drop ", "gain ")
            )
            is_named = names or unit == "kg" or any(_kidneys(text))
            if (bare or quantity.unit == unit) and not is_change and is_named:
                start, done = near[0].start() if near else quantity.start, quantity.end
                span = quantity.range & Range(low=0)
                yield _mark(aspect, text, start, quantity.end, span, in_numbers=True)


def _grades(written: str) -> list[int]:
    written = re.sub(_GRAVE, "severe", re.sub(r"\(.*?\)", "", written.lower()))
    return [_GRADES[word] for word in re.findall(r"normal|mild|moderate|severe|\b[abc]\b", written)]


def _kidneys(text: str) -> Iterator[Mark]:
    for match in _KIDNEY.finditer(text):
        grades, end, lowered = _grades(match["grades"]), match.end(), match[0].lower()
        if stage := _CKD_STAGE.match(text, end) if re.search("ckd|disease", lowered) else None:
            span, end = _CKD_CLEARANCES[int(stage[1]) - 1], stage.end()
        elif re.search(r"end.stage|es[rk]d", lowered) and len(grades) < 2:
            span = _CKD_CLEARANCES[-1]
        elif "significant" in lowered:
            span = Range(0, _CLEARANCES[2].high)
        elif grades := grades or ([3] if "failure" in lowered else []):
            span = Range(_CLEARANCES[max(grades)].low, _CLEARANCES[min(grades)].high)
        else:
            span = Range(0, _CLEARANCES[1].high)
        yield _mark(Aspect.CLEARANCE, text, match.start(), end, span)


def _livers(text: str) -> Iterator[Mark]:
    for match in _LIVER.finditer(text):
        grades = _grades(match["grades"]) or ([3] if re.search("(?i)failure|decomp", match[0]) else [1, 3])
        yield _mark(Aspect.LIVER, text, *match.span(), Range(min(grades), max(grades)))
    for match in _CHILD_PUGH.finditer(text):
        grades = _grades(match[1])
        yield _mark(Aspect.LIVER, text, *match.span(), Range(min(grades), max(grades)))


def _pregnancies(text: str, quantities: Sequence[Quantity]) -> Iterator[Mark]:
    for match in _PREGNANCY.finditer(text):
        start, end = match.span()
        weeks = [
            quantity
            for quantity in quantities
            if quantity.scale in (WEEK, MONTH)
            and (
                re.fullmatch(r"['\u2019]?(?: of| into)? ", text[quantity.end : start] or "-")
                or re.fullmatch(r" \(?(?:at |after |from )?(?:about )?", text[end : quantity.start] or "-")
            )
        ]
        if weeks and not re.search(r"(?i)(?:first|last|final) $", text[: weeks[0].start]):
            span = weeks[0].range.scaled(1 / WEEK) & Range(0, _TERM)
            if re.match(
                r"(?i) (?:\w+ ){0,2}(?:and|or) (?:later|beyond|more)", text[max(end, weeks[0].end) :]
            ):
                span = Range(span.low, _TERM)
            opening = text[max(0, weeks[0].start - 12) : weeks[0].start].lower()
            span = (
                Range(0, span.high)
                if opening.endswith("before ")
                else Range(span.low, _TERM)
                if opening.endswith(("after ", "from ", "starting at "))
                else span
            )
            start, end = min(start, weeks[0].start), max(end, weeks[0].end)
            yield _mark(Aspect.PREGNANCY, text, start, end, span, in_numbers=True)
        elif match["which"]:
            named = [word[:2] for word in re.findall(r"\w{3,}", match["which"].lower()) if word != "and"]
            spans = [_TRIMESTERS.get(name, Range(28, _TERM)) for name in named]
            yield _mark(Aspect.PREGNANCY, text, start, end, Range(spans[0].low, spans[-1].high))
        elif match["late"] or match["early"]:
            late = Range(37 if "term" in match[0] else 28, _TERM)
            yield _mark(Aspect.PREGNANCY, text, start, end, late if match["late"] else _TRIMESTERS["fi"])
        else:
            yield _mark(Aspect.PREGNANCY, text, start, end, Range(0, _TERM))
