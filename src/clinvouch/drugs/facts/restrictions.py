"""Reading what a label contraindicates, advises against, warns of or clears, and what triggers each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clinvouch.drugs.conditions import TAKEN, Aspect, Condition, Criteria
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.barred import barred_by, describes_patients, forbids_an_act
from clinvouch.drugs.facts.clauses import EXCEPTION, asides, clauses_of, is_an_item, is_listed, reasons
from clinvouch.drugs.facts.model import Barred, Restriction, Use
from clinvouch.drugs.facts.uses import find_use
from clinvouch.drugs.parsing.criteria import narrowed, read_criteria
from clinvouch.drugs.parsing.parsed import ParsedText, Parser, positions
from clinvouch.drugs.parsing.regimens import Stage, find_regimens
from clinvouch.drugs.parsing.stances import Cue, Stance, find_cues, strictest
from clinvouch.drugs.passages import Passage
from clinvouch.text.lexicon import term_set
from clinvouch.text.negation import Span

_NEVER_RESTRICT = (
    Topic.STUDIES,
    Topic.ANIMAL_STUDIES,
    Topic.ADVERSE_REACTIONS,
    Topic.PHARMACOLOGY,
    Topic.OVERDOSE,
)
_STOP = re.compile(
    r"(?i)(?:(?:^|, )(?:\w+ly )?(?:discontinue|stop)|\b(?:should|must) be (?:\w+ly )?(?:discontinued"
    r"|stopped))\b(?!.*\b(?:prior to|before)\b)"
)
_CAUSED_BY = re.compile(
    r"(?i)\b(?:associated with|attributable to|related to|caused by|while taking|with use of)(?: \w+){0,3} $"
)
_MORE_THAN_TOLD = re.compile(r"(?i)\b(?:more|higher|larger|longer)\b(?: [a-z]+){0,3} than(?! \d)")
_WITH = re.compile(r"(?i)^(?:use|take|give|administer)\b.*\bwith\b")
_LONGEST_ADVICE = 32
_A_TABLE_OF_DRUGS = 8
"""So many in one sentence are a table that was flattened."""
_PATIENTS_WITH = re.compile(r"(?i)\bpatients with ((?:(?! (?:is|are|may|can|have|has|should)\b)[^,;:.])+)")
_WITH_ANY_OTHER = re.compile(r" with other drugs(?= (?:can|may|is|are)\b)")
"""After another drug's name, it sums up that drug's own label."""
_SECOND_HALF = re.compile(r" and (?:is|are) (?:\w+ )?(?:contra|not re)$| and should$")
_WITHDRAWAL = re.compile(r"(?i)\babrupt (?:discontinuation|withdrawal|cessation) (?:of|from)\b[^.;]*")
_NO_SUBJECT = re.compile(r"(?:[A-Z]\w+ly should|Should) not be \w+ with ")
"""Under "Lithium", "Should not be given with diuretics" is said of lithium."""
_JOINS = (" ", "-", "/")
_OR_A_HISTORY = re.compile(r"(?i)\bor (?:an? )?(?:past |prior )?history of")
_POINTS_BACK = re.compile(
    r"(?i)\b(?:these|this|such(?! as)|those|their|its|them|concomitant\w*|co-?administ\w+|combination)\b"
)


def read_restrictions(
    passages: Sequence[Passage], parser: Parser, vocabulary: frozenset[str]
) -> Iterator[Restriction]:
    for number, passage in enumerate(passages):
        if passage.topic in _NEVER_RESTRICT or passage.reading.endswith(":"):
            continue
        if not (passage.topic in (Topic.CONTRAINDICATIONS, Topic.INTERACTIONS) or _has_a_cue(passage)):
            continue
        context = parser(passage.context)
        before = (
            passages[number - 1].reading if number and passages[number - 1].heading == passage.heading else ""
        )
        for clause in clauses_of(passage):
            parsed = parser(clause)
            if restriction := _restriction(parsed, passage, number, context, before):
                use = find_use(parsed, [Span(0, len(clause))], vocabulary) if passage.is_row else Use()
                restriction = replace(restriction, use=use if passage.topic is Topic.DOSAGE else Use())
                if _bans_a_companion(restriction, passages, parser):
                    restriction = replace(restriction, strength=Stance.CAUTION)
                yield from _by_what_is_barred(restriction, parsed, passage)
            before = clause


def triggers_of(parsed: ParsedText, cues: Sequence[Cue]) -> Criteria:
    """What a clause names, once its cues, its reasons and its exceptions are taken away."""
    cue = strictest(list(cues))
    left_out = positions(
        [*reasons(parsed.text, cue), *(Span(*m.span()) for m in EXCEPTION.finditer(parsed.text))]
    )
    left_out |= positions(_names_of_the_drug(parsed, cue))
    spans = [token for token in parsed.tokens if token.start not in left_out]
    in_a_cue = positions(cues)
    # In "it can harm a fetus and is contraindicated in ...", the first half is a reason.
    since = found.start() if cue and (found := _SECOND_HALF.search(parsed.text, 0, cue.start + 6)) else 0
    terms = [term for term in parsed.terms if term.start >= since and term.start not in in_a_cue]
    return read_criteria(parsed, spans, terms)


def _names_of_the_drug(parsed: ParsedText, cue: Cue | None) -> Iterator[Span]:
    """A class that stands for it, and in a clause's subject the words joined to it, as in "Veltra PD"."""
    # A bare phrase has no subject, so a class in it is of other drugs, though the drug is in it too.
    marks = parsed.marks if cue or parsed.own or not is_an_item(parsed.text) else []
    classes = [Span(mark.start, mark.end) for mark in marks if parsed.means_the_drug(mark)]
    yield from classes
    subject = [term for term in parsed.terms if cue and term.end <= cue.start]
    for start, end in (*classes, *((drug.start, drug.end) for drug in parsed.own)):
        for term in subject:
            if term.start >= end and parsed.text[end : term.start] in _JOINS:
                yield Span(term.start, end := term.end)
        for term in reversed(subject):
            if term.end <= start and parsed.text[term.end : start] in _JOINS:
                yield Span(start := term.start, term.end)


