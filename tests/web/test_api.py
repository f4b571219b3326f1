import json
from threading import Event

import pytest

from clinvouch import patients, valuesets
from clinvouch.llm import Client, Config
from clinvouch.terminology import ICD10CM
from clinvouch.terminology.formats import FORMATS
from clinvouch.web.api.patients import Cohort
from clinvouch.web.failures import BusyError
from clinvouch.web.work import MOST_WAITING, STREAM, Lane
from tests.valuesets.review.samples import members
from tests.valuesets.test_adjudication import judge
from tests.web.clients import client_of
from tests.web.samples import PREGNANCY, SUBJECT, store_label, write_meds

SET = "/api/reviews/heart-failure"


def coding(code):
    return {"system": ICD10CM, "code": code}


def test_a_draft_is_the_command_lines(client, indexed, cli):
    (expected,) = cli("valueset", "draft", "Gout", "--format", "json").json
    assert client.post("/api/valuesets/draft", json={"title": "Gout"}).json() == expected


def test_codes_are_searched_and_sets_audited(client, indexed):
    assert client.get("/api/codes", params={"text": "e119", "system": "icd10cm"}).json()[0]["code"] == "E11.9"
    audit = client.post(
        "/api/valuesets/audit", json={"title": "Asthma", "codes": [coding("J4520"), coding("J45.999")]}
    )
    assert [finding["code"] for finding in audit.json()["suspect"]] == ["J45.999"]


def test_long_work_streams_its_progress_and_then_its_result_or_failure(client, indexed):
    def events(content):
        response = client.post(
            "/api/reviews/import?name=Asthma.csv", content=content, headers={"Accept": STREAM}
        )
        return [json.loads(line) for line in response.text.splitlines()]

    *progress, last = events(b"system,code\nicd10cm,J45.20\n")
    assert {"progress": "Auditing", "done": 0, "total": 1} in progress
    assert last == {"status": 200, "result": {"ids": ["asthma"]}}
    assert events(b"{")[-1]["status"] == 400


def test_too_much_waiting_work_is_refused():
    lane, release = Lane(), Event()
    try:
        for _ in range(MOST_WAITING + 2):
            lane.start(release.wait)
        with pytest.raises(BusyError):
            lane.start(release.wait)
    finally:
        release.set()


def test_a_write_returns_what_has_changed_since_it_was_seen(client, reviews):
    client.post(f"{SET}/decisions", json={"seen": 1, "verdict": "include", "branch": coding("I11")})
    body = {"seen": 1, "verdict": "exclude", "codes": [coding("I11.0")]}
    changes = client.post(f"{SET}/decisions", json=body, headers={"X-Reviewer": "Zo%C3%AB"}).json()
    assert {row["code"]: row["conflict"] for row in changes["rows"] if row["decisions"]} == {
        "I11": False,
        "I11.0": True,
        "I11.9": False,
    }
    assert client.get(f"{SET}/history").json()[0]["reviewer"] == "Zoë"
    assert client.post(f"{SET}/versions", json={"seen": changes["revision"]}).status_code == 409


def test_questions_are_answered_in_a_draft_and_in_a_review(client, reviews):
    question = client.get(f"{SET}/questions").json()["questions"][0]
    answer = {"question": question["id"], "answer": "no"}
    changes = client.post(f"{SET}/answers", json={"seen": 1, **answer}).json()
    answered = {row["code"] for row in changes["rows"] if row["source"] == "answer"}
    assert answered == {code["code"] for code in question["codes"]}
    assert client.post(f"{SET}/answers", json={"seen": 1, **answer}).status_code == 409

    body = {"title": "Gout", "answers": [{"question": "under:ICD-10-CM:M10", "answer": "no"}]}
    draft = client.post("/api/valuesets/draft", json=body).json()
    assert not [c for c in draft["candidates"] if c["included"] and c["code"].startswith("M10")]


def test_versions_are_compared_and_every_format_downloads(client, reviews):
    client.post(f"{SET}/versions", json={"seen": 1, "accept_pending": True})
    client.post(f"{SET}/decisions", json={"seen": 2, "verdict": "exclude", "codes": [coding("I50.9")]})
    assert [code["code"] for code in client.get(f"{SET}/diff?before=1").json()["removed"]] == ["I50.9"]
    for name, format in FORMATS.items():
        response = client.get(f"{SET}/export", params={"format": name, "at": 1})
        if name.startswith("atlas"):
            assert "athena" in response.json()["detail"].lower()
        else:
            assert (
                response.headers["Content-Disposition"]
                == f'attachment; filename="heart-failure-v1{format.suffix}"'
            )


