from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from lxml import html
from sklearn import metrics

from clinvouch import patients
from clinvouch.errors import InputError
from tests.patients.records import cohort


def predictions_from(subjects, true, chances):
    blanks = (
        patients.Prediction.about(patients.Label(s, datetime(2020, 1, 1), t), "")
        for s, t in zip(subjects, true, strict=True)
    )
    return [
        replace(b, predicted=int(p.argmax()), probabilities=tuple(p))
        for b, p in zip(blanks, chances, strict=True)
    ]


@pytest.mark.parametrize(("task", "count"), [("guo_los", 2), ("lab_anemia", 4)])
def test_scores_agree_with_scikit_learn_even_with_ties(task, count):
    chance = np.random.default_rng(0)
    true = chance.integers(count, size=120)
    chances = chance.integers(1, 4, (120, count)) + np.eye(count)[true]
    chances /= chances.sum(axis=1, keepdims=True)
    scores = patients.score(task, predictions_from(range(120), true.tolist(), chances)).scores
    members, rated = (true, chances[:, 1]) if count == 2 else (np.eye(count)[true], chances)
    expected = {
        "Accuracy": metrics.accuracy_score(true, chances.argmax(axis=1)),
        "Macro F1": metrics.f1_score(true, chances.argmax(axis=1), average="macro"),
        "AUROC": metrics.roc_auc_score(members, rated),
        "AUPRC": metrics.average_precision_score(members, rated),
        "Brier score": metrics.brier_score_loss(true, rated, scale_by_half=True),
    }
    assert {name: scores[name].value for name in expected} == pytest.approx(expected)


def test_repeating_a_patients_rows_does_not_narrow_the_interval_and_failures_are_counted():
    chance = np.random.default_rng(0)
    rows = predictions_from(range(30), [0, 1] * 15, chance.dirichlet([1, 1], 30))
    once = patients.score("guo_los", rows, only=["AUROC"])
    often = patients.score("guo_los", [*rows * 8, rows[0].failing("No.")], only=["AUROC"])
    assert (often.scores, often.rows, often.failed) == (once.scores, 240, 1)


def test_the_report_has_every_part_and_keeps_text_as_text(tmp_path, cli):
    cohort(tmp_path, 18)
    task = tmp_path / "task.yaml"
    task.write_text(
        cli("patients", "tasks", "guo_los").out.replace("name: guo_los", "name: <script>x</script>")
    )
    options = [
        "--method",
        "local",
        "--folds",
        2,
        "--few-shot",
        "--ablations",
        "--report",
        tmp_path / "report.html",
    ]
    outcome = cli("patients", "evaluate", task, "--data", tmp_path, *options)
    page = html.parse(tmp_path / "report.html")
    assert (outcome.code, page.xpath("//script"), page.findtext(".//h1")) == (0, [], "<script>x</script>")
    titles = {
        "ROC curve",
        "Calibration",
        "Decision curve (thin line: act on all)",
        "Few-shot learning",
    }
    assert {*titles, "local without embeddings"} <= set(page.xpath("//svg//text/text()"))
    for part in ("local without embeddings", "Female", "Age 65 to 79", "F1: 7 days or more", "AUPRC"):
        assert part in outcome.out
        assert part in page.getroot().text_content()


def test_a_split_by_time_trains_only_on_labels_settled_before_the_test(tmp_path):
    dataset = cohort(tmp_path, 20)
    task = patients.load_task("guo_los")
    slow = task.model_copy(update={"label": task.label.model_copy(update={"at_least": task.horizon * 3})})
    evaluation = patients.evaluate(
        slow, dataset, patients.label(task, dataset), methods=["counts"], split="time"
    )
    assert evaluation.protocol.startswith(
        "Tested on the latest 6 labels. Trained on 12 settled before them; 0 patients"
    )
    assert evaluation.results[0].overall.scores["AUROC"].value == 1


def test_a_file_of_predictions_is_scored(tmp_path, cli):
    common = ["guo_los", "--data", cohort(tmp_path, 20).folder]
    assert (
        cli("patients", "predict", *common, "--method", "counts", "--output", tmp_path / "p.parquet").code
        == 0
    )
    (evaluation,) = cli(
        "patients", "evaluate", *common, "--predictions", tmp_path / "p.parquet", "--format", "json"
    ).json
    (result,) = evaluation["results"]
    assert (result["overall"]["rows"], result["overall"]["scores"]["AUROC"]["value"]) == (20, 1)


def test_a_split_by_time_needs_to_know_when_labels_from_a_file_are_settled(tmp_path):
    dataset = cohort(tmp_path, 20)
    labels = patients.label("guo_los", dataset)
    task = patients.load_task("guo_los").model_copy(update={"label": None})
    with pytest.raises(InputError, match="known_after"):
        patients.evaluate(task, dataset, labels, methods=["counts"], split="time")
    task = task.model_copy(update={"known_after": timedelta(days=21)})
    evaluation = patients.evaluate(task, dataset, labels, methods=["counts"], split="time")
    assert "Trained on 12 settled" in evaluation.protocol


def test_predictions_are_scored_against_the_labels_given_and_not_their_own(tmp_path):
    dataset = cohort(tmp_path, 6)
    labels = patients.label("guo_los", dataset)
    run = [
        replace(patients.Prediction.about(each, ""), predicted=each.value, probabilities=(0.5, 0.5))
        for each in labels
    ]
    corrected = [replace(each, value=1 - each.value) for each in labels]
    evaluation = patients.evaluate("guo_los", dataset, corrected, methods=[], predictions={"old": run})
    assert evaluation.results[0].overall.scores["Accuracy"].value == 0
