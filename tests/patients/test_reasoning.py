import json
import re
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta

import pyarrow.parquet as pq
import pytest

from clinvouch import patients
from clinvouch.llm import Client
from tests.llm_servers import answer_batch, refusal
from tests.patients.records import answer, cohort, event, meds, stay

NOW = "2020-03-01 23:59"
SMALL = patients.Budget(chunk_size=10, overlap=0, chunks=2, indicators=2, baseline_events=40)


@pytest.fixture
def dataset(tmp_path):
    start, drugs = datetime(2020, 1, 1, 8), ["heparin", "aspirin", "aspirin", "insulin"]
    rows = [event(start + timedelta(hours=n), f"MEDICATION//{drugs[n % 4]}") for n in range(400)]
    rows += [event(start, f"LAB//{name}", 5) for name in ("sodium", "lactate", "albumin", "creatinine")]
    rows += [
        event("2020-01-09 08:30", "DIAGNOSIS//septic shock"),
        stay("2020-03-01 10:00", "2020-03-20 10:00"),
    ]
    return meds(tmp_path / "meds", rows)


def ask(config, dataset, task="guo_los", budget=SMALL, **options):
    with Client(config) as client:
        predictor = patients.LlmPredictor(task, client, budget=budget, **{"method": "ehr-rag"} | options)
        return patients.predict_subject(predictor, dataset, subject=1, at=NOW)


@pytest.mark.parametrize(
    ("options", "calls"),
    [
        ({}, {"indicators": 1, "refine": 4, "argue": 2, "weigh": 1}),
        ({"without": ["ether"]}, {"refine": 4, "argue": 2, "weigh": 1}),
        ({"without": ["air"]}, {"indicators": 1, "argue": 2, "weigh": 1}),
        ({"without": ["der"]}, {"indicators": 1, "refine": 2, "decide": 1}),
        ({"method": "react"}, {"react": 2, "decide": 1}),
    ],
)
def test_each_stage_makes_its_calls_and_can_be_switched_off(llm_server, dataset, options, calls):
    llm_server.respond = answer
    prediction = ask(llm_server.config(), dataset, **options)
    assert Counter(request.prompt.removeprefix("patient-") for request in llm_server.requests) == calls
    assert (prediction.predicted, prediction.probabilities) == (1, (0.1, 0.9))
    assert (
        set(prediction.reasons[0].event_ids)
        <= {each.id for each in prediction.events}
        <= set(prediction.shown)
    )


def test_the_paths_are_argued_apart_and_weighed_together(llm_server, dataset):
    llm_server.respond = lambda request: answer(request, enough=True)
    prediction = ask(llm_server.config(), dataset, "lab_anemia")
    texts = [request.text for request in llm_server.requests]
    lines = [{line for line in text.splitlines() if line[:1] == "E" and "[" in line} for text in texts[-3:]]
    assert lines[0] | lines[1] == lines[2]
    assert all("LATEST MEASUREMENTS" in text for text in texts[-3:])
    assert [(each.side, len(each.queries)) for each in prediction.arguments] == [("for", 1), ("against", 1)]
    assert (prediction.predicted, len(prediction.probabilities)) == (3, 4)


@pytest.mark.parametrize("method", ["direct", "rag", "random", "frequent"])
def test_the_baselines_share_one_budget(llm_server, dataset, method):
    llm_server.respond = answer
    shown = [
        each.code
        for each in dataset.history(1, NOW).find(ask(llm_server.config(), dataset, method=method).shown)
    ]
    assert 30 < len(shown) <= 40
    assert {"direct": "Visit/IP", "rag": "DIAGNOSIS//septic shock"}.get(
        method, "MEDICATION//aspirin"
    ) in shown
    assert (set(shown) == {"MEDICATION//aspirin"}) == (method == "frequent")


def test_a_citation_that_was_not_shown_is_kept_and_marked(llm_server, dataset, caplog):
    llm_server.respond = lambda request: answer(request, cite=["E406", "E1", "nonsense"])
    (reason,) = ask(llm_server.config(), dataset, method="direct").reasons
    assert (reason.event_ids, reason.unknown_ids) == (("E406",), ("E1", "nonsense"))
    assert "not shown" in caplog.text


def test_a_small_context_keeps_the_retrieved_event_and_says_what_it_left_out(llm_server, dataset):
    llm_server.respond = answer
    prediction = ask(llm_server.config(context_tokens=2500), dataset, budget=patients.Budget())
    assert "septic shock" in llm_server.requests[-1].text
    assert any("did not fit" in note for note in prediction.notes)


