"""Cutting a note into the items of its lists and the phrases of its sentences, each in its section."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from clinvouch.drugs.medications.wordings import pattern, wordings
from clinvouch.drugs.names import DrugMention

_MARKER = r"(?:[-*•·◦▪●>+\u2013\u2014]+|\(?\d{1,2}[.)]|#\d{0,2}\.?|\[[ x]?\]|[a-z][.)])"
_LINE_OPENING = re.compile(rf"[ \t|]*(?P<marker>(?:{_MARKER}(?:[ \t]+|(?=[A-Za-z]{{2}})))*)")
_SEPARATOR = re.compile(
    r"(?P<open>[(\[])|(?P<close>[)\]])|(?P<stop>(?<!\b[a-zA-Z]\.[a-zA-Z])(?<!\b[A-Z][rst])[.?!](?=\s|$))"
    r"|[;|\t•]|,(?!\d{3}\b)|\s[+&/]\s(?=[A-Za-z])"
)
_NUMBER = re.compile(r"(?<!\S)\(?(\d{1,2})[.)]\s+(?=[A-Za-z])")
_LABEL = re.compile(
    r"[*_#\s]*(?P<words>[A-Za-z][A-Za-z/&' -]{0,44}?)(?: ?\([^()]{0,40}\))?[*_\s]*(?::[*_]*|\s-\s|$)"
)


class Section(StrEnum):
    PATIENT = "patient"
    MEDICATIONS = "medications"
    ALLERGIES = "allergies"
    STOPPED = "stopped"
    FAMILY = "family"


_ENDS_WITH_ITS_SENTENCE = (Section.ALLERGIES, Section.STOPPED, Section.FAMILY)


@dataclass(frozen=True, slots=True, kw_only=True)
class Piece:
    start: int
    end: int
    section: Section
    heading: str
    sentence: int
    """Pieces of one sentence or line share a number."""
    opens_line: bool
    is_marked: bool
    """Whether its line has a bullet or a number."""


def cut_note(text: str, drugs: Sequence[DrugMention]) -> list[Piece]:
    """No cut falls within a drug's name or within brackets. Headings and list markers belong to no piece."""
    named = {at for drug in drugs for at in range(drug.start, drug.end)}
    text = _without_numbering(text)
    pieces: list[Piece] = []
    section, heading, sentence, is_inline = Section.PATIENT, "", 0, False
    for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n|$)", text):
        opening = _LINE_OPENING.match(text, line.start(), line.end())
        marked, first = bool(opening and opening["marker"]), len(pieces)
        has_items = bool(pieces) and pieces[-1].heading == heading
        ends_block = has_items and (not line[0].strip() or (pieces[-1].is_marked and not marked))
        if section in _ENDS_WITH_ITS_SENTENCE and (is_inline or ends_block):
            section, heading = Section.PATIENT, ""
        for start, end, ends_sentence in _spans(
            text, opening.end() if opening else line.start(), line.end(), named
        ):
            if found := _heading(text, start, end, named, is_whole_line=not text[end : line.end()].strip()):
                section, heading, start = found
                is_inline, sentence = bool(text[start : line.end()].strip()), sentence + 1
            start, end = _trimmed(text, start, end)
            if start < end:
                pieces.append(
                    Piece(
                        start=start,
                        end=end,
                        section=section,
                        heading=heading,
                        sentence=sentence,
                        opens_line=len(pieces) == first and not found,
                        is_marked=marked,
                    )
                )
            sentence += ends_sentence
            if ends_sentence and is_inline and section in _ENDS_WITH_ITS_SENTENCE:
                section, heading = Section.PATIENT, ""
        sentence += 1
    return pieces


def _without_numbering(text: str) -> str:
    """A bullet in place of each number of a list. Only a count from 1 is one: "CrCl 24. Zocor" has none."""
    runs: list[list[re.Match[str]]] = []
    for number in _NUMBER.finditer(text):
        if number[1] == "1":
            runs.append([number])
        elif runs and int(number[1]) == len(runs[-1]) + 1:
            runs[-1].append(number)
    for number in (number for run in runs if run[1:] for number in run):
        width = len(number[0].rstrip())
        text = text[: number.start()] + "•".ljust(width) + text[number.start() + width :]
    return text


def _spans(text: str, start: int, end: int, named: set[int]) -> Iterator[tuple[int, int, bool]]:
    """The stretches of a line between its separators, and whether each ends a sentence."""
    depth = 0
    for match in _SEPARATOR.finditer(text, start, end):
        if match["open"] or match["close"]:
            is_closed = re.search(r"[)\]]", text[match.end() : min(end, match.end() + 200)])
            depth = max(0, depth + (-1 if match["close"] else bool(is_closed)))
        elif not depth and match.start() not in named:
            yield from _at_headings(text, start, match.start(), bool(match["stop"]))
            start = match.end()
    yield from _at_headings(text, start, end, False)


def _at_headings(text: str, start: int, end: int, ends_sentence: bool) -> Iterator[tuple[int, int, bool]]:
    """A heading may follow other words with no stop, as in "eGFR 40 Meds: ..."."""
    for match in re.compile(r"(?<=[\w)]\s)\s*([A-Z][A-Za-z]+):").finditer(text, start, end):
        if _section(match[1]) and not _LABEL.fullmatch(text, start, match.end()):
            yield start, match.start(), False
            start = match.start()
    yield start, end, ends_sentence


def _heading(
    text: str, start: int, end: int, named: set[int], *, is_whole_line: bool
) -> tuple[Section, str, int] | None:
    label = _LABEL.match(text, start, end)
    if label is None or not named.isdisjoint(range(*label.span("words"))):
        return None
    words = label["words"].strip().lower()
    is_bare = ":" not in label[0]
    if is_bare and (len(words.split()) > 4 or pattern("no allergy").search(words) or words.startswith("no ")):
        return None
    if (
        is_bare
        and label.end() == end
        and not (is_whole_line and text[:start].rpartition("\n")[2].strip("#* ") == "")
    ):
        return None
    section = _section(words, exact=is_bare)
    return (section, words, label.end()) if section else None


def _section(words: str, *, exact: bool = False) -> Section | None:
    """ "Discontinued medications" is stopped, and "drug allergies" is no list of drugs."""
    # "D/C meds" are more often for discharge than discontinued, and to check them is the safer mistake.
    if re.fullmatch(r"(?i)d/?c (?:med|rx)\w*(?: list)?", words):
        return Section.MEDICATIONS
    order = (Section.ALLERGIES, Section.STOPPED, Section.FAMILY, Section.MEDICATIONS, Section.PATIENT)
    for section in order:
        found = pattern(f"heading {section}").search(words)
        if found and found[0].lower() == "all" and words.lower() != "all":
            continue
        is_plural = bool(found) and words.endswith(
            ("medications", "meds", "medicines", "list", "allergies", "history")
        )
        if found and (not exact or is_plural or words in wordings(f"heading {section}")):
            return section
    return None


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    written = text[start:end]
    if not re.search(r"[^\W_]", written):
        return start, start
    lead = re.match(r"[\s*_:-]*(?:\(?\d{1,2}[.)]\s+)?(?:(?:and|plus)\s+)?", written)
    return start + (lead.end() if lead else 0), start + len(written.rstrip(" \t\r\n*_:"))
