"""A text's sentences, each under the Markdown headings, list lead-ins and table headers that govern it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from clinvouch.drugs.answers import UnreadableTextError
from clinvouch.drugs.language.sentences import LONGEST, sentence_spans
from clinvouch.drugs.language.terms import FILLER

_MARKER = re.compile(r"(?P<indent>[ \t]*)(?:[-*+•]|(?P<number>\d{1,2}[.)])|(?P<hashes>#+)) +")
_EMPHASIS = re.compile(r"\*\*|__|`|^ *> +(?![\d ])|(?<![\w*])[*_](?=[^\W\d])|(?<=[\w.])[*_](?![\w*])")
_BOLD_LINE = re.compile(r"\s*\*\*[^*]+(?<![.!])\*\*:?\s*")
_DEEPEST = 10
_WRAPPED_FROM = 60
_BOLD, _PLAIN = 7, 8
"""The ranks, below the six of `#`, of a line in bold and of one that ends with a colon."""


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    headings: tuple[str, ...] = ()
    lead_in: str = ""
    """What a list item continues: "Veltra is contraindicated in:"."""
    is_heading: bool = False


@dataclass(frozen=True, slots=True)
class _Line:
    text: str
    item: tuple[int, bool] | None
    """For a list item, what it shares with its siblings: the indent, and whether it is numbered."""
    rank: int | None
    """For a heading, 1 is the highest."""
    after_gap: bool


def read_outline(text: str) -> Iterator[Sentence]:
    """Every sentence, but for a list's lead-in, which comes with each of its items."""
    lines = list(_lines(text))
    headings: dict[int, str] = {}
    lead_ins: dict[tuple[int, bool] | None, str] = {}
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        sentences = [line.text[start:end] for start, end in sentence_spans(line.text)]
        if line.item is None or line.item in lead_ins:
            outer = list(lead_ins).index(line.item) if line.item else 0
            lead_ins = dict(list(lead_ins.items())[:outer])
        opens_list = following is not None and _opens_list(line, following, lead_ins)
        rank = line.rank if following else None
        if rank:
            headings = {level: heading for level, heading in headings.items() if level < rank}
        opener = sentences.pop() if opens_list or rank else ""
        for sentence in sentences:
            yield Sentence(sentence, tuple(headings.values()), " ".join(lead_ins.values()))
        if rank and (rank != _PLAIN or not opens_list):
            yield Sentence(opener, is_heading=True)
            headings[rank] = opener.rstrip(":")
        elif opens_list:
            lead_ins[line.item] = f"{opener.rstrip(':')}:"
            if len(lead_ins) > _DEEPEST:
                raise UnreadableTextError(f"The text has lists more than {_DEEPEST} deep. Flatten them.")
        elif following and following.after_gap:
            headings.pop(_PLAIN, None)


def _opens_list(line: _Line, following: _Line, lead_ins: dict[tuple[int, bool] | None, str]) -> bool:
    if following.item is None or following.item in (line.item, *filter(None, lead_ins)):
        return False
    if line.item is None:
        return not line.text.endswith((".", "!", "?"))
    return following.item[0] > line.item[0] or line.text.endswith(":")


def _unwrapped(text: str) -> list[str]:
    """The lines, with a sentence that was wrapped put together again."""
    lines: list[str] = []
    for line in text.splitlines():
        if lines and _continues(lines[-1].rstrip(), line.lstrip()):
            lines[-1] = f"{lines[-1].rstrip()} {line.lstrip()}"
        else:
            lines.append(line)
    return lines


def _continues(before: str, line: str) -> bool:
    if before.startswith("#") or not line[:1].isalnum() or _MARKER.match(line):
        return False
    unfinished = before.endswith(",") or before.rpartition(" ")[2] in FILLER
    return unfinished or (len(before) >= _WRAPPED_FROM and before[-1].isalnum() and not line[0].isupper())


def _lines(text: str) -> Iterator[_Line]:
    header: list[str] = []
    after_gap = False
    for written in _unwrapped(text):
        marker = _MARKER.match(written)
        bare = _EMPHASIS.sub("", written[marker.end() if marker else 0 :]).strip()
        if not bare.strip(" :|-"):
            after_gap = not bare
            continue
        cells = [cell.strip() for cell in bare.strip("|").split("|")] if bare.startswith("|") else []
        if cells and len(cells) == len(header):
            bare = ", ".join(f"{name}: {cell}" for name, cell in zip(header, cells, strict=True))
        else:
            header = cells if len(bare) <= LONGEST else []
        if marker and marker["hashes"]:
            yield _Line(bare, None, len(marker["hashes"]), after_gap)
        elif marker:
            yield _Line(bare, (len(marker["indent"]), bool(marker["number"])), None, after_gap)
        elif _BOLD_LINE.fullmatch(written):
            yield _Line(bare, None, _BOLD, after_gap)
        else:
            yield _Line(bare, None, _PLAIN if bare.endswith(":") else None, after_gap)
        after_gap = False
