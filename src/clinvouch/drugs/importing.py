"""Bringing files of evidence into the workspace."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from clinvouch.drugs.documents import Document
from clinvouch.drugs.readers.draft import NotEvidenceError
from clinvouch.drugs.readers.openfda import read_record, records_in
from clinvouch.drugs.readers.plain import read_site_document
from clinvouch.drugs.readers.pubmed import read_article
from clinvouch.drugs.readers.spl import read_spl
from clinvouch.drugs.store import Store
from clinvouch.errors import InputError
from clinvouch.files.archives import walk
from clinvouch.files.sources import File, Source
from clinvouch.files.tables import is_json
from clinvouch.files.xml_text import local_name, read_xml
from clinvouch.workspace import Workspace, track

_TEXT_SUFFIXES = (".md", ".markdown", ".txt")
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif")


@dataclass(frozen=True, slots=True)
class Skipped:
    place: str
    reason: str


@dataclass(frozen=True, slots=True)
class Imported:
    added: int
    updated: int
    unchanged: int
    """Already stored, in this version or a newer one."""
    skipped: tuple[Skipped, ...]


def import_documents(sources: Source | Iterable[Source], *, workspace: Workspace | None = None) -> Imported:
    """Store the labels, abstracts and site documents in files, folders and archives.

    What cannot be read is skipped and listed. If nothing at all can be, that is an error.
    """
    skipped: list[Skipped] = []
    named = [sources] if isinstance(sources, Source) else sources
    files = (file for source in named for file in walk(source))
    documents = (document for file in files for document in _read(file, skipped))
    outcomes = Counter(Store(workspace or Workspace()).add(track(documents, "Importing")))
    if not outcomes:
        causes = " ".join(f"{skip.place}: {skip.reason}." for skip in skipped[:5])
        raise InputError(
            f"Nothing was imported. {causes or 'There are no documents there.'} "
            "Name openFDA label JSON, SPL or PubMed XML, or a .txt or .md file."
        )
    return Imported(outcomes["added"], outcomes["updated"], outcomes["unchanged"], tuple(skipped))


def _read(file: File, skipped: list[Skipped]) -> Iterator[Document]:
    try:
        for place, read in _readers(file):
            try:
                yield read()
            except NotEvidenceError as error:
                skipped.append(Skipped(place, str(error)))
    except (InputError, NotEvidenceError) as error:
        skipped.append(Skipped(str(file), str(error).replace(str(file), "it", 1).rstrip(".")))


def _readers(file: File) -> Iterator[tuple[str, Callable[[], Document]]]:
    """The place of each document in a file, and the call that reads it."""
    if file.suffix in _TEXT_SUFFIXES:
        yield str(file), partial(read_site_document, file)
    elif is_json(file):
        yield from ((place, partial(read_record, record)) for place, record in records_in(file))
    elif file.suffix == ".xml" or file.opening().startswith("<"):
        root = read_xml(file)
        if local_name(root) == "PubmedArticleSet":
            yield from ((str(file), partial(read_article, article)) for article in root)
        elif local_name(root) == "document":
            yield str(file), partial(read_spl, root)
        else:
            raise NotEvidenceError(f"it is neither an SPL label nor PubMed articles (<{local_name(root)}>)")
    elif file.suffix not in _IMAGE_SUFFIXES:  # DailyMed's archives hold each label's pictures.
        raise NotEvidenceError("it is not JSON, XML, text or Markdown")
