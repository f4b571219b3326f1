import socket

import pytest
from fastapi.testclient import TestClient

from clinvouch.errors import InputError
from clinvouch.llm import Client, Config
from clinvouch.web.access import Access
from clinvouch.web.app import create_app
from clinvouch.web.failures import LARGEST_BODY
from tests.web.clients import client_of

TOKENS = {"First Reviewer": "a" * 20, "Second Reviewer": "b" * 20}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "["},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_cannot_drive_the_server(client, reviews, headers):
    assert (
        client.post(
            "/api/reviews/heart-failure/comments", json={"seen": 1, "text": "x"}, headers=headers
        ).status_code
        == 403
    )
    assert client.get("/fhir/metadata", headers=headers).json()["issue"][0]["code"] == "forbidden"
    assert reviews.read("heart-failure").revision == 1


@pytest.mark.parametrize("host", ["localhost:8420", "127.0.0.1:8420", "[::1]:8420"])
def test_its_own_page_can(client, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert client.get("/api/reviews", headers=headers).json() == []


@pytest.mark.parametrize(
    "path", ["/", "/static/js/main.js", "/api/reviews", "/api/nothing", "/fhir/metadata"]
)
def test_every_answer_carries_the_policy(client, path):
    headers = client.get(path).headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert (headers["Cache-Control"], headers["X-Content-Type-Options"]) == ("no-store", "nosniff")


@pytest.mark.parametrize(
    "options", [{"host": "0.0.0.0"}, {"host": ""}, {"host": "::"}, {"names": ("proxy.example",)}]
)
def test_any_other_address_needs_tokens(options):
    with pytest.raises(InputError, match="needs tokens"):
        Access(**options)


def test_a_shared_server_goes_by_its_addresses_and_given_names_alone():
    access = Access(host="0.0.0.0", names=("Sets.example",), tokens=TOKENS)
    hosts = ("192.0.2.1:8420", "sets.example", "other.example")
    assert [access.is_own_host(host) for host in hosts] == [True, True, False]


def test_without_the_links_token_nothing_is_written_and_no_patient_is_read(client, reviews):
    paths = client.get("/api/openapi.json").json()["paths"]
    stranger = {"Authorization": f"Bearer {Access().link_token}"}
    let_in = {
        path
        for path, methods in paths.items()
        for method in methods
        if client.request(method, path.replace("{id}", "heart-failure"), headers=stranger).status_code != 401
    }
    assert {"/api/codes", "/api/valuesets/draft", "/api/drugs/verify"} <= let_in
    assert not [path for path in let_in if path.startswith(("/api/patients", "/api/reviews"))]
    assert client.get("/fhir/metadata", headers=stranger).status_code == 200


def test_a_stranger_cannot_spend_the_owners_llm(llm_server):
    with Client(Config("openai:test")) as llm:
        response = client_of(llm=llm).post(
            "/api/valuesets/draft", json={"title": "Gout"}, headers={"Authorization": ""}
        )
    assert (response.status_code, llm_server.requests) == (401, [])


def test_the_printed_link_has_a_new_token_unless_one_is_chosen(serve, monkeypatch):
    made = serve()
    monkeypatch.setenv("CLINVOUCH_TOKEN", "c" * 20)
    assert (len(made.token) >= 40, serve().token) == (True, "c" * 20)
    with made.client() as client:
        assert client.get("/api/reviews").status_code == 200
        assert client.get("/api/reviews", headers={"Authorization": "Bearer x"}).status_code == 401


def test_the_token_names_who_decided(reviews):
    client = TestClient(create_app(access=Access(tokens=TOKENS)), "http://127.0.0.1")
    for header in ("", "Bearer ", "Bearer wrong", f"Basic {'b' * 20}"):
        for path in ("/api/reviews", "/api/openapi.json", "/fhir/ValueSet"):
            assert client.get(path, headers={"Authorization": header}).status_code == 401
    assert client.get("/").status_code == 200
    headers = {"Authorization": f"Bearer {'b' * 20}", "X-Reviewer": "First Reviewer"}
    client.post("/api/reviews/heart-failure/comments", json={"seen": 1, "text": "x"}, headers=headers)
    assert reviews.history("heart-failure")[0].reviewer == "Second Reviewer"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no token"),
        ("A: b", "not valid TOML"),
        ('A = "short"', "20 or more"),
        (f'A = "{"a" * 20}"\nB = "{"a" * 20}"', "share a token"),
        (f'A = "{"a" * 20} "', "no space at either end"),
    ],
)
def test_a_bad_file_of_tokens_stops_the_start(cli, tmp_path, content, cause):
    (tokens := tmp_path / "tokens.toml").write_text(content)
    assert cause in cli("serve", "--tokens", tokens).err


def test_other_mistakes_at_the_start_are_explained(cli):
    assert "--data" in cli("serve", "--model", "model.json").err
    assert "dry run" in cli("serve", "--llm", "ollama:any", "--dry-run").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in cli("serve", "--port", taken.getsockname()[1]).err


@pytest.mark.parametrize("path", ["/api/reviews/import?name=big.csv", "/fhir/ValueSet/$expand"])
@pytest.mark.parametrize("wrap", [bytes, lambda content: iter([content])], ids=["declared", "chunked"])
def test_a_body_past_the_limit_is_refused(client, path, wrap):
    response = client.post(path, content=wrap(b" " * (LARGEST_BODY + 1)))
    assert response.status_code == 413
    assert "16 MiB" in response.text


def test_a_request_names_neither_a_path_nor_a_model(client, tmp_path):
    (private := tmp_path / "private.csv").write_text("system,code\nicd10cm,I10\n")
    assert client.post("/api/reviews/import", params={"name": str(private)}, content=b"\n").status_code == 400
    assert client.post("/api/reviews", json={"title": "Gout", "llm": "openai:any"}).status_code == 400
    assert client.get("/api/reviews").json() == []


def test_counts_of_records_show_in_questions_and_to_no_stranger(reviews, serve, tmp_path):
    lines = [f"icd10cm,{row.code},700" for row in reviews.read("heart-failure").rows]
    (counts := tmp_path / "counts.csv").write_text("\n".join(["system,code,count", *lines]))
    with serve("--usage", counts).client() as client:
        question = client.get("/api/reviews/heart-failure/questions").json()["questions"][0]
        assert question["records"] == 700 * len(question["codes"])
        stranger = {"Authorization": "Bearer x"}
        assert (
            client.post("/api/valuesets/draft", json={"title": "Gout"}, headers=stranger).status_code == 401
        )
