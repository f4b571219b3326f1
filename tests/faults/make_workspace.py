"""Saves a small workspace with every stored format: `python -m tests.faults.make_workspace NEW.zip`.

Run it at each release, and keep the earlier archives: each must open in every later version.
"""

import json
import os
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from clinvouch import Workspace, patients, terminology, valuesets
from clinvouch.drugs.statements.bounding import current_bound, save_bound
from clinvouch.llm import Holds, Record, Records
from clinvouch.terminology.store import bundled_tabular
from tests.drugs.labels import DOLMEX, store
from tests.patients.records import cohort
from tests.terminology.downloads import code_system
from tests.valuesets.conftest import sample_sets
from tests.valuesets.review.samples import EXCLUDE, INCLUDE, icd, proposal

WRITTEN_BY_0_2 = Path(__file__).with_name("workspace-0.2.0.zip")
MADE_AGAIN = ("indexes/", "models/", f"terminologies/{bundled_tabular().stem}")
CALL = Record(
    call="0123456789abcdef01234567",
    time="2027-01-02T03:04:05+00:00",
    model="openai:test",
    served_by="test-1",
    endpoint="http://127.0.0.1:8000/v1",
    source="live",
    prompt="patient-verdict",
    version=1,
    holds=Holds.PATIENT_DATA,
    input_tokens=12,
    output_tokens=3,
    problem=None,
    detail="",
    answer="{}",
    request={"messages": [{"role": "user", "content": "A made-up patient."}]},
)


def fill(workspace, scratch):
    workspace.folder()
    workspace.settings_path.write_text('approved_endpoints = ["https://llm.example.org"]\n')
    (scratch / "toy.json").write_text(json.dumps(code_system({"fruit": [], "apple": ["fruit"]})))
    terminology.import_terminology(scratch / "toy.json")
    reviews = valuesets.Reviews()
    set_id = reviews.start(proposal(), reviewer="First")
    reviews.decide(set_id, {icd("I11.0"): INCLUDE}, reviewer="First", note="It implies heart failure.")
    reviews.publish(set_id, reviewer="First")
    reviews.decide(set_id, {icd("I50.9"): EXCLUDE}, reviewer="Second")
    reviews.comment(set_id, "Too vague.", reviewer="Second", code=icd("I50.9"))
    reviews.start(valuesets.propose_draft(valuesets.draft("Shingles")), reviewer="First")
    store(DOLMEX)
    save_bound(replace(current_bound(workspace), threshold=0.99, data="made-up cases"), workspace)
    Records().add(CALL)
    dataset = cohort(scratch / "meds")
    patients.train("guo_los", dataset, patients.label("guo_los", dataset)).save(workspace.root / "los.json")
    (scratch / "sets.jsonl").write_text("".join(sample_sets(workspace)))
    valuesets.train(scratch / "sets.jsonl")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as archive:
        os.environ["CLINVOUCH_HOME"] = str(root := Path(scratch) / "home")
        fill(Workspace(), Path(scratch))
        for path in sorted(root.rglob("*")):
            name = path.relative_to(root).as_posix()
            if (
                path.is_file()
                and not name.startswith(MADE_AGAIN)
                and not name.endswith((".lock", ".checked"))
            ):
                archive.write(path, name)
