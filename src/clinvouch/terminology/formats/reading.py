"""Reading value sets from files of any supported format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from clinvouch import terminology
from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.archives import walk
from clinvouch.files.sources import Source
from clinvouch.files.tables import JSON_SUFFIXES
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.definitions import expand
from clinvouch.terminology.expressions import Compose
from clinvouch.terminology.formats.documents import Documents, Entry
from clinvouch.terminology.formats.fhir_compose import read_compose
from clinvouch.terminology.formats.fhir_reader import join_pages
from clinvouch.terminology.formats.fields import child, children, located
from clinvouch.terminology.formats.layout import ListLayout
from clinvouch.terminology.formats.members import Members
from clinvouch.terminology.formats.review_sheet import ReviewSheet
from clinvouch.terminology.formats.verdicts import Verdict
from clinvouch.terminology.identifiers import reference_key, version_order
from clinvouch.terminology.release import Release
from clinvouch.workspace import Workspace, notify, track

_SUFFIXES = (*JSON_SUFFIXES, ".xml", ".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_GROUPER_DEPTH = 32


def read_sets(
    *sources: Source,
    system: str | None = None,
    layout: ListLayout | None = None,
    skip_incomplete: bool = False,
    find_set: Callable[[str], CodeSet | None] = lambda id_or_url: None,
    workspace: Workspace | None = None,
) -> Iterator[CodeSet]:
    """Every set in these files, folders or archives, in order, with all of its members.

    `system` is that of codes for which the file names none. A grouper's parts are looked for among the
    sources, and then with `find_set`. A set that cannot be had whole is an error; with `skip_incomplete`
    it is left out with a notice. No set is ever shortened.
    """
    documents = Documents(Members(system), workspace, layout)
    for entry, code_set in _resolved(sources, documents, find_set, skip_incomplete=skip_incomplete):
        if undecided := sum(row.verdict == Verdict.UNDECIDED for row in entry.rows):
            notify(f"{entry.place}: {undecided:,} undecided rows are not in the set.")
        yield code_set


def read_rows(
    *sources: Source,
    system: str | None = None,
    layout: ListLayout | None = None,
    find_set: Callable[[str], CodeSet | None] = lambda id_or_url: None,
    workspace: Workspace | None = None,
) -> Iterator[ReviewSheet]:
    """Like `read_sets`, but a list keeps its excluded and undecided rows, and its notes."""
    documents = Documents(Members(system), workspace, layout)
    for entry, code_set in _resolved(sources, documents, find_set, skip_incomplete=False):
        yield ReviewSheet(code_set, entry.rows) if entry.rows else ReviewSheet.of(code_set)


def _resolved(
    sources: Sequence[Source],
    documents: Documents,
    find_set: Callable[[str], CodeSet | None],
    *,
    skip_incomplete: bool,
) -> Iterator[tuple[Entry, CodeSet]]:
    found = (entry for source in sources for entry in _entries(source, documents))
    entries = _with_pages_joined(track(found, "Reading value sets"))
    if not entries:
        raise _no_sets(", ".join(map(str, sources)))
    resolver = _Resolver(entries, documents, find_set)
    for entry in entries:
        try:
            yield entry, resolver.resolve(entry)
        except (InputError, NotFoundError) as error:
            if not skip_incomplete:
                hint = " --skip-incomplete reads the other sets without it." if len(entries) > 1 else ""
                raise type(error)(f"{error}{hint}") from None
            notify(f"Left out {error}")


def _entries(source: Source, documents: Documents) -> Iterator[Entry]:
    count, passed_over, code_systems = 0, [], len(documents.code_systems)
    for file in walk(source):
        named = Path(str(file)) == Path(str(source)).expanduser()
        if named or (file.suffix in _SUFFIXES and file.stem.lower() not in ("readme", "license")):
            for entry in documents.entries(file):
                count += 1
                yield entry
        else:
            passed_over.append(file.basename)
    if not count and len(documents.code_systems) == code_systems:
        raise _no_sets(str(source))
    if passed_over:
        notify(
            f"Passed over {len(passed_over):,} files of other kinds in {source}, such as {passed_over[0]}."
        )


def _no_sets(name: str) -> InputError:
    return InputError(
        f"{name} holds no value set. Give a FHIR ValueSet, Bundle or package, VSAC XML or Excel, "
        "ATLAS JSON, valueset-db.json, JSON Lines with codes, or a CSV or Excel list."
    )


def _with_pages_joined(entries: Iterable[Entry]) -> list[Entry]:
    joined: list[Entry] = []
    first_pages: dict[CodeSet, Entry] = {}
    for entry in entries:
        paged = any(page.needs_others for page in entry.pages)
        if paged and (first := first_pages.setdefault(entry.header, entry)) is not entry:
            first.pages += entry.pages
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
        self._releases: dict[str, list[Release]] = {}
        self._inner: dict[tuple[Entry, str], Entry] = {}
        self._trail: list[Entry] = []
        self._by_key: dict[str, list[Entry]] = {}
        for entry in entries:
            header = entry.header
            for key in {header.id, f"ValueSet/{header.id}", reference_key(header.url)} - {""}:
                self._by_key.setdefault(key, []).append(entry)

    def resolve(self, entry: Entry) -> CodeSet:
        if not (entry.pages or entry.resource or entry.expression):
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
        if entry.pages:
            return join_pages(entry.header, entry.pages)
        definition = entry.expression or read_compose(child(entry.resource or {}, "compose"))
        codes = expand(
            definition,
            find_set=self._members_of,
            releases=self._accompanying(definition) if isinstance(definition, Compose) else (),
            workspace=self._documents.workspace,
        )
        return replace(entry.header, codes=codes)

    def _accompanying(self, compose: Compose) -> list[Release]:
        """The code systems that the definition needs and that came with it, as those of a package do."""
        needed = {c.system for c in (*compose.include, *compose.exclude) if c.filters or not c.codes}
        for url in needed - self._releases.keys():
            self._releases[url] = [
                terminology.release_from_code_system(resource)
                for resource in self._documents.code_systems
                if (resource.get("url"), resource.get("content")) == (url, "complete")
            ]
        return [release for url in needed for release in self._releases[url]]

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
            for resource in children(holder.resource or {}, "contained"):
                if (resource.get("resourceType"), resource.get("id")) == ("ValueSet", local_id):
                    entry = self._documents.from_value_set(resource, "contained", local_id)
                    return self.resolve(self._inner.setdefault((holder, local_id), entry)).codes
        return None
