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
_ASKS_OPENLY = rf"(?:(?:at|for|in) )?(?:{_WH})"
_REQUEST = r"list|tell me|describe|explain|summari[sz]e|whether"
_AUXILIARY = r"do|does|did|is|isn't|are|was|has|have|can|could|may|should|will|would|must"
_JOINT = re.compile(
    rf"(?i),? (?:and|also|plus)(?: also)?,? (?=(?:{_WH}|{_AUXILIARY}) (?!been|had|never|no\b|a\b))"
    rf"|,? and (?=whether )|, and (?=for |in |(?:is|does|should|can) an? )|; (?=(?:{_WH}|{_AUXILIARY}) )"
)
_OPENING = re.compile(
    rf"(?i)(?:^|[,;:-] (?:so |but )?|\b(?:so|but) )(?=(?:{_ASKS_OPENLY}|{_AUXILIARY}|ok|okay|any)\b)"
)
_EFFECT = (
    r"(?!(?:i|we|he|she|they|you|someone|an?)\b)(?:(?!be\b)\S+ ){1,5}"
    r"(?:cause|affect|interact|interfere|make|lead|harm|hurt|damage|trigger|worsen|raise|lower|increase"
    r"|decrease|reduce|prolong|pass|cross|reach|get into|give (?:me|you|him|her))\b"
)
"""What follows "can" when it asks what a drug does, and not whether it may be taken."""
_WAYS_TO_PROPOSE = (
    rf"(?:can|could|may)(?:'t)? (?!{_EFFECT})",
    r"ok(?:ay)?\b|(?<!less )safe(?:ly)?\b|fine\b|alright|all right|acceptable|appropriate|allowed|permitted",
    r"usable|suitable|advisable|reasonable|compatible|eligible|a candidate|an option|good to|too late",
    r"(?<!it )possible (?:on|with|while|during|to)|go ahead|proceed|(?:right|correct|good)\?|the right",
    r"rule out|off.limits|(?:a|any) (?:problem|concern|issue|reason)|a (?:contraindication|good idea)",
    r"contraindicated (?:in|with|for|during)|within (?:the )?label",
    r"should (?:i|we|he|she|they) (?:still|keep|continue|stay|start|stop|avoid|give|use|double|add|treat"
    r"|prescribe|restart|switch|try)",
    r"plan|let's|(?:i|we)'ll|going to|want",
)
_PROPOSAL = re.compile(rf"\b(?:{'|'.join(_WAYS_TO_PROPOSE)})", re.IGNORECASE)
_TERSE = 11
"""Up to this many words with no verb of asking are keywords; more are a plan put forward."""
_ORDER = re.compile(r"(?i)(?:just )?(?:start|give|continue|keep|use|add|switch|increase|prescribe)\b")
# The first that fits is taken.
_INTENTS = {
    Intent.MISSED_DOSE: (
        r"\bmiss(?:ed|es|ing)?\b|forg[eo]t|skipped|(?:didn't|did not) take|before taking my"
        r"|skip\w* (?:\w+'s |a |one |my |the )?(?:dose|day|tablet|yesterday|last)"
        r"|\blate (?:for|with|on)|(?:hours?|days?|running) late|overdue|(?:push|move)\w* back"
        r"|(?:days|weeks) without|been off|catch up|make (?:it up|up for)"
        r"|vomit(?:s|ed)? (?:\w+ ){0,3}(?:after|my|the|a)\b"
    ),
    Intent.MONITORING: (
        r"monitor|\bcheck|\btest(?:s|ing|ed)?\b(?! (?:dose|positive|pregnant))|\blabs?\b|screen|\bscans?\b"
        r"|\bexams?\b|blood (?:work|count)|trough|(?:target|therapeutic|aim)\b.*level"
        r"|level.*(?:target|aim|range)|\bdrawn|followed|genotyp(?:ing|ed)|electrocardiogram|\bmris?\b"
    ),
    Intent.LACTATION: r"breastfe|milk|lactat|\bnurse\b|pump and dump",
    Intent.PREGNANCY: (
        r"pregnan|trimester|gestation|expecting|conceiv|birth defect|fetus|fetal|unborn|for a baby"
        r"|contraception"
    ),
    Intent.CONTRAINDICATION: (
        r"contraindicat|who (?:\w+ )?(?:should ?n[o']t|must ?n[o']t|can ?not|can't|should avoid)"
        r"|when .*not be (?:used|given|taken)"
    ),
    Intent.INTERACTION: r"interact|interfer|which drugs|what drugs|other drugs",
    Intent.DOSAGE: (
        r"\bdos(?:e|es|ed|ing|age)\b|how (?:much|many|often|long|fast|quickly|far apart)|maximum|regimen"
        r"|titrat|\bload|time of day|milligram|\d ?(?:mg|mcg|g)\b|(?:twice|times) daily"
        r"|how (?:\w+ ){1,3}(?:take|taken|give|given|administer|use|apply|inject)"
    ),
    Intent.INDICATION: (
        r"indicat|approv(?:ed|al)|\b(?:used|prescribed|good|effective|works?) (?:for|to)|\bworks? in"
        r"|\b(?:help|treat|cure|prevent)s?\b|\bfor\W*$"
        r"|^is \w+(?: (?!safe|ok|fine|appro|suit|a?l+right)\w+)? for\b"
    ),
}


def parts_of(text: str) -> list[Part]:
    """The parts of a question. Together they cover the whole text."""
    parts: list[Part] = []
    for start, asks_from, end in _spans(text):
        asked, whole = plain(text[asks_from:end]), plain(text[start:end])
        form = _form(asked, whole)
        intent = _intent(whole if form is Form.PROPOSAL else asked) or _intent(whole)
        if parts and re.match(r"(?i)(?:for|in) (?!wh)|what about", asked):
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
        link = re.match(r"(?i)and |also,? ", text[asks_from:])
        yield story, asks_from + (link.end() if link else 0), end
        story = end


def _asks(sentence: str) -> bool:
    return sentence.endswith("?") or bool(re.match(rf"(?i)(?:{_WH}) ", sentence))


def _form(asked: str, whole: str) -> Form:
    if re.match(rf"(?i)(?:and )?(?:{_ASKS_OPENLY}|{_REQUEST})\b", asked):
        return Form.OPEN
    if _PROPOSAL.search(asked) or _ORDER.match(re.split(r"[,.:] (?:so )?", asked)[-1][:16]):
        return Form.PROPOSAL
    if re.match(rf"(?i)(?:{_AUXILIARY}|any)\b", asked):
        return Form.FACT
    return Form.PROPOSAL if _PROPOSAL.search(whole) or len(whole.split()) > _TERSE else Form.OPEN


def _intent(text: str) -> Intent | None:
    return next((intent for intent, cue in _INTENTS.items() if re.search(cue, text, re.IGNORECASE)), None)
