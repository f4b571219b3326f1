"""The examples in the README and the guides, run in order in one workspace for each page.

Every `clinvouch` command must parse. It is also run, unless it needs a network, a server or a file that
`samples.py` does not write. `pytest tests/docs -rP` shows which were run.
"""

import ast
import re
import shlex
from pathlib import Path

import pytest

from clinvouch import drugs, valuesets
from clinvouch.cli.main import app
from clinvouch.errors import NotFoundError
from clinvouch.terminology import import_terminology, read_sets
from tests.docs.samples import write_samples
from tests.valuesets.vocabularies import extracts

ROOT = Path(__file__).parents[2]
STUDY = ROOT / "docs" / "study.md"
"""It needs the open vocabularies, and is run with their tests."""
PAGES = [
    ROOT / "README.md",
    *sorted(set((ROOT / "docs").glob("*.md")) - {ROOT / "docs" / "reference.md", STUDY}),
]
MUST_RUN = {
    "README",
    "valuesets",
    "formats",
    "maintenance",
    "terminologies",
    "vocabularies",
    "patients",
    "drugs",
    "workbench",
}

OUTSIDE = re.compile(r"\b(fetch|pull|demo|serve|mcp)\b|--llm|--cluster|://|\bClient\(|\bCluster\(")
NEEDS_MORE = re.compile(r"valueset (train|evaluate)|llm show|\b[A-Z]+_ID\b")
"""These need a library of hundreds of sets, or an id that only the reader has."""
FILE_NAME = re.compile(r"[\w./-]+(\.(csv|tsv|jsonl?|xlsx|xml|zip|tgz|gz|txt|yaml|parquet)|/)")
WRITING = ("-o", "--output", "--write", "--report", "--plot")
CHANGES_FOUND = 10
OWN_SAMPLE = {"10000032": "3", "2180-07-23 23:59": "2020-01-31 23:59"}
"""A patient of the MIMIC-IV demo, and the sample's in their place."""


def blocks(page):
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
        for theirs, ours in OWN_SAMPLE.items():
            text = text.replace(theirs, ours)
        yield language, text


def commands(text):
    for line in text.replace("\\\n", " ").splitlines():
        for part in line.removeprefix("$ ").split(" && "):
            if found := re.match(r"(?:\.venv/bin/)?clinvouch (.*?)(?: [|>] .*)?$", part):
                yield shlex.split(re.sub(r"\[(--.*?)\]", r"\1", found[1]), comments=True)


def lacks_a_file(words):
    inputs = (word for before, word in zip(["", *words], words, strict=False) if before not in WRITING)
    return any(FILE_NAME.fullmatch(word) and not Path(word).exists() for word in inputs)


def run_python(text):
    """A comment that is a literal, as in `1 + 1  # 2`, states the value of its line."""
    scope, lines = {"__name__": "__main__"}, text.splitlines()
    for statement in ast.parse(text).body:
        stated = re.search(r"  # (['\"\[(].*|True|False|\d+)$", lines[statement.end_lineno - 1])
        if stated and isinstance(statement, ast.Expr):
            assert eval(ast.unparse(statement), scope) == ast.literal_eval(stated[1])
        else:
            exec(ast.unparse(statement), scope)


def install_extracts(folder, monkeypatch):
    tabular = extracts.bundled_tabular(folder)
    monkeypatch.setattr("clinvouch.terminology.store.bundled_tabular", lambda: tabular)
    (folder / "downloads").mkdir()
    import_terminology(extracts.downloads(folder / "downloads"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_work(page, cli, request, tmp_path, monkeypatch):
    if page.stem == "vocabularies":
        install_extracts(tmp_path, monkeypatch)
    else:
        request.getfixturevalue("indexed")
    (folder := tmp_path / "work").mkdir()
    write_samples(folder)
    monkeypatch.chdir(folder)
    if "drugs fetch" in page.read_text(encoding="utf-8"):
        drugs.import_documents("labels.json.zip")
    if "--library" in page.read_text(encoding="utf-8"):
        valuesets.Library().add(read_sets("obesity.json"))
    ran, passed_over = [], []
    for language, text in blocks(page):
        if language == "python":
            names = [node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant)]
            read = [str(name) for name in names if f'open("{name}"' not in text]
            if OUTSIDE.search(text.replace("-demo-", "")) or lacks_a_file(read):
                passed_over.append(text.splitlines()[-1])
            else:
                run_python(text)
                ran.append(text.splitlines()[-1])
        for words in commands(text) if language in ("console", "sh") else ():
            app.parse_args(words, exit_on_error=False)
            line = shlex.join(words)
            if OUTSIDE.search(line.replace("-demo-", "")) or NEEDS_MORE.search(line) or lacks_a_file(words):
                passed_over.append(line)
                continue
            if words[:2] == ["patients", "import"]:
                words = [f"imported-{word}" if word == "meds" else word for word in words]
            outcome = cli(*words)
            if outcome.code == NotFoundError.exit_code and "not installed" in outcome.err:
                passed_over.append(line)
                continue
            assert outcome.code in (0, CHANGES_FOUND), f"clinvouch {line}\n{outcome.err}"
            ran.append(line)
    print("Ran:", *ran, "\nOnly parsed:", *passed_over, sep="\n")
    assert ran or page.stem not in MUST_RUN
