"""Each feature, and the way to it through each interface. Importing this must cost next to nothing."""

import io
from functools import cache
from pathlib import Path

import clinvouch
from benchmarks.speed import inputs
from benchmarks.speed.feature import Feature, get, post, tool, upload
from clinvouch import drugs, llm, patients, terminology, valuesets

REVIEWER = "Benchmark"
LIBRARIES = "1,100 and 11,000 sets in the library"
CODES = "100 and 1,000 codes"
COHORTS = "50 and 500 patients"
RECORDS = "2,000 and 20,000 events"
CALLS = "1,000 and 10,000 calls"
LABELS = "363 and 3,630 labels stored"

# A program that makes several calls would keep these.
reviews, dataset, model = (
    cache(lambda: valuesets.Reviews()),
    cache(lambda folder: patients.Dataset(folder)),
    cache(lambda path, task: patients.load_model(path, task)),
)


def read(path):
    (code_set,) = terminology.read_sets(path)
    return code_set


def pull(x):
    from clinvouch.terminology import vsac

    with vsac.connect("key", f"{x.mock}/vsac") as service:
        vsac.pull(service, list(map(vsac.named, x.oids)), valuesets.Library().add)


def labelled(x):
    return dataset(x.data), patients.label(x.task, dataset(x.data))


DRAFTING = {
    "command": "valueset draft {title}",
    "python": lambda x: valuesets.draft(x.title),
    "http": post("/api/valuesets/draft", "title"),
    "mcp": tool("get_pool", "title"),
}

VALUE_SETS = [
    Feature("valueset draft", "a narrow and a broad idea", inputs.idea, **DRAFTING),
    Feature("valueset draft", LIBRARIES, inputs.ordinary_idea, **DRAFTING, workspace_grows=True),
    Feature(
        "valueset draft --from",
        "10 and 100 titles",
        inputs.titles,
        "valueset draft --from {path} --format json",
        lambda x: list(valuesets.Drafter.open().draft_all(valuesets.read_requests(x.path))),
        slow=True,
    ),
    Feature(
        "valueset audit",
        CODES,
        inputs.code_set,
        "valueset audit {path}",
        lambda x: valuesets.audit(read(x.path)),
        http=post("/api/valuesets/audit", "title", "codes"),
        mcp=tool("audit", "title", "codes"),
    ),
    Feature(
        "valueset diff",
        CODES,
        inputs.code_set,
        "valueset diff {path} {fewer}",
        lambda x: terminology.diff_sets(read(x.path), read(x.fewer)),
        http=get("/api/reviews/reviewed-{n}/diff?before=1"),
    ),
    Feature(
        "valueset upgrade",
        CODES,
        inputs.code_set,
        "valueset upgrade {path}",
        lambda x: list(terminology.upgrade_sets([read(x.path)])),
    ),
    Feature(
        "valueset convert",
        CODES,
        inputs.code_set,
        "valueset convert {path} --format fhir",
        lambda x: terminology.write_sets([read(x.path)], "fhir", io.BytesIO()),
    ),
    Feature(
        "valueset train",
        "60 and 600 sets",
        inputs.lessons,
        "valueset train {path} --output ranker.zip",
        lambda x: valuesets.train(Path(x.path), output=Path("ranker.zip")),
        slow=True,
    ),
    Feature(
        "valueset evaluate",
        "10 and 100 sets",
        inputs.sample,
        "valueset evaluate --protocol strict --sample {sample}",
        lambda x: list(valuesets.evaluate(trials=[("strict", "all")], sample=x.sample)),
        slow=True,
    ),
]

REVIEWS = [
    Feature(
        "valueset list",
        "10 and 100 drafts",
        inputs.nothing,
        "valueset list",
        lambda x: reviews().summaries(),
        http=get("/api/reviews"),
        workspace_grows=True,
    ),
    Feature(
        "valueset export",
        CODES,
        inputs.review,
        "valueset export {id} --at draft --output sheet.xlsx",
        lambda x: valuesets.export_review(reviews(), x.id, "draft", "xlsx", io.BytesIO()),
        http=get("/api/reviews/{id}/export?format=xlsx"),
    ),
    Feature(
        "valueset apply",
        "50 and 500 decisions",
        inputs.review,
        "valueset apply {path} --to {id}",
        lambda x: valuesets.apply_sheet(reviews(), x.path, reviewer=REVIEWER, set_id=x.id),
        http=upload("/api/reviews/{id}/sheet?name=sheet.csv"),
    ),
    Feature(
        "valueset publish",
        CODES,
        inputs.review,
        "valueset publish {id}",
        lambda x: reviews().publish(x.id, reviewer=REVIEWER),
        http=post("/api/reviews/{id}/versions", "seen"),
    ),
    Feature(
        "valueset rename",
        CODES,
        inputs.review,
        "valueset rename {id} Renamed-{n}",
        lambda x: reviews().rename(x.id, f"Renamed-{x.n}", reviewer=REVIEWER),
        http=post("/api/reviews/{id}/title", "seen", title="Renamed"),
    ),
    Feature(
        "valueset undo",
        CODES,
        inputs.review,
        f"valueset undo {{id}} --reviewer {REVIEWER}",
        lambda x: reviews().undo(x.id, reviewer=REVIEWER),
        http=post("/api/reviews/{id}/undo", "seen"),
    ),
    Feature(
        "valueset history",
        "10 and 100 decisions",
        inputs.review,
        "valueset history {id}",
        lambda x: reviews().history(x.id),
        http=get("/api/reviews/{id}/history?limit=1000"),
    ),
    Feature("FHIR $expand", CODES, inputs.review, http=get("/fhir/ValueSet/{id}/$expand")),
    Feature(
        "FHIR $validate-code",
        CODES,
        inputs.review,
        http=get("/fhir/ValueSet/{id}/$validate-code", "system", "code"),
    ),
]

