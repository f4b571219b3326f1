"""The local model beside the models that one would make by hand, on the same 5 folds by patient.

    python benchmarks/patients_baselines.py challenge MEDS_FOLDER
    python benchmarks/patients_baselines.py gibleed OMOP_FOLDER
    python benchmarks/patients_baselines.py training MEDS_FOLDER

The baselines read the source files with SQL, and are tuned by cross-validation inside each training fold.
"""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import lightgbm
import numpy as np
from cyclopts import App
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score

from clinvouch import patients
from clinvouch.patients.local.folds import split_by_subject

app = App(help=__doc__, help_format="plaintext")

TREES = {
    "objective": "binary",
    "learning_rate": 0.03,
    "num_leaves": 15,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "max_bin": 63,
    "num_threads": 1,
    "verbosity": -1,
}
SUMMARIES = """
    WITH events AS (FROM read_parquet($folder || '/data/*/*.parquet')), summaries AS (
        SELECT subject_id, code, min(v) AS lowest, max(v) AS highest, avg(v) AS mean,
            arg_max(v, time) AS latest, count(*)::DOUBLE AS times
        FROM (SELECT *, numeric_value::DOUBLE AS v FROM events) GROUP BY ALL
    )
    SELECT subject_id, code || statistic, amount
    FROM (UNPIVOT summaries ON COLUMNS(* EXCLUDE (subject_id, code)) INTO NAME statistic VALUE amount)
    UNION ALL SELECT subject_id, 'born', year(time) FROM events WHERE code = 'MEDS_BIRTH'
"""
COVARIATES = """
    WITH starts AS (
        SELECT person_id, min(drug_exposure_start_date) AS start FROM '{0}/DRUG_EXPOSURE.csv.gz'
        WHERE drug_concept_id = 1118084 GROUP BY ALL
    ), events(person_id, concept, day) AS (
        SELECT person_id, condition_concept_id, condition_start_date FROM '{0}/CONDITION_OCCURRENCE.csv.gz'
        UNION SELECT person_id, drug_concept_id, drug_exposure_start_date FROM '{0}/DRUG_EXPOSURE.csv.gz'
        UNION SELECT person_id, procedure_concept_id, procedure_date FROM '{0}/PROCEDURE_OCCURRENCE.csv.gz'
        UNION SELECT person_id, measurement_concept_id, measurement_date FROM '{0}/MEASUREMENT.csv.gz'
    ), people AS (FROM '{0}/PERSON.csv.gz' JOIN starts USING (person_id))
    SELECT person_id, concept || ' within ' || days, 1.0
    FROM events JOIN starts USING (person_id), unnest([365, 99999]) AS spans(days)
    WHERE day BETWEEN start - days AND start
    UNION SELECT person_id, 'age', (year(start) - year_of_birth) / 10 FROM people
    UNION SELECT person_id, 'sex ' || gender_concept_id, 1.0 FROM people
"""


@app.command
def challenge(folder: Path) -> None:
    """Death in hospital after 48 hours of intensive care, against LightGBM on summaries of each variable."""
    task, dataset = patients.load_task(folder / "task.yaml"), patients.Dataset(folder)
    labels = patients.read_labels(folder / "labels.parquet", task)
    table = as_table(duckdb.execute(SUMMARIES, {"folder": str(folder)}).fetchall(), labels, np.nan)
    compare(task, dataset, labels, table, boosted_trees)


@app.command
def training(folder: Path) -> None:
    """The time to train one model on all of the Challenge's stays, reading included."""
    started, task = time.process_time(), patients.load_task(folder / "task.yaml")
    labels = patients.read_labels(folder / "labels.parquet", task)
    patients.train(task, folder, labels)
    print(f"Training on {len(labels):,} stays: {time.process_time() - started:.0f} s of processor time")


@app.command
def gibleed(folder: Path) -> None:
    """A bleed within a year of starting celecoxib, against L1 logistic regression on earlier concepts."""
    task = patients.load_task(Path(__file__).parent / "cases" / "celecoxib.yaml")
    with TemporaryDirectory() as scratch:
        patients.import_records(folder, Path(scratch, "meds"))
        dataset = patients.Dataset(Path(scratch, "meds"))
        labels = patients.label(task, dataset)
        table = as_table(duckdb.sql(COVARIATES.format(folder)).fetchall(), labels, 0)
        compare(task, dataset, labels, table, lasso)


def as_table(cells: list[tuple], labels: list[patients.Label], missing: float) -> np.ndarray:
    rows = {label.subject_id: {} for label in labels}
    for subject, name, value in cells:
        rows.get(subject, {})[name] = float(value)
    blank = dict.fromkeys({name for _, name, _ in cells}, missing)
    return DictVectorizer(sparse=False).fit_transform(blank | rows[label.subject_id] for label in labels)


def boosted_trees(table: np.ndarray, classes: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    stop = lightgbm.early_stopping(50, verbose=False)
    trial = lightgbm.cv(TREES, lightgbm.Dataset(table, classes), 2000, nfold=4, callbacks=[stop])
    rounds = len(trial["valid binary_logloss-mean"])
    return lightgbm.train(TREES, lightgbm.Dataset(table, classes), rounds).predict(unseen)


def lasso(table: np.ndarray, classes: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    model = LogisticRegressionCV(
        Cs=np.logspace(-2, 0.5, 11),
        l1_ratios=[1],
        solver="liblinear",
        intercept_scaling=20,
        scoring="neg_log_loss",
        random_state=0,
        use_legacy_attributes=False,
    )
    return model.fit(table, classes).predict_proba(unseen)[:, 1]


def compare(task, dataset, labels: list[patients.Label], table: np.ndarray, baseline: Callable) -> None:
    subjects, classes = np.array([(label.subject_id, label.value) for label in labels]).T
    theirs = np.zeros(len(labels))
    for train, test in split_by_subject(subjects, classes, 5):
        theirs[test] = baseline(table[train], classes[train], table[test])
    made = patients.predict(patients.train(task, dataset, labels, folds=5), dataset, labels)
    ours = np.array([each.probabilities[1] for each in made])
    gains = [
        roc_auc_score(classes[rows], ours[rows]) - roc_auc_score(classes[rows], theirs[rows])
        for rows in np.random.default_rng(0).integers(len(labels), size=(500, len(labels)))
    ]
    own, other = roc_auc_score(classes, ours), roc_auc_score(classes, theirs)
    low, high = np.quantile(gains, [0.025, 0.975])
    print(f"{classes.sum():,} of {len(labels):,} labels are positive")
    print(f"AUROC {own:.4f} against {other:.4f}: a gain of {own - other:+.4f} ({low:+.4f} to {high:+.4f})")
    print("Calibration error", patients.score(task, made).scores["Calibration error"])


if __name__ == "__main__":
    app()
