"""The FHIR service of the National Library of Medicine's Value Set Authority Center."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from clinvouch.errors import ClinvouchError, InputError, ServiceError
from clinvouch.files.web_service import Params, WebService
from clinvouch.llm.privacy import is_loopback
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats.fhir_reader import Page, join_pages, read_header, read_page, resources_in
from clinvouch.terminology.formats.fields import Json, children, located, text
from clinvouch.terminology.formats.members import Members
from clinvouch.terminology.identifiers import OID, version_order
from clinvouch.workspace import notify, track

VSAC_URL = "https://cts.nlm.nih.gov/fhir/"

_PER_SECOND = 18
"""A little under the limit of 20, since requests do not arrive as evenly as they leave."""
_THREADS = 8
_BATCH = 24
_SEARCH_PAGE = 200
_REFERENCE = re.compile(rf"(urn:oid:|\S+/ValueSet/)?(?P<oid>{OID.pattern})([-|](?P<version>\d{{8}}))?")


@dataclass(frozen=True, slots=True)
class Pulled:
    stored: int
    failures: list[str]
    """Why each of the other sets could not be fetched whole."""


def connect(api_key: str, url: str = VSAC_URL) -> WebService:
    """A client that signs in with a UMLS key."""
    if not url.lower().startswith("https://") and not is_loopback(url):
        raise InputError("The key would travel unencrypted. Give a server address that starts with https://.")
    return WebService("VSAC", url, per_second=_PER_SECOND, auth=("apikey", api_key))


def named(reference: str) -> CodeSet:
    """The set, as yet without members, that an OID or a VSAC URL names. `OID-YYYYMMDD` names a version."""
    if not (found := _REFERENCE.fullmatch(reference.strip())):
        raise InputError(f"{reference!r} is not an OID. Give one such as 2.16.840.1.113883.3.526.3.376.")
    return CodeSet(id=found["oid"], title=found["oid"], version=found["version"] or "", codes=())


def search(vsac: WebService, title: str = "") -> list[CodeSet]:
    """The latest published version, without members, of each set in use whose title contains `title`."""
    latest: dict[str, CodeSet] = {}
    for header in track(_search_results(vsac, title), "Listing VSAC"):
        other = latest.setdefault(header.id, header)
        if _precedence(header) > _precedence(other):
            latest[header.id] = header
    if unfit := sum(bool(header.status) for header in latest.values()):
        notify(f"Left out {unfit:,} retired and draft sets. To fetch one, name its OID.")
    return [header for header in latest.values() if not header.status]


def _precedence(header: CodeSet) -> tuple[bool, list[int]]:
    return header.status != "draft", version_order(header.version)


def _search_results(vsac: WebService, title: str) -> Iterator[CodeSet]:
    params: Params = {"_count": _SEARCH_PAGE} | ({"title:contains": title} if title else {})
    address, asked = "ValueSet", set()
    while address:
        if address in asked:
            raise ServiceError("VSAC's list of sets leads back to an earlier page. Try again later.")
        asked.add(address)
        bundle = _resource(vsac, "Bundle", address, params)
        found = [r for r in resources_in(bundle) if r.get("resourceType") == "ValueSet"]
        yield from (read_header(resource, "", from_vsac=True) for resource in found)
        links = (text(link, "url") for link in children(bundle, "link") if link.get("relation") == "next")
        address, params = next(links, "") if found else "", {}


def fetch(vsac: WebService, wanted: CodeSet) -> CodeSet:
    """The set with every page of its expansion."""
    # A name with anything else in it could lead the request, and the key, to another path.
    oid = named(wanted.id).id
    dated = bool(_REFERENCE.fullmatch(f"{oid}-{wanted.version}"))
    version: Params = {"valueSetVersion": wanted.version} if dated else {}
    members, pages, offset = Members(), list[Page](), 0
    with located(f"{oid}-{wanted.version}" if dated else oid):
        while True:
            resource = _resource(vsac, "ValueSet", f"ValueSet/{oid}/$expand", {**version, "offset": offset})
            page = read_page(resource, members)
            if page is None:
                raise InputError("VSAC has no expansion of it. Check the set on VSAC's website.")
            pages.append(page)
            # A page that is empty, or not the one asked for, leaves a gap that `join_pages` reports.
            if (
                page.offset != offset
                or not page.length
                or (offset := offset + page.length) >= (page.total or 0)
            ):
                header = read_header(resource, wanted.id, from_vsac=True).marked()
                if dated and header.version not in ("", wanted.version):
                    raise InputError(
                        f"VSAC sent version {header.version} instead. Check the date on its website."
                    )
                # An expansion may come without the purpose that the search result had.
                return join_pages(replace(header, scope=header.scope or wanted.scope), pages)


def pull(vsac: WebService, wanted: Sequence[CodeSet], store: Callable[[list[CodeSet]], object]) -> Pulled:
    """Fetch sets and `store` them a batch at a time, so that an interruption loses little.

    One failure does not hold up the other sets, but a whole batch of service failures ends the run.
    """

    def attempt(header: CodeSet) -> CodeSet | ClinvouchError:
        try:
            return fetch(vsac, header)
        except ServiceError as error:
            return ServiceError(f"{header.id}: {error}")
        except ClinvouchError as error:
            return error

    stored, failures = 0, list[str]()
    with ThreadPoolExecutor(_THREADS) as threads:
        for start in track(range(0, len(wanted), _BATCH), "Pulling from VSAC"):
            outcomes = list(threads.map(attempt, wanted[start : start + _BATCH]))
            errors = [outcome for outcome in outcomes if isinstance(outcome, ClinvouchError)]
            if sum(isinstance(error, ServiceError) for error in errors) == _BATCH:
                raise ServiceError(f"{errors[0]} The {stored:,} sets fetched so far are kept.")
            if sets := [outcome for outcome in outcomes if isinstance(outcome, CodeSet)]:
                store(sets)
            stored += len(sets)
            failures += map(str, errors)
    return Pulled(stored, failures)


def _resource(vsac: WebService, kind: str, address: str, params: Params) -> Json:
    resource = vsac.get(address, params).json()
    if not isinstance(resource, dict) or resource.get("resourceType") != kind:
        raise ServiceError(f"VSAC did not answer with a {kind}. Try again later.")
    return resource
