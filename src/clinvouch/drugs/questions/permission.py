"""Whether a label allows what a question proposes, and the contraindications that it meets."""

import re

from clinvouch.drugs.documents import SERIOUS, Topic
from clinvouch.drugs.language.terms import term_set
from clinvouch.drugs.questions.concerns import Concern, Role
from clinvouch.drugs.questions.doses import giving
from clinvouch.drugs.questions.findings import Finding, answering, guidance_of, narrows_use, nothing_on
from clinvouch.drugs.questions.matter import Matter
from clinvouch.drugs.questions.stances import Stance
from clinvouch.drugs.reading import SUBJECT
from clinvouch.drugs.results import Intent, Status

_CONTRAINDICATED = "The label contraindicates this or advises against it."
_WORDS_OF_LEAVE = term_set(
    "ok okay fine alright safe safely right start keep continue stay dose mg mcg daily"
)
_CAUTIONARY = (Topic.BOXED_WARNING, Topic.WARNINGS, Topic.INTERACTIONS)


def permission(matter: Matter) -> Finding:
    """A proposal takes the strictest stance that the label has on any of its circumstances."""
    stances: dict[int, Stance] = {}
    for concern in matter.concerns:
        for number, stance in _obstacles(concern, matter).items():
            stances[number] = max(stance, stances.get(number, stance))
    forbidding, restricting, permitting = (
        {number for number, own in stances.items() if own is stance}
        for stance in (Stance.FORBIDS, Stance.RESTRICTS, Stance.PERMITS)
    )
    guidance = guidance_of(matter.reading)
    silent = [concern for concern in matter.concerns if guidance.isdisjoint(concern.stances)]
    unanswered = [concern for concern in silent if concern.central]
    if forbidding:
        serious = bool(forbidding & matter.reading.about(*SERIOUS))
        return Finding(Status.CONFLICTING, _CONTRAINDICATED, forbidding, firm=serious)
    if [_is_unlisted_use(concern, matter) for concern in matter.concerns] == [True]:
        return Finding(Status.OMITTED, "The label does not give this use.")
    if permitting and not restricting and not silent:
        return Finding(Status.CERTIFIED, "The label allows this.", permitting)
    if stances:
        reason = (
            f"The label sets conditions or gives cautions. {nothing_on(unanswered) if unanswered else ''}"
        )
        return Finding(Status.LIMITED, reason.strip(), restricting | permitting or stances.keys())
    if silent:
        return Finding(Status.OMITTED, nothing_on(unanswered))
    return _unopposed(matter)


def contraindication(matter: Matter) -> Finding | None:
    """The contraindications that a question's circumstances meet, other than the reason for the drug."""
    others = (concern for concern in matter.concerns if not _uses(concern, matter))
    numbers = {number for concern in others for number in barring(concern, matter)}
    return Finding.against(_CONTRAINDICATED, numbers) if numbers else None


def _obstacles(concern: Concern, matter: Matter) -> dict[int, Stance]:
    reading = matter.reading
    if uses := _uses(concern, matter):
        # The reason for taking the drug is no obstacle to it, though the label may limit that use.
        limits = (concern.stances.keys() & reading.about(Topic.INDICATIONS)) - uses
        if not _follows(r"for|treat\w*|prevent\w*", concern, matter):
            limits |= barring(concern, matter)
        return dict.fromkeys(limits, Stance.RESTRICTS)
    # A drug or condition is not named among the warnings for nothing.
    warned = (
        set() if concern.role is Role.GROUP else concern.taking(Stance.MENTIONS) & reading.about(*_CAUTIONARY)
    )
    guiding = concern.stances.keys() & guidance_of(reading)
    return {number: Stance.RESTRICTS if number in warned else concern.stances[number] for number in guiding}


def _unopposed(matter: Matter) -> Finding:
    """The proposal names no circumstance but the drug's own uses, and perhaps a dose."""
    reading = matter.reading
    uses = {number for concern in matter.concerns for number in _uses(concern, matter)}
    doses = giving(matter)
    narrowed = any(narrows_use(reading.premise(number)) for number in uses)
    status = Status.CERTIFIED if _is_plain(matter) and not narrowed else Status.LIMITED
    if doses:
        return Finding(status, "The label gives this dose, in these terms.", doses)
    if uses and not matter.whole.quantities:
        return Finding(status, "The label gives this use, in these terms.", uses)
    # Words too plain to be a circumstance, as in "in the evening", may still be the label's own.
    if spoken := reading.having(matter.asked.terms - _WORDS_OF_LEAVE) & guidance_of(reading):
        return Finding(Status.LIMITED, "The label speaks of this, in these terms.", spoken | uses)
    limits = answering(Intent.DOSAGE if matter.intent is Intent.DOSAGE else Intent.CONTRAINDICATION, reading)
    if limits | uses:
        reason = "Whether this is right depends on the patient; the label's limits are shown."
        return Finding(Status.LIMITED, reason, limits | uses)
    return Finding(Status.OMITTED, nothing_on([]))


def _is_plain(matter: Matter) -> bool:
    """Any story, spare word or "alone" may hold a condition that no concern has caught."""
    text = matter.whole.text
    for quantity in reversed(matter.whole.quantities):
        if quantity.is_dose or quantity.dimension == "schedule":
            text = text[: quantity.start] + text[quantity.end :]
    spare = len(matter.reading.word(text).terms) - sum(len(c.words.split()) for c in matter.concerns)
    qualified = re.search(r"(?i)\d|\b(?:just|only|alone|instead|without|no|start\w*|increas\w*|up)\b", text)
    return not matter.has_story and spare <= 2 and not qualified


def _is_unlisted_use(concern: Concern, matter: Matter) -> bool:
    """As in "Can I take it for a headache?", where the label has headache only as a symptom."""
    purpose = _follows(rf"{SUBJECT} (?:be \w+ )?(?:for|to treat)", concern, matter)
    addressed = concern.stances.keys() & matter.reading.about(Topic.INDICATIONS, Topic.DOSAGE)
    only_named = concern.taking(Stance.MENTIONS) == concern.stances.keys()
    return concern.role is Role.CONDITION and purpose and only_named and not addressed


def barring(concern: Concern, matter: Matter) -> set[int]:
    return concern.taking(Stance.FORBIDS) & matter.reading.about(Topic.CONTRAINDICATIONS)


def _uses(concern: Concern, matter: Matter) -> set[int]:
    """The passages that give a condition as a reason to take the drug.

    A drug that prevents an event may be contraindicated in those who have had one.
    """
    past = r"after|since|had|history of|prior|previous|past|recent"
    if concern.role is not Role.CONDITION or (barring(concern, matter) and _follows(past, concern, matter)):
        return set()
    return (concern.stances.keys() - concern.taking(Stance.FORBIDS)) & matter.reading.about(Topic.INDICATIONS)


def _follows(cue: str, concern: Concern, matter: Matter) -> bool:
    return bool(re.search(rf"(?i)\b(?:{cue}) (?:\w+ ){{0,2}}{re.escape(concern.words)}", matter.whole.text))
