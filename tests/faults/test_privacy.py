import json
import signal

import pytest

from clinvouch.search.nli import load_nli
from tests.drugs.labels import VELTRA
from tests.faults.mishaps import SOCKET_CALL, finish, start
from tests.patients.records import cohort
from tests.terminology.downloads import code_system

pytestmark = pytest.mark.skipif(not SOCKET_CALL, reason="Needs Linux's seccomp")


def offline(*commands):
    return finish(start("offline", 0, *(json.dumps(list(map(str, command))) for command in commands)))


def test_no_job_makes_a_network_socket(indexed, tmp_path):
    load_nli(indexed)
    (labels := tmp_path / "labels.json").write_text(json.dumps({"results": [VELTRA]}))
    (toy := tmp_path / "toy.json").write_text(json.dumps(code_system({"nut": []})))
    (patient := tmp_path / "patient.ndjson").write_text(
        json.dumps({"resourceType": "Patient", "id": "1", "birthDate": "1950-01-01"})
    )
    sheet, data = tmp_path / "gout.xlsx", ["guo_los", "--data", cohort(tmp_path / "meds", 12).folder]
    code, said = offline(
        ["valueset", "draft", "Gout", "-o", sheet],
        ["valueset", "draft", "Gout", "--llm", "openai:test", "--dry-run"],
        ["valueset", "audit", sheet],
        ["valueset", "upgrade", sheet],
        ["valueset", "apply", sheet],
        ["valueset", "publish", "gout", "--accept-pending"],
        ["valueset", "export", "gout", "--format", "fhir"],
        ["terminology", "import", toy],
        ["terminology", "search", "gout"],
        ["patients", "import", patient, "-o", tmp_path / "imported"],
        ["patients", "evidence", *data],
        ["patients", "predict", *data, "-o", tmp_path / "predictions.parquet"],
        ["drugs", "import", labels],
        ["drugs", "ask", "Can Veltra be crushed?"],
        ["drugs", "verify", "Take Veltra with food."],
        ["status"],
    )
    assert code == 0, said


def test_a_command_that_is_asked_to_connect_is_caught(llm_server, indexed):
    code, said = offline(["valueset", "draft", "Gout", "--llm", "openai:test"])
    assert code == -signal.SIGSYS, said
    assert not llm_server.requests
