"""Sentence boundaries in labels, where "vitamin K." ends a sentence and "St. John's wort" does not."""

import re
from collections.abc import Iterator

LONGEST = 700
"""Longer text with no full stop is cut at a semicolon, comma or space, so that a model can read all of it."""

SECTION_NUMBERS = r"\( ?\d{1,2}(?:\.\d{1,2})?(?: ?, ?\d{1,2}(?:\.\d{1,2})?)* ?\)"
_BOUNDARY = re.compile(
    rf"(?P<end>[.!?][\"')]?(?: ?{SECTION_NUMBERS})?|{SECTION_NUMBERS}"
    r"|\[ ?[Ss]ee [^\]]{0,300}\]) +(?=[\"'(]?[A-Z]|\d)"
    r"|(?:(?<=\]\.)|(?<=\] \.)) +"
    r"|\s*\n\s*"
    r"|(?<=[a-z]{3}\.)(?=[A-Z][a-z])"
    r"| +(?=[•●▪■◦○]|(?<!◦ )o [A-Z]|[\u2013\u2212] [A-Z][a-z])"
    r"|(?<!Table)(?<!and)(?<![,(]) (?=\d{1,2}\.\d{1,2} [A-Z][a-z]{2})"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|St|Dr|Mr|Mrs|Ms|No|Fig|approx|Inc|U\.S|[btq]\.i\.d|p\.o|al|Table \d+"
    r"|Figure \d+)|^\s*\d{1,2})\.$"
)


def sentence_spans(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """Spans that together hold every character of `text[start:end]` but the spaces between them."""
    end = len(text) if end is None else end
    for boundary in _BOUNDARY.finditer(text, start, end):
        stop = boundary.end("end") if boundary["end"] else boundary.start()
        if not (boundary["end"] and _ABBREVIATION.search(text[max(start, stop - 12) : stop])):
            yield from _pieces(text, start, stop)
            start = boundary.end()
    yield from _pieces(text, start, end)


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = end
        if end - start > LONGEST:
            cuts = (text.rfind(mark, start + LONGEST // 3, start + LONGEST) + 1 for mark in ("; ", ", ", " "))
            stop = next(filter(None, cuts), start + LONGEST)
        piece = text[start:stop]
        if piece.strip():
            yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop
