"""Telling a question, a text to verify and a medication list apart."""

import re
from typing import Literal

from clinvouch.drugs.medications.directions import has_directions
from clinvouch.drugs.medications.pieces import Section, cut_note
from clinvouch.drugs.names import DrugMention, DrugNames
from clinvouch.drugs.parsing.stances import find_cues
from clinvouch.text.ages import find_ages
from clinvouch.text.sentences import sentence_spans
from clinvouch.text.tokens import AUXILIARIES, MODALS, tokenize, word_set
from clinvouch.workspace import Workspace

InputKind = Literal["question", "text", "list"]

_ASKING = AUXILIARIES | MODALS | word_set("what when where which who why how tell any")
_TELLING = AUXILIARIES | MODALS | word_set("you your it")
_A_VERB_FOLLOWS = re.compile(
    r"(?i) (?!tab|cap|drop|puff|was|has been|plus|qhs|hs\b|as\b|ds\b)"
    r"(?:is|are|can|may|should|must|[a-z]{3,}s)\b"
)
_LONGEST_QUESTION = 600
_TERSE = 8
"""So few words with no verb are a search, as in "warfarin in pregnancy"."""


def input_kind(text: str, *, workspace: Workspace | None = None) -> InputKind:
    """Which of `ask`, `verify` and `check` a text is most likely meant for."""
    if is_medication_list(text, DrugNames.open(workspace)):
        return "list"
    sentences = [text[start:end].strip() for start, end in sentence_spans(text[: _LONGEST_QUESTION * 2])]
    words = [token.text for token in tokenize(text[:_LONGEST_QUESTION]) if token.is_word]
    is_order = words[:2] == ["do", "not"]
    opens_asking = bool(words) and words[0] in _ASKING and not is_order and not text.rstrip().endswith(".")
    is_search = len(words) <= _TERSE and _TELLING.isdisjoint(words) and not text.rstrip().endswith(".")
    is_question = opens_asking or is_search or any(sentence.endswith("?") for sentence in sentences[-2:])
    return "question" if is_question and len(text) <= _LONGEST_QUESTION else "text"


def is_medication_list(text: str, names: DrugNames) -> bool:
    """Three or more drugs, or fewer with doses and a patient, and no sentence that makes a claim of them."""
    if text.lstrip().startswith("{") and '"resourceType"' in text:
        return True
    drugs = names.find(text, unknown=True)
    pieces = cut_note(text, drugs)
    has_heading = any(piece.section is Section.MEDICATIONS and "med" in piece.heading for piece in pieces)
    has_patient = any(age.in_numbers and age.years.is_point for age in find_ages(text))
    dosed = sum(has_directions(text[piece.start : piece.end]) for piece in pieces)
    count = len({drug.start for drug in drugs if drug.known or dosed or drug.suggestions})
    if has_heading and has_patient and count:
        return True
    if _makes_claims(text, drugs) and not (has_patient and dosed >= 3):
        return False
    return count >= 3 or (
        "?" not in text
        and ((count == 2 and dosed >= 2) or (count > 0 and (has_heading or (has_patient and dosed > 0))))
    )


def _makes_claims(text: str, drugs: list[DrugMention]) -> bool:
    for start, end in sentence_spans(text):
        sentence, named = text[start:end], [drug for drug in drugs if start <= drug.start < end]
        words = [token.text for token in tokenize(sentence)]
        if "you" in words and sentence.endswith(":"):
            return True
        if not named or sentence.rstrip().endswith("?") or words[0] in _ASKING - {"do"}:
            continue
        advises = "you" in words or any(
            cue.stance.forbids or cue.start < named[0].start - start for cue in find_cues(sentence)
        )
        if advises or any(_A_VERB_FOLLOWS.match(text, drug.end) for drug in named):
            return True
    return False
