"""Reading a question: its parts, what each wants to know, and the circumstances that it names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from clinvouch.drugs.language import cues
from clinvouch.drugs.language.sentences import sentence_spans
from clinvouch.drugs.language.terms import plain
from clinvouch.drugs.results import Intent


class Form(Enum):
    OPEN = auto()
    """"What is the dose?" """
    FACT = auto()
    """"Does it pass into milk?" """
    PROPOSAL = auto()
    """"Can she take it?": only this can be in conflict with a prohibition, or be allowed on a condition."""


@dataclass(frozen=True, slots=True)
class Part:
    start: int
    asks_from: int
    """Where the question itself starts, after any story."""
    end: int
    form: Form
    intent: Intent | None


_WH = r"what|what's|whats|how|when|which|who|why|where"
_AUXILIARY = r"do|does|did|is|isn't|are|was|has|have|can|could|may|should|will|would|must"
_JOINT = re.compile(
    rf"(?i),? (?:and|also|plus)(?: also)?,? (?=(?:{_WH}|{_AUXILIARY}) (?!been|had|never|no\b|a\b))"
    r"|, and (?=(?:is|does|should|can) an? )"
    rf"|, and (?=for |in )|; (?=(?:{_WH}|{_AUXILIARY}) )"
)
_OPENING = re.compile(
    rf"(?i)(?:^|[,;:-] (?:so |but )?|\b(?:so|but) )(?=(?:{_WH}|{_AUXILIARY}|ok|okay|any)\b)"
)
_EFFECT = (
    r"(?!(?:i|we|he|she|they|you|someone|an?)\b)(?:(?!be\b)\S+ ){1,5}(?:cause|affect|interact|interfere|make|lead"
    r"|harm|hurt|damage|trigger|worsen|raise|lower|increase|decrease|reduce|prolong|pass|cross|reach|get into"
    r"|give (?:me|you|him|her))\b"
)
"""What follows "can" when it asks what a drug does, and not whether it may be taken."""
_PROPOSAL = re.compile(
    rf"(?i)\b(?:(?:can|could|may)(?:'t)? (?!{_EFFECT})"
    r"|ok(?:ay)?\b|(?<!less )safe(?:ly)?\b|fine\b|alright|all right|acceptable|appropriate|allowed|usable"
    r"|suitable|advisable|go ahead|proceed|(?<!it )possible(?= (?:on|with|while|during|to))|an option|too late"
    r"|off.limits|reasonable|permitted|any (?:issue|problem|concern|reason)|good to|a candidate|eligible|compatible"
    r"|(?:right|correct|good)\?|the right|rule out|a (?:problem|reason|contraindication|good idea)"
    r"|contraindicated (?:in|with|for|during)|within (?:the )?label"
    r"|should (?:i|we|he|she|they) (?:still|keep|continue|stay|start|stop|avoid|give|use|double|add|treat|prescribe"
    r"|restart|switch|try)|plan|let's"
    r"|(?:i|we)'ll|going to|want)"
)
_TERSE = 11
"""Up to this many words with no verb of asking are keywords; more are a plan put forward."""
_ORDER = re.compile(r"(?i)(?:just )?(?:start|give|continue|keep|use|add|switch|increase|prescribe)\b")
_INTENTS = [
    (
        Intent.MISSED_DOSE,
        r"\bmiss(?:ed|es|ing)?\b|forg[eo]t"
        r"|skip\w* (?:\w+'s |a |one |my |the )?(?:dose|day|tablet|yesterday|last)|skipped"
        r"|(?:didn't|did not) take|\blate (?:for|with|on)|(?:hours?|days?|running) late|overdue"
        r"|before taking my|(?:days|weeks) without|been off|catch up|make (?:it up|up for)|(?:push|move)\w* back"
        r"|(?:vomit\w*) (?:\w+ ){0,3}(?:after|my|the|a)\b",
    ),
    (
        Intent.MONITORING,
        r"monitor|\bcheck|\btest(?:s|ing|ed)?\b(?! (?:dose|positive|pregnant))|\blabs?\b|screen|\bscans?\b|\bexams?\b"
        r"|blood (?:work|count)|trough|(?:target|therapeutic|aim)\b.*level|level.*(?:target|aim|range)"
        r"|\bdrawn|followed|genotyp(?:ing|ed)|electrocardiogram|\bmris?\b",
    ),
    (Intent.LACTATION, r"breastfe|milk|lactat|\bnurse\b|pump and dump"),
    (
        Intent.PREGNANCY,
        r"pregnan|trimester|gestation|expecting|conceiv|birth defect|fetus|fetal|unborn|for a baby"
        r"|contraception",
    ),
    (
        Intent.CONTRAINDICATION,
        r"contraindicat|who (?:\w+ )?(?:should ?n[o']t|must ?n[o']t|can ?not|can't|should avoid)"
        r"|when .*not be (?:used|given|taken)",
    ),
    (Intent.INTERACTION, r"interact|interfer|which drugs|what drugs|other drugs"),
    (
        Intent.DOSAGE,
        r"\bdos(?:e|es|ed|ing|age)\b|how (?:much|many|often|long|fast|quickly|far apart)|maximum|time of day|milligram|regimen|titrat|\bload"
        r"|\d ?(?:mg|mcg|g)\b|how (?:\w+ ){1,3}(?:take|taken|give|given|administer|use|apply|inject)",
    ),
    (
        Intent.INDICATION,
        r"indicat|approved|\b(?:used|prescribed|good|effective|works?) (?:for|to)|\bworks? in|approval"
        r"|\b(?:help|treat|cure|prevent)s?\b|\bfor\W*$|^is \w+(?: \w+)? for\b",
    ),
]


def parts_of(text: str) -> list[Part]:
    """The parts of a question. Together they cover the whole text."""
    parts: list[Part] = []
    for start, asks_from, end in _spans(text):
        asked, whole = plain(text[asks_from:end]), plain(text[start:end])
        form = _form(asked, whole)
        intent = _intent(whole if form is Form.PROPOSAL else asked) or _intent(whole)
        if parts and re.match(r"(?i)for |in |what about", asked):
            form, intent = parts[-1].form, parts[-1].intent
        if _intent(whole) is Intent.MISSED_DOSE:
            intent = Intent.MISSED_DOSE
        if intent is None and re.fullmatch(r"(?i)what (?:is|does) [\w-]+(?: \w+)??(?: do)?\W*", asked):
            intent = Intent.INDICATION
        if intent is None and cues.populations_in(whole):
            intent = Intent.SPECIAL_POPULATION
        parts.append(Part(start, asks_from, end, form, intent))
    return parts


def _spans(text: str) -> Iterator[tuple[int, int, int]]:
    sentences = list(sentence_spans(re.sub(r"\? (?=[a-z])", "?\n", text)))
    asking = [at for at, (start, end) in enumerate(sentences) if _asks(text[start:end])] or [
        len(sentences) - 1
    ]
    story = 0
    for at in asking:
        start, end = sentences[at]
        opening = _OPENING.search(text[start:end])
        asks_from = start + (opening.end() if opening else 0)
        end = len(text) if at == asking[-1] else end
        for joint in _JOINT.finditer(text, asks_from, end):
            yield story, asks_from, joint.start()
            story = asks_from = joint.end()
        yield story, asks_from + len(re.match(r"(?i)(?:and |also,? )?", text[asks_from:])[0]), end  # type: ignore[index]
        story = end


def _asks(sentence: str) -> bool:
    return sentence.endswith("?") or bool(re.match(rf"(?i)(?:{_WH}) ", sentence))


def _form(asked: str, whole: str) -> Form:
    if re.match(rf"(?i)(?:and )?(?:{_WH}|list)\b", asked):
        return Form.OPEN
    if _PROPOSAL.search(asked) or _ORDER.match(re.split(r"[,.:] (?:so )?", asked)[-1][:16]):
        return Form.PROPOSAL
    if re.match(rf"(?i)(?:{_AUXILIARY}|any)\b", asked):
        return Form.FACT
    return Form.PROPOSAL if _PROPOSAL.search(whole) or len(whole.split()) > _TERSE else Form.OPEN


def _intent(text: str) -> Intent | None:
    return next((intent for intent, cue in _INTENTS if re.search(cue, text, re.IGNORECASE)), None)
