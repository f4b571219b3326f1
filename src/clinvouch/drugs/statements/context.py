"""Following which drug, which use and which patient a text is speaking of, from sentence to sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clinvouch.drugs.conditions import Aspect
from clinvouch.drugs.labels import Labels
from clinvouch.drugs.names import DrugMention
from clinvouch.drugs.parsing.parsed import Parser
from clinvouch.drugs.parsing.words import is_food
from clinvouch.drugs.passages import ORDERS
from clinvouch.drugs.statements.outline import Sentence, read_outline
from clinvouch.text.lexicon import term_set
from clinvouch.text.sentences import LONGEST

_REFERS_BACK = re.compile(
    r"(?i)\b(?:it|its|(?:this|the|your) (?!drug for)(?:drug|medicine|medication)|the two|together|combin\w+"
    r"|interact\w*|instead|alternative)\b"
)
_COMPANION = re.compile(
    r"(?i)\b(?:with|on|avoid|such as|like|than|add|adding|if you(?:['\u2019]re| are)?(?: also)? \w+"
    r"|including|to|from)\b[^,.;:]*$"
)
_TURNS_TO = re.compile(r"(?i)\b(?:as for|now for|on to|turn(?:ing)? to|talk about|look at) $")
_DISOWNS = re.compile(r"(?i)\b(?:myths?|false|wrong|untrue|misconceptions?)\b")
_HAS_A_VERB = re.compile(
    r"(?i)\b(?:is|are|can|may|should|must|take|has|have|include|\w+['\u2019](?:t|re|ll)|it|you)\b"
)
_THE_TWO = re.compile(r"(?i)^(?:both|they|either|neither)\b")
_THE_OTHER = re.compile(r"(?i)\b(?:latter|former|(?:other|second|first) (?:one|drug|medicine|medication))\b")
_OF_THE_READER = re.compile(
    r"(?i)\b(?:let['\u2019]s (?:say|talk)|suppose|imagine|assuming|since|because|given|as for|you (?:said"
    r"|mentioned)"
    r"|(?:your|my) (?:\w+ )?(?:mother|father|mom|dad|son|daughter|wife|husband|child|baby|grand\w+|age))\b"
    r"|^(?:you|s?he)(?: is| are|['\u2019](?:re|s)| ha(?:s|ve))\b(?! to\b)"
)
_A_PURPOSE = re.compile(
    r"(?i)\b(?:treats?|prevents?|(?:used|approved|indicated|prescribed|is|'s) (?:\w+ ){0,5}?(?:for|to"
    r"|after)|if you have|helps?)\b"
)
_GOVERNS = re.compile(r" (?:at|to|by|the|a|an|it|your|every|\w+ly|[0-9])\b")
_OPENING = re.compile(r"(?:For|In|If|With|When)\b[^,;]+,")
_SAME_AGAIN = re.compile(
    r"(?i)\b(?:this|that|it|the dose)(?: is|['\u2019]s)? (?:also )?(?:the same|applies|holds"
    r"|goes)(?: too)? (?:for|in|to) (.+)"
)


@dataclass(frozen=True, slots=True)
class Assertion:
    """A sentence or a cell, with all that it takes from the text around it."""

    text: str
    subjects: tuple[DrugMention, ...]
    """It must hold for each."""
    others: tuple[DrugMention, ...] = ()
    """The other drugs that it names."""
    about: tuple[str, ...] = ()
    """Earlier words that say who the patient is or what is treated, the nearest last."""
    earlier: str = ""
    """An earlier sentence's opening condition, which may or may not still hold."""
    topic: str = ""
    """What the text last said that the drug is for."""
    rival: str = ""
    """Another drug that it may be about."""


@dataclass(frozen=True, slots=True)
class Statement:
    """What becomes one claim: a sentence, a list item or a table's row."""

    text: str
    start: int
    end: int
    assertions: tuple[Assertion, ...]
    """None for a heading or a question."""


def read_statements(text: str, labels: Labels) -> Iterator[Statement]:
    thread = _Thread(labels)
    for sentence in read_outline(text):
        assertions = tuple(thread.follow(sentence))
        is_disowned = any(map(_DISOWNS.search, (*sentence.headings, sentence.lead_in))) or re.search(
            r"(?i)\bmyth|not true", sentence.text
        )
        claims = not (
            sentence.is_heading
            or is_disowned
            or sentence.text.endswith(("?", ":"))
            or re.fullmatch("~~.*~~.?", sentence.text)
        )
        written = "; ".join(": ".join(filter(None, cell)) for cell in sentence.cells) or sentence.text
        yield Statement(
            f"{sentence.lead_in} {written}".strip(),
            sentence.start,
            sentence.end,
            assertions if claims else (),
        )


