"""Each feature, and the way to it through each interface. Importing this must cost next to nothing."""

import io
from functools import cache

import clinvouch
from benchmarks.speed import inputs
from benchmarks.speed.feature import Feature, get, post, tool, upload
from clinvouch import drugs, llm, patients, terminology, valuesets

REVIEWER = "Benchmark"
LIBRARIES = ("1,100 sets in the library", "11,000 sets in the library")
CODES = ("100 codes", "1,000 codes")
COHORTS = ("50 patients", "500 patients")
RECORDS = ("2,000 events", "20,000 events")
CALLS = ("1,000 calls", "10,000 calls")
LABELS = ("363 labels stored", "3,630 labels stored")
GROWING = ("usual", "large")
STUDY = ("study", "study")

# A program that makes several calls would keep these.
reviews, dataset, model = (
    cache(lambda: valuesets.Reviews()),
    cache(lambda folder: patients.Dataset(folder)),
    cache(lambda path, task: patients.load_model(path, task)),
)


def read(path):
    (code_set,) = terminology.read_sets(path)
    return code_set


def labelled(x):
    return dataset(x.data), patients.label(x.task, dataset(x.data))


def drafting(sizes, ideas, options="", *fields, **more):
    """`fields` are those of the request beside its title, which the command takes as `options`."""
    return Feature(
        "valueset draft",
        sizes,
        ideas,
        f"valueset draft {{title}} {options}",
        lambda x: valuesets.draft(x.title, **{field: getattr(x, field) for field in fields}),
        http=post("/api/valuesets/draft", "title", *fields),
        mcp=tool("get_pool", "title", *fields),
        **more,
    )


def write_appendix(x):
    valuesets.write_appendix_page(valuesets.build_appendix(valuesets.find_lists(x.path, x.id)), io.BytesIO())


VALUE_SETS = [
    drafting(("a narrow idea", "a broad idea"), inputs.idea),
    drafting(LIBRARIES, inputs.ordinary_idea, homes=GROWING),
    drafting(("2 ideas less 1", "4 ideas less 3"), inputs.worded_idea, "--scope {scope}", "scope"),
    drafting(
        ("a drug", "a large class"), inputs.drug_idea, "--system rxnorm --system ndc", "systems", homes=STUDY
    ),
    drafting(
        ("a procedure", "a broad procedure"),
        inputs.procedure_idea,
        "--system icd10pcs",
        "systems",
        homes=STUDY,
    ),
    drafting(
        ("a narrow idea, 13 years", "a broad idea, 13 years"),
        inputs.dated_idea,
        "--period {period}",
        "period",
        homes=STUDY,
    ),
    Feature(
        "valueset draft --from",
        ("a title with 1 answer", "a broad title with 10 answers"),
        inputs.answered_idea,
        "valueset draft --from {path}",
        lambda x: valuesets.draft(x.title, answers=[valuesets.Answer(**each) for each in x.answers]),
        http=post("/api/valuesets/draft", "title", "answers"),
    ),
    Feature(
        "valueset draft --from",
        ("10 titles", "100 titles"),
        inputs.titles,
        "valueset draft --from {path} --format json",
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
        "valueset combine",
        CODES,
        inputs.code_set,
        "valueset combine difference {path} {fewer}",
        lambda x: terminology.combine_sets("difference", [read(x.path), read(x.fewer)]),
    ),
    Feature(
        "valueset appendix",
        ("2 sets of 100 codes", "2 sets of 1,000 codes"),
        inputs.review,
        "valueset appendix {path} {id}",
        write_appendix,
    ),
    Feature(
        "valueset train",
        ("60 sets",),
        inputs.training_sets,
        "valueset train {path} --output ranker.zip",
    ),
    Feature(
        "valueset evaluate",
        ("10 sets", "100 sets"),
        inputs.sample,
        "valueset evaluate --protocol strict --sample {sample}",
    ),
]

