"""The inputs. Each function takes the bench, an input's number and its scale, and gives its fields."""

import csv
import gzip
import json
import tarfile
from functools import cache
from itertools import islice
from pathlib import Path

from clinvouch import Workspace, terminology, valuesets

TASK = "guo_los"
CASES = Path(__file__).parents[1] / "cases"
LOCAL = "https://example.org/local"


def nothing(bench, n, scale):
    return {}


def words(bench, n, scale):
    text = ("wheezing", "kidney stone", "skin ulcer")[n]
    return {"text": text, "limit": 20 * scale}


def idea(bench, n, scale):
    return {"title": ("Shingles", "Cataract", "Poisoning by drugs")[n]}


def ordinary_idea(bench, n, scale):
    return {"title": ("Psoriasis", "Glaucoma", "Otitis media")[n]}


def worded_idea(bench, n, scale):
    title = ("Gout or lupus", "Asthma or COPD", "Stroke, TIA, myocardial infarction or heart failure")[n]
    scope = ("Exclude lead", "Exclude mild asthma", "Exclude sequelae, haemorrhage and rheumatic disease")[n]
    return {"title": title, "scope": scope}


def answered_idea(bench, n, scale):
    """The answers are to the first question of each draft in turn."""
    title = ("Anemia", "Pneumonia", "Infections")[n]
    drafter = valuesets.Drafter.open(workspace=Workspace(bench.home("usual")))
    interview, answers = drafter.interview(valuesets.Request(title)), []
    for step in range(scale):
        answers.append({"question": interview.draft.questions[0].id, "answer": ("yes", "no")[step % 2]})
        interview = interview.after([valuesets.Answer(**answers[-1])])
    (path := _path(bench, f"answered-{n}.jsonl")).write_text(json.dumps({"title": title, "answers": answers}))
    return {"title": title, "answers": answers, "path": str(path)}


def drug_idea(bench, n, scale):
    return {"title": ("Loop diuretics", "Apixaban", "Antibiotics")[n], "systems": ["rxnorm", "ndc"]}


def procedure_idea(bench, n, scale):
    return {"title": ("Appendectomy", "Knee replacement", "Amputation")[n], "systems": ["icd10pcs"]}


def dated_idea(bench, n, scale):
    return {"title": ("Gout", "Obesity", "Fracture of femur")[n], "period": "2013-2025"}


def vocabulary(bench, n, scale):
    return {"name": ("hcpcs", "hcpcs", "rxnorm")[n]}


def titles(bench, n, scale):
    lines = lines_of(bench.data / "valuesets/ahrq.jsonl.gz")[100 * n :][: 10 * scale]
    return _table(bench, f"titles-{n}", [{"title": json.loads(line)["title"]} for line in lines])


def code_set(bench, n, scale):
    """A run of billable ICD-10-CM codes, and the same without every tenth."""
    release = terminology.Terminologies(Workspace(bench.home("bare"))).release("icd10cm")
    category = ("H10", "I20", "M05")[n]
    rows = release.concepts().slice(release.row(category)).select(["code", "billable"])
    codes = rows.filter(rows["billable"])["code"][: 100 * scale].to_pylist()
    members = [{"system": terminology.ICD10CM, "code": code} for code in codes]
    fewer = [member for number, member in enumerate(members) if number % 10]
    return {
        **_table(bench, f"set-{n}", members),
        "fewer": _table(bench, f"fewer-{n}", fewer)["path"],
        "title": release.lookup(category).display,
        "codes": members,
        **members[-1],
    }


def review(bench, n, scale):
    """`code_set` under review, with a published version, decisions since, and a sheet of further ones."""
    fields, set_id = code_set(bench, n, scale), f"reviewed-{n}"
    sheet = [code | {"decision": "exclude"} for code in fields["codes"][1::2]]
    seen = valuesets.Reviews(Workspace(bench.home("usual"))).read(set_id).revision
    return fields | _table(bench, f"sheet-{n}", sheet) | {"id": set_id, "seen": seen}


def one_set(bench, n, scale):
    return code_set(bench, n, 1)


def local_set(bench, n, scale):
    codes = [{"system": LOCAL, "code": f"{n}-{k}", "display": f"Ward {n}, test {k}"} for k in range(100)]
    return _table(bench, f"local-{n}", codes)


def vsac_sets(bench, n, scale):
    lines = lines_of(bench.data / "valuesets/rasc.jsonl.gz")[1_000 + 101 * n :: 7][: 5 * scale]
    return {"oids": [json.loads(line)["id"] for line in lines]}


