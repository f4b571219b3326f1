import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from clinvouch.errors import InputError
from clinvouch.terminology import vsac
from clinvouch.valuesets.library import Library

KEY = "s3cret"


class FakeVsac(BaseHTTPRequestHandler):
    """Pages by two, and lists every version of a set as VSAC does."""

    def do_GET(self):
        url = urlsplit(self.path)
        query, state = dict(parse_qsl(url.query)), self.server
        if self.headers["Authorization"] != f"Basic {base64.b64encode(f'apikey:{KEY}'.encode()).decode()}":
            return self.send_error(401)
        if url.path == "/fhir/ValueSet":
            return self.answer(self.search(int(query.get("_offset", 0)), query.get("title:contains", "")))
        name = "-".join(filter(None, [url.path.split("/")[3], query.get("valueSetVersion")]))
        name = name[:-9] if state.ignores_versions else name
        state.expanded.append(name)
        if name in state.broken or not (
            versions := [held for held in state.sets if name in (held, held[:-9])]
        ):
            return self.send_error(404)
        offset, size = int(query["offset"]), state.sets[max(versions)]
        codes = [{"system": "http://loinc.org", "code": f"{n}-0"} for n in range(min(size, state.most))]
        page = {"total": size, "offset": offset, "contains": codes[offset : offset + 2]}
        return self.answer(self.header(max(versions)) | {"expansion": page})

    def search(self, offset, title):
        found = [self.header(name) | {"purpose": "Why"} for name in self.server.sets]
        found = [resource for resource in found if title in resource["title"]]
        link = {"relation": "next", "url": f"http://127.0.0.1/fhir/ValueSet?_offset={offset + 2}"}
        entries = [{"resource": resource} for resource in found[offset : offset + 2]]
        return {"resourceType": "Bundle", "entry": entries, "link": [link] if found[offset + 2 :] else []}

    def header(self, name):
        return {
            "resourceType": "ValueSet",
            "id": name,
            "version": name[-8:],
            "title": f"Set {name[:-9]}",
            "status": self.server.statuses.get(name, "active"),
        }

    def answer(self, resource):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(resource).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("UMLS_API_KEY", KEY)
    monkeypatch.setattr(vsac, "_PER_SECOND", 1000)
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeVsac) as server:
        server.sets = {"1.2.3.1-20250101": 5, "1.2.3.1-20200101": 1, "1.2.3.2-20240101": 2}
        server.expanded, server.broken, server.most = [], set(), 1000
        server.statuses, server.ignores_versions = {}, False
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def pull(cli, server):
    return lambda *arguments: cli(
        "library", "pull", "--server", f"http://127.0.0.1:{server.server_port}/fhir", *arguments
    )


def held():
    return {entry.id: (entry.version, entry.size) for entry in Library().entries()}


def test_a_set_is_pulled_whole_in_the_version_named(pull):
    assert pull("urn:oid:1.2.3.1-20200101").code == 0
    assert held() == {"1.2.3.1": ("20200101", 1)}
    assert pull("http://cts.nlm.nih.gov/fhir/ValueSet/1.2.3.1").out == "Fetched 1 of 1 sets.\n"
    assert held() == {"1.2.3.1": ("20250101", 5)}


def test_a_bulk_pull_keeps_what_it_got_and_then_fetches_only_the_rest(pull, server):
    server.broken = {"1.2.3.2-20240101"}
    first = pull("--all")
    assert (first.code, held()) == (5, {"1.2.3.1": ("20250101", 5)})
    assert "1.2.3.2" in first.err
    server.broken, server.expanded = set(), []
    assert pull("--all").code == 0
    assert server.expanded == ["1.2.3.2-20240101"]
    assert [code_set.scope for code_set in Library().sets()] == ["Why", "Why"]
    assert pull("--all", "--refresh").out == "Fetched 2 of 2 sets.\n"


def test_another_version_than_the_one_named_is_not_stored(pull, server):
    server.ignores_versions = True
    assert "sent version 20250101 instead" in pull("1.2.3.1-20200101").err
    assert held() == {}


def test_retired_and_draft_sets_come_only_by_name_and_are_marked(pull, server):
    server.statuses = {"1.2.3.1-20250101": "draft", "1.2.3.2-20240101": "retired"}
    assert "Left out 1 retired and draft sets" in pull("--all").err
    assert held() == {"1.2.3.1": ("20200101", 1)}
    assert pull("1.2.3.1", "1.2.3.2").code == 0
    assert [entry.title for entry in Library().entries()] == ["Set 1.2.3.1 (draft)", "Set 1.2.3.2 (retired)"]


def test_a_title_narrows_the_pull(pull):
    assert (pull("--title", "3.2").code, list(held())) == (0, ["1.2.3.2"])


def test_an_expansion_that_stops_early_is_not_stored(pull, server):
    server.most = 3
    assert "holds 3 of 5 codes" in pull("1.2.3.1").err
    assert held() == {}


def test_a_wrong_key_ends_the_run_early_and_is_not_shown(pull, monkeypatch):
    monkeypatch.setenv("UMLS_API_KEY", "mistaken")
    outcome = pull(*(f"1.2.3.{number}" for number in range(100)))
    assert (outcome.code, outcome.err.count("Check the key")) == (5, 1)
    assert "mistaken" not in outcome.err


def test_a_bad_request_is_refused_before_anything_is_sent(pull, server, monkeypatch):
    assert "is not an OID" in pull("../metadata").err
    assert "Say what to pull" in pull().err
    with pytest.raises(InputError, match="unencrypted"):
        vsac.connect(KEY, "http://vsac.test/fhir")
    monkeypatch.delenv("UMLS_API_KEY")
    assert "UMLS_API_KEY" in pull("1.2.3.1").err
    assert server.expanded == []
