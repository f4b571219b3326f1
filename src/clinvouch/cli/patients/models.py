"""The commands that train, predict and evaluate."""

import sys
from pathlib import Path
from typing import Annotated, Literal, cast

from cyclopts import Parameter

from clinvouch import patients
from clinvouch.cli.cluster_options import ClusterAddress, open_cluster
from clinvouch.cli.console import Output, TableOrJson, console, open_output, print_json
from clinvouch.cli.llm_options import NO_LLM, LlmOptions
from clinvouch.cli.patients import views
from clinvouch.cli.patients.options import (
    OUTPUT,
    BudgetOptions,
    DataOptions,
    LabelFile,
    TaskName,
    VectorFile,
    labels_for,
    open_task,
    require_parquet_name,
)
from clinvouch.errors import InputError
from clinvouch.patients.budget import PUBLISHED
from clinvouch.patients.methods import LlmMethod, LocalMethod, Source, Stage, default_llm_method
from clinvouch.workspace import notify

Splits = Annotated[tuple[str, ...], Parameter(name="--split", show_default=False)]


def train(
    task: TaskName,
    /,
    *,
    data: DataOptions,
    output: Annotated[Path, OUTPUT],
    labels: LabelFile = None,
    splits: Splits = (),
    method: LocalMethod = "local",
    without: Annotated[tuple[Source, ...], Parameter(show_default=False)] = (),
    vectors: VectorFile = None,
) -> None:
    """Fit a calibrated model on this machine, and save it as JSON.

    Example: `clinvouch patients train guo_los --data meds --output los.json`

    Parameters
    ----------
    output
        The model file to write.
    splits
        Train only on this split of the subjects; may be repeated. By default, on all but held_out.
    method
        The local model, or logistic regression on code counts or on your patient vectors.
    without
        Leave out these features of the local model.
    """
    loaded, dataset = open_task(task), data.open()
    found = labels_for(loaded, dataset, labels)
    kept = _in_splits(found, dataset, splits) if splits else _not_held_out(found, dataset)
    patients.train(loaded, dataset, kept, method=method, without=without, vectors=vectors).save(output)
    subjects = {each.subject_id for each in kept}
    notify(f"Trained on {len(kept):,} labels of {len(subjects):,} patients. Wrote {output}.")


def predict(
    task: TaskName,
    /,
    *,
    data: DataOptions,
    labels: LabelFile = None,
    splits: Splits = (),
    model: Path | None = None,
    method: Literal[LocalMethod, LlmMethod] | None = None,
    without: Annotated[tuple[Literal[Source, Stage], ...], Parameter(show_default=False)] = (),
    vectors: VectorFile = None,
    format: TableOrJson = "table",
    output: Annotated[Path | None, OUTPUT] = None,
    cluster: ClusterAddress = None,
    budget: BudgetOptions = PUBLISHED,
    llm: LlmOptions = NO_LLM,
) -> None:
    """Predict each label, with the events behind the prediction.

    With neither --model nor --llm, each patient is scored by a local model trained on the other patients.

    Example: `clinvouch patients predict guo_los --data meds --output predictions.parquet`

    Parameters
    ----------
    splits
        Predict only for subjects in this split of the dataset; may be repeated.
    model
        A file from `patients train`. With --llm, its prediction goes into the brief.
    method
        By default local, or brief with --llm.
    without
        Leave out features of the local model, or the stages ether, air and der of ehr-rag.
    output
        Write Parquet for meds-evaluation here, and the reasons beside it as NAME.evidence.jsonl.
    """
    if model and (without or method not in (None, "brief" if llm.model else None)):
        raise InputError("A saved --model already has its method. Leave out --method and --without.")
    require_parquet_name(output)
    loaded = open_task(task)
    saved = patients.load_model(model, loaded, vectors=vectors) if model else None
    dataset = data.open(saved)
    with open_cluster(cluster, output) as workers, llm.open() as client:
        found = labels_for(loaded, dataset, labels, workers)
        if not (wanted := _in_splits(found, dataset, splits) if splits else found):
            raise InputError(
                "There are no labels, so there is nothing to predict. Check the task or the label file."
            )
        predictor: patients.Predictor
        if client:
            chosen, stages = (
                cast(LlmMethod, method or default_llm_method(without)),
                cast(tuple[Stage, ...], without),
            )
            if chosen == "brief" and not saved:
                known = patients.labels_to_learn(loaded, dataset, found, workers) if labels else found
                saved = patients.train_adviser(loaded, dataset, known, folds=5, cluster=workers)
            predictor = patients.LlmPredictor(
                loaded, client, method=chosen, without=stages, budget=budget, model=saved
            )
        elif saved:
            predictor = saved
        else:
            local, sources = cast(LocalMethod, method or "local"), cast(tuple[Source, ...], without)
            known = patients.labels_to_learn(loaded, dataset, found, workers) if labels else found
            notify("No --model was given, so each patient is scored by a model trained on other patients.")
            predictor = patients.train(
                loaded,
                dataset,
                known,
                method=local,
                without=sources,
                vectors=vectors,
                folds=5,
                cluster=workers,
            )
        predictions = patients.predict(predictor, dataset, wanted, cluster=workers)
        if not llm.dry_run and any(each.status != "waiting" for each in predictions):
            _write_predictions(loaded, predictions, format, output)
    if any(each.status == "failed" for each in predictions):
        raise InputError(
            "Some rows have no prediction, for the causes above. Correct or remove their labels."
        )


