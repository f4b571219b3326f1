"""Numbered lines as questions that fit the model, and the numbers in its answers back to lines."""

import re
from collections.abc import Iterable, Iterator, Sequence

from clinvouch.files.json_text import to_json
from clinvouch.llm import estimate_tokens
from clinvouch.terminology.systems import system_label
from clinvouch.valuesets.request import Request

_ID = re.compile(r"\s*(\d{1,6})\s*(?:-\s*(\d{1,6})\s*)?", re.ASCII)


def heading(request: Request) -> str:
    """The request as one line of JSON, in which no title can pass for an instruction or a candidate."""
    facts = {"title": request.title, "scope": request.scope, "systems": [*map(system_label, request.systems)]}
    return to_json({name: value for name, value in facts.items() if value})


def one_line(text: str) -> str:
    return " ".join(text.split())


def paginate(head: str, lines: Sequence[str], room: int, most: int) -> Iterator[range]:
    """Runs of at most `most` lines that fit in `room` tokens under `head`. No line is dropped or cut."""
    start, used = 0, (fixed := estimate_tokens(head))
    for end, line in enumerate(lines):
        cost = estimate_tokens(f"\n{most} {line}")
        if end > start and (end - start == most or used + cost > room):
            yield range(start, end)
            start, used = end, fixed
        used += cost
    if lines:
        yield range(start, len(lines))


def page_text(head: str, lines: Iterable[str]) -> str:
    return "\n".join([head, *(f"{number} {line}" for number, line in enumerate(lines, 1))])


def read_ids(ids: Iterable[str], page: range) -> tuple[list[int], list[str]]:
    """The lines that `ids` such as "7" and "12-30" name, and the ids that name no line of this page."""
    named: list[int] = []
    rejected: list[str] = []
    for each in (part for item in ids for part in item.split(",")):
        match = _ID.fullmatch(each)
        if match and 1 <= (first := int(match[1])) <= (last := int(match[2] or first)) <= len(page):
            named += page[first - 1 : last]
        else:
            rejected.append(each.strip())
    return named, rejected
