"""Reading what a label contraindicates, advises against, warns of or clears, and what triggers each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clinvouch.drugs.conditions import TAKEN, Aspect, Condition, Criteria
from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.model import Restriction, Use
from clinvouch.drugs.facts.uses import find_use
from clinvouch.drugs.parsing.criteria import narrowed, read_criteria
from clinvouch.drugs.parsing.parsed import ParsedText, Parser, positions
from clinvouch.drugs.parsing.regimens import Stage, find_regimens
from clinvouch.drugs.parsing.stances import Cue, Stance, find_cues, strictest
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.passages import Passage
from clinvouch.text.lexicon import term_set
from clinvouch.text.negation import Span
from clinvouch.text.sentences import sentence_spans
from clinvouch.text.tokens import AUXILIARIES, MODALS, tokenize

_NEVER_RESTRICT = (
    Topic.STUDIES,
    Topic.ANIMAL_STUDIES,
    Topic.ADVERSE_REACTIONS,
    Topic.PHARMACOLOGY,
    Topic.OVERDOSE,
)
_CLAUSE_BREAK = re.compile(
    r"(?<=[a-z)]); (?![^:;]{1,60}:)(?=(?:\w+,? ){0,3}(?:do|avoid|use|is|are|should|however)\b)"
    r"|,? but (?!not)| \((?=[^()]{0,40} is contraindicated)"
)
_REASON = re.compile(
    r"(?i)\b(?:because|due to|since|owing to|given (?:the|its|that)|based on|consistent with|as (?:it|this"
    r"|they|there|these)"
    r"|(?:in order )?to (?:avoid|prevent|reduce|minimize|decrease|lessen|ensure)|(?<=, )which"
    r"|(?<=, )as(?= (?:\w+ ){1,3}(?:is|are|may|can)\b)|as a result)\b"
)
_EXCEPTION = re.compile(
    r"(?i)\b(?:unless|except|other than|until|if possible|when(?:ever)? possible|without (?:first "
    r"|an? )?\w+)\b[^;.)]*"
)
_STOP = re.compile(
    r"(?i)(?:(?:^|, )(?:\w+ly )?(?:discontinue|stop)|\b(?:should|must) be (?:\w+ly )?(?:discontinued"
    r"|stopped))\b(?!.*\b(?:prior to|before)\b)"
)
_CAUSED_BY = re.compile(
    r"(?i)\b(?:associated with|attributable to|related to|caused by|while taking|with use of)(?: \w+){0,3} $"
)
_LONGEST_ADVICE = 32
_POINTS_BACK = re.compile(
    r"(?i)\b(?:these|this|such|those|their|its|them|concomitant\w*|co-?administ\w+|combination)\b"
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
        for clause in _clauses(passage):
            parsed = parser(clause)
            if restriction := _restriction(parsed, passage, number, context, before):
                use = find_use(parsed, [Span(0, len(clause))], vocabulary) if passage.is_row else Use()
                yield replace(restriction, use=use if passage.topic is Topic.DOSAGE else Use())
            before = clause


def triggers_of(parsed: ParsedText, cues: Sequence[Cue]) -> Criteria:
    """What a clause names, once its cues, its reasons and its exceptions are taken away."""
    cue = strictest(list(cues))
    left_out = positions(
        [*_reasons(parsed.text, cue), *(Span(*m.span()) for m in _EXCEPTION.finditer(parsed.text))]
    )
    left_out |= positions(mark for mark in parsed.marks if parsed.means_the_drug(mark))
    spans = [token for token in parsed.tokens if token.start not in left_out]
    in_a_cue = positions(cues)
    return read_criteria(parsed, spans, [term for term in parsed.terms if term.start not in in_a_cue])


def _has_a_cue(passage: Passage) -> bool:
    return bool(find_cues(f"{passage.lead_in} {passage.reading}") or _STOP.search(passage.reading))


def _clauses(passage: Passage) -> Iterator[str]:
    """An item with no cue of its own is read with the lead-in that has one."""
    is_a_comment = passage.topic is not Topic.PATIENT_ADVICE and not _is_an_item(passage.reading)
    if find_cues(passage.lead_in) and not (find_cues(passage.reading) or is_a_comment):
        yield f"{passage.lead_in}: {passage.reading}"
    elif passage.is_row and passage.topic is Topic.DOSAGE:
        yield passage.reading
    else:
        for start, end in sentence_spans(passage.reading):
            yield from _CLAUSE_BREAK.split(passage.reading[start:end])


def _restriction(
    parsed: ParsedText, passage: Passage, number: int, context: ParsedText, before: str
) -> Restriction | None:
    # A patient leaflet says again what the label has said, in lists that have lost their bullets.
    if passage.topic is Topic.PATIENT_ADVICE and len(parsed.tokens) > _LONGEST_ADVICE:
        return None
    if (strength := _strength(parsed, passage)) is None:
        return None
    triggers = triggers_of(parsed, parsed.cues)
    if passage.topic is Topic.CONTRAINDICATIONS:
        triggers = _contraindicated(parsed, triggers)
    elif strength is Stance.AVOID and _forbids_an_act(parsed):
        triggers = _acts(parsed)
    elif passage.topic is Topic.PATIENT_ADVICE and passage.lead_in:
        # A leaflet's lay name for a condition has lost the qualifiers that the label gave it.
        triggers = tuple(each for each in triggers if all(c.aspect is not Aspect.OTHER for c in each))
    else:
        triggers = _in_context(parsed, triggers, passage, context, before)
    if strength is Stance.CAUTION and _STOP.search(parsed.text) and _ends_use(triggers):
        strength = Stance.AVOID
    exception = _EXCEPTION.search(parsed.text)
    if not triggers:
        return None
    return Restriction(
        strength=strength,
        triggers=tuple(dict.fromkeys(triggers)),
        exception=exception[0].strip(" ,") if exception else "",
        exempt=read_criteria(parsed, [Span(*exception.span())], parsed.terms) if exception else (),
        passage=number,
    )


def _acts(parsed: ParsedText) -> Criteria:
    """What must not be done, and the case in which, if the clause opens with one."""
    cue = strictest(parsed.cues)
    start = cue.end if cue else 0
    acts = _only(read_criteria(parsed, [Span(start, len(parsed.text))], parsed.terms), worded=True)
    case = re.match(r"(?i)(?:if|when|in)\b[^,]+,", parsed.text[:start])
    cases = read_criteria(parsed, [Span(*case.span())], parsed.terms) if case else ()
    return tuple(dict.fromkeys((*each, act[0]) for each in cases or ((),) for act in acts))


def _contraindicated(parsed: ParsedText, triggers: Criteria) -> Criteria:
    reasons = positions(_reasons(parsed.text, strictest(parsed.cues)))
    if any(_CAUSED_BY.search(parsed.text, 0, drug.start) for drug in parsed.own if drug.start not in reasons):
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
    if typed:
        return typed if passage.is_row or not forbids else triggers
    if not triggers or passage.is_row or _POINTS_BACK.search(parsed.text):
        earlier = _named(parsed.parser(before)) if _POINTS_BACK.search(parsed.text) else ()
        return (
            _named(parsed)
            or (
                narrowed(inherited, earlier)
                if passage.topic is not Topic.INTERACTIONS
                else inherited or earlier
            )
            or (() if passage.is_row else triggers)
        )
    return narrowed(inherited, triggers) if forbids else inherited + triggers


def _named(parsed: ParsedText) -> Criteria:
    """Every drug and group that a text names, in whatever role."""
    others = [mark for mark in parsed.marks if not parsed.means_the_drug(mark)]
    left_out = positions(parsed.marks) - positions(others)
    return read_criteria(parsed, [token for token in parsed.tokens if token.start not in left_out], [])


def _strength(parsed: ParsedText, passage: Passage) -> Stance | None:
    stance = parsed.stance
    if passage.topic is Topic.CONTRAINDICATIONS and (stance.forbids if stance else _is_an_item(parsed.text)):
        return Stance.CONTRAINDICATED
    if stance and stance.forbids:
        # "Do not exceed 20 mg with amlodipine" is a cap, which the doses hold, and it allows the pair.
        is_a_cap = any(regimen.stage is Stage.MAXIMUM for regimen in find_regimens(parsed))
        return (
            Stance.CAUTION
            if is_a_cap and (not passage.is_row or passage.topic is not Topic.DOSAGE)
            else stance
        )
    if stance is Stance.PERMITTED:
        return Stance.NO_EFFECT if parsed.marks else None
    if stance or _STOP.search(parsed.text):
        return stance or Stance.CAUTION
    return Stance.CAUTION if passage.topic is Topic.INTERACTIONS else None


def _forbids_an_act(parsed: ParsedText) -> bool:
    """ "Do not crush it for children" and "do not stop it in pregnancy" bar an act, and no patient."""
    cue = strictest(parsed.cues)
    if cue is None or not re.search(
        r"(?i)(?:not|n['\u2019]t|never|not to)$", parsed.text[cue.start : cue.end]
    ):
        return False
    following = (
        t for t in parsed.all_terms if t.start >= cue.end and not parsed.text[t.start : t.end].endswith("ly")
    )
    verb = next(following, None)
    return (
        verb is not None
        and verb.stem not in listed("using")
        and verb.start not in positions([*parsed.marks, *parsed.own])
    )


def _is_an_item(text: str) -> bool:
    """A contraindication is often a bare phrase. A whole sentence with no cue is a comment on one."""
    words = [token.text for token in tokenize(text)]
    main = next(
        (
            words[:at]
            for at, word in enumerate(words)
            if word in ("who", "that", "when", "which", "whom", "if", "(")
        ),
        words,
    )
    return not set(main) & (AUXILIARIES | MODALS) and words[:1] not in (["none"], ["see"], ["no"], ["refer"])


def _reasons(text: str, cue: Cue | None) -> Iterator[Span]:
    for reason in _REASON.finditer(text):
        if cue is None or reason.start() >= cue.end:
            yield Span(reason.start(), len(text))
        elif reason.end() <= cue.start:
            comma = text.rfind(",", reason.end(), cue.start)
            yield Span(reason.start(), comma if comma > 0 else cue.start)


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
