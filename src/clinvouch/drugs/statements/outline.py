"""A text's sentences, each under the Markdown headings, list lead-ins and table headers that govern it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from clinvouch.drugs.answers import UnreadableTextError
from clinvouch.text.sentences import LONGEST, sentence_spans
from clinvouch.text.tokens import FUNCTION_WORDS

_MARKER = re.compile(r"(?P<indent>[ \t]*)(?:[-*+•]|(?P<number>\d{1,2}[.)])|(?P<hashes>#+)) +")
_EMPHASIS = re.compile(r"\*\*|__|`|^ *> +(?![\d ])|(?<![\w*])[*_](?=[^\W\d])|(?<=[\w.])[*_](?![\w*])")
_BOLD_LINE = re.compile(r"\s*\*\*[^*]+(?<![.!])\*\*:?\s*")
_LABEL = re.compile(r"\s*\*\*([^*]{1,80}?)(?::\*\*|\*\*:)")
_DEEPEST = 10
_WRAPPED_FROM = 60
_BOLD, _PLAIN = 7, 8
"""The ranks, below the six of `#`, of a line in bold and of one that ends with a colon."""

_Item = tuple[int, bool]
"""What a list item shares with its siblings: the indent, and whether it is numbered."""


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    """Without its markup. For a table, one row."""
    start: int
    end: int
    headings: tuple[str, ...] = ()
    lead_in: str = ""
    """What a list item continues: "Veltra is contraindicated in:"."""
    is_heading: bool = False
    opens_block: bool = False
    """Whether it begins a paragraph, an item or a row."""
    cells: tuple[tuple[str, str], ...] = ()
    """For a row, each cell after its column's header."""


@dataclass(frozen=True, slots=True)
class _Line:
    text: str
    """With spaces for its markup, so that offsets hold."""
    start: int
    item: _Item | None = None
    rank: int | None = None
    """For a heading, 1 is the highest."""
    label: str = ""
    """What an item is about, in bold before a colon."""
    cells: tuple[tuple[str, str], ...] = ()
    after_gap: bool = False


def read_outline(text: str) -> Iterator[Sentence]:
    """Every sentence, but for a list's lead-in, which comes with each of its items."""
    lines = list(_lines(text))
    headings: dict[int, str] = {}
    lead_ins: dict[_Item | None, str] = {}
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        sentences = [_with_its_markup(sentence, text) for sentence in _sentences(line)]
        if line.item is None or line.item in lead_ins:
            outer = list(lead_ins).index(line.item) if line.item else 0
            lead_ins = dict(list(lead_ins.items())[:outer])
        opens_list = following is not None and _opens_list(line, following, lead_ins)
        rank = line.rank if following else None
        if rank:
            headings = {level: heading for level, heading in headings.items() if level < rank}
        opener = sentences.pop() if opens_list or rank else None
        for at, sentence in enumerate(sentences):
            above = (*headings.values(), *([line.label] if at and line.label else []))
            yield replace(sentence, headings=above, lead_in=" ".join(lead_ins.values()), opens_block=not at)
        if opener and rank and (rank != _PLAIN or not opens_list):
            yield replace(opener, is_heading=True)
            headings[rank] = opener.text.rstrip(":")
        elif opener:
            lead_ins[line.item] = f"{opener.text.rstrip(':')}:"
            if len(lead_ins) > _DEEPEST:
                raise UnreadableTextError(f"The text has lists more than {_DEEPEST} deep. Flatten them.")
        elif following and following.after_gap:
            headings.pop(_PLAIN, None)


def _sentences(line: _Line) -> list[Sentence]:
    whole = [(len(line.text) - len(line.text.lstrip()), len(line.text.rstrip()))]
    return [
        Sentence(_tidy(line.text[start:end]), line.start + start, line.start + end, cells=line.cells)
        for start, end in (whole if line.cells else sentence_spans(line.text))
    ]


def _with_its_markup(sentence: Sentence, text: str) -> Sentence:
    start, end = sentence.start, sentence.end
    before, after = text[max(0, start - 3) : start], text[end : end + 3]
    return replace(
        sentence,
        start=start - len(before) + len(before.rstrip("*_`")),
        end=end + len(after) - len(after.lstrip("*_`")),
    )


def _tidy(text: str) -> str:
    return re.sub(r" (?=[.,;:!?](?: |$))", "", " ".join(text.replace("\u00ad", "").split()))


def _opens_list(line: _Line, following: _Line, lead_ins: dict[_Item | None, str]) -> bool:
    if following.item is None or following.item in (line.item, *filter(None, lead_ins)) or line.cells:
        return False
    if line.item is None:
        return not line.text.rstrip().endswith((".", "!", "?"))
    return following.item[0] > line.item[0] or line.text.rstrip().endswith(":")


def _unwrapped(text: str) -> Iterator[tuple[int, str]]:
    """Each line and its start, with a sentence that was wrapped put together again."""
    start = end = 0
    last = ""
    for line in text.split("\n"):
        if end and not _continues(last.rstrip(), line.lstrip()):
            yield start, text[start : end - 1].replace("\n", " ")
            start = end
        end, last = end + len(line) + 1, line
    yield start, text[start:].replace("\n", " ")


def _continues(before: str, line: str) -> bool:
    if before.startswith("#") or not line[:1].isalnum() or _MARKER.match(line):
        return False
    unfinished = before.endswith(",") or before.rpartition(" ")[2] in FUNCTION_WORDS
    return unfinished or (len(before) >= _WRAPPED_FROM and before[-1].isalnum() and not line[0].isupper())


def _lines(text: str) -> Iterator[_Line]:
    header: list[str] = []
    after_gap = False
    for start, written in _unwrapped(text):
        marker = _MARKER.match(written)
        skipped = marker.end() if marker else 0
        bare = " " * skipped + _EMPHASIS.sub(lambda found: " " * len(found[0]), written[skipped:])
        if not bare.strip(" \t:|-"):
            after_gap = not bare.strip()
            continue
        line = _Line(bare, start, after_gap=after_gap)
        cells = (
            [_tidy(cell) for cell in re.sub(r"^\||\|$", "", bare.strip()).split("|")] if "|" in bare else []
        )
        label = _LABEL.match(written, skipped)
        if cells[1:] and len(cells) == len(header):
            yield replace(line, cells=tuple(zip(header, cells, strict=True)))
        elif (
            header := cells
            if cells[1:] and len(bare) <= LONGEST and not re.search(r"\d ?m?c?g", bare)
            else []
        ):
            pass
        elif marker and marker["hashes"]:
            yield replace(line, rank=len(marker["hashes"]))
        elif marker:
            yield replace(
                line, item=(len(marker["indent"]), bool(marker["number"])), label=label[1] if label else ""
            )
        elif _BOLD_LINE.fullmatch(written):
            yield replace(line, rank=_BOLD)
        else:
            yield replace(
                line, rank=_PLAIN if bare.rstrip().endswith(":") else None, label=label[1] if label else ""
            )
        after_gap = False
