"""What a user asks to have drafted."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from clinvouch.errors import InputError
from clinvouch.terminology.periods import Period
from clinvouch.terminology.systems import resolve_system
from clinvouch.valuesets.guidance.records import MOST_ANSWERS, Answer, read_answers

LONGEST_TITLE = 1_000
LONGEST_SCOPE = 20_000

_COLUMNS = {
    "id": ("id", "oid", "identifier", "value set id", "value set oid"),
    "title": ("title", "name", "value set", "value set name", "value set title", "concept"),
    "scope": ("scope", "purpose", "description"),
    "systems": ("systems", "system", "code systems", "code system"),
    "answers": ("answers",),
    "period": ("period", "study period"),
}


@dataclass(frozen=True, slots=True)
class Request:
    title: str
    scope: str = ""
    systems: tuple[str, ...] = ()
    """Names or URIs, held as URIs. None means any."""
    id: str = ""
    """By default, made from the title."""
    period: str = ""
    """The years of a study, such as 2013-2025, held as its first and last day. By default, today."""
    answers: tuple[Answer, ...] = ()
    """To the questions of its earlier drafts, in the order they were given."""

    def __post_init__(self) -> None:
        title = " ".join(self.title.split())
        if not re.search(r"[^\W_]", title):
            raise InputError('The title is empty. Name a clinical idea, such as "Heart failure".')
        for name, text, limit in (("title", title, LONGEST_TITLE), ("scope", self.scope, LONGEST_SCOPE)):
            if len(text) > limit:
                raise InputError(
                    f"The {name} has {len(text):,} characters; the limit is {limit:,}. Shorten it."
                )
        if len(self.answers) > MOST_ANSWERS:
            raise InputError(
                f"That is {len(self.answers):,} answers; the limit is {MOST_ANSWERS}. Give fewer."
            )
        slug = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:64] or "value-set"
        systems = [self.systems] if isinstance(self.systems, str) else self.systems
        object.__setattr__(self, "title", title)
        object.__setattr__(self, "systems", tuple(sorted(set(map(resolve_system, systems)))))
        object.__setattr__(self, "id", self.id or slug)
        object.__setattr__(self, "period", self.period and str(Period.parse(self.period)))


def read_requests(path: Path) -> list[Request]:
    """The rows of a CSV, Excel or JSON Lines file with a `title`, and perhaps the other fields."""
    from clinvouch.files.tables import read_records

    requests = []
    used: Counter[str] = Counter()
    for record in read_records(path, _COLUMNS, required=["title"]):
        try:
            systems = _systems(record["systems"])
            answers = read_answers(record["answers"])
            request = Request(
                record["title"], record["scope"], systems, record["id"], record["period"], answers
            )
        except InputError as error:
            raise InputError(f"{record.place}: {error}") from None
        used[request.id] += 1
        if used[request.id] > 1:
            if record["id"]:
                raise InputError(
                    f"{record.place}: an earlier row has the id {request.id!r}. Give each its own."
                )
            request = replace(request, id=f"{request.id[:58]}-{used[request.id]}")
        requests.append(request)
    if not requests:
        raise InputError(f"{path} lists no titles. Give it one row for each value set.")
    return requests


def _systems(cell: str) -> tuple[str, ...]:
    """Names are parted by commas, semicolons or bars, or by spaces where they are not one name."""
    systems: list[str] = []
    for name in filter(str.strip, re.split(r"[;,|\n]", cell)):
        try:
            systems += [resolve_system(name)]
        except InputError:
            systems += map(resolve_system, name.split())
    return tuple(systems)
