"""Time each feature through Python, the command line, HTTP and MCP, and print a Markdown table.

    python benchmarks/speed.py [--only FEATURE] [--torch PYTHON] [--meds DEMO --meds-peers BIN_FOLDER]

It uses the default workspace, which needs the labels of the drugs in cases/. With --torch (a Python that has
sentence-transformers and simple-icd-10-cm) and --meds, the peers' benchmarks follow in the same run.
"""

import asyncio
import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from cyclopts import App

from clinvouch import Workspace, drugs, patients, terminology, valuesets

HERE = Path(__file__).parent
CLINVOUCH = [sys.executable, "-m", "clinvouch"]
TASK, AT, TRIES = "guo_los", "2019-12-21 23:59", 2
app = App(help=__doc__, help_format="plaintext")


@dataclass(frozen=True)
class Feature:
    """Each way in takes one input. Python's and the command line's also take the scratch folder."""

    sizes: str
    python: Callable
    command: Callable
    http: Callable | None = None
    mcp: Callable | None = None


def inputs(folder):
    """For each feature: one input to start on, then small ones, then large ones. No cache sees one twice."""
    release = terminology.Terminologies().release("icd10cm")

    def listed(category, count):
        codes = [code for code in release.descendants(category) if release.lookup(code).billable][:count]
        path = folder / f"{category}.csv"
        path.write_text("system,code\n" + "".join(f"icd10cm,{code}\n" for code in codes))
        members = [{"system": "icd10cm", "code": code} for code in codes]
        return {"path": str(path), "title": release.lookup(category).display, "codes": members}

    def tested(name, **wanted):
        with (HERE / "cases" / name).open() as file:
            return [
                row for row in csv.DictReader(file) if (wanted | {"split": "test"}).items() <= row.items()
            ]

    said = tested("drugs_verify.csv", label="support")
    statements, names = [row["text"] for row in said], sorted({row["drug"] for row in said})
    sets = [listed(c, 20) for c in ("K50", "E11", "H40")] + [listed(c, 200) for c in ("S72", "S82")]
    moments = [{"task": TASK, "subject": subject, "at": AT} for subject in (0, 1, 2, 50, 51)]
    words = ("wheezing", "kidney stone", "low platelets", "skin ulcer", "broken wrist")
    titles = ("Shingles", "Cataract", "Hernia", "Burns", "Poisoning by drugs")
    questions = [row["text"] for row in tested("drugs_ask.csv", action="full")[::10][:3]]
    return {
        "search": [{"text": text, "limit": 20 if n < 3 else 200} for n, text in enumerate(words)],
        "draft": [{"title": title} for title in titles],
        "audit": sets,
        "convert": sets,
        "ask": [{"text": text} for text in (*questions, ", ".join(names[:5]), ", ".join(names[5:10]))],
        "verify": [
            {"text": " ".join(statements[a:b])} for a, b in ((0, 1), (1, 2), (2, 3), (3, 13), (13, 23))
        ],
        "evidence": moments,
        "predict": moments,
    }


def _post(route, *fields):
    return lambda client, x: client.post(f"/api/{route}", json={field: x[field] for field in fields})


def _tool(name, *fields):
    return lambda x: (name, {field: x[field] for field in fields})


def _moment(x):
    return {"subject": x["subject"], "at": x["at"]}


def _label_file(x, folder):
    (path := folder / "label.csv").write_text(f"subject_id,prediction_time\n{x['subject']},{x['at']}\n")
    return path


_held = {}


def _open(folder):
    if not _held:
        _held["data"] = patients.Dataset(folder / "meds")
        _held["model"] = patients.load_model(folder / "model.json", TASK)
    return _held


def _convert(x, folder):
    with (folder / "out.json").open("wb") as out:
        terminology.write_sets(terminology.read_sets(x["path"]), "fhir", out)