def _bans_a_companion(restriction: Restriction, passages: Sequence[Passage], parser: Parser) -> bool:
    """A leaflet cannot forbid a drug that the label prescribes with its own. It warns of taking more."""
    if passages[restriction.passage].topic is not Topic.PATIENT_ADVICE or not restriction.strength.forbids:
        return False
    conditions = [condition for each in restriction.triggers for condition in each]
    banned = [condition.names for condition in conditions if condition.aspect is Aspect.DRUG]
    orders = (parser(p.reading) for p in passages if p.topic is Topic.DOSAGE and _WITH.search(p.reading))
    prescribed = (
        mark.condition.names
        for parsed in orders
        if not parsed.stance and not parsed.denials
        for mark in parsed.others()
    )
    return bool(banned) and set(banned) <= set(prescribed)


def _by_what_is_barred(
    restriction: Restriction, parsed: ParsedText, passage: Passage
) -> Iterator[Restriction]:
    """Words that say nothing of who is meant name an act, though a drug beside them is still a trigger."""
    barred = barred_by(parsed, passage)
    if barred is not Barred.PATIENT or describes_patients(parsed, passage):
        yield replace(restriction, bars=barred)
        return
    worded = tuple(each for each in restriction.triggers if all(c.aspect is Aspect.OTHER for c in each))
    if typed := tuple(each for each in restriction.triggers if each not in worded):
        yield replace(restriction, triggers=typed)
    if worded:
        yield replace(restriction, triggers=worded, bars=Barred.ACT)


def _has_a_cue(passage: Passage) -> bool:
    return bool(find_cues(f"{passage.lead_in} {passage.reading}") or _STOP.search(passage.reading))


