"""One part of a question, in the words of one document, with what that document says of its circumstances."""

import re
from dataclasses import dataclass, replace

from clinvouch.drugs.mentions import Mention
from clinvouch.drugs.questions.concerns import (
    Concern,
    Role,
    drug_concern,
    group_concerns,
    phrase_concerns,
    sex_concerns,
)
from clinvouch.drugs.questions.naming import dose_spans
from clinvouch.drugs.questions.parts import Form, Part
from clinvouch.drugs.questions.question import Question, blanked
from clinvouch.drugs.questions.stances import Stance
from clinvouch.drugs.reading import Reading, Wording
from clinvouch.drugs.results import Intent
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.claims import drug_classes, in_words_of

_LAY_WORDINGS = [
    # The lexicon knows "low potassium", and not "potassium is low".
    (
        r"\b((?:blood )?\w+)(?: levels?| counts?)? (?:is|are|was|runs?|(?:has|have) been)"
        r"(?: running| too| very| a bit)* (low|high)\b",
        r"\2 \1",
    ),
    (r"\b(?:who|i|he|she) drinks?(?= (?:heavily|a lot|socially|daily|and)\b|\W*$|[.,?])", "alcohol"),
]


@dataclass(frozen=True, slots=True)
class Matter:
    reading: Reading
    form: Form
    intent: Intent | None
    whole: Wording
    asked: Wording
    """The question itself, without the story before it."""
    concerns: list[Concern]

    @property
    def has_story(self) -> bool:
        return self.whole.text != self.asked.text

    def of_role(self, *roles: Role) -> list[Concern]:
        return [concern for concern in self.concerns if concern.role in roles]

    def taking(self, *stances: Stance) -> set[int]:
        """The passages that take one of these stances on any circumstance."""
        return {number for concern in self.concerns for number in concern.taking(*stances)}


def matter_of(
    question: Question, part: Part, drug: Mention, other: Mention | None, reading: Reading, shelf: Shelf
) -> Matter:
    """An empty `part` asks only about the use of `drug` with `other`."""
    # Another drug's dose must not be held against this label's limits.
    others = (mention for mention in question.drugs if mention.name != drug.name)
    text = blanked(question.stated, (span for one in others for span in dose_spans(one, question.stated)))
    unnamed = blanked(text, ((mention.start, mention.end) for mention in question.drugs))

    def wording(start: int, end: int) -> Wording:
        inside = [
            replace(mention, start=mention.start - start, end=mention.end - start)
            for mention in question.drugs
            if start <= mention.start and mention.end <= end
        ]
        return in_words_of(reading, text[start:end], inside, shelf)[0]

    def without_drugs(start: int, end: int) -> Wording:
        words = re.sub(" +", " ", unnamed[start:end])
        for pattern, usual in _LAY_WORDINGS:
            words = re.sub(pattern, usual, words, flags=re.IGNORECASE)
        return reading.word(words)

    whole, concerns = wording(part.start, part.end), []
    if other:
        concerns.append(drug_concern(other.name, drug_classes(other, shelf), reading, whole))
        whole = whole if whole.text else Wording(f"Concomitant use with {other.name}")
    story, asked = without_drugs(part.start, part.asks_from), without_drugs(part.asks_from, part.end)
    concerns += [*group_concerns(whole, reading), *phrase_concerns(asked, story, reading, shelf)]
    concerns += sex_concerns(asked, reading)
    return Matter(reading, part.form, part.intent, whole, wording(part.asks_from, part.end), concerns)
