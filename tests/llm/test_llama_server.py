from dataclasses import replace
from typing import Literal

import httpx2
import pytest
from pydantic import BaseModel, Field

from clinvouch.llm import CallError, Prompt, Records, estimate_tokens
from tests.llm.toy import ask, run_all


class Finding(BaseModel):
    organ: Literal["kidney", "liver", "heart"]
    urgent: bool
    note: str | None = Field(max_length=20)


class Findings(BaseModel):
    findings: list[Finding] = Field(min_length=1, max_length=1)


READ = Prompt(name="read", version=1, system="Name the organ that the result is about.", answer=Findings)

SAMPLES = {
    "codes": "17 | E11.3211 | Type 2 diabetes mellitus with mild nonproliferative retinopathy, right eye\n",
    "drugs": "4 | hydrochlorothiazide 12.5 MG / olmesartan medoxomil 40 MG Oral Tablet [Benicar HCT]\n",
    "laboratory": "9 | Creatinine [Mass/volume] in Serum or Plasma --pre dialysis\n",
    "events": "e412 2180-07-23 06:39 LAB//51222//g/dL Hemoglobin 9.8 (was 11.2 µg, ≥ 3 days)\n",
    "label": "Concomitant use of strong CYP3A4 inhibitors is contraindicated [see Warnings (5.1)]. ",
}


def test_a_real_model_answers_in_the_schema_and_the_second_run_is_free(llama_server):
    def job(session, result):
        organ = session.ask(READ, result).findings[0].organ
        return session.ask(READ, f"{result}. Is it the {organ}?").findings[0]

    [outcome], totals = run_all(llama_server, ["Creatinine 4.2 mg/dL"], job)
    assert outcome.status == "done", outcome.reason
    assert len(outcome.calls) == 2
    for record in Records().latest(10):
        assert (
            50
            < record.input_tokens
            <= READ.fixed_tokens + estimate_tokens(record.request["messages"][1]["content"])
        )
    again, repeated = run_all(llama_server, ["Creatinine 4.2 mg/dL"], job)
    assert again == [outcome]
    assert (totals.cached.calls, repeated.spent.calls) == (0, 0)


def test_a_real_cut_off_answer_is_reported(llama_server):
    with pytest.raises(CallError, match="cut off"):
        ask(replace(llama_server, output_tokens=2), "Creatinine 4.2 mg/dL", READ)


def test_a_prompt_beyond_the_servers_true_context_is_reported_and_not_cut(llama_server):
    with pytest.raises(CallError, match="--context-tokens"):
        ask(replace(llama_server, context_tokens=100_000), "1 2 3 " * 5000, READ)


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_estimate_is_within_its_margin_of_a_real_tokenizer(llama_server, kind):
    text = SAMPLES[kind] * 10
    url = llama_server.endpoint.removesuffix("/v1") + "/tokenize"
    true = len(httpx2.post(url, json={"content": text}, trust_env=False, timeout=120).json()["tokens"])
    assert 0.8 * true <= estimate_tokens(text) <= 1.6 * true
