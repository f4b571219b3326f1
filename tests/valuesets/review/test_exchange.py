import io
import json

import pytest

from clinvouch import valuesets
from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.terminology import formats
from tests.valuesets.review.samples import INCLUDE, icd, members, proposal, rows
from tests.valuesets.review.workbooks import Workbook

SET = "heart-failure"


def test_the_command_line_lists_exports_applies_and_publishes(reviews, cli, tmp_path):
    sheet = tmp_path / "review.xlsx"
    assert "unsigned draft" in cli("valueset", "export", SET, "-o", sheet).err
    assert "--accept-pending" in cli("valueset", "publish", SET).err
    edited = Workbook(sheet.read_bytes()).mark("I11.0", "include")
    edited.remark("I11.0", "Heart failure is in its name.").book.save(sheet)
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


def test_the_command_line_renames_searches_and_undoes(reviews, cli):
    assert "now called 'HF registry'" in cli("valueset", "rename", SET, "HF registry").out
    assert [len(cli("valueset", "list", text, "--format", "json").json) for text in ("regis", "gout")] == [
        1,
        0,
    ]
    assert "Title: Heart failure" in cli("valueset", "history", SET).out
    assert "Undid your renaming" in cli("valueset", "undo", SET).out


def imported(reviews, *lines):
    text = "\n".join(["system,code,description,decision,notes", *(f"icd10cm,{line}" for line in lines)])
    (set_id,) = valuesets.import_for_review(
        reviews, File.from_bytes("Ward list.csv", text.encode()), reviewer="A"
    )
    return set_id


def test_a_mistyped_member_stays_suspect_through_a_new_draft_and_is_named_at_signing(reviews):
    set_id = imported(reviews, "I50.1,,yes,", "I5O.9,,yes,", "I50.22,,yes,")
    reviews.propose(set_id, proposal(title="Heart failure, ward", review=""), reviewer="A")
    assert rows(reviews, set_id)["I5O.9"].is_suspect
    with pytest.raises(InputError, match=r"Suspect: I5O\.9"):
        reviews.publish(set_id, reviewer="A")


def test_an_import_keeps_notes_and_open_verdicts_through_a_new_draft(reviews):
    set_id = imported(
        reviews, "I50.1,,yes,From the audit", "I11.0,,maybe,Ask renal", "I13.0,,,", "I50.9,,no,"
    )
    reviews.propose(set_id, proposal(review=""), reviewer="A")
    found = rows(reviews, set_id)
    verdicts = [found[code].verdict for code in ("I50.1", "I11.0", "I13.0", "I50.9")]
    assert verdicts == ["include", "undecided", "undecided", "exclude"]
    assert [found[code].comments[0].text for code in ("I50.1", "I11.0")] == ["From the audit", "Ask renal"]


@pytest.mark.parametrize(
    ("description", "fits"),
    [
        ("Chronic systolic (congestive) heart failure", "I50.22"),
        ("type 1 diabetes", "E10"),
        ("HEART FAILURE", None),
        ("Acute heart failure with reduced ejection fraction", None),
        ("Ac syst HF", None),
    ],
)
def test_a_description_that_belongs_to_another_code_is_put_to_review(reviews, description, fits):
    row = rows(reviews, imported(reviews, f"I50.21,{description},yes,"))["I50.21"]
    assert (row.is_suspect, f'"{description}", which fits {fits} ' in row.reason) == (bool(fits), bool(fits))


def test_the_same_file_again_makes_no_second_set_and_another_is_called_a_twin(reviews, caplog):
    assert imported(reviews, "I50.1,,yes,") == imported(reviews, "I50.1,,yes,") == "ward-list"
    assert "No second set was made" in caplog.text
    assert imported(reviews, "I50.1,,yes,A new note") == "ward-list-2"
    assert "Another set is already called 'Ward list'" in caplog.text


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
