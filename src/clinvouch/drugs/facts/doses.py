"""Reading a label's doses, each with the use and the patients that it is for."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from clinvouch.drugs.conditions import Aspect, Condition, Criteria
from clinvouch.drugs.documents import Kind, Topic
from clinvouch.drugs.facts.clauses import is_an_item
from clinvouch.drugs.facts.model import Dose, Use
from clinvouch.drugs.facts.uses import find_use
from clinvouch.drugs.parsing.criteria import narrowed, read_criteria
from clinvouch.drugs.parsing.parsed import ParsedText, Parser, positions
from clinvouch.drugs.parsing.regimens import Regimen, Stage, find_regimens
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.passages import Passage
from clinvouch.text.lexicon import term_set
from clinvouch.text.negation import Span

FORM_AXES = ("route", "form")
_ALSO_GIVE_DOSES = (Topic.POPULATIONS, Topic.INTERACTIONS, Topic.WARNINGS)
_HAS_AN_AMOUNT = re.compile(
    r"(?i)[0-9] ?(?:m?c?g|units?|meq|iu|(?:micro|milli)?grams?)\b|tablets? (?:once|twice|t\w+ times)"
)
_INSTRUCTS = re.compile(r"(?i)recommended|maximum|exceed|limit|start|initia")
_REPORTS = re.compile(r"(?i)\b(?:was|were|ha(?:s|ve) been (?:used|admin|given|stud)|showed|shown)")
_A_KIND_OF_PATIENT = re.compile(
    r"(?i)\b[\w-]+ (?=patients)|\w+ (?:poor|ultra-?rapid|intermediate|extensive) metabolizers?"
    r"|(?:poor|ultra-?rapid) metabolizers?(?: of \w+)?"
    r"|(?:patients|those) (?:with|who|that|at)\b(?:(?!\b(?:is|should|may|can|the recommended)\b)[^,;:.(])*"
)
_SEPARATOR = re.compile(r"[;,(]|\. | (?:or|and|but|then) ")
_SWITCHING = re.compile(
    r"(?i)\b(?:switching|converting|conversion|transitioning|after discontinuing)\b[^,.:]{0,40}"
)
_FOLLOWING = re.compile(r"(?i)\b(?:of the following\b[^:]*|the following (?:pop|pat|gro)\w+):$")
_A_REMARK = re.compile(r"\([^()]*\b(?:was|were|been)\b[^()]*\)")


def read_doses(passages: Sequence[Passage], parser: Parser, vocabulary: frozenset[str]) -> Iterator[Dose]:
    """A dose that the label gives again under a use is for that use, though the highlights may not say so."""
    doses = list(_doses(passages, parser, vocabulary))
    placed = {
        (str(dose.regimen), dose.regimen.stage) for dose in doses if dose.use.terms and not _is_special(dose)
    }
    has_several_uses = len({dose.use.terms for dose in doses} - {frozenset()}) > 1
    for dose in doses:
        is_again = has_several_uses and (str(dose.regimen), dose.regimen.stage) in placed
        if dose.use.terms or _is_special(dose) or not is_again or dose.regimen.stage is Stage.MAXIMUM:
            yield dose


def _is_special(dose: Dose) -> bool:
    return any(not condition.is_ordinary for each in dose.patients for condition in each)


def _doses(passages: Sequence[Passage], parser: Parser, vocabulary: frozenset[str]) -> Iterator[Dose]:
    last_use, heading = Use(), None
    for number, passage in enumerate(passages):
        if passage.heading != heading or passage.is_row:
            last_use, heading = Use(), passage.heading
        if not _may_give_a_dose(passage):
            continue
        parsed = parser(f"{passage.in_context} {_items_of(passages, number)}".strip())
        body = len(passage.in_context) - len(passage.reading)
        # In a table, a remark on a trial spoils only its own cell.
        remarks = positions(Span(*match.span()) for match in _A_REMARK.finditer(parsed.text))
        spoilers = [
            term.start
            for term in parsed.terms
            if term.start >= body and term.start not in remarks and term.stem in listed("not a dose")
        ]
        regimens = [
            regimen
            for regimen in find_regimens(parsed)
            if regimen.amount.start >= body
            and regimen.amount.start not in remarks
            and all(passage.is_row and _are_apart(parsed.text, at, regimen.amount.start) for at in spoilers)
        ]
        forms = frozenset((found.axis, found.value) for found in parsed.contrasts if found.axis in FORM_AXES)
        for regimen, levels in zip(regimens, scopes_of(parsed, regimens, body), strict=True):
            if not _is_instructed(regimen, regimens, parsed, passage):
                continue
            uses = [
                find_use(parsed, [level], vocabulary if passage.topic is Topic.DOSAGE else frozenset())
                for level in levels
            ]
            # The innermost that names a use says most, and a heading adds what it leaves out.
            terms = uses[0].terms | (uses[2].terms or uses[1].terms)
            use = Use(max(uses, key=lambda use: len(use.terms & terms)).text, terms) if terms else last_use
            last_use = use if regimen is regimens[0] or use == last_use else Use()
            patients = patients_in(parsed, levels, vocabulary)
            yield Dose(regimen=regimen, use=use, patients=patients, forms=forms, passage=number)


def _are_apart(row: str, first: int, second: int) -> bool:
    return "; " in row[min(first, second) : max(first, second)]


def scopes_of(
    parsed: ParsedText, regimens: Sequence[Regimen], body: int
) -> Iterator[tuple[Span, Span, Span]]:
    """For each dose, what bears on it: the headings, the opening of the sentence, and its own part."""
    if not regimens:
        return
    opening = Span(body, regimens[0].amount.start)
    # Either each dose follows its patients, or each is followed by them.
    leads = any(opening.holds(mark.start) for mark in parsed.marks) or ";" in parsed.text[body:]
    cuts = [body]
    for earlier, later in pairwise(regimens):
        found = list(_SEPARATOR.finditer(parsed.text, earlier.amount.end, later.amount.start))
        stops = [match for match in found if match[0] in (";", ". ")] or found
        marked = any(earlier.amount.end <= mark.start < later.amount.start for mark in parsed.marks)
        is_apart = stops and (
            marked or stops[0][0] in (";", ". ") or later.amount.start - earlier.amount.end > 40
        )
        cuts.append(stops[0 if leads else -1].start() if is_apart else cuts[-1])
    for cut in cuts:
        end = next((later for later in cuts if later > cut), len(parsed.text))
        yield Span(0, body), opening, Span(cut, end)


def patients_in(parsed: ParsedText, levels: Sequence[Span], vocabulary: frozenset[str]) -> Criteria:
    """Who a dose is for. Words count only where they name a kind of patient, and no indication."""
    kinds = positions(Span(*match.span()) for match in _A_KIND_OF_PATIENT.finditer(parsed.text))
    measured = {
        t.start
        for t in parsed.terms
        for q in parsed.quantities
        if "/" in q.unit and not q.is_dose and 0 <= q.start - t.end < 20
    }
    terms = [
        t
        for t in parsed.terms
        if t.start in kinds | measured and t.stem not in vocabulary | listed("stage") | listed("use filler")
    ]
    criteria: Criteria = ()
    for level in levels:
        criteria = narrowed(criteria, _without_restated(read_criteria(parsed, [level], terms)))
    if switch := _SWITCHING.search(parsed.text):
        return narrowed(criteria, ((Condition(Aspect.OTHER, switch[0], names=term_set("switch")),),))
    return criteria


def _without_restated(criteria: Criteria) -> Criteria:
    """In "Pediatric Dosage: Pediatric Patients 1 to 11 Years", the first group is no second one."""
    exact = [c for each in criteria for c in each if c.aspect is Aspect.AGE and c.in_numbers]

    def is_restated(group: Condition) -> bool:
        return not group.in_numbers and any(group.text.lower() in ages.text.lower() for ages in exact)

    return tuple(each for each in criteria if not any(map(is_restated, each))) or criteria


def _may_give_a_dose(passage: Passage) -> bool:
    if not _HAS_AN_AMOUNT.search(passage.reading) or (
        _REPORTS.search(_A_REMARK.sub("", passage.reading)) and not passage.is_row
    ):
        return False
    if passage.topic in _ALSO_GIVE_DOSES:
        return bool(_INSTRUCTS.search(passage.reading))
    return passage.topic is Topic.DOSAGE or (
        passage.topic is Topic.OTHER and passage.document.kind is Kind.SITE
    )


def _is_instructed(
    regimen: Regimen, all_of_them: Sequence[Regimen], parsed: ParsedText, passage: Passage
) -> bool:
    """A dose that is forbidden is none to take. Outside the dosage section, only a limit or a start is."""
    if passage.topic in _ALSO_GIVE_DOSES and regimen.stage not in (Stage.START, Stage.MAXIMUM):
        return bool(re.search(r"(?i)recommended dos", passage.reading))
    is_forbidden = parsed.stance and parsed.stance.forbids and not passage.is_row
    return (
        not is_forbidden or "maximum" in passage.reading or any(e.stage is Stage.MAXIMUM for e in all_of_them)
    )


def _items_of(passages: Sequence[Passage], number: int) -> str:
    """The list that "in patients with two of the following:" opens."""
    if not _FOLLOWING.search(opener := passages[number].reading):
        return ""
    items = (passage for passage in passages[number + 1 : number + 9] if opener[-40:-1] in passage.lead_in)
    return ", ".join(item.reading for item in items if is_an_item(item.reading))