@pytest.mark.parametrize(
    ("path", "content", "status"),
    [
        ("/api/reviews", b'{"title": " "}', 400),
        ("/api/reviews", b'{"title": "Gout", "systems": ["snomed"]}', 404),
        ("/api/reviews", b'{"title": "\\ud800"}', 400),
        ("/api/reviews", b'{"\\ud800": 1}', 400),
        ("/api/reviews", b"[" * 100_000, 400),
        ("/api/reviews", b"\xff", 400),
        ("/api/reviews/none/undo", b'{"seen": 1}', 404),
        (f"{SET}/undo", b'{"seen": 99999999999999999999}', 400),
        (f"{SET}/decisions", b'{"seen": 1, "verdict": "include"}', 400),
        (
            f"{SET}/decisions",
            b'{"seen": 1, "verdict": "include", "branch": {"system": "icd10cm", "code": "X"}}',
            400,
        ),
        (f"{SET}/sheet?name=a.xlsx", b"not a workbook", 400),
        ("/api/patients/evidence", b'{"task": "guo_los", "subject": 1, "at": "2020"}', 404),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_explained(client, reviews, path, content, status):
    response = client.post(path, content=content, headers={"Content-Type": "application/json"})
    assert (response.status_code, list(response.json())) == (status, ["detail"])


def test_a_body_sent_as_a_form_is_told_its_type(client):
    response = client.post("/api/reviews", data={"title": "Gout"})
    assert (response.status_code, "Content-Type: application/json" in response.text) == (400, True)


def test_the_description_covers_all_three_jobs(client):
    description = client.get("/api/openapi.json").json()
    assert {"/api/valuesets/draft", "/api/patients/predict", "/api/drugs/verify"} <= description[
        "paths"
    ].keys()
    assert "candidates" in description["components"]["schemas"]["Draft"]["properties"]


def test_a_drug_quote_is_a_span_of_its_document(client):
    store_label()
    answer = client.post("/api/drugs/verify", json={"text": PREGNANCY}).json()
    evidence = answer["claims"][0]["evidence"][0]
    text = client.get("/api/drugs/document", params={"id": evidence["document"]}).json()["text"]
    assert text[evidence["start"] : evidence["end"]] == evidence["quote"] == PREGNANCY


def test_a_patient_view_ends_at_its_moment_and_takes_no_path_for_a_task(tmp_path):
    cohort = Cohort(
        patients.Dataset(write_meds(tmp_path / "meds")), {"back": patients.load_task("guo_readmission")}
    )
    client = client_of(cohort=cohort)
    (moment,) = client.get("/api/patients/moments", params={"task": "back", "subject": SUBJECT}).json()[
        "moments"
    ]
    body = {"task": "back", "subject": moment["subject"], "at": moment["at"]}
    view = client.post("/api/patients/evidence", json=body).text
    assert ("creatinine" in view, "future" in view) == (True, False)
    assert "--model" in client.post("/api/patients/predict", json=body).json()["detail"]
    (task := tmp_path / "task.yaml").write_text("name: x\nquestion: x\nquery_for: x\nquery_against: x\n")
    assert client.post("/api/patients/evidence", json=body | {"task": str(task)}).status_code == 404


def test_only_the_servers_own_model_is_called(indexed, llm_server):
    with Client(Config("openai:test", retries=0)) as llm:
        response = client_of(llm=llm).post("/api/reviews", json={"title": "Gout"})
    assert llm_server.requests[0].body["model"] == "test"
    assert (response.status_code, valuesets.Reviews().summaries()) == (502, [])


def test_the_verdicts_of_a_served_model_reach_the_review(indexed, llm_server, serve):
    llm_server.respond = judge(lambda text: "include" * (" I09.81" in text))
    with serve("--llm", "openai:test").client() as client:
        assert client.post("/api/reviews", json={"title": "Heart failure"}).json() == {
            "ids": ["heart-failure"]
        }
    assert "I09.81" in members(valuesets.Reviews())
    assert "openai:test" in valuesets.Reviews().read("heart-failure").header.provenance
