"""Cutting a document into passages: sentences, list items and table rows, each with what it stands under."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from string import digits

from clinvouch.drugs.documents import Document, Row, Section, Topic
from clinvouch.drugs.results import Evidence
from clinvouch.text.ages import find_ages
from clinvouch.text.sentences import SECTION_NUMBERS, sentence_spans
from clinvouch.text.tokens import AUXILIARIES, MODALS, tokenize, word_set

_SMALL = "a|an|and|at|by|due|for|from|in|of|on|or|that|the|to|with|without|who|are"
_CAPITAL = r"\(?[A-Z][^\s:.]*"
_TITLE = re.compile(rf"(?:\d{{1,2}}(?:\.\d{{1,2}})? )?({_CAPITAL}(?:(?: (?:{_SMALL}|\d+))* {_CAPITAL})*)")
_LABELLED = re.compile(r"([A-Z](?:[^.:]|\.[0-9]){2,180}?) ?: +(?=\S)")
_DOSE = re.compile(r"[0-9] ?(?:mg|mcg|g)\b")
_CLOSED = re.compile(rf"{SECTION_NUMBERS} ?\.?$")
ORDERS = word_set(
    """add adjust administer advise apply assess avoid check confirm consider continue counsel decrease
    discard discontinue do evaluate give increase inform initiate inject instruct interrupt limit measure
    monitor obtain perform reduce refer resume see start stop store swallow take test titrate
    verify withhold"""
)
_NUMBERED = re.compile(r"\d{1,2}\.\d{1,2} [A-Z]")
_REFERENCE = re.compile(
    r"\[ ?see [^\]]{0,300}\]|\( ?see [^()]{0,200}(?:\([^()]*\)[^()]{0,80})*\)"
    rf"|{SECTION_NUMBERS}|[®™•*]{{1,2}}(?!\d)",
    re.IGNORECASE,
)
_SECTION_NAME = re.compile(r"(?:\d{1,2}\.? )?(?:(?:[A-Z]{3,}|IN|&) )+")
_ITEM = re.compile(r"(?:[•●▪■◦○·] ?|[o*\u2013\u2212-] )(?:o )?|\d{1,2}[.)] ")
_TOPIC_OF_HEADING = [
    (re.compile(r"Lactation|Nursing Mothers", re.IGNORECASE), Topic.LACTATION),
    (re.compile(r"Pregnancy(?! Test)", re.IGNORECASE), Topic.PREGNANCY),
]
_UNIT_IN_HEADER = re.compile(
    r" ?\((m?c?g(?:/kg)?(?:/day)?|mL/min|kg)\): ((?:[<>≤≥] ?)?[\d.,]*\d(?:(?: to | ?[-\u2013] ?)[\d.,]*\d)?)"
    r"(?=;|$| [a-z]\b| [BTQ]I?D\b)"
)
"""A cell's number, under a header that gives its unit."""
_LEAD_IN_LENGTH = 200


@dataclass(frozen=True, slots=True)
class Passage:
    document: Document
    section: Section
    topic: Topic
    start: int
    end: int
    heading: str
    lead_in: str
    """What a list item or table cell continues: "is contraindicated in patients with"."""
    reading: str
    """The words to judge: the quote without its heading and cross-references, or a row under its headers."""
    is_row: bool = False

    @property
    def context(self) -> str:
        """The headings and the lead-in, with nothing said twice."""
        headings = (part for part in self.heading.split(": ") if part not in self.lead_in)
        return ": ".join(filter(None, [*headings, self.lead_in]))

    @property
    def in_context(self) -> str:
        return f"{self.context}: {self.reading}" if self.context else self.reading

    def evidence(self) -> Evidence:
        document = self.document
        return Evidence(
            document=document.id,
            section=self.section.title,
            quote=document.text[self.start : self.end],
            start=self.start,
            end=self.end,
            context=self.context,
            title=document.title,
            kind=document.kind,
            version=document.version,
            date=document.date,
            old=document.old,
        )


def cut(document: Document) -> list[Passage]:
    rows = sorted(document.rows, key=lambda row: row.start)
    starts = [row.start for row in rows]
    passages: list[Passage] = []
    for section in document.sections:
        if section.topic is not Topic.PACKAGING:
            inside = rows[bisect_left(starts, section.start) : bisect_left(starts, section.end)]
            passages += _Cutter(document, section).passages(inside)
    return passages