def _restriction(
    parsed: ParsedText, passage: Passage, number: int, context: ParsedText, before: str
) -> Restriction | None:
    # A patient leaflet says again what the label has said, in lists that have lost their bullets.
    if passage.topic is Topic.PATIENT_ADVICE and len(parsed.tokens) > _LONGEST_ADVICE:
        return None
    if any(_WITH_ANY_OTHER.match(parsed.text, mark.end) for mark in parsed.others()):
        return None
    if (strength := _strength(parsed, passage)) is None:
        return None
    triggers = triggers_of(parsed, parsed.cues)
    if passage.topic is Topic.CONTRAINDICATIONS:
        triggers, drugs = _contraindicated(parsed, triggers), _drugs_in(parsed)
        if passage.is_row and drugs:
            triggers = drugs
        elif len(drugs) >= _A_TABLE_OF_DRUGS:
            triggers = (
                *drugs,
                *(each for each in triggers if all(c.aspect is not Aspect.DRUG for c in each)),
            )
    elif strength is Stance.AVOID and forbids_an_act(parsed):
        triggers = _acts(parsed)
    elif passage.topic is Topic.PATIENT_ADVICE and passage.lead_in:
        # A leaflet's lay name for a condition has lost the qualifiers that the label gave it.
        triggers = tuple(each for each in triggers if all(c.aspect is not Aspect.OTHER for c in each))
    else:
        triggers = _in_context(parsed, triggers, passage, context, before)
    triggers = _withdrawn(parsed, triggers)
    if strength is Stance.CAUTION and _STOP.search(parsed.text) and _ends_use(triggers):
        strength = Stance.AVOID
    exception = EXCEPTION.search(parsed.text)
    if not triggers:
        return None
    return Restriction(
        strength=strength,
        triggers=tuple(dict.fromkeys(triggers)),
        exception=exception[0].strip(" ,") if exception else "",
        exempt=triggers_of(parsed.parser(exception["case"]), ()) if exception else (),
        passage=number,
    )


def _withdrawn(parsed: ParsedText, triggers: Criteria) -> Criteria:
    """A ban during "abrupt discontinuation of sedatives" is none on taking them."""
    within = positions(Span(*match.span()) for match in _WITHDRAWAL.finditer(parsed.text))
    stopped = {mark.condition for mark in parsed.others() if mark.start in within}
    return tuple(
        tuple(
            Condition(Aspect.OTHER, text := f"{c.text} withdrawal", names=term_set(text))
            if c in stopped
            else c
            for c in each
        )
        for each in triggers
    )


def _acts(parsed: ParsedText) -> Criteria:
    """What must not be done, and the case in which, if the clause opens with one."""
    cue = strictest(parsed.cues)
    start = cue.end if cue else 0
    acts = _only(read_criteria(parsed, [Span(start, len(parsed.text))], parsed.terms), worded=True)
    case = re.match(r"(?i)(?:if|when|in)\b[^,]+,", parsed.text[:start])
    cases = read_criteria(parsed, [Span(*case.span())], parsed.terms) if case else ()
    return tuple(dict.fromkeys((*each, act[0]) for each in cases or ((),) for act in acts))


def _drugs_in(row: ParsedText) -> Criteria:
    """In a table of contraindicated drugs, the other cells only sort them and give reasons."""
    return tuple((mark.condition,) for mark in row.marks if mark.condition.aspect is Aspect.DRUG)


def _contraindicated(parsed: ParsedText, triggers: Criteria) -> Criteria:
    explained = positions(reasons(parsed.text, strictest(parsed.cues)))
    # "With ribavirin, it is contraindicated if ribavirin is" does not ban the pair.
    others = {mark.condition for mark in parsed.others() if mark.start in positions(asides(parsed.text))}
    triggers = tuple(each for each in triggers if not others.issuperset(each))
    if _OR_A_HISTORY.search(parsed.text):
        triggers = tuple(
            tuple(replace(c, degrees=c.degrees - term_set("active")) for c in t) for t in triggers
        )
    if any(
        _CAUSED_BY.search(parsed.text, 0, drug.start) for drug in parsed.own if drug.start not in explained
    ):
        caused = Condition(
            Aspect.OTHER,
            "caused by the drug before",
            names=term_set(" ".join(parsed.parser.ingredients)) | term_set("cause"),
        )
        triggers = tuple(
            (*each, caused) if each[0].aspect is not Aspect.ALLERGY else each for each in triggers
        )
    if term_set("hypersensitivity") <= {term.stem for term in parsed.all_terms}:
        triggers += ((Condition(Aspect.ALLERGY, "allergy to the drug", names=parsed.parser.ingredients),),)
    return triggers