LIBRARY = [
    Feature(
        "library pull",
        "5 and 50 sets",
        inputs.vsac_sets,
        "library pull {oids} --server {mock}/vsac",
        pull,
        slow=True,
    ),
    Feature(
        "library import",
        f"a set of known codes; {LIBRARIES}",
        inputs.one_set,
        "library import {path}",
        lambda x: valuesets.import_sets(x.path),
        workspace_grows=True,
    ),
    Feature(
        "library import",
        "a set of new codes; the same libraries",
        inputs.local_set,
        "library import {path}",
        lambda x: valuesets.import_sets(x.path),
        workspace_grows=True,
        slow=True,
    ),
    Feature(
        "library list",
        LIBRARIES,
        inputs.nothing,
        "library list",
        lambda x: valuesets.Library().entries(),
        workspace_grows=True,
    ),
    Feature(
        "library search",
        LIBRARIES,
        inputs.ordinary_idea,
        "library search {title}",
        lambda x: valuesets.search_library(x.title),
        workspace_grows=True,
    ),
    Feature(
        "library remove",
        LIBRARIES,
        inputs.nothing,
        "library remove reviewed-{n}",
        lambda x: valuesets.Library().remove([f"reviewed-{x.n}"]),
        workspace_grows=True,
    ),
    Feature(
        "terminology import",
        "10,000 and 100,000 concepts",
        inputs.code_system,
        "terminology import {path}",
        lambda x: terminology.import_terminology(x.path),
        slow=True,
    ),
    Feature(
        "terminology list",
        "",
        inputs.nothing,
        "terminology list",
        lambda x: terminology.Terminologies().releases(),
        http=get("/fhir/metadata?mode=terminology"),
        one_size=True,
    ),
    Feature(
        "terminology search",
        "20 and 200 results",
        inputs.words,
        "terminology search {text} --limit {limit}",
        lambda x: terminology.search_concepts(x.text, limit=x.limit),
    ),
    Feature(
        "Search for codes by meaning",
        "20 and 200 results",
        inputs.words,
        python=lambda x: valuesets.search_codes(x.text, limit=x.limit),
        http=get("/api/codes", "text", "limit"),
        mcp=tool("search_codes", "text", "limit"),
    ),
    Feature(
        "terminology remove",
        "",
        inputs.removable_release,
        "terminology remove {name}",
        lambda x: terminology.remove_terminology(x.name),
        one_size=True,
    ),
]