class _Lists:
    """The lists that are open at a place in the text, outermost first."""

    def __init__(self) -> None:
        self._lead_ins: list[str] = []
        self._markers: list[str] = []
        """Of each list's items. The innermost has none until its first item comes."""

    @property
    def lead_in(self) -> str:
        return ": ".join(filter(None, self._lead_ins))

    @property
    def has_items(self) -> bool:
        return bool(self._markers)

    def close(self, kept: int = 0) -> None:
        del self._lead_ins[kept:], self._markers[kept:]

    def before_item(self, marker: str, *, opens_list: bool) -> None:
        """An item belongs to the innermost list with its marker. One that opens a list, to the outermost."""
        depths = [depth for depth, own in enumerate(self._markers, 1) if own == marker]
        if len(self._markers) < len(self._lead_ins):
            self._markers.append(marker)
        elif depths:
            self.close(kept=min(depths) if opens_list else max(depths))
        elif not self._lead_ins:
            self._lead_ins, self._markers = [""], [marker]

    def after(self, reading: str, *, is_item: bool) -> None:
        if reading.endswith(":"):
            if not is_item:
                self.close()
            self._lead_ins.append(reading[-_LEAD_IN_LENGTH:].rstrip(": "))
        elif not is_item and (self.has_items or ":" not in reading):
            self.close()


