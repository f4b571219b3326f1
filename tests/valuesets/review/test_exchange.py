import io
import json
from dataclasses import replace

import pytest

from clinvouch import valuesets
from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.terminology import formats
from tests.valuesets.review.samples import EXCLUDE, INCLUDE, icd, members, proposal, rows

SET = "heart-failure"


def edit_sheet(path, changes):
    """Change rows as a reviewer would: a code's new fields, or None to delete its row."""
    (sheet,) = formats.read_review(path)
    kept = [
        replace(row, **change) for row in sheet.rows if (change := changes.get(row.code.code, {})) is not None
    ]
    with path.open("wb") as target:
        formats.write_review([replace(sheet, rows=kept)], target)


def test_the_command_line_lists_exports_applies_and_publishes(reviews, cli, tmp_path):
    sheet = tmp_path / "review.xlsx"
    assert "unsigned draft" in cli("valueset", "export", SET, "-o", sheet).err
    assert "--accept-pending" in cli("valueset", "publish", SET).err
    edit_sheet(sheet, {"I11.0": {"verdict": INCLUDE, "comment": "Heart failure is in its name."}})
    assert "Decisions recorded: 1. Comments: 1." in cli("valueset", "apply", sheet, "--reviewer", "B").out
    assert "Decisions recorded: 0. Comments: 0." in cli("valueset", "apply", sheet, "--reviewer", "B").out

    (version,) = cli("valueset", "publish", SET, "--reviewer", "C", "--format", "json").json
    (listed,) = cli("valueset", "list", "--format", "json").json
    assert (version["size"], listed["version"], listed["pending"]) == (4, 1, 0)
    resource = json.loads(cli("valueset", "export", SET, "--format", "fhir").out)
    assert (resource["status"], resource["version"]) == ("active", "1")
    assert "Signed by C" in resource["description"]
    assert "version 1" in cli("valueset", "list").out
    assert "Heart failure is in its name." in cli("valueset", "history", SET).out
    assert cli("valueset", "export", SET, "--at", "2").code == 3


@pytest.mark.parametrize("format", ["json", "csv", "xlsx", "fhir", "fhir-rules"])
@pytest.mark.parametrize("which", [1, "draft"])
def test_an_export_reads_back_as_the_members(reviews, format, which):
    version = reviews.publish(SET, reviewer="A", accept_pending=True)
    valuesets.export_review(reviews, SET, which, format, content := io.BytesIO())
    (read,) = formats.read_sets(File.from_bytes(f"set{formats.FORMATS[format].suffix}", content.getvalue()))
    assert set(read.codes) == set(reviews.members(version).codes)


def test_an_old_sheet_reverts_nothing_and_shows_its_disagreements(reviews, cli, tmp_path):
    cli("valueset", "export", SET, "-o", sheet := tmp_path / "review.xlsx")
    reviews.decide(SET, {icd("I50.9"): EXCLUDE, icd("I11.0"): INCLUDE}, reviewer="A")
    edit_sheet(sheet, {"I11.0": {"verdict": EXCLUDE}, "I50.21": None})
    outcome = cli("valueset", "apply", sheet, "--reviewer", "B")
    assert "Conflicts to settle before publishing: 1" in outcome.out
    assert "not on the sheet stay in" in outcome.err
    assert members(reviews) == "I50.21 I50.22"


def test_a_sheet_that_is_corrected_and_applied_again_replaces_its_own_decisions(reviews, cli, tmp_path):
    cli("valueset", "export", SET, "-o", sheet := tmp_path / "review.xlsx")
    for verdict, expected in ((EXCLUDE, "I50.21 I50.22"), (INCLUDE, "I50.21 I50.22 I50.9")):
        edit_sheet(sheet, {"I50.9": {"verdict": verdict}})
        cli("valueset", "apply", sheet)
        assert members(reviews) == expected


def test_a_sheet_is_not_applied_to_another_set(reviews, cli, tmp_path):
    other = reviews.start(proposal(title="Other"), reviewer="A")
    cli("valueset", "export", SET, "-o", sheet := tmp_path / "review.xlsx")
    assert "was exported from heart-failure" in cli("valueset", "apply", sheet, "--to", other).err


def test_a_sheet_from_the_draft_command_starts_a_review(indexed, cli, tmp_path):
    cli("valueset", "draft", "Asthma", "-o", sheet := tmp_path / "asthma.xlsx")
    assert cli("valueset", "apply", sheet).code == 0
    assert "J45.909" in members(valuesets.Reviews(), "asthma")


def test_an_import_keeps_every_member_and_marks_what_the_audit_found(reviews):
    file = File.from_bytes("Asthma.csv", b"code\nJ45.20\nJ45.21\nJ45.30\nJ45.31\nJ45.999\n")
    (set_id,) = valuesets.import_for_review(reviews, file, reviewer="A", system="icd10cm")
    found = rows(reviews, set_id)
    assert members(reviews, set_id) == "J45.20 J45.21 J45.30 J45.31 J45.999"
    assert (found["J45.999"].pending, found["J45.22"].pending, found["J45.20"].pending) == (True, True, False)

    reviews.decide(set_id, {icd("J45.999"): INCLUDE}, reviewer="A")
    assert not rows(reviews, set_id)["J45.999"].pending
    reviews.propose(set_id, proposal(), reviewer="A")
    assert members(reviews, set_id) == "J45.20 J45.21 J45.30 J45.31 J45.999"


def test_a_selection_must_lie_inside_the_pool(indexed):
    draft = valuesets.draft("Asthma")
    with pytest.raises(InputError, match=r"outside the pool \(1\): J45.999"):
        valuesets.propose_selection(draft, {icd("J45.20"): "", icd("J45.999"): ""})
