"""Reading a question: its parts, and what each wants to know."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from clinvouch.drugs.questions import needs
from clinvouch.text.sentences import sentence_spans


class Form(Enum):
    OPEN = auto()
    """"What is the dose?" """
    FACT = auto()
    """"Does it pass into milk?" """
    PROPOSAL = auto()
    """"Can she take it?": only this can be allowed on a condition."""


@dataclass(frozen=True, slots=True)
class Part:
    start: int
    asks_from: int
    """Where the question itself starts, after any story."""
    end: int
    form: Form
    need: needs.Need | None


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
    r"|exacerbate|decrease|reduce|prolong|pass|cross|reach|get into|give (?:me|you|him|her))\b"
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
    r"|prescribe|restart|switch|try|take another|repeat)",
    r"plan|let's|(?:i|we)'ll|going to|want",
)
_PROPOSAL = re.compile(rf"\b(?:{'|'.join(_WAYS_TO_PROPOSE)})", re.IGNORECASE)
_PROPOSES = re.compile(
    r"(?i)\b(?:(?:can|could|may|should) (?:i|we|s?he|they|you)|(?:ok(?:ay)?|safe|fine|alright|going|plan is"
    r"|want) to|let's|(?:i|we)'ll"
    r"|(?:i|we) (?:can|should)) "
)
_TERSE = 11
"""Up to this many words with no verb of asking are keywords; more are a plan put forward."""
_ORDER = re.compile(r"(?i)(?:just )?(?:start|give|continue|keep|use|add|switch|increase|prescribe)\b")


def parts_of(text: str) -> list[Part]:
    """The parts of a question. Together they cover the whole text."""
    parts: list[Part] = []
    for start, asks_from, end in _spans(text):
        asked, whole = text[asks_from:end], text[start:end]
        form, told = _form(asked, whole), needs.needs_of(whole)
        found = (told if form is Form.PROPOSAL else needs.needs_of(asked)) or told
        # Whatever is asked after "I missed a dose" or "I took too much" is about that.
        found = [need for need in told if need in (needs.OVERDOSE, needs.MISSED_DOSE)] or found
        need = found[0] if found else None
        if parts and re.match(r"(?i)(?:for|in) (?!wh)|what about", asked):
            form, need = parts[-1].form, parts[-1].need
        if need is None and re.fullmatch(
            r"(?i)what(?: is| does|'s) (?!in )[\w-]+(?: \w+)??(?: do)?\W*", asked
        ):
            need = needs.USES
        parts.append(Part(start, asks_from, end, form, need))
    return parts


def asks_for_an_effect(question: str) -> bool:
    """ "Will it worsen my asthma?" """
    return bool(re.match(rf"(?i)(?:{_AUXILIARY}) {_EFFECT}", question))


def as_statement(proposal: str) -> str:
    """ "Can I take it at night?" proposes that "You can take it at night." """
    proposal = re.sub(r"(?i)(?:,? (?:right|ok(?:ay)?|correct))?\W*$", "", proposal)
    return (
        f"You can {proposal[opening.end() :]}." if (opening := _PROPOSES.search(proposal)) else f"{proposal}."
    )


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
    if re.match(rf"(?i)(?:and |from |up to )?(?:{_ASKS_OPENLY}|{_REQUEST})\b", asked):
        return Form.OPEN
    if _PROPOSAL.search(asked) or _ORDER.match(re.split(r"[,.:] (?:so )?", asked)[-1][:16]):
        return Form.PROPOSAL
    if re.match(rf"(?i)(?:{_AUXILIARY}|any)\b", asked):
        return Form.FACT
    return Form.PROPOSAL if _PROPOSAL.search(whole) or len(whole.split()) > _TERSE else Form.OPEN