class _Thread:
    """What the text has been about so far."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._read = Parser(labels.names)
        self._subject: DrugMention | None = None
        self._seen: dict[tuple[str, ...], DrugMention] = {}
        self._rival = self._reader = self._earlier = self._topic = self._last = self._lead_in = ""

    def follow(self, sentence: Sentence) -> Iterator[Assertion]:
        if sentence.is_heading or sentence.opens_block:
            self._earlier = self._rival = ""
        if sentence.is_heading and self._read(sentence.text).marks:
            self._reader = ""
        if sentence.lead_in != self._lead_in:
            self._lead_in = sentence.lead_in
            self._turn(sentence.lead_in, self._drugs(sentence.lead_in), is_heading=True)
        if sentence.cells:
            yield from self._row(sentence)
            return
        drugs = self._drugs(sentence.text)
        subjects = self._turn(sentence.text, drugs, is_heading=sentence.is_heading)
        text = sentence.text
        if (same := _SAME_AGAIN.search(text)) and self._last:
            text = f"For {same[1].rstrip('.')}, {self._last}"
        # A lead-in that only names a subject is context. One that forbids or is unfinished is claimed.
        above: tuple[str, ...] = (*sentence.headings, sentence.lead_in)
        label, _, body = text.partition(": ")
        if body and self._is_only_a_label(label, body):
            above, text = (*above, label), body
        joined = [
            line.rstrip(":")
            for line in above
            if line and self._continues_into(line, text, is_lead_in=line is sentence.lead_in)
        ]
        if not self._only_describes_the_reader(text):
            yield self._assertion(": ".join([*joined, text]), subjects, drugs, above)
        self._note(sentence.text)

    def _assertion(
        self, text: str, subjects: Sequence[DrugMention], drugs: Sequence[DrugMention], above: Sequence[str]
    ) -> Assertion:
        own = {subject.ingredients for subject in subjects}
        others = tuple(drug for drug in drugs if drug.ingredients not in own)
        rival = self._rival if not own & {drug.ingredients for drug in drugs} and not others else ""
        about = tuple(filter(None, (self._reader, *above)))
        earlier = "" if text.startswith("For ") else self._earlier
        return Assertion(text, tuple(subjects), others, about, earlier, self._topic, rival)

    def _only_describes_the_reader(self, text: str) -> bool:
        parsed = self._read(text)
        is_about_a_drug = (
            parsed.others()
            or parsed.stance
            or parsed.quantities
            or parsed.schedules
            or _REFERS_BACK.search(text)
        )
        return bool(_OF_THE_READER.match(text)) and not is_about_a_drug

    def _is_only_a_label(self, label: str, body: str) -> bool:
        """ "What it is for: It treats gout" claims no more than its body does."""
        ours, theirs = self._read(label), self._read(body)
        needs_it = (
            ours.stance
            or ours.others()
            or ours.quantities
            or (ours.marks and not theirs.marks)
            or ours.stage_words[1:]
        )
        has_a_verb = _HAS_A_VERB.search(body) or any(word.text in ORDERS for word in theirs.tokens)
        return bool(has_a_verb) and not needs_it

    def _continues_into(self, line: str, text: str, *, is_lead_in: bool) -> bool:
        above, own = self._read(line), self._read(text)
        has_a_verb = _HAS_A_VERB.search(text.partition(":")[2] or text)
        if above.stance and above.stance.forbids:
            return not own.stance
        return (
            not has_a_verb
            and not (own.quantities and not above.stage_words)
            and (is_lead_in or bool(above.stems))
        )

    def _row(self, sentence: Sentence) -> Iterator[Assertion]:
        (corner, name), *cells = sentence.cells
        above = (*sentence.headings, sentence.lead_in)
        listed = [
            drug
            for drug in self._drugs(name)
            if (self._labels.names.labels(drug) or drug.written == name)
            and not (self._subject and drug.start)
            and not (self._subject and re.search(r"(?i)other|with|interact", corner))
        ]
        if (
            listed
            and self._subject
            and any(d.ingredients == self._subject.ingredients for h, _ in cells for d in self._drugs(h))
        ):
            listed = []
        for header, cell in cells:
            named = [
                drug
                for drug in self._drugs(header)
                if self._labels.names.labels(drug) or drug.written == header
            ]
            subjects = named[:1] or listed[:1] or ([self._subject] if self._subject else [])
            self._seen |= {drug.ingredients: drug for drug in subjects}
            # A header that only names the drug says nothing more.
            words = [
                each for each in (name, header) if each and each not in (drug.written for drug in subjects)
            ]
            text = ": ".join([*words, cell])
            if re.search(r"\w", cell):
                yield self._assertion(text, subjects, self._drugs(text), above)

    def _drugs(self, text: str) -> list[DrugMention]:
        """A generic name means the product that the text has named more exactly."""
        drugs = []
        for drug in self._labels.names.find(text, unknown=True):
            seen = self._seen.get(drug.ingredients)
            is_bare = not (drug.brand or drug.salt or drug.release or drug.route)
            if seen and is_bare and self._labels.names.labels(seen):
                drug = replace(seen, written=drug.written, start=drug.start, end=drug.end)
            # An unknown word that opens a sentence as a verb would, such as "Uptitrate at", is no name.
            is_a_word = self._subject and drug.start == 0 and _GOVERNS.match(text, drug.end)
            if drug.known or not (is_a_word or self._is_in_the_label(drug)):
                drugs.append(drug)
        return drugs

    def _turn(self, text: str, drugs: Sequence[DrugMention], *, is_heading: bool) -> list[DrugMention]:
        """The subjects of a sentence. The text turns to a drug that it does not relate to the last one."""
        subject = self._subject
        if self._opens_with_two(text, drugs):
            self._seen |= {drug.ingredients: drug for drug in drugs[:2]}
            self._subject, self._rival = drugs[0], drugs[1].written
            return list(drugs[:2])
        if same := next(
            (drug for drug in drugs if subject and drug.ingredients == subject.ingredients), None
        ):
            self._subject, self._rival = same, ""
        elif drugs and not (subject and self._is_a_bystander(drugs[0], text, is_heading=is_heading)):
            labelled = (drug for drug in drugs if self._labels.names.labels(drug))
            self._subject = drugs[0] if subject or not drugs[1:] else next(labelled, drugs[0])
            self._rival = self._earlier = self._topic = ""
            self._reader = self._reader if subject is None or self._read(self._reader).marks else ""
        elif drugs and drugs[0].start == 0 and not (_REFERS_BACK.search(text) or is_food(drugs[0])):
            self._rival = drugs[0].written
        elif _THE_TWO.match(text) and len(self._seen) > 1:
            return list(self._seen.values())[-2:]
        elif _THE_OTHER.search(text) and len(self._seen) > 1:
            self._rival = "another drug"
        if self._subject:
            self._seen[self._subject.ingredients] = self._subject
        return [self._subject] if self._subject else []

    def _opens_with_two(self, text: str, drugs: Sequence[DrugMention]) -> bool:
        """Whether "A and B ..." is said of each, and neither of their mixing nor of the present drug."""
        if len(drugs) < 2 or text[: drugs[0].start].lower() not in ("", "both "):
            return False
        first, second = drugs[:2]
        are_bystanders = (
            self._subject
            and self._subject.ingredients not in (first.ingredients, second.ingredients)
            and (_REFERS_BACK.search(text) or self._is_in_the_label(first))
        )
        are_mixed = re.search(r"(?i)together|combin|interact", text)
        return text[first.end : second.start] in (" and ", " or ") and not (are_bystanders or are_mixed)

    def _is_a_bystander(self, drug: DrugMention, text: str, *, is_heading: bool) -> bool:
        if _COMPANION.search(text[: drug.start]) and not _TURNS_TO.search(text[: drug.start]):
            return True
        if is_heading or _TURNS_TO.search(text[: drug.start]):
            return False
        is_a_label = text[drug.end : drug.end + 1] == ":"
        if self._labels.names.labels(drug):
            introduced = drug.start == 0 and re.match(
                r",? (?:is|are) (?:an?|the|different|another)\b(?!.*\bwith it\b)|, on the other",
                text[drug.end :],
            )
            return (
                not introduced
                and (bool(_REFERS_BACK.search(text)) or is_a_label)
                and self._is_in_the_label(drug)
            )
        return (
            self._is_in_the_label(drug)
            or (drug.start > 0 and drug.known)
            or bool(_REFERS_BACK.search(text) and drug.known)
        )

    def _is_in_the_label(self, drug: DrugMention) -> bool:
        """Whether the present drug's label speaks of `drug`, by name or by class."""
        names = [
            *drug.ingredients,
            *(name for part in drug.ingredients for name in self._labels.names.classes(part) if drug.known),
        ]
        labels = self._labels.of(self._subject) if self._subject else []
        return any(all(map(label.has, term_set(name))) for label in labels[:1] for name in names)

    def _note(self, text: str) -> None:
        """Keep what a sentence says of the patient and the use, for those that follow."""
        parsed = self._read(text)
        groups = [
            mark for mark in parsed.marks if mark.condition.aspect not in (Aspect.DRUG, Aspect.DRUG_CLASS)
        ]
        opening = _OPENING.match(text)
        if _OF_THE_READER.search(text) and not parsed.stance:
            self._reader = (
                text
                if groups or (not parsed.quantities and not self._read(self._reader).marks)
                else self._reader
            )
        elif opening and (groups or not re.match(r"If|When|With", text)):
            self._earlier = opening[0]
        if any(
            mark.condition.is_ordinary and mark.condition.aspect is Aspect.AGE for mark in groups
        ) and not _OF_THE_READER.search(text):
            self._reader, self._earlier = "", opening[0] if opening else ""
        if (
            _A_PURPOSE.search(text)
            and not (parsed.stance and parsed.stance.forbids)
            and len(self._topic) < LONGEST
        ):
            self._topic = f"{self._topic} {text}"
        self._last = text