def training_sets(bench, n, scale):
    """Sets to train on, none of which is in the test split."""
    lines = [line for line in lines_of(bench.data / "valuesets/rasc.jsonl.gz") if '"test"' not in line]
    path = _path(bench, f"training-{n}.jsonl")
    path.write_text("".join(lines[n :: len(lines) // (60 * scale)][: 60 * scale]))
    return {"path": str(path)}


def sample(bench, n, scale):
    return {"sample": 10 * scale + n}


def code_system(bench, n, scale):
    parent = [[{"code": "parent", "valueCode": str(k // 8)}] * (k > 0) for k in range(10_000 * scale)]
    concepts = [{"code": str(k), "display": f"Concept {k}", "property": p} for k, p in enumerate(parent)]
    path = _path(bench, f"system-{n}.json")
    path.write_text(json.dumps({"resourceType": "CodeSystem", "url": f"{LOCAL}/{n}", "concept": concepts}))
    return {"path": str(path)}


def removable_release(bench, n, scale):
    return {"name": f"removable-{n}.json"}


def cohort(bench, n, scale):
    from benchmarks.cohorts import write_shard

    if not (folder := _path(bench, f"cohort-{n}")).exists():
        for shard in range(scale):
            write_shard(folder, 10 * n + shard, patients=50, events=2_000)
    return {"task": TASK, "data": str(folder), "model": str(bench.folder / "model.json")}


def moment(bench, n, scale):
    """Subjects 0 to 49 of the served dataset have 2,000 events, and those from 50 have 20,000."""
    subject, at = n if scale == 1 else 50 + n, "2019-12-21 23:59"
    labels = _table(bench, f"label-{n}", [{"subject_id": subject, "prediction_time": at}])
    served = {"data": str(bench.folder / "served"), "model": str(bench.folder / "model.json")}
    return {"task": TASK, "subject": subject, "at": at, **served, **labels}


def bundles(bench, n, scale):
    with tarfile.open(bench.data / "patients" / "synthea-r4-40.tar.xz") as archive:
        members = [member for member in archive if member.isfile()]
        chosen = members[n :: 10 // scale] if scale == 1 else members
        archive.extractall(folder := _path(bench, f"bundles-{n}"), chosen, filter="data")
    return {"path": str(folder)}


def omop(bench, n, scale):
    return {"path": str(bench.data / "patients" / "Synthea27Nj_5.4.zip")}


def question(bench, n, scale):
    """A list of five drugs is ten questions, one for each pair."""
    if scale == 1:
        return {"text": _cases("ask", action="full")[10 * n]["text"]}
    return {"text": ", ".join(_drug_names()[:5])}


def statements(bench, n, scale):
    return {"text": " ".join(row["text"] for row in _cases("verify", label="support")[20 * n :][:scale])}


def medication_list(bench, n, scale):
    names = _drug_names()[::-1][2 * n :][:2] if scale == 1 else _drug_names()
    orders = [f"{name} 10 mg daily" for name in names]
    return {"text": "\n".join(["78 F, CrCl 40. Heart failure, gout. Allergies: penicillin", *orders])}


def labelled_drug(bench, n, scale):
    return {"name": _drug_names()[n]}


def drug_names(bench, n, scale):
    return {"names": [f"tested{n}{letter}" for letter in "abcdefghij"[:scale]]}


def labels(bench, n, scale):
    lines = lines_of(bench.data / "drugs/openfda.jsonl.gz")[n::3][: 10 * scale]
    path = _path(bench, f"labels-{n}.jsonl")
    path.write_text("".join(json.dumps(renamed(line, f"new-{n}-{k}")) + "\n" for k, line in enumerate(lines)))
    return {"path": str(path)}


def stored_label(bench, n, scale):
    from clinvouch import drugs

    return {"id": drugs.list_documents(workspace=Workspace(bench.home("usual")))[n].id}


def false_statements(bench, n, scale):
    return _table(bench, f"false-{n}", _cases("verify", label="refute")[::-1][60 * n :][: 10 * scale])


def labelled_statements(bench, n, scale):
    return _table(bench, f"labelled-{n}", _cases("verify")[60 * n :][: 5 * scale])


def call(bench, n, scale):
    return {"call": f"{n:064x}"}


def renamed(line, set_id):
    """An openFDA label, as another packager's."""
    label = json.loads(line)
    return label | {"set_id": set_id, "id": set_id}


@cache
def lines_of(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(file)


def _cases(job, **wanted):
    with (CASES / f"drugs_{job}.csv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if ({"split": "train"} | wanted).items() <= row.items()]


def _drug_names():
    return list(islice(dict.fromkeys(row["drug"] for row in _cases("verify")), 20))


def _path(bench, name):
    (folder := bench.folder / "inputs").mkdir(exist_ok=True)
    return folder / name


def _table(bench, name, rows):
    with (path := _path(bench, f"{name}.csv")).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return {"path": str(path)}