def test_a_failed_call_is_a_failed_row_and_never_class_0(llm_server, tmp_path, cli):
    cohort(tmp_path / "meds", 3)
    llm_server.respond = lambda request: refusal() if "septic" in request.text else answer(request)
    output = tmp_path / "out.parquet"
    outcome = cli(
        "patients",
        "predict",
        "guo_los",
        "--data",
        tmp_path / "meds",
        "--llm",
        "openai:test",
        "--output",
        output,
    )
    assert outcome.code == 5
    assert "septic" not in outcome.err
    assert pq.read_table(output)["predicted_boolean_value"].to_pylist() == [None, True, True]
    assert json.loads((tmp_path / "out.evidence.jsonl").read_text().splitlines()[0])["status"] == "failed"


def test_batch_files_need_approval_and_then_take_four_rounds(llm_server, dataset, tmp_path, cli, workspace):
    requests, results = tmp_path / "requests.jsonl", tmp_path / "results.jsonl"
    command = [
        "patients",
        "predict",
        "guo_los",
        "--data",
        dataset.folder,
        "--llm",
        "openai:test",
        "--format",
        "json",
    ]
    command += ["--method", "ehr-rag", "--chunk-size", 10, "--indicators", 2, "--batch-requests", requests]
    assert (cli(*command).code, requests.exists()) == (7, False)
    workspace.settings_path.write_text(f'approved_endpoints = ["{llm_server.url}"]')
    outcome, rounds = cli(*command), []
    while outcome.code == 6:
        rounds.append(len(answer_batch(requests, results, answer)))
        outcome = cli(*command, "--batch-results", results)
    assert (rounds, outcome.json[0]["predicted"], llm_server.requests) == ([3, 2, 2, 1], 1, [])


def test_evaluate_runs_llm_methods_and_their_ablations(llm_server, tmp_path, cli):
    llm_server.respond = answer
    cohort(tmp_path, 3)
    command = ["patients", "evaluate", "guo_los", "--data", tmp_path, "--llm", "openai:test", "--ablations"]
    (evaluation,) = cli(*command, "--format", "json").json
    cards = {
        each["overall"]["name"]: each["overall"]["scores"]["Accuracy"]["value"]
        for each in evaluation["results"]
    }
    assert cards == dict.fromkeys(
        ["ehr-rag", *(f"ehr-rag without {s}" for s in ("ether", "air", "der"))], 1 / 3
    )


def test_the_default_is_one_call_that_sees_a_model_trained_on_other_patients(llm_server, tmp_path, cli):
    llm_server.respond = answer
    common = ["guo_los", "--data", cohort(tmp_path / "meds", 36).folder]
    asking = ["--llm", "openai:test", "--split", "held_out", "--format", "json"]
    made = cli("patients", "predict", *common, *asking).json
    assert {(each["method"], len(each["calls"]), each["trained_on_subject"]) for each in made} == {
        ("brief", 1, False)
    }
    septic = next(
        request.text for request in llm_server.requests if "for: DIAGNOSIS - septic shock" in request.text
    )
    assert int(re.search(r"STATISTICAL MODEL: .* class 1 (\d+)%", septic)[1]) > 50
    assert re.search(r"NOTABLE MEASUREMENTS\nE\d+ \[.*\] heart rate [\d.]+, (normal|high|low)", septic)
    cli(
        "patients", "train", *common, "--split", "train", "--split", "held_out", "-o", tmp_path / "model.json"
    )
    made = cli("patients", "predict", *common, *asking, "--model", tmp_path / "model.json").json
    assert {(each["method"], each["trained_on_subject"]) for each in made} == {("brief", True)}


def test_ehr_rag_end_to_end_on_a_real_server(terse_llama_server, dataset):
    budget = patients.Budget(chunk_size=2, overlap=0, chunks=1, indicators=1, values=1, rounds=1)
    prediction = ask(replace(terse_llama_server, output_tokens=150), dataset, budget=budget)
    assert prediction.status == "done", prediction.error
    assert sum(prediction.probabilities) == pytest.approx(1)
    assert (len(prediction.calls), len(prediction.arguments)) == (4, 2)
    assert all(set(reason.event_ids) <= set(prediction.shown) for reason in prediction.reasons)
