"""Assembling a document from its sections."""

import re
from collections.abc import Sequence
from datetime import datetime

from clinvouch.drugs.documents import Document, Kind, Product, Row, Section, Topic
from clinvouch.drugs.products import describe
from clinvouch.drugs.readers.tables import Table, locate_rows

_SHORTEST_SUBSECTION = 25
"""Shorter text may recur by chance."""


class NotEvidenceError(Exception):
    """A well-formed file or record that is no label, abstract or document. The import skips it."""


class Draft:
    def __init__(self) -> None:
        self._text = ""
        self._sections: list[Section] = []
        self._rows: list[Row] = []

    def add(self, topic: Topic, title: str, text: str, tables: Sequence[Table] = ()) -> None:
        if not (text := text.strip()):
            return
        start = len(self._text)
        self._text += text + "\n\n"
        self._sections.append(Section(topic, title, start, start + len(text)))
        self._rows += locate_rows(tables, text, start)

    def mark(self, topic: Topic, title: str, text: str) -> bool:
        """If `text` is part of a section already added, make that part a section of its own."""
        if len(text) < _SHORTEST_SUBSECTION:
            return False
        for index, outer in enumerate(self._sections):
            if (start := self._text.find(text, outer.start, outer.end)) >= 0:
                end = start + len(text)
                parts = [
                    Section(outer.topic, outer.title, outer.start, start),
                    Section(outer.topic if topic is Topic.OTHER else topic, title, start, end),
                    Section(outer.topic, outer.title, end, outer.end),
                ]
                self._sections[index : index + 1] = [part for part in parts if part.end - part.start > 1]
                return True
        return False

    def label(self, set_id: str, version: str, effective: str, product: Product) -> Document:
        if all(section.topic is Topic.PACKAGING for section in self._sections):
            raise NotEvidenceError("it has none of the sections of a drug label")
        if not (product.generic or product.brands):
            raise NotEvidenceError("it does not say which drug it is for")
        number = int(version) if re.fullmatch(r"\d{1,9}", version) else None
        return self.document(set_id.lower(), Kind.LABEL, describe(product), _iso(effective), number, product)

    def document(
        self,
        id: str,
        kind: Kind,
        title: str,
        date: str | None,
        version: int | None = None,
        product: Product | None = None,
    ) -> Document:
        return Document(
            id=id,
            kind=kind,
            title=title,
            version=version,
            date=date,
            text=self._text,
            sections=tuple(self._sections),
            rows=tuple(self._rows),
            product=product,
        )


def _iso(stamp: str) -> str | None:
    try:
        return datetime.strptime(stamp.replace("-", "")[:8], "%Y%m%d").date().isoformat()
    except ValueError:
        return None