def evaluate(
    task: TaskName,
    /,
    *,
    data: DataOptions,
    labels: LabelFile = None,
    predictions: Annotated[tuple[Path, ...], Parameter(show_default=False)] = (),
    method: Annotated[tuple[Literal[LocalMethod, LlmMethod], ...], Parameter(show_default=False)] = (),
    split: Literal["patient", "time"] = "patient",
    folds: int = 5,
    few_shot: bool = False,
    ablations: bool = False,
    vectors: VectorFile = None,
    report: Path | None = None,
    format: TableOrJson = "table",
    output: Output = None,
    budget: BudgetOptions = PUBLISHED,
    llm: LlmOptions = NO_LLM,
) -> None:
    """Score methods on a task, with intervals by patient and results by sex and age.

    Example: `clinvouch patients evaluate guo_los --data meds --few-shot --report los.html`

    Parameters
    ----------
    predictions
        Score this file from `patients predict`; may be repeated.
    method
        May be repeated. By default brief with --llm, none with --predictions, else local and counts.
    split
        Test in folds by patient, or on the latest 30% of the labels.
    folds
        How many folds by patient.
    few_shot
        Also train on 1, 2, 4 and up to 256 examples of each class.
    ablations
        Also run the local model and ehr-rag without each of their parts.
    report
        Write an HTML report with plots and a baseline table here.
    """
    loaded, dataset = open_task(task), data.open()
    given = {str(path): patients.read_predictions(path, loaded) for path in predictions}
    if given and not labels:
        found = [each.as_label for each in next(iter(given.values()))]
    else:
        found = labels_for(loaded, dataset, labels)
    usual = (
        ["ehr-rag" if ablations else default_llm_method()]
        if llm.model
        else []
        if given
        else ["local", "counts", *(["vectors"] if vectors else [])]
    )
    with llm.open() as client:
        evaluation = patients.evaluate(
            loaded,
            dataset,
            found,
            methods=method or usual,
            predictions=given,
            split=split,
            folds=folds,
            few_shot=few_shot,
            ablations=ablations,
            vectors=vectors,
            client=client,
            budget=budget,
        )
        if report:
            patients.write_report(evaluation, report)
            notify(f"Wrote {report}.")
        with open_output(output) as out:
            if format == "json":
                print_json(out, evaluation)
            else:
                views.show_evaluation(console(out), evaluation)


def demo(
    task: TaskName = "guo_readmission",
    /,
    *,
    data: Path = Path("mimic-iv-demo-meds"),
    mirror: str | None = None,
) -> None:
    """Download the open MIMIC-IV demo (100 patients, 6 MB) from PhysioNet, and run a task on it.

    Example: `clinvouch patients demo`

    Parameters
    ----------
    data
        The folder that holds the download.
    mirror
        The address of a copy to download in place of PhysioNet's. The same hashes apply.
    """
    loaded, dataset = open_task(task), patients.Dataset(patients.download_demo(data, mirror=mirror))
    labels = patients.label(loaded, dataset)
    predictions = patients.predict(patients.train(loaded, dataset, labels, folds=5), dataset, labels)
    out = console(sys.stdout)
    out.print(f"{loaded.question}\n", style="bold")
    views.show_scores(out, [patients.score(loaded, predictions, name="local, 5 folds by patient")])
    riskiest = min(
        (each for each in predictions if each.probabilities), key=lambda each: each.probabilities[0]
    )
    views.show_reasons(out, loaded, riskiest)
    where = f'--data {data} --subject {riskiest.subject_id} --at "{riskiest.prediction_time:%Y-%m-%d %H:%M}"'
    out.print(f"\nNext: clinvouch patients evidence {task} {where}", soft_wrap=True)


def _write_predictions(
    task: "patients.Task", predictions: "list[patients.Prediction]", format: str, output: Path | None
) -> None:
    if output:
        reasons = patients.write_predictions(predictions, task, output)
        notify(f"Wrote {len(predictions):,} rows to {output}, and their reasons to {reasons}.")
    if format == "json":
        for prediction in predictions:
            print_json(sys.stdout, prediction)
    elif not output:
        views.show_predictions(console(sys.stdout), task, predictions)


def _in_splits(
    labels: "list[patients.Label]", dataset: "patients.Dataset", splits: tuple[str, ...]
) -> "list[patients.Label]":
    if unknown := set(splits) - (known := set(dataset.splits.values())):
        raise InputError(
            f"The dataset has no split {min(unknown)}. It has: {', '.join(sorted(known)) or 'none'}."
        )
    return [each for each in labels if dataset.splits.get(each.subject_id) in splits]


def _not_held_out(labels: "list[patients.Label]", dataset: "patients.Dataset") -> "list[patients.Label]":
    kept = [each for each in labels if dataset.splits.get(each.subject_id) != "held_out"]
    if len(kept) < len(labels):
        notify(
            f"Left out {len(labels) - len(kept):,} labels of the held_out split. Choose others with --split."
        )
    return kept
