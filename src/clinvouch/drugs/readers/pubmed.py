"""PubMed XML, as E-utilities gives it."""

import re

from clinvouch.drugs.documents import Document, Kind, Topic
from clinvouch.drugs.readers.draft import Draft, NotEvidenceError
from clinvouch.files.xml_text import Element


def read_article(article: Element) -> Document:
    pmid = article.findtext(".//PMID", "").strip()
    parts = article.findall(".//Abstract/AbstractText")
    if not pmid or not parts:
        raise NotEvidenceError(f"article {pmid} has no abstract")
    if any(_text(kind) == "Retracted Publication" for kind in article.iter("PublicationType")):
        raise NotEvidenceError(f"article {pmid} was retracted")
    draft = Draft()
    for part in parts:
        draft.add(Topic.OTHER, part.get("Label", "Abstract").capitalize(), _text(part))
    year = re.search(r"\d{4}", _text(article.find(".//PubDate")))
    title = _text(article.find(".//ArticleTitle"))
    return draft.document(f"pubmed:{pmid}", Kind.ABSTRACT, title, year[0] if year else None)


def _text(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())