FEATURES = {
    "search": Feature(
        "20 and 200 results",
        lambda x, _: valuesets.search_codes(x["text"], limit=x["limit"]),
        lambda x, _: ["terminology", "search", x["text"], "--limit", x["limit"]],
        lambda client, x: client.get("/api/codes", params=x),
        _tool("search_codes", "text", "limit"),
    ),
    "draft": Feature(
        "a narrow and a broad idea",
        lambda x, _: valuesets.draft(x["title"]),
        lambda x, _: ["valueset", "draft", x["title"]],
        _post("valuesets/draft", "title"),
        _tool("get_pool", "title"),
    ),
    "audit": Feature(
        "20 and 200 codes",
        lambda x, _: [valuesets.audit(each) for each in terminology.read_sets(x["path"])],
        lambda x, _: ["valueset", "audit", x["path"]],
        _post("valuesets/audit", "title", "codes"),
        _tool("audit", "title", "codes"),
    ),
    "convert": Feature(
        "20 and 200 codes", _convert, lambda x, _: ["valueset", "convert", x["path"], "--format", "fhir"]
    ),
    "ask": Feature(
        "a question, and 10 pairs of drugs",
        lambda x, _: drugs.ask(x["text"]),
        lambda x, _: ["drugs", "ask", x["text"]],
        _post("drugs/ask", "text"),
        _tool("ask", "text"),
    ),
    "verify": Feature(
        "1 and 10 statements",
        lambda x, _: drugs.verify(x["text"]),
        lambda x, _: ["drugs", "verify", x["text"]],
        _post("drugs/verify", "text"),
        _tool("verify", "text"),
    ),
    "evidence": Feature(
        "2,000 and 20,000 events",
        lambda x, folder: patients.evidence(TASK, _open(folder)["data"], **_moment(x)),
        lambda x, folder: [
            *("patients", "evidence", TASK, "--data", folder / "meds"),
            *("--subject", x["subject"], "--at", x["at"]),
        ],
        _post("patients/evidence", "task", "subject", "at"),
        _tool("patient_evidence", "task", "subject", "at"),
    ),
    "predict": Feature(
        "2,000 and 20,000 events",
        lambda x, folder: patients.predict_subject(_open(folder)["model"], _held["data"], **_moment(x)),
        lambda x, folder: [
            *("patients", "predict", TASK, "--data", folder / "meds", "--model", folder / "model.json"),
            *("--labels", _label_file(x, folder)),
        ],
        _post("patients/predict", "task", "subject", "at"),
    ),
}


def by_python(name, cases, folder):
    """Like the others, returns the time at its start and after each input."""
    start = time.time()
    done = execute(sys.executable, __file__, "child", name, folder, json.dumps(cases))
    return [start, *map(float, done.split())]


@app.command(show=False)
def child(name: str, folder: Path, cases: str):
    for case in json.loads(cases):
        FEATURES[name].python(case, folder)
        print(time.time())


def by_command(name, cases, folder):
    times = [time.time()]
    for case in cases:
        execute(*CLINVOUCH, *FEATURES[name].command(case, folder))
        times.append(time.time())
    return times


def by_http(name, cases, folder):
    from serve_load import Server

    options = [*_patient_options(cases, folder), *["--model", folder / "model.json"] * (name == "predict")]
    times = [time.time()]
    with Server(Workspace().root, *options) as server, server.client() as client:
        for case in cases:
            FEATURES[name].http(client, case).raise_for_status()
            times.append(time.time())
    server.log.unlink()
    return times


def by_mcp(name, cases, folder):
    from mcp import Client, StdioServerParameters

    arguments = [*CLINVOUCH[1:], "mcp", *map(str, _patient_options(cases, folder))]

    async def talk():
        times = [time.time()]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            for case in cases:
                if (result := await client.call_tool(*FEATURES[name].mcp(case))).is_error:
                    raise RuntimeError(result.content)
                times.append(time.time())
        return times

    return asyncio.run(talk())


def _patient_options(cases, folder):
    return ["--data", folder / "meds", "--task", TASK] if "subject" in cases[0] else []


def execute(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def cell(times):
    first, *rest = (1000 * (end - start) for start, end in pairwise(times))
    return " / ".join(f"{each:,.0f}" for each in (first, median(rest[:TRIES]), median(rest[TRIES:])))


@app.default
def main(
    *,
    only: tuple[str, ...] = (),
    torch: Path | None = None,
    meds: Path | None = None,
    meds_peers: Path | None = None,
):
    from cohorts import write_shard

    with TemporaryDirectory() as name:
        folder = Path(name)
        write_shard(folder / "meds", 0, patients=40, events=2_000)
        write_shard(folder / "meds", 10, patients=5, events=20_000)
        execute(*CLINVOUCH, "patients", "train", TASK, "--data", folder / "meds", "-o", folder / "model.json")
        valuesets.Drafter.open()
        print("Milliseconds: cold / small / large\n")
        print("| Feature | Small and large | Python | Command line | HTTP | MCP |\n" + "| --- " * 6 + "|")
        for name, cases in inputs(folder).items():
            if name in (only or FEATURES):
                feature = FEATURES[name]
                ways = [by_python, by_command, feature.http and by_http, feature.mcp and by_mcp]
                cells = [cell(way(name, cases, folder)) if way else "" for way in ways]
                print(f"| {' | '.join([name, feature.sizes, *cells])} |", flush=True)
    if torch:
        print(execute(sys.executable, HERE / "valuesets_speed.py", "--peers", torch))
        print(execute(sys.executable, HERE / "drugs_speed.py", "peer", torch))
    if meds and meds_peers:
        print(execute(sys.executable, HERE / "patients_speed.py", "commands", meds, meds_peers))


if __name__ == "__main__":
    app()
