"""The patient, from the phrases of a note."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from clinvouch.drugs.conditions import Aspect, Condition, Patient
from clinvouch.drugs.medications.diagnoses import implied_conditions, result
from clinvouch.drugs.medications.note import Note, Phrase
from clinvouch.drugs.medications.results import PatientSummary
from clinvouch.drugs.medications.wordings import pattern
from clinvouch.drugs.parsing.parsed import ParsedText, Parser, positions
from clinvouch.text.lexicon import term_set
from clinvouch.text.numbers import Range

_GROUPS = (
    Aspect.AGE,
    Aspect.WEIGHT,
    Aspect.CLEARANCE,
    Aspect.DIALYSIS,
    Aspect.LIVER,
    Aspect.PREGNANCY,
    Aspect.BREASTFEEDING,
)
_PASSING = (Aspect.PREGNANCY, Aspect.BREASTFEEDING, Aspect.DIALYSIS)
"""These may have been so, or be planned, without being so now."""
_NOT_NOW = re.compile(
    r"(?i)\b(?:plan\w*|trying|wants?|hop\w+|consider\w+|could|may|test|negative|potential|ectopic|loss)\b"
)
_SHORTHAND = [
    (re.compile(r"(?i)\b(male|female|man|woman|[MF]),? (\d{1,3})\b(?! ?(?:kg|lb|y))"), r"\2 year old \1"),
    (re.compile(r"(?i)\b(\d{1,3}) ?(?:y\.?/?o\.?|yrs?|y)[ -]?(?=[MF]\b|male|female|$)"), r"\1 year old "),
    (
        re.compile(r"(?i)\b(?:G\d ?P\d+,? (?:at )?|GA |EGA )(\d{1,2}) ?w(?:ks?|eeks?)?(?: ?\dd)?\b"),
        r"\1 weeks pregnant",
    ),
    (re.compile(r"\b(?:HD|iHD|CRRT|CAPD)\b"), "dialysis"),
    (re.compile(r"(?i)\bCKD ?(\d)"), r"CKD \1"),
]
_BORN = re.compile(r"(?i)\b(?:dob|born|date of birth)\W+(?:(\d{4})-(\d\d?)-(\d\d?)|(\d\d?)/(\d\d?)/(\d{4}))")
_CREATININE = "scr, s.cr, cr, creat, creatinine, serum creatinine"
_MICROMOLES = 88.4
"""Of creatinine in a litre, for each mg/dL."""


@dataclass(frozen=True, slots=True)
class Profile:
    patient: Patient
    family: Patient
    summary: PatientSummary


def read_profile(note: Note, parser: Parser) -> Profile:
    phrases = [(phrase, parser(_spelled_out(phrase.text))) for phrase in _rejoined(note.phrases)]
    own = [parsed for phrase, parsed in phrases if not (phrase.denied or phrase.of_family)]
    absent = [parsed for phrase, parsed in phrases if phrase.denied and not phrase.of_family]
    relatives = [parsed for phrase, parsed in phrases if phrase.of_family and not phrase.denied]
    groups, sex = _groups(own), _sex(own)
    if (age := _number(groups, Aspect.AGE)) is not None and age >= 2:
        groups[Aspect.AGE] = replace(groups[Aspect.AGE], text=f"age {age:g}")
    if estimate := _estimated_clearance(own, groups, sex):
        groups[Aspect.CLEARANCE] = estimate
    allergies = [
        Condition(Aspect.ALLERGY, f"allergy to {a.written}", names=a.names) for a in note.allergens if a.names
    ]
    # One who had angioedema from a drug has a history of angioedema.
    reactions = [
        parser("angioedema") for allergen in note.allergens if "angioedema" in allergen.written.lower()
    ]
    habits = [
        mark.condition for parsed in own for mark in parsed.marks if mark.condition.names == {"alcohol"}
    ]
    reactions += [parser(f"{a.written.partition(' (')[0]} allergy") for a in note.allergens if not a.names]
    denied = tuple(condition for parsed in absent for condition in parsed.patient.conditions)
    present = (*groups.values(), *allergies, *habits, *_diagnoses([*own, *reactions]))
    present += _unprotected(absent, groups, sex)
    summary = replace(
        _summary(groups),
        sex=sex,
        allergies=tuple(dict.fromkeys(allergen.written for allergen in note.allergens)),
        conditions=_texts(parsed for parsed in own if _says_more(parsed)),
        family=_texts(relatives),
        ruled_out=_texts(absent),
    )
    inherited = (replace(each, names=each.names | term_set("family")) for each in _diagnoses(relatives))
    return Profile(Patient(present, denied), Patient(tuple(inherited)), summary)


def _unprotected(
    absent: Sequence[ParsedText], groups: dict[Aspect, Condition], sex: str
) -> tuple[Condition, ...]:
    """A label's "women of childbearing potential who are not using effective contraception"."""
    age = _number(groups, Aspect.AGE)
    uses_none = any(term_set("contraception") <= parsed.stems for parsed in absent)
    if not uses_none or sex == "male" or (age is not None and not 12 <= age <= 55):
        return ()
    terms = term_set("childbearing reproductive contraception")
    return (Condition(Aspect.OTHER, "no contraception", names=terms),)


def _rejoined(phrases: Sequence[Phrase]) -> list[Phrase]:
    """A value that a comma or a table's cell parted from its name: "Male, 62"."""
    joined: list[Phrase] = []
    for phrase in phrases:
        last = joined[-1].text if joined else ""
        is_value = re.fullmatch(r"(?i)[\d.]+(?: ?[%a-zµ]+/[\w/.]+)?|stage \w+.*", phrase.text)
        if last and is_value and not re.search(r"\d", last):
            joined[-1] = replace(joined[-1], text=f"{last} {phrase.text}")
        else:
            joined.append(phrase)
    return joined