def _in_context(
    parsed: ParsedText, triggers: Criteria, passage: Passage, context: ParsedText, before: str
) -> Criteria:
    """Outside the contraindications, a clause may take its trigger from its heading or the one before."""
    forbids = bool(parsed.stance and parsed.stance.forbids)
    typed, inherited = _only(triggers, worded=False), _named(context)
    if _NO_SUBJECT.match(parsed.text) and any(c.aspect is Aspect.DRUG for each in inherited for c in each):
        return inherited
    if typed:
        return typed if passage.is_row or not forbids else triggers
    explained = positions(reasons(parsed.text, strictest(parsed.cues)))
    points_back = any(word.start() not in explained for word in _POINTS_BACK.finditer(parsed.text))
    if not triggers or passage.is_row or points_back:
        earlier = _named(parsed.parser(before)) if points_back else ()
        return (
            _named(parsed)
            or (
                narrowed(inherited, earlier)
                if passage.topic is not Topic.INTERACTIONS
                else inherited or earlier
            )
            or (() if passage.is_row else triggers or _patients_meant(parsed, passage, before))
        )
    return narrowed(inherited, triggers) if forbids else inherited + triggers


def _patients_meant(parsed: ParsedText, passage: Passage, before: str) -> Criteria:
    """Whom a bare "not recommended in these patients" bans: those of its heading, or of the last sentence."""
    if not (parsed.stance and parsed.stance.forbids) or forbids_an_act(parsed):
        return ()
    texts = [passage.heading.rpartition(": ")[2], *([before] if _POINTS_BACK.search(parsed.text) else [])]
    found = next(filter(None, map(_PATIENTS_WITH.search, texts)), None)
    return triggers_of(parsed.parser(found[1]), ()) if found else ()


def _named(parsed: ParsedText) -> Criteria:
    """Every drug and group that a text names, in whatever role but that of an exception."""
    others = [mark for mark in parsed.marks if not parsed.means_the_drug(mark)]
    left_out = positions(parsed.marks) - positions(others)
    left_out |= positions(Span(*match.span()) for match in EXCEPTION.finditer(parsed.text))
    left_out |= positions(asides(parsed.text))
    return read_criteria(parsed, [token for token in parsed.tokens if token.start not in left_out], [])


def _strength(parsed: ParsedText, passage: Passage) -> Stance | None:
    others = positions(asides(parsed.text))
    cue = strictest([cue for cue in parsed.cues if cue.start not in others or not cue.stance.forbids])
    stance = cue.stance if cue else None
    is_an_item = stance in (None, Stance.CAUTION) and is_listed(passage, parsed.text)
    if passage.topic is Topic.CONTRAINDICATIONS and (is_an_item or (stance and stance.forbids)):
        return Stance.CONTRAINDICATED
    if stance and stance.forbids:
        # "Do not exceed 20 mg with amlodipine" is a cap, which the doses hold, and it allows the pair.
        is_a_cap = any(regimen.stage is Stage.MAXIMUM for regimen in find_regimens(parsed)) or (
            passage.topic is Topic.PATIENT_ADVICE and _MORE_THAN_TOLD.search(parsed.text)
        )
        return (
            Stance.CAUTION
            if is_a_cap and (not passage.is_row or passage.topic is not Topic.DOSAGE)
            else stance
        )
    if stance is Stance.PERMITTED:
        # In a label, "may have" tells of a chance and gives no leave.
        return Stance.NO_EFFECT if parsed.marks and "may have" not in parsed.text else None
    if stance or _STOP.search(parsed.text):
        return stance or Stance.CAUTION
    return Stance.CAUTION if passage.topic is Topic.INTERACTIONS else None


def _only(criteria: Criteria, *, worded: bool) -> Criteria:
    kept = (tuple(c for c in conditions if (c.aspect is Aspect.OTHER) == worded) for conditions in criteria)
    return tuple(dict.fromkeys(filter(None, kept)))


def _ends_use(triggers: Criteria) -> bool:
    """Stopping for a pregnancy or a measured value is a bar. Stopping for a reaction is a precaution."""
    conditions = [condition for each in triggers for condition in each]
    return all(
        c.aspect not in TAKEN
        and (c.aspect is Aspect.PREGNANCY or c.in_numbers)
        and c.aspect is not Aspect.AGE
        for c in conditions
    ) and bool(conditions)
