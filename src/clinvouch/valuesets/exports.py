"""Writing drafts. The formats that hold a plain set get the included codes alone."""

import codecs
from collections.abc import Iterable, Iterator
from typing import IO, TextIO, cast

from clinvouch.files.csv_text import write_csv
from clinvouch.files.json_text import to_json
from clinvouch.terminology import formats
from clinvouch.terminology.formats.writing import FormatName
from clinvouch.valuesets.results import Candidate, Draft, Status
from clinvouch.workspace import Workspace

_CSV_HEADER = (
    *("system", "code", "display", "decision", "probability", "reason", "standing", "records"),
    *("value_set_id", "value_set_title", "valid_from", "valid_to", "printed"),
)


def write_drafts(
    drafts: Iterable[Draft], format: FormatName, target: IO[bytes], *, workspace: Workspace | None = None
) -> None:
    """JSON has the whole pool; CSV and Excel have the included codes and those to review."""
    text = cast(TextIO, codecs.getwriter("utf-8-sig" if format == "csv" else "utf-8")(target))
    match format:
        case "json":
            for draft in drafts:
                text.write(to_json(draft) + "\n")
        case "csv":
            write_csv(text, _CSV_HEADER, (row for draft in drafts for row in _csv_rows(draft)))
        case "xlsx":
            sheets = (formats.ReviewSheet(d.code_set(), [*map(_review_row, _listed(d))]) for d in drafts)
            formats.write_review(sheets, target)
        case "fhir":
            formats.write_resources(
                (formats.to_fhir(d.code_set(), description=_origin(d)) for d in drafts), text
            )
        case _:
            formats.write_sets((draft.code_set() for draft in drafts), format, target, workspace=workspace)


def _listed(draft: Draft) -> list[Candidate]:
    return [*draft.included, *draft.to_review]


def _csv_rows(draft: Draft) -> Iterator[list[object]]:
    for each in _listed(draft):
        facts = [each.status, each.probability, each.reason, each.standing, each.records]
        details = [each.valid_from, each.valid_to, each.printed]
        yield [each.system, each.code, each.display, *facts, draft.id, draft.title, *details]


def _review_row(candidate: Candidate) -> "formats.ReviewRow":
    verdict = formats.Verdict.INCLUDE if candidate.status == Status.INCLUDED else formats.Verdict.UNDECIDED
    return formats.ReviewRow(
        candidate.as_code(), verdict, candidate.probability, candidate.reason, candidate.records
    )


def _origin(draft: Draft) -> str:
    model = f" Adjudicated by {draft.llm.model}." if draft.llm else ""
    return f"Drafted by Clinvouch and not yet reviewed by a person.{model} `{to_json(draft.provenance)}`"
