"""Reading value sets from files of any supported format."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.archives import walk
from clinvouch.files.sources import Source
from clinvouch.files.tables import JSON_SUFFIXES
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.definitions import expand
from clinvouch.terminology.formats.documents import Documents, Entry
from clinvouch.terminology.formats.fhir_compose import read_compose
from clinvouch.terminology.formats.fhir_reader import is_paged, join_pages, read_header, read_page
from clinvouch.terminology.formats.fields import child, children, located
from clinvouch.terminology.formats.identifiers import reference_key, version_order
from clinvouch.terminology.formats.members import Members
from clinvouch.workspace import Workspace, notify, track

_SUFFIXES = (*JSON_SUFFIXES, ".xml", ".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_GROUPER_DEPTH = 32


def read_sets(
    *sources: Source,
    system: str | None = None,
    skip_incomplete: bool = False,
    find_set: Callable[[str], CodeSet | None] = lambda id_or_url: None,
    workspace: Workspace | None = None,
) -> Iterator[CodeSet]:
    """Every set in these files, folders or archives, in order, with all of its members.

    `system` is that of codes for which the file names none. A grouper's parts are looked for among the
    sources, and then with `find_set`. A set that cannot be had whole is an error; with `skip_incomplete`
    it is left out with a notice. No set is ever shortened.
    """
    documents = Documents(Members(system), workspace)
    found = (entry for source in sources for entry in _entries(source, documents))
    entries = _with_pages_joined(track(found, "Reading value sets"))
    resolver = _Resolver(entries, documents, find_set)
    for entry in entries:
        try:
            yield resolver.resolve(entry)
        except (InputError, NotFoundError) as error:
            if not skip_incomplete:
                raise
            notify(f"Left out {error}")


def _entries(source: Source, documents: Documents) -> Iterator[Entry]:
    count, passed_over = 0, []
    for file in walk(source):
        named = Path(str(file)) == Path(str(source)).expanduser()
        if named or (file.suffix in _SUFFIXES and file.stem.lower() not in ("readme", "license")):
            for entry in documents.entries(file):
                count += 1
                yield entry
        else:
            passed_over.append(file.basename)
    if not count and not documents.code_systems:
        raise InputError(
            f"{source} holds no value set. Give a FHIR ValueSet, Bundle or package, VSAC XML or Excel, "
            "ATLAS JSON, valueset-db.json, JSON Lines with codes, or a CSV or Excel list."
        )
    if passed_over:
        notify(
            f"Passed over {len(passed_over):,} files of other kinds in {source}, such as {passed_over[0]}."
        )


def _with_pages_joined(entries: Iterable[Entry]) -> list[Entry]:
    joined: list[Entry] = []
    first_pages: dict[CodeSet, Entry] = {}
    for entry in entries:
        paged = any(map(is_paged, entry.resources))
        if paged and (first := first_pages.setdefault(entry.header, entry)) is not entry:
            first.resources += entry.resources
        else:
            joined.append(entry)
    return joined


class _Resolver:
    """Works out members, following references from one set to another."""

    def __init__(
        self, entries: list[Entry], documents: Documents, find_set: Callable[[str], CodeSet | None]
    ) -> None:
        self._documents, self._find_set = documents, find_set
        self._resolved: dict[Entry, CodeSet] = {}
        self._trail: list[Entry] = []
        self._by_key: dict[str, list[Entry]] = {}
        for entry in entries:
            header = entry.header
            for key in {header.id, f"ValueSet/{header.id}", reference_key(header.url)} - {""}:
                self._by_key.setdefault(key, []).append(entry)

    def resolve(self, entry: Entry) -> CodeSet:
        if not (entry.resources or entry.expression):
            return entry.header
        if entry not in self._resolved:
            with located(f"{entry.place}, {entry.header.title!r}"):
                if entry in self._trail or len(self._trail) > _GROUPER_DEPTH:
                    raise InputError(
                        f"It includes itself, or groupers more than {_GROUPER_DEPTH} deep. Correct it."
                    )
                self._trail.append(entry)
                try:
                    self._resolved[entry] = self._expand(entry)
                finally:
                    self._trail.pop()
        return self._resolved[entry]

    def _expand(self, entry: Entry) -> CodeSet:
        workspace = self._documents.workspace
        if entry.expression:
            return replace(entry.header, codes=expand(entry.expression, workspace=workspace))
        if pages := [
            page for resource in entry.resources if (page := read_page(resource, self._documents.members))
        ]:
            return join_pages(entry.header, pages)
        compose = read_compose(child(entry.resources[0], "compose"))
        codes = expand(compose, find_set=self._members_of, workspace=workspace)
        return replace(entry.header, codes=codes)

    def _members_of(self, reference: str) -> tuple[Code, ...] | None:
        if reference.startswith("#"):
            return self._contained(reference[1:])
        address, _, version = reference.partition("|")
        key = reference_key(address)
        if entries := [entry for entry in self._by_key.get(key, []) if version in ("", entry.header.version)]:
            return self.resolve(max(entries, key=lambda entry: version_order(entry.header.version))).codes
        found = self._find_set(address) or self._find_set(key)
        return found.codes if found and version in ("", found.version) else None

    def _contained(self, local_id: str) -> tuple[Code, ...] | None:
        for holder in reversed(self._trail):
            for resource in children(holder.resources[0], "contained"):
                if (resource.get("resourceType"), resource.get("id")) == ("ValueSet", local_id):
                    return self.resolve(Entry("contained", read_header(resource, local_id), [resource])).codes
        return None
