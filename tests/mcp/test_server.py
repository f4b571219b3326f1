"""Through the official client."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

from clinvouch import patients, valuesets
from clinvouch.mcp.server import create_server
from tests.valuesets.review.samples import members, rows
from tests.web.samples import PREGNANCY, SUBJECT, store_label, write_meds


def converse(server, talk):
    async def run():
        async with Client(server) as client:
            return await talk(client)

    return asyncio.run(run())


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.content[0].text if result.is_error else result.structured_content


def choices(*codes):
    return [{"system": "ICD-10-CM", "code": code, "reason": "It is asthma."} for code in codes]


def test_an_assistant_adjudicates_over_stdio_and_cannot_leave_the_pool(indexed):
    async def talk(client):
        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert tools == {
            "search_codes",
            "get_pool",
            "read_pool",
            "answer_questions",
            "submit_answers",
            "submit_selection",
            "audit",
            "ask",
            "verify",
            "check",
        }
        pool = await call(client, "get_pool", title="Asthma", limit=5)
        rest = await call(client, "read_pool", pool_id=pool["pool_id"], offset=pool["next_offset"], limit=5)
        assert len({each["code"] for each in pool["candidates"] + rest["candidates"]}) == 10

        # One is invented, and one is real but was not retrieved.
        refusal = await call(
            client,
            "submit_selection",
            pool_id=pool["pool_id"],
            codes=choices("J45.20", "J45.999", "W61.62XA"),
        )
        assert "outside the pool (2): J45.999, W61.62XA" in refusal
        assert valuesets.Reviews().summaries() == []
        return await call(
            client, "submit_selection", pool_id=pool["pool_id"], codes=choices("J4520", "J45.21")
        )

    command = StdioServerParameters(
        command=sys.executable, args=["-m", "clinvouch", "mcp"], env=dict(os.environ)
    )
    set_id, reviews = converse(command, talk)["id"], valuesets.Reviews()
    assert members(reviews, set_id) == "J45.20 J45.21"
    assert rows(reviews, set_id)["J45.20"].reason.startswith("The assistant includes it: It is asthma.")
    assert rows(reviews, set_id)["J45.909"].pending
    assert reviews.versions() == ()


def test_an_assistant_answers_questions_and_its_answers_reach_the_review(indexed):
    async def talk(client):
        pool_id = (await call(client, "get_pool", title="Asthma", limit=1))["pool_id"]
        first = (await call(client, "answer_questions", pool_id=pool_id))["questions"][0]
        answers = [{"question": first["id"], "answer": "no"}]
        later = await call(client, "answer_questions", pool_id=pool_id, answers=answers)
        assert first["id"] not in [each["id"] for each in later["questions"]]
        saved = await call(client, "submit_answers", pool_id=pool_id)
        assert saved["included"] == later["included"]
        return first["text"], saved["id"]

    text, set_id = converse(create_server(), talk)
    (answer,) = valuesets.Reviews().read(set_id).answers
    assert (answer.text, answer.by.startswith("Assistant of")) == (text, True)


def test_codes_are_searched_sets_audited_and_mistakes_explained(indexed):
    async def talk(client):
        assert (await call(client, "search_codes", text="e119"))["result"][0]["code"] == "E11.9"
        audit = await call(client, "audit", title="Asthma", codes=[{"system": "icd10cm", "code": "J45.999"}])
        assert audit["suspect"][0]["code"] == "J45.999"
        assert "get_pool again" in await call(client, "read_pool", pool_id="none", offset=0)
        assert "terminology import" in await call(client, "get_pool", title="Asthma", systems=["snomed"])

    converse(create_server(), talk)


def test_drug_claims_come_with_their_quotes():
    store_label()

    async def talk(client):
        checked = await call(client, "verify", text=PREGNANCY)
        assert checked["claims"][0]["evidence"][0]["quote"] == PREGNANCY
        assert (await call(client, "ask", text="What is the dose of warfarin?"))["action"] == "abstain"
        review = await call(client, "check", text="29 F, pregnant. zorvatin 10 mg daily")
        assert review["findings"][0]["evidence"][0]["quote"] == PREGNANCY

    converse(create_server(), talk)


def test_patient_tools_come_with_a_dataset_and_stop_at_the_moment(tmp_path):
    async def talk(client):
        assert list(await call(client, "patient_tasks")) == ["back"]
        assert "Unknown task" in await call(
            client, "patient_evidence", task="guo_los", subject=SUBJECT, at="2020-01-05"
        )
        return str(
            await call(client, "patient_evidence", task="back", subject=str(SUBJECT), at="2020-01-05 12:00")
        )

    dataset, tasks = (
        patients.Dataset(write_meds(tmp_path / "meds")),
        {"back": patients.load_task("guo_readmission")},
    )
    found = converse(create_server(dataset=dataset, tasks=tasks), talk)
    assert ("creatinine" in found, "future" in found) == (True, False)
