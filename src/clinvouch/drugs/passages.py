"""Cutting a document into passages: sentences, list items and table rows, each with what it stands under."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from string import digits

from clinvouch.drugs.documents import Document, Row, Section, Topic
from clinvouch.drugs.language.drug_names import name_words
from clinvouch.drugs.language.sentences import SECTION_NUMBERS, sentence_spans
from clinvouch.drugs.results import Evidence

_SMALL = "a|an|and|at|by|due|for|from|in|of|on|or|that|the|to|with|without|who|are"
_CAPITAL = r"\(?[A-Z][^\s:.]*"
_TITLE = re.compile(rf"(?:\d{{1,2}}(?:\.\d{{1,2}})? )?({_CAPITAL}(?:(?: (?:{_SMALL}|\d+))* {_CAPITAL})*)")
_LABELLED = re.compile(r"([A-Z][^.:]{2,70}?) ?: +\S")
_NUMBERED = re.compile(r"\d{1,2}\.\d{1,2} [A-Z]")
_REFERENCE = re.compile(
    r"\[ ?see [^\]]{0,300}\]|\( ?see [^()]{0,200}(?:\([^()]*\)[^()]{0,80})*\)"
    rf"|{SECTION_NUMBERS}|[®™•*]{{1,2}}(?!\d)",
    re.IGNORECASE,
)
_SECTION_NAME = re.compile(r"(?:\d{1,2}\.? )?(?:(?:[A-Z]{3,}|IN|&) )+")
_ITEM = re.compile(r"[•●▪■◦·o*-] |\d{1,2}[.)] ")
_TOPIC_OF_HEADING = [
    (re.compile(r"Lactation|Nursing Mothers", re.IGNORECASE), Topic.LACTATION),
    (re.compile(r"Pregnancy(?! Test)", re.IGNORECASE), Topic.PREGNANCY),
]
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
    """The words to judge: the quote without cross-references, or a table's row under its headers."""

    @property
    def context(self) -> str:
        """The headings and the lead-in, with nothing said twice."""
        headings = (part for part in self.heading.split(": ") if part not in self.lead_in)
        return ": ".join(filter(None, [*headings, self.lead_in]))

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
        return ": ".join(self._lead_ins)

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
        self._own_words = set(name_words(" ".join([*product.brands, product.generic]))) if product else set()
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
            self._subheading = ""
            self._lists.close()
            if row.reading:
                yield replace(self._passage(row.start, position, row.reading), lead_in=_clean(row.context))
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
            self._note_headings(sentence, in_list=bool(item))
            passage = self._passage(first, last, sentence)
            if re.search(r"\w\w", passage.reading):
                yield passage
            self._lists.after(passage.reading, is_item=bool(item))

    def _note_headings(self, sentence: str, *, in_list: bool) -> None:
        title = _TITLE.match(sentence)
        words = title[1].split() if title else []
        # The last capital opens the sentence that follows the heading.
        heading = re.sub(rf"(?: (?:{_SMALL}|The|In|For|An?|If|Table|\d+))+$", "", " ".join(words[:-1][:14]))
        if _NUMBERED.match(sentence):
            self._heading, self._subheading = heading or " ".join(words), ""
        elif labelled := _LABELLED.match(sentence):
            self._subheading = labelled[1] if len(labelled[1].split()) <= 8 else ""
        elif (
            len(heading) > 4
            and not sentence.isupper()
            and title
            and self._is_heading(words, sentence[title.end() :])
        ):
            self._subheading = heading
        elif in_list and not self._lists.lead_in:
            self._subheading = ""

    def _is_heading(self, capitals: list[str], rest: str) -> bool:
        """Tells "Renal Impairment Reduce the dose" from "Discontinue Lipitor if" and "In Study A"."""
        if self._own_words & set(name_words(" ".join(capitals[:-1]))) or re.fullmatch(_SMALL, capitals[-2]):
            return False
        if self._own_words & set(name_words(capitals[-1])):
            return bool(re.match(r" (?:®|is|are|can|may|has|was|should|must|\(|tablets|capsules)", rest))
        return not re.fullmatch(r"The|In|For|If|When|Use|Avoid|Take|Give|Table", capitals[0])

    def _passage(self, start: int, end: int, reading: str) -> Passage:
        topic = self._section.topic
        if topic is Topic.POPULATIONS:
            headings = (self._heading, self._subheading)
            topic = next((t for pattern, t in _TOPIC_OF_HEADING if any(map(pattern.match, headings))), topic)
        heading = ": ".join(dict.fromkeys(filter(None, (self._heading, self._subheading))))
        return Passage(
            self._document, self._section, topic, start, end, heading, self._lists.lead_in, _clean(reading)
        )


def _clean(text: str) -> str:
    return re.sub(
        r"^\d{1,2}\.\d{1,2} (?=[A-Z])| (?=[.,;:](?: |$))", "", " ".join(_REFERENCE.sub("", text).split())
    )
