"""The value sets that the workspace holds, as FHIR resources."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from threading import Lock

from clinvouch.errors import NotFoundError
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.formats.fhir_writer import Resource, to_fhir
from clinvouch.terminology.identifiers import canonical_url, reference_key
from clinvouch.valuesets.library import Library
from clinvouch.valuesets.review.exchange import signed_resource
from clinvouch.valuesets.review.store import Reviews


@dataclass(frozen=True, kw_only=True)
class Members:
    """A value set, expanded."""

    resource: Resource
    codes: dict[Code, Code]
    """Each member, with the display that the set gives it."""
    versions: dict[str, str]
    """The version of each system that its definition names, or empty text."""
    uses: tuple[str, ...] = ()
    """The sets that its definition refers to."""

    @property
    def canonical(self) -> str:
        return "|".join(filter(None, (str(self.resource.get(key, "")) for key in ("url", "version"))))


@dataclass(frozen=True)
class Listing:
    header: Resource
    """The resource without its members."""
    load: Callable[[], Members]


class Holdings:
    """Every published version, and the library's other sets. A draft is never served."""

    def __init__(self, reviews: Reviews) -> None:
        self.workspace, self._reviews, self._library = reviews.workspace, reviews, Library(reviews.workspace)
        self._signed = lru_cache(64)(self._load_signed)
        self._imported = lru_cache(64)(self._load_imported)
        self._directory_at, self._listing = lru_cache(1)(self._list_library), Lock()

    def find(self, id_or_url: str, version: str = "") -> Members | None:
        if signed := self._reviews.versions(id_or_url):
            numbers = [each.number for each in signed if version in ("", str(each.number))]
            return self._signed(signed[0].id, numbers[-1]) if numbers else None
        directory = self._directory()
        listing = directory.get(id_or_url) or directory.get(reference_key(id_or_url))
        return listing.load() if listing and version in ("", listing.header.get("version")) else None

    def listings(self) -> Iterator[Listing]:
        """The newest version of each set comes first."""
        versions = sorted(self._reviews.versions(), key=lambda version: (version.id, -version.number))
        for each in versions:
            facts = CodeSet(
                id=each.id,
                title=each.title,
                url=each.url,
                version=str(each.number),
                publisher=each.reviewer,
                codes=(),
            )
            yield Listing(_header(facts, "active"), partial(self._signed, each.id, each.number))
        signed = {version.id for version in versions}
        directory = self._directory()
        yield from (each for key, each in directory.items() if key == each.header["id"] and key not in signed)

    def _load_signed(self, set_id: str, number: int) -> Members:
        version = self._reviews.version(set_id, number)
        resource = signed_resource(self._reviews, version) | {"meta": {"versionId": str(number)}}
        return _stored(resource, self._reviews.members(version))

    def _load_imported(self, revision: str, set_id: str) -> Members:
        if (code_set := self._library.find(set_id)) is None:
            raise NotFoundError(f"The set {set_id!r} has just left the library. Search for it again.")
        return _stored(to_fhir(code_set, status="unknown"), code_set)

    def _directory(self) -> dict[str, Listing]:
        revision = self._library.revision()
        # Listing a large library takes seconds, which requests that arrive together must not each spend.
        with self._listing:
            return self._directory_at(revision)

    def _list_library(self, revision: str) -> dict[str, Listing]:
        """By every name that a client may know a set by."""
        directory: dict[str, Listing] = {}
        for entry in self._library.entries():
            facts = {name: getattr(entry, name) for name in ("id", "title", "publisher", "version", "url")}
            code_set = CodeSet(codes=(), **facts)
            listing = Listing(_header(code_set, "unknown"), partial(self._imported, revision, code_set.id))
            url = canonical_url(code_set)
            directory |= dict.fromkeys([url, reference_key(url), listing.header["id"]], listing)
        return directory


def _header(code_set: CodeSet, status: str) -> Resource:
    resource = to_fhir(replace(code_set, codes=(), scope=""), status=status)
    return {key: value for key, value in resource.items() if key != "expansion"}


def _stored(resource: Resource, code_set: CodeSet) -> Members:
    """The members as they were signed or imported, even where a later release has dropped one."""
    codes = {code: code for code in code_set.codes}
    return Members(resource=resource, codes=codes, versions={code.system: "" for code in codes})
