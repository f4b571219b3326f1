import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx2
import pytest
from mcp import StdioServerParameters

from clinvouch.search.model_files import pytorch_model
from clinvouch.search.nli import load_nli
from clinvouch.terminology import ICD10CM
from tests.drugs.labels import VELTRA
from tests.faults.mishaps import ROOT, SOCKET_CALL, UNSHARE, command_line, finish, start
from tests.mcp.test_server import converse
from tests.patients.records import cohort
from tests.terminology.downloads import code_system
from tests.web.samples import PREGNANCY, SUBJECT, store_label, write_meds

pytestmark = pytest.mark.skipif(not SOCKET_CALL, reason="Needs Linux's seccomp")

ASTHMA = {"title": "Asthma", "codes": [{"system": ICD10CM, "code": "J45.20"}]}
MOMENT = {"task": "guo_readmission", "subject": str(SUBJECT), "at": "2020-01-05 12:00"}


def encoded(*commands):
    return [json.dumps(list(map(str, command))) for command in commands]


def offline(*commands):
    return finish(start("offline", 0, *encoded(*commands)))


@pytest.fixture
def alone():
    """Runs commands with only a loopback. Gives the exit code, the strays, and what the commands said."""
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("Needs to make a network namespace")

    def run(*commands):
        out, said = (process := start("alone", 0, *encoded(*commands))).communicate()
        return process.returncode, json.loads(out.splitlines()[-1]), said

    return run


@pytest.fixture
def meds(indexed, tmp_path):
    """A dataset, beside a workspace that has what the other jobs need."""
    load_nli(indexed)
    store_label()
    return write_meds(tmp_path / "meds")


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


def test_a_pytorch_model_that_is_at_hand_is_loaded_without_the_hub(monkeypatch):
    library = SimpleNamespace(CrossEncoder=lambda name, **options: options)
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    assert pytorch_model("CrossEncoder", "example/model") == {"local_files_only": True}


def test_the_server_makes_no_socket_but_the_one_that_it_listens_on(meds, monkeypatch):
    monkeypatch.setenv("CLINVOUCH_TOKEN", token := "t" * 20)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, handle = listener.getsockname()[1], listener.fileno()
        server = start("offline", handle, *encoded(["serve", "--data", meds]), pass_fds=[handle])
    address, member = f"http://127.0.0.1:{port}", f"system={ICD10CM}&code=J45.20"
    requests = {
        "/": None,
        "/api/openapi.json": None,
        "/api/reviews": {"title": "Asthma"},
        "/api/reviews/asthma/versions": {"seen": 1, "accept_pending": True},
        "/api/reviews/asthma/export?format=xlsx": None,
        "/api/valuesets/audit": ASTHMA,
        "/api/patients/evidence": MOMENT,
        "/api/drugs/ask": {"text": "What is Zorvatin for?"},
        "/api/drugs/verify": {"text": PREGNANCY},
        "/fhir/metadata": None,
        "/fhir/ValueSet/asthma/$expand": None,
        f"/fhir/ValueSet/asthma/$validate-code?{member}": None,
        f"/fhir/CodeSystem/$lookup?{member}": None,
    }
    try:
        with httpx2.Client(
            base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False
        ) as web:
            for path, body in requests.items():
                assert web.request("POST" if body else "GET", path, json=body).is_success, path
            # A set that it lacks is not fetched from its address.
            assert web.get("/fhir/ValueSet/$expand", params={"url": f"{address}/set"}).status_code == 404
    finally:
        server.send_signal(signal.SIGINT)
        code, said = finish(server)
    assert code == 0, said


def test_an_assistant_is_served_without_a_network_socket(meds):
    calls = {
        "search_codes": {"text": "wheeze"},
        "get_pool": {"title": "Asthma"},
        "audit": ASTHMA,
        "ask": {"text": "What is Zorvatin for?"},
        "verify": {"text": PREGNANCY},
        "patient_evidence": MOMENT,
    }

    async def talk(client):
        return [
            tool for tool, arguments in calls.items() if (await client.call_tool(tool, arguments)).is_error
        ]

    python, *arguments = command_line("offline", 0, *encoded(["mcp", "--data", meds]))
    server = StdioServerParameters(command=python, args=arguments, env=dict(os.environ), cwd=ROOT)
    assert converse(server, talk) == []


def test_a_local_cluster_talks_only_to_itself(alone, meds, tmp_path):
    (titles := tmp_path / "titles.csv").write_text("title\nGout\n")
    code, strays, said = alone(
        ["valueset", "draft", "--from", titles, "--cluster", "local"],
        [
            "patients",
            "label",
            "guo_readmission",
            "--data",
            meds,
            "--cluster",
            "local",
            "-o",
            tmp_path / "out",
        ],
    )
    assert (code, strays) == (0, {}), said


def test_a_command_that_looks_beyond_its_own_processes_is_caught(alone, llm_server, indexed):
    _, strays, said = alone(["valueset", "draft", "Gout", "--llm", "openai:test", "--llm-retries", "0"])
    assert strays, said