class _Cutter:
    """Walks through a section, keeping track of the headings and the list that it is under.

    openFDA flattens a section to one line, so headings are told by their numbers and capitals.
    """

    def __init__(self, document: Document, section: Section) -> None:
        self._document, self._section = document, section
        product = document.product
        self._own_words = _words(" ".join([*product.brands, product.generic])) if product else set()
        self._heading = section.title.partition(" > ")[2].replace(" > ", ": ")
        self._subheading = ""
        self._lists = _Lists()

    def passages(self, rows: list[Row]) -> Iterator[Passage]:
        position = self._section.start
        name = _SECTION_NAME.match(self._document.text, position, self._section.end)
        if name and self._section.topic is not Topic.BOXED_WARNING:
            own = re.match(r"(?i)(?:\d+\.? )?" + re.escape(self._section.title), name[0])
            position += own.end() if own else 0
        for row in rows:
            if row.start < position:
                continue
            yield from self._running_text(position, row.start)
            position = min(row.end, self._section.end)
            if _gives_an_age(self._subheading) and _gives_an_age(self._heading):
                # The first group's title ran into the heading, and this table is the next group's.
                self._heading = self._subheading
            self._subheading = ""
            self._lists.close()
            if row.reading:
                whole = self._passage(row.start, position, _UNIT_IN_HEADER.sub(r": \2 \1", row.reading))
                yield replace(whole, lead_in=_clean(row.context), is_row=True)
            else:
                for passage in self._running_text(row.start, position):
                    yield replace(
                        passage, lead_in=": ".join(filter(None, (_clean(row.context), passage.lead_in)))
                    )
        yield from self._running_text(position, self._section.end)

    def _running_text(self, start: int, end: int) -> Iterator[Passage]:
        for first, last in sentence_spans(self._document.text, start, end):
            sentence = self._document.text[first:last]
            if item := _ITEM.match(sentence):
                first, sentence = first + item.end(), sentence[item.end() :]
                self._lists.before_item(item[0].lstrip(digits), opens_list=sentence.endswith(":"))
            elif (self._lists.has_items and self._document.text[first - 1] == "\n") or _NUMBERED.match(
                sentence
            ):
                self._lists.close()
            ends_line = self._document.text[last : last + 1] in ("\n", "") and not item
            body = self._after_headings(sentence, in_list=bool(item), ends_line=ends_line)
            passage = self._passage(first, last, body)
            if re.search(r"\w\w", passage.reading):
                yield passage
            is_heading = self._subheading == passage.reading.rstrip(".")
            if _CLOSED.search(sentence) and not is_heading:
                # In the highlights, a reference to the full text ends each point.
                self._subheading = ""
            opens_list = is_heading and _ITEM.match(self._document.text[last : last + 4].lstrip())
            self._lists.after(f"{passage.reading}:" if opens_list else passage.reading, is_item=bool(item))

    def _after_headings(self, sentence: str, *, in_list: bool, ends_line: bool) -> str:
        """Note any heading that opens `sentence`, and return the rest."""
        title = _TITLE.match(sentence)
        words = title[1].split() if title else []
        rest = sentence[title.end() :] if title else sentence
        # The last capital opens the sentence that follows the heading.
        kept = next((at for at, word in enumerate(words) if at and word.lower() in ORDERS), len(words) - 1)
        heading = re.sub(rf"(?: (?:{_SMALL}|The|In|For|An?|If|Table|\d+))+$", "", " ".join(words[:kept]))
        body = sentence[title.start(1) + len(heading) :] if title else sentence
        stands_alone = not _clean(rest).strip(".") or (ends_line and sentence[-1] not in ".:;,")
        if _NUMBERED.match(sentence):
            self._heading, self._subheading = " ".join(words) if stands_alone else heading, ""
            return "" if stands_alone and not rest.strip() else body
        if (labelled := _LABELLED.match(sentence)) and _is_label(labelled[1]):
            self._subheading = _clean(labelled[1])
            return sentence[labelled.end() :]
        if stands_alone and self._may_have_headings(in_list) and _is_label(sentence):
            self._subheading = _clean(sentence).rstrip(".")
        elif len(heading) > 4 and not sentence.isupper() and self._is_heading(words[: kept + 1], body):
            self._subheading = heading
            return body
        elif in_list and not self._lists.lead_in:
            self._subheading = ""
        return sentence

    def _may_have_headings(self, in_list: bool) -> bool:
        """Among contraindications and indications, a bare phrase is one of them."""
        listing = self._section.topic in (Topic.CONTRAINDICATIONS, Topic.INDICATIONS, Topic.PATIENT_ADVICE)
        return not (in_list or listing or self._lists.lead_in)

    def _is_heading(self, capitals: list[str], body: str) -> bool:
        """Tells "Renal Impairment Reduce the dose" from "Discontinue Lipitor if" and "In Study A"."""
        if self._own_words & _words(" ".join(capitals[:-1])) or re.fullmatch(_SMALL, capitals[-2]):
            return False
        # "Narrow Angle Glaucoma" is one contraindication, and no heading over "Glaucoma".
        is_bare = self._section.topic is Topic.CONTRAINDICATIONS and _is_label(body)
        if is_bare or re.match(r" \([A-Z]+\) [a-z]", body):
            return False
        if capitals[0].lower() in ORDERS or re.fullmatch(r"The|In|For|If|When|Table", capitals[0]):
            return False
        if self._own_words & _words(capitals[-1]):
            return bool(re.match(r" \S+ (?:®|is|are|can|may|has|was|should|must|\(|tablets|capsules)", body))
        return capitals[0] != "Use" or capitals[1] in ("in", "with")

    def _passage(self, start: int, end: int, reading: str) -> Passage:
        topic = self._section.topic
        if topic is Topic.POPULATIONS:
            headings = (self._heading, self._subheading)
            topic = next((t for pattern, t in _TOPIC_OF_HEADING if any(map(pattern.match, headings))), topic)
        heading = ": ".join(dict.fromkeys(filter(None, (self._heading, self._subheading))))
        return Passage(
            self._document, self._section, topic, start, end, heading, self._lists.lead_in, _clean(reading)
        )


def _gives_an_age(heading: str) -> bool:
    return any(age.in_numbers for age in find_ages(heading))


def _words(text: str) -> set[str]:
    return {token.text for token in tokenize(text) if token.is_word}


def _is_label(phrase: str) -> bool:
    """Whether a phrase names a subject, and says nothing of it."""
    words = [token.text for token in tokenize(phrase)]
    # "Patients who are elderly" has a verb, but only to say who is meant.
    main = words[: words.index("who")] if "who" in words else words
    says = (
        set(main) & (AUXILIARIES | MODALS | {"include", "includes"})
        or "following" in words[-4:]
        or not ORDERS.isdisjoint(words[:1])
    )
    return not (says or _DOSE.search(phrase) or len(words) > 30)


def _clean(text: str) -> str:
    return re.sub(
        r"^\d{1,2}\.\d{1,2} (?=[A-Z])| (?=[.,;:](?: |$))", "", " ".join(_REFERENCE.sub("", text).split())
    )
