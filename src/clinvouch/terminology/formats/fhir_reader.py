"""FHIR ValueSets (STU3, R4 and R5), alone or in Bundles."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from clinvouch.errors import InputError
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.formats.fields import Json, child, children, flag, text, whole_number
from clinvouch.terminology.formats.members import Members, distinct

OWN_ID_SYSTEM = "urn:clinvouch:value-set"
"""Marks the identifier that holds a set's id, since a FHIR id allows few characters."""

_INCOMPLETE = ("valueset-toocostly", "valueset-unclosed")


@dataclass(frozen=True, slots=True)
class Page:
    """An expansion, or part of one."""

    offset: int
    length: int
    """How many entries count towards `total`; abstract codes do, though they are not members."""
    total: int | None
    codes: tuple[Code, ...]
    has_gaps: bool
    """Whether the server says, or lets on, that there are more members than it counted."""

    @property
    def needs_others(self) -> bool:
        return self.offset > 0 or self.length < (self.total or 0)


def resources_in(resource: Json) -> Iterator[Json]:
    """The resource itself, or those of a Bundle, however deep."""
    waiting = [resource]
    while waiting:
        resource = waiting.pop()
        if resource.get("resourceType") == "Bundle":
            waiting.extend(child(entry, "resource") for entry in reversed(children(resource, "entry")))
        else:
            yield resource


def read_header(resource: Json, default_id: str, *, from_vsac: bool = False) -> CodeSet:
    """Everything but the members."""
    own_ids = [text(i, "value") for i in children(resource, "identifier") if i.get("system") == OWN_ID_SYSTEM]
    url, version = text(resource, "url"), text(resource, "version")
    # VSAC's ids end in the version, and the versions of a set should share one id.
    stated_id = text(resource, "id").removesuffix(f"-{version}")
    identifier = own_ids[0] if own_ids else stated_id or url.rpartition("/")[2] or default_id
    # Outside VSAC, most sets in everyday use are nominally drafts.
    unfit = ("retired", "draft") if from_vsac or ("cts.nlm.nih.gov" in url and not own_ids) else ("retired",)
    return CodeSet(
        id=identifier,
        title=text(resource, "title") or text(resource, "name") or identifier,
        codes=(),
        # In our own exports the description tells how the set was made.
        scope=text(resource, "purpose") or ("" if own_ids else text(resource, "description")),
        publisher=text(resource, "publisher"),
        version=version,
        url=url,
        status=status if (status := text(resource, "status")) in unfit else "",
    )


def read_page(resource: Json, members: Members) -> Page | None:
    """The expansion, or `None` if the members have to be worked out from the definition."""
    expansion = child(resource, "expansion")
    entries = [entry for entry in _entries(expansion) if text(entry, "code") or not _is_heading(entry)]
    total, offset = whole_number(expansion, "total"), whole_number(expansion, "offset") or 0
    # VSAC publishes an empty expansion where it did not expand.
    if not entries and not total and (child(resource, "compose") or not expansion):
        return None
    has_gaps = _admits_gaps(resource, expansion) or (
        total is None and _fills_its_page(expansion, len(entries))
    )
    codes = members.from_json(entry for entry in entries if not flag(entry, "abstract"))
    return Page(offset, len(entries), total, codes, has_gaps)


def join_pages(header: CodeSet, pages: list[Page]) -> CodeSet:
    """The set, if these pages cover all of its expansion."""
    if any(page.has_gaps for page in pages):
        raise InputError("Its expansion is marked as partial. Export the whole expansion.")
    pages = sorted(pages, key=lambda page: page.offset)
    totals = {page.total for page in pages}
    if len(totals) > 1:
        raise InputError("Its pages come from different expansions. Export them all again.")
    covered = 0
    for page in pages:
        if page.offset <= covered:
            covered = max(covered, page.offset + page.length)
    total = totals.pop() or pages[-1].offset + pages[-1].length
    if covered < total:
        held = sum({page.offset: page.length for page in pages}.values())
        raise InputError(
            f"Its expansion is truncated: it holds {held} of {total} codes. "
            "Export every page, or fetch the set with `clinvouch library pull`."
        )
    return replace(header, codes=distinct(code for page in pages for code in page.codes))


def _entries(expansion: Json) -> Iterator[Json]:
    waiting = children(expansion, "contains")[::-1]
    while waiting:
        yield (entry := waiting.pop())
        waiting.extend(reversed(children(entry, "contains")))


def _is_heading(entry: Json) -> bool:
    return flag(entry, "abstract") or "contains" in entry


def _admits_gaps(resource: Json, expansion: Json) -> bool:
    tags = children(child(resource, "meta"), "tag")
    return any(tag.get("code") == "SUBSETTED" for tag in tags) or any(
        text(extension, "url").endswith(_INCOMPLETE) and flag(extension, "valueBoolean")
        for extension in children(expansion, "extension")
    )


def _fills_its_page(expansion: Json, length: int) -> bool:
    sizes = (
        whole_number(p, "valueInteger") for p in children(expansion, "parameter") if p.get("name") == "count"
    )
    return any(size is not None and length >= size for size in sizes)
