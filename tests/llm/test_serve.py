"""`clinvouch serve --llm`, in a process of its own."""

from benchmarks.serve_load import Server
from tests.valuesets.test_adjudication import judge


def test_the_servers_model_decides_a_draft_and_is_recorded(indexed, llm_server, cli):
    llm_server.respond = judge(lambda text: "include" * (" I50.9 " in text))
    with Server(indexed.root, "--llm", "openai:test") as server, server.client() as client:
        draft = client.post("/api/valuesets/draft", json={"title": "Heart failure"}).json()
    assert [each["code"] for each in draft["candidates"] if each["included"]] == ["I50.9"]
    assert {call["call"] for call in cli("llm", "list", "--format", "json").json} == set(
        draft["llm"]["calls"]
    )