REVIEWS = [
    Feature(
        "valueset list",
        ("10 drafts", "100 drafts"),
        inputs.nothing,
        "valueset list",
        lambda x: reviews().summaries(),
        http=get("/api/reviews"),
        homes=GROWING,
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
        ("50 decisions", "500 decisions"),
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
        ("10 decisions", "100 decisions"),
        inputs.review,
        "valueset history {id}",
        lambda x: reviews().history(x.id),
        http=get("/api/reviews/{id}/history?limit=1000"),
    ),
    Feature("A review's questions", CODES, inputs.review, http=get("/api/reviews/{id}/questions")),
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
        ("5 sets", "50 sets"),
        inputs.vsac_sets,
        "library pull {oids} --server {mock}/vsac",
    ),
    Feature(
        "library import",
        ("known codes, into 1,100 sets", "known codes, into 11,000 sets"),
        inputs.one_set,
        "library import {path}",
        lambda x: valuesets.import_sets(x.path),
        homes=GROWING,
    ),
    Feature(
        "library import",
        ("new codes, into 1,100 sets", "new codes, into 11,000 sets"),
        inputs.local_set,
        "library import {path}",
        lambda x: valuesets.import_sets(x.path),
        homes=GROWING,
    ),
    Feature(
        "library list",
        LIBRARIES,
        inputs.nothing,
        "library list",
        lambda x: valuesets.Library().entries(),
        homes=GROWING,
    ),
    Feature(
        "library search",
        LIBRARIES,
        inputs.ordinary_idea,
        "library search {title}",
        lambda x: valuesets.search_library(x.title),
        homes=GROWING,
    ),
    Feature(
        "library remove",
        LIBRARIES,
        inputs.nothing,
        "library remove reviewed-{n}",
        lambda x: valuesets.Library().remove([f"reviewed-{x.n}"]),
        homes=GROWING,
    ),
    Feature(
        "terminology fetch",
        ("HCPCS", "RxNorm"),
        inputs.vocabulary,
        "terminology fetch {name} --mirror {mock}/publishers",
    ),
    Feature(
        "terminology import",
        ("10,000 concepts", "100,000 concepts"),
        inputs.code_system,
        "terminology import {path}",
    ),
    Feature(
        "terminology list",
        ("",),
        inputs.nothing,
        "terminology list",
        lambda x: terminology.Terminologies().releases(),
        http=get("/fhir/metadata?mode=terminology"),
    ),
    Feature(
        "terminology search",
        ("20 results", "200 results"),
        inputs.words,
        "terminology search {text} --limit {limit}",
        lambda x: terminology.search_concepts(x.text, limit=x.limit),
    ),
    Feature(
        "Search for codes by meaning",
        ("20 results", "200 results"),
        inputs.words,
        python=lambda x: valuesets.search_codes(x.text, limit=x.limit),
        http=get("/api/codes", "text", "limit"),
        mcp=tool("search_codes", "text", "limit"),
    ),
    Feature(
        "terminology remove",
        ("",),
        inputs.removable_release,
        "terminology remove {name}",
        lambda x: terminology.remove_terminology(x.name),
    ),
]

PATIENTS = [
    Feature(
        "patients demo",
        ("",),
        inputs.nothing,
        "patients demo --data demo-{n} --mirror {mock}/physionet",
    ),
    Feature(
        "patients import",
        ("4 FHIR bundles", "40 FHIR bundles"),
        inputs.bundles,
        "patients import {path} --output meds-{n}",
        lambda x: patients.import_records(x.path, f"meds-{x.n}"),
    ),
    Feature(
        "patients import",
        ("28 patients in OMOP",),
        inputs.omop,
        "patients import {path} --output meds-{n}",
        lambda x: patients.import_records(x.path, f"meds-{x.n}"),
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
        ("",),
        inputs.moment,
        "patients tasks",
        lambda x: list(map(patients.load_task, patients.built_in_tasks())),
        http=get("/api/patients"),
        mcp=tool("patient_tasks"),
        serving="--data {data}",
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
    ),
    Feature(
        "patients evaluate",
        COHORTS,
        inputs.cohort,
        "patients evaluate {task} --data {data}",
    ),
]

DRUGS = [
    Feature(
        "drugs import",
        ("10 labels", "100 labels"),
        inputs.labels,
        "drugs import {path}",
    ),
    Feature(
        "drugs fetch",
        ("1 name", "10 names"),
        inputs.drug_names,
        "drugs fetch {names}",
    ),
    Feature(
        "drugs ask",
        ("a question", "10 pairs of drugs"),
        inputs.question,
        "drugs ask {text}",
        lambda x: drugs.ask(x.text),
        http=post("/api/drugs/ask", "text"),
        mcp=tool("ask", "text"),
    ),
    Feature(
        "drugs verify",
        ("1 statement", "10 statements"),
        inputs.statements,
        "drugs verify {text}",
        lambda x: drugs.verify(x.text),
        http=post("/api/drugs/verify", "text"),
        mcp=tool("verify", "text"),
    ),
    Feature(
        "drugs check",
        ("2 drugs", "20 drugs"),
        inputs.medication_list,
        "drugs check {text}",
        lambda x: drugs.check(x.text),
        http=post("/api/drugs/check", "text"),
        mcp=tool("check", "text"),
    ),
    Feature("drugs show", ("",), inputs.labelled_drug, "drugs show {name}", lambda x: drugs.show(x.name)),
    Feature(
        "drugs list",
        LABELS,
        inputs.nothing,
        "drugs list",
        lambda x: drugs.list_documents(),
        http=get("/api/drugs/documents?limit=10000"),
        homes=GROWING,
    ),
    Feature(
        "drugs remove",
        LABELS,
        inputs.stored_label,
        "drugs remove {id}",
        lambda x: drugs.remove_document(x.id),
        homes=GROWING,
    ),
    Feature(
        "drugs calibrate",
        ("10 statements", "100 statements"),
        inputs.false_statements,
        "drugs calibrate {path} --risk 0.5",
    ),
    Feature(
        "drugs evaluate",
        ("5 statements", "50 statements"),
        inputs.labelled_statements,
        "drugs evaluate {path} --no-baselines",
    ),
]

WORKSPACE = [
    Feature(
        "llm list",
        CALLS,
        inputs.nothing,
        "llm list",
        lambda x: llm.Records().latest(30),
        homes=GROWING,
    ),
    Feature(
        "llm show",
        CALLS,
        inputs.call,
        "llm show {call}",
        lambda x: llm.Records().find(x.call),
        homes=GROWING,
    ),
    Feature(
        "llm purge",
        CALLS,
        inputs.nothing,
        "llm purge",
        lambda x: llm.Records().purge(),
        homes=GROWING,
    ),
    Feature(
        "status",
        ("the usual workspace", "the large workspace"),
        inputs.nothing,
        "status",
        lambda x: clinvouch.status(),
        http=get("/api/overview"),
        homes=GROWING,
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
