"""The local model and its baselines on a MEDS dataset, in 5 folds by patient.

python benchmarks/patients_quality.py MEDS_FOLDER [--descriptions FILE] [--task NAME]...
"""

from dataclasses import replace
from pathlib import Path

from cyclopts import run

from clinvouch import patients


def repeat_the_last_class(task: patients.Task, labels: list[patients.Label]) -> list[patients.Prediction]:
    """Each result is taken to be in the class of the patient's one before, or normal if there was none."""
    predictions = []
    for row, label in enumerate(labels):
        earlier = (labels[other] for other in range(row - 1, -1, -1))
        last = next((each for each in earlier if each.prediction_time != label.prediction_time), None)
        named = last.value if last and last.subject_id == label.subject_id else 0
        chances = tuple(float(number == named) for number in range(len(task.classes)))
        blank = patients.Prediction.about(label, "repeat")
        predictions.append(replace(blank, predicted=named, probabilities=chances))
    return predictions


def main(
    data: Path,
    *,
    descriptions: Path | None = None,
    task: tuple[str, ...] = ("guo_los", "guo_readmission", "lab_anemia"),
    ablations: bool = False,
) -> None:
    dataset = patients.Dataset(data, descriptions=descriptions)
    for each in map(patients.load_task, task):
        labels = patients.label(each, dataset)
        given = {"repeat": repeat_the_last_class(each, labels)} if each.label.kind == "result" else {}
        for result in patients.evaluate(
            each, dataset, labels, predictions=given, ablations=ablations
        ).results:
            scores = result.overall.scores
            shown = (
                f"{name} {scores[name]};" for name in ("Macro F1", "AUROC", "AUPRC", "Calibration error")
            )
            print(each.name, result.overall.name, *shown, flush=True)


if __name__ == "__main__":
    run(main)