PATIENTS = [
    Feature(
        "patients demo",
        "",
        inputs.nothing,
        "patients demo --data demo-{n} --mirror {mock}/physionet",
        one_size=True,
        slow=True,
    ),
    Feature(
        "patients import",
        "4 and 40 FHIR bundles",
        inputs.bundles,
        "patients import {path} --output meds-{n}",
        lambda x: patients.import_records(x.path, f"meds-{x.n}"),
    ),
    Feature(
        "patients import",
        "28 patients in OMOP",
        inputs.omop,
        "patients import {path} --output meds-{n}",
        lambda x: patients.import_records(x.path, f"meds-{x.n}"),
        one_size=True,
        slow=True,
    ),
    Feature(
        "patients describe",
        COHORTS,
        inputs.cohort,
        "patients describe --data {data}",
        lambda x: dataset(x.data).summary(),
    ),
    Feature(
        "patients tasks",
        "",
        inputs.moment,
        "patients tasks",
        lambda x: list(map(patients.load_task, patients.built_in_tasks())),
        http=get("/api/patients"),
        mcp=tool("patient_tasks"),
        serving="--data {data}",
        one_size=True,
    ),
    Feature(
        "patients label",
        COHORTS,
        inputs.cohort,
        "patients label {task} --data {data} --output labels.parquet",
        labelled,
    ),
    Feature(
        "patients evidence",
        RECORDS,
        inputs.moment,
        "patients evidence {task} --data {data} --subject {subject} --at {at}",
        lambda x: patients.evidence(x.task, dataset(x.data), subject=x.subject, at=x.at),
        http=post("/api/patients/evidence", "task", "subject", "at"),
        mcp=tool("patient_evidence", "task", "subject", "at"),
        serving="--data {data} --task {task}",
    ),
    Feature(
        "patients train",
        COHORTS,
        inputs.cohort,
        "patients train {task} --data {data} --output model.json",
        lambda x: patients.train(x.task, *labelled(x)),
        slow=True,
    ),
    Feature(
        "patients predict",
        RECORDS,
        inputs.moment,
        "patients predict {task} --data {data} --model {model} --labels {path}",
        lambda x: patients.predict_subject(
            model(x.model, x.task), dataset(x.data), subject=x.subject, at=x.at
        ),
        http=post("/api/patients/predict", "task", "subject", "at"),
        serving="--data {data} --task {task} --model {model}",
    ),
    Feature(
        "patients predict",
        COHORTS,
        inputs.cohort,
        "patients predict {task} --data {data} --model {model} --output predictions.parquet",
        lambda x: patients.predict(model(x.model, x.task), *labelled(x)),
        slow=True,
    ),
    Feature(
        "patients evaluate",
        COHORTS,
        inputs.cohort,
        "patients evaluate {task} --data {data}",
        lambda x: patients.evaluate(x.task, *labelled(x)),
        slow=True,
    ),
]

DRUGS = [
    Feature(
        "drugs import",
        "10 and 100 labels",
        inputs.labels,
        "drugs import {path}",
        lambda x: drugs.import_documents(x.path),
        slow=True,
    ),
    Feature(
        "drugs fetch",
        "1 and 10 names",
        inputs.drug_names,
        "drugs fetch {names}",
        lambda x: drugs.fetch(x.names),
        slow=True,
    ),
    Feature(
        "drugs ask",
        "a question, and 10 pairs of drugs",
        inputs.question,
        "drugs ask {text}",
        lambda x: drugs.ask(x.text),
        http=post("/api/drugs/ask", "text"),
        mcp=tool("ask", "text"),
    ),
    Feature(
        "drugs verify",
        "1 and 10 statements",
        inputs.statements,
        "drugs verify {text}",
        lambda x: drugs.verify(x.text),
        http=post("/api/drugs/verify", "text"),
        mcp=tool("verify", "text"),
    ),
    Feature(
        "drugs list",
        LABELS,
        inputs.nothing,
        "drugs list",
        lambda x: drugs.list_documents(),
        http=get("/api/drugs/documents?limit=10000"),
        workspace_grows=True,
    ),
    Feature(
        "drugs remove",
        LABELS,
        inputs.stored_label,
        "drugs remove {id}",
        lambda x: drugs.remove_document(x.id),
        workspace_grows=True,
    ),
    Feature(
        "drugs calibrate",
        "10 and 100 statements",
        inputs.false_statements,
        "drugs calibrate {path} --risk 0.5",
        lambda x: drugs.calibrate(drugs.read_cases(x.path), data="the benchmark's cases", risk=0.5),
        slow=True,
    ),
    Feature(
        "drugs evaluate",
        "5 and 50 statements",
        inputs.labelled_statements,
        "drugs evaluate {path} --no-baselines",
        lambda x: list(drugs.evaluate(drugs.read_cases(x.path), compare=False)),
        slow=True,
    ),
]

WORKSPACE = [
    Feature(
        "llm list",
        CALLS,
        inputs.nothing,
        "llm list",
        lambda x: llm.Records().latest(30),
        workspace_grows=True,
    ),
    Feature(
        "llm show",
        CALLS,
        inputs.call,
        "llm show {call}",
        lambda x: llm.Records().find(x.call),
        workspace_grows=True,
    ),
    Feature(
        "llm purge",
        CALLS,
        inputs.nothing,
        "llm purge",
        lambda x: llm.Records().purge(),
        workspace_grows=True,
        slow=True,
    ),
    Feature(
        "status",
        "the usual and the large workspace",
        inputs.nothing,
        "status",
        lambda x: clinvouch.status(),
        http=get("/api/overview"),
        workspace_grows=True,
    ),
]

SECTIONS = {
    "Value sets": VALUE_SETS,
    "Reviews": REVIEWS,
    "The library and terminologies": LIBRARY,
    "Patients": PATIENTS,
    "Drugs": DRUGS,
    "The workspace": WORKSPACE,
}
FEATURES = [feature for section in SECTIONS.values() for feature in section]