def _spelled_out(text: str) -> str:
    for shorthand, words in _SHORTHAND:
        text = shorthand.sub(words, text)
    return _BORN.sub(_age_since, text)


def _age_since(born: re.Match[str]) -> str:
    year, month, day = map(int, born.group(1, 2, 3) if born[1] else born.group(6, 4, 5))
    today = date.today()
    months = (today.year - year) * 12 + today.month - month - (today.day < day)
    return f"{months // 12} year old" if months >= 24 else f"{max(months, 0)} month old"


def _groups(phrases: Sequence[ParsedText]) -> dict[Aspect, Condition]:
    """One condition of each aspect: numbers before words, and the narrower before the wider."""
    found: dict[Aspect, list[Condition]] = {}
    for parsed in phrases:
        is_not_now = pattern("past").search(parsed.text) or _NOT_NOW.search(parsed.text)
        for condition in (mark.condition for mark in parsed.marks):
            if condition.aspect in _GROUPS and not (is_not_now and condition.aspect in _PASSING):
                found.setdefault(condition.aspect, []).append(condition)

    def precision(condition: Condition) -> tuple[bool, float, float]:
        width = min(condition.range.high, 200) - max(condition.range.low, 0)
        # Of two clearances the lower is the safer to go by. Of two ages, the first is the patient's.
        return (
            not condition.in_numbers,
            width,
            condition.range.low if condition.aspect is Aspect.CLEARANCE else 0,
        )

    return {aspect: min(conditions, key=precision) for aspect, conditions in found.items()}


def _sex(phrases: Sequence[ParsedText]) -> str:
    text = re.sub(
        r"\bMS\b|\bMR\b|\bHE\b|/m\b|°F|\d\.\d+ ?[mF]\b", "", "; ".join(parsed.text for parsed in phrases)
    )
    found = {sex: match.start() for sex in ("female", "male") if (match := pattern(sex).search(text))}
    return min(found, key=found.__getitem__, default="")


def _estimated_clearance(
    phrases: Sequence[ParsedText], groups: dict[Aspect, Condition], sex: str
) -> Condition | None:
    """From an adult's creatinine: by Cockcroft and Gault, as labels do, or with no weight by CKD-EPI 2021."""
    creatinine = next(filter(None, (result(parsed.text, _CREATININE) for parsed in phrases)), None)
    age, weight, stated = (
        _number(groups, aspect) for aspect in (Aspect.AGE, Aspect.WEIGHT, Aspect.CLEARANCE)
    )
    if not (creatinine and age and sex) or age < 18 or stated is not None or Aspect.DIALYSIS in groups:
        return None
    creatinine, is_female = creatinine / _MICROMOLES if creatinine > 25 else creatinine, sex == "female"
    if weight:
        name, value = "CrCl", (140 - age) * weight / (72 * creatinine) * (0.85 if is_female else 1)
    else:
        ratio = creatinine / (0.7 if is_female else 0.9)
        power = -1.2 if ratio > 1 else -0.241 if is_female else -0.302
        name, value = "eGFR", 142 * ratio**power * 0.9938**age * (1.012 if is_female else 1)
    text = f"{name} {round(value)}, estimated from a creatinine of {creatinine:.2g}"
    return Condition(Aspect.CLEARANCE, text, Range.exactly(round(value)), in_numbers=True)


def _diagnoses(phrases: Sequence[ParsedText]) -> Iterator[Condition]:
    for parsed in phrases:
        if _says_more(parsed) or any(mark.condition.aspect is Aspect.LIVER for mark in parsed.marks):
            stated = [each for each in parsed.patient.conditions if each.aspect is Aspect.OTHER]
            text = _diagnosis_alone(parsed)
            yield from (replace(each, text=text) for each in (*stated, *implied_conditions(parsed.text)))


def _says_more(parsed: ParsedText) -> bool:
    """Whether a phrase holds anything but the age, sex and the like, and idle words."""
    typed = positions(mark for mark in parsed.marks if mark.condition.aspect in _GROUPS)
    rest = "".join(" " if at in typed else character for at, character in enumerate(parsed.text))
    for name in ("chatter", "female", "male", "no allergy"):
        rest = pattern(name).sub(" ", rest)
    return bool(parsed.parser(rest).all_terms) or bool(re.search(r"\b[A-Z]{2,}\b|[A-Za-z] \d", rest))


def _summary(groups: dict[Aspect, Condition]) -> PatientSummary:
    def text(*aspects: Aspect) -> str:
        return ", ".join(groups[aspect].text for aspect in aspects if aspect in groups)

    return PatientSummary(
        age=_number(groups, Aspect.AGE),
        weight=_number(groups, Aspect.WEIGHT),
        kidneys=text(Aspect.CLEARANCE, Aspect.DIALYSIS),
        liver=text(Aspect.LIVER),
        pregnancy=text(Aspect.PREGNANCY),
        breastfeeding=Aspect.BREASTFEEDING in groups,
    )


def _number(groups: dict[Aspect, Condition], aspect: Aspect) -> float | None:
    condition = groups.get(aspect)
    return round(condition.range.low, 2) if condition and condition.range.is_point else None


def _texts(phrases: Iterator[ParsedText] | Sequence[ParsedText]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_diagnosis_alone, phrases)))


def _diagnosis_alone(parsed: ParsedText) -> str:
    """ "67 yo M with T2DM" is shown as "T2DM", since the age and sex are shown apart."""
    before, found, after = parsed.text.partition(" with ")
    return after if found and not _says_more(parsed.parser(before)) else parsed.text
