"""Telling what kind of file this is, and taking its sets out as far as they go without other files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from clinvouch.errors import InputError
from clinvouch.files.json_text import read_json_values
from clinvouch.files.sources import File
from clinvouch.files.tables import is_json, json_cells
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.expressions import AtlasExpression
from clinvouch.terminology.formats import atlas_reader, cql, fhir_reader, json_lines
from clinvouch.terminology.formats.code_lists import Listing, read_listings
from clinvouch.terminology.formats.fields import Json, located
from clinvouch.terminology.formats.layout import ListLayout
from clinvouch.terminology.formats.members import Members, distinct
from clinvouch.terminology.formats.review_sheet import ReviewRow, read_decisions
from clinvouch.terminology.formats.verdicts import VERDICT_COLUMNS, Verdict, row_verdict
from clinvouch.workspace import Workspace


@dataclass(eq=False, slots=True)
class Entry:
    """A set as its file gives it. Without pages, a resource or an expression, `header` has the members."""

    place: str
    header: CodeSet
    pages: list[fhir_reader.Page] = field(default_factory=list)
    resource: Json | None = None
    """A FHIR ValueSet that has no expansion."""
    expression: AtlasExpression | None = None
    rows: Sequence[ReviewRow] = ()
    """Of a list: every row, be it included or not."""


@dataclass(slots=True)
class Documents:
    members: Members
    workspace: Workspace | None
    layout: ListLayout | None = None
    code_systems: list[Json] = field(default_factory=list)
    """The FHIR CodeSystems that came with the sets."""

    def entries(self, file: File) -> Iterator[Entry]:
        """None, if the file is XML or JSON about something else."""
        if file.suffix == ".xml" or file.opening().startswith("<"):
            yield from self._from_xml(file)
        elif is_json(file):
            yield from self._from_json(file)
        else:
            yield from map(self._from_listing, read_listings(file, self.members, self.workspace, self.layout))

    def from_value_set(self, resource: Json, place: str, default_id: str) -> Entry:
        header = fhir_reader.read_header(resource, default_id)
        page = fhir_reader.read_page(resource, self.members)
        return Entry(place, header, pages=[page]) if page else Entry(place, header, resource=resource)

    def _from_xml(self, file: File) -> Iterator[Entry]:
        from clinvouch.files.xml_text import read_xml
        from clinvouch.terminology.formats import fhir_xml, svs

        root = read_xml(file)
        with located(str(file)):
            if str(root.tag).startswith(fhir_xml.NAMESPACE):
                yield from self._from_fhir(fhir_xml.resource_from_xml(root), str(file), file.stem)
            else:
                yield from (Entry(str(file), code_set) for code_set in svs.read_svs(root, self.members))

    def _from_json(self, file: File) -> Iterator[Entry]:
        strangers, rows, recognised = [], list[ReviewRow](), False
        for number, (place, document) in enumerate(read_json_values(file), 1):
            default_id = file.stem if number == 1 else f"{file.stem}-{number}"
            with located(place):
                if not isinstance(document, dict):
                    strangers.append(place)
                elif (entries := self._from_document(document, place, default_id)) is not None:
                    recognised = True
                    yield from entries
                elif "code" in document:
                    cells = json_cells(document, VERDICT_COLUMNS | {"comment": ["comments", "note", "notes"]})
                    verdict = row_verdict(cells.get("decision"), cells.get("excluded", ""))
                    (code,) = self.members.from_json([document])
                    rows.append(ReviewRow(code, verdict, comment=cells.get("comment", "")))
                else:
                    strangers.append(place)
        if (recognised or rows) and strangers:
            raise InputError(f'{strangers[0]} is not a value set. It needs "id", "title" and "codes".')
        if rows:
            codes = distinct(row.code for row in rows if row.verdict == Verdict.INCLUDE)
            yield Entry(str(file), CodeSet(id=file.stem, title=file.stem, codes=codes), rows=rows)

    def _from_document(self, document: Json, place: str, default_id: str) -> Iterable[Entry] | None:
        if "resourceType" in document:
            return self._from_fhir(document, place, default_id)
        if "codes" in document or "candidates" in document:
            return [Entry(place, json_lines.read_line(document, self.members, default_id))]
        if atlas_reader.is_atlas(document):
            found = atlas_reader.read_atlas(document, default_id)
            return (Entry(place, header, expression=expression) for header, expression in found)
        if cql.is_valueset_db(document):
            return (Entry(place, code_set) for code_set in cql.read_valueset_db(document, self.members))
        return None

    def _from_fhir(self, document: Json, place: str, default_id: str) -> Iterator[Entry]:
        for resource in fhir_reader.resources_in(document):
            if resource.get("resourceType") == "ValueSet":
                yield self.from_value_set(resource, place, default_id)
            elif resource.get("resourceType") == "CodeSystem":
                self.code_systems.append(resource)

    def _from_listing(self, listing: Listing) -> Entry:
        table = listing.table
        if "code" not in table.headers or table.headers.keys() & {"descendants", "mapped"}:
            codes = {record.row: code for record, code in listing.rows}
            items = (atlas_reader.item_from_row(record, codes.get(record.row)) for record in listing.records)
            return Entry(table.sheet.place, listing.header, expression=AtlasExpression(tuple(items)))
        sheet = read_decisions(listing)
        return Entry(table.sheet.place, sheet.included, rows=sheet.rows)
