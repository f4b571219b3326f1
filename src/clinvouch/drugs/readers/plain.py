"""Text and Markdown: a site's own documents, and passages given with a statement."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import PurePath

from clinvouch.drugs.documents import Document, Kind, Topic
from clinvouch.drugs.readers.draft import Draft, NotEvidenceError
from clinvouch.drugs.readers.tables import Cell, Table
from clinvouch.files.sources import File

_HEADING = re.compile(r"^(#{1,6}) +(.+)$", re.MULTILINE)
_TABLE = re.compile(r"^(\|.*)\n\|[-:| ]+\n((?:\|.*\n?)+)", re.MULTILINE)


def read_site_document(file: File) -> Document:
    """The document is known by its folder and name, and dated by the day on which it is imported."""
    text = "\n".join(file.read_text().splitlines())
    if not text.strip():
        raise NotEvidenceError("it is empty")
    draft = Draft()
    for title, body in _sections(text):
        draft.add(_topic(title), title or file.stem, body, list(_tables(body)))
    first = _HEADING.search(text)
    name = "/".join(PurePath(file.name).parts[-2:])
    return draft.document(
        f"site:{name}", Kind.SITE, first[2] if first else file.stem, date.today().isoformat()
    )


def given_passages(passages: Sequence[str]) -> Document:
    """Passages given with a statement, as the sections of one document that is not stored."""
    draft = Draft()
    for number, passage in enumerate(passages, 1):
        draft.add(
            Topic.OTHER,
            f"Passage {number}",
            passage.encode(errors="replace").decode(),
            list(_tables(passage)),
        )
    return draft.document("passages", Kind.GIVEN, "The given passages", None)


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """Each body of text, under the path of headings that leads to it."""
    opening, *rest = _HEADING.split(text)
    yield "", opening
    path: dict[int, str] = {}
    for marks, title, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        path = {level: name for level, name in path.items() if level < len(marks)} | {
            len(marks): title.strip("# ")
        }
        yield " > ".join(path.values()), body


def _topic(title: str) -> Topic:
    words = {
        word[:3] if word.startswith("dos") else word.rstrip("s") for word in re.findall(r"\w+", title.lower())
    }
    named = {"dos": Topic.DOSAGE} | {topic.value.rstrip("s"): topic for topic in Topic}
    return next((topic for word, topic in named.items() if word in words), Topic.OTHER)


def _tables(body: str) -> Iterator[Table]:
    for header, lines in _TABLE.findall(body):
        rows = [header, *lines.splitlines()]
        yield Table("", [[Cell(cell.strip()) for cell in row.strip("| ").split("|")] for row in rows], 1)
