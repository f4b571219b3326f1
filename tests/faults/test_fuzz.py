"""Whatever is done to a terminology, a drug document, a record or a task, reading it never crashes."""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from clinvouch import Workspace, drugs, patients, terminology
from clinvouch.errors import ClinvouchError
from tests.drugs.labels import DOLMEX, SPL
from tests.drugs.test_fetch import ARTICLE
from tests.patients.test_import import OMOP, PATIENT, hemoglobin
from tests.terminology.downloads import ATHENA, code_system, rxnorm, snomed, tabular, write
from tests.terminology.formats.test_fuzz import spliced, with_a_strange_value


def import_terminology(folder):
    releases = terminology.import_terminology(folder / "in", workspace=Workspace(folder / "home"))
    assert all(release.concept_at(0).code in release for release in releases)
    return releases


def import_documents(folder):
    return drugs.import_documents(folder / "in", workspace=Workspace(folder / "home"))


def import_records(folder):
    return patients.import_records(folder / "in", folder / "out").events


def load_task(folder):
    return patients.load_task((folder / "in" / "file.json").rename(folder / "task.yaml"))


ENTRIES = [{"resource": PATIENT}, {"resource": hemoglobin("h", "2020-01-01T10:00:00+01:00")}]
CODE_SYSTEM = code_system(
    {"a": [], "b": ["a"]}, content="complete", date="2020", caseSensitive=False, count=2
)
CODE_SYSTEM["concept"][0] |= {
    "designation": [{"value": "A", "use": {"code": "x"}}],
    "concept": [{"code": "c"}],
}
CODE_SYSTEM["property"] = [{"code": "parent", "uri": "http://hl7.org/fhir/concept-properties#parent"}]
LOINC = {
    "Loinc.csv": 'LOINC_NUM,LONG_COMMON_NAME,STATUS,VersionLastChanged\n"1-8","One","ACTIVE","2.80"\n',
    "ComponentHierarchyBySystem.csv": "IMMEDIATE_PARENT,CODE,CODE_TEXT\n,LP1-1,Part\nLP1-1,1-8,One\n",
}
DOCUMENTS = {
    "CodeSystem": (import_terminology, CODE_SYSTEM),
    "openFDA": (import_documents, {"results": [DOLMEX]}),
    "FHIR": (import_records, {"resourceType": "Bundle", "entry": ENTRIES}),
    "task": (load_task, yaml.safe_load(patients.task_path("lab_anemia").read_text())),
}
TEXTS = {
    "ICD-10-CM": (import_terminology, {"tabular.xml": tabular(2020, {"A00": "One", "A00.1": "Two"})}),
    "RxNorm": (import_terminology, rxnorm([(1, "IN", "one", "RXNORM", "N")], [(1, "isa", 1)])),
    "SNOMED CT": (import_terminology, snomed(20250131, {"1": "One", "2": "Two"}, [("2", "1")])),
    "LOINC": (import_terminology, LOINC),
    "Athena": (import_terminology, ATHENA),
    "SPL": (import_documents, {"label.xml": SPL}),
    "PubMed": (import_documents, {"article.xml": ARTICLE}),
    "OMOP": (import_records, {f"{name}.csv": text for name, text in OMOP.items()}),
}


@pytest.mark.parametrize("kind", [*DOCUMENTS, *TEXTS])
def test_the_undamaged_input_is_accepted(kind, tmp_path):
    read, content = (DOCUMENTS | TEXTS)[kind]
    write(tmp_path / "in", {"file.json": json.dumps(content)} if kind in DOCUMENTS else content)
    assert read(tmp_path)


def check(read, files, damage=lambda folder: None):
    with TemporaryDirectory() as name, suppress(ClinvouchError):
        damage(write(Path(name) / "in", files))
        read(Path(name))


@pytest.mark.parametrize("kind", DOCUMENTS)
@given(data=st.data())
def test_a_strange_value(kind, data):
    read, document = DOCUMENTS[kind]
    check(read, {"file.json": with_a_strange_value(document, data)})


@pytest.mark.parametrize("kind", TEXTS)
@given(data=st.data())
def test_damaged_bytes(kind, data):
    read, files = TEXTS[kind]
    name = data.draw(st.sampled_from(list(files)))
    check(read, files, lambda folder: (folder / name).write_bytes(spliced(files[name].encode(), data)))
