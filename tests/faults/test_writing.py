"""Each command that writes is killed, runs out of disk, and meets itself."""

import json
import random
import shutil
import signal

import pytest

from clinvouch import drugs, terminology, valuesets
from clinvouch.drugs.statements.bounding import current_bound
from clinvouch.errors import NotFoundError
from clinvouch.llm import Records
from clinvouch.search.nli import load_nli
from clinvouch.valuesets.index.store import open_index
from clinvouch.valuesets.learning.cases import load_corpus
from clinvouch.valuesets.ranking.ranker import load_ranker
from tests.drugs.labels import QUILLON, VELTRA
from tests.faults.mishaps import finish, skip_fitting, start
from tests.patients.records import cohort
from tests.terminology.downloads import code_system, write
from tests.terminology.test_vsac import server  # noqa: F401
from tests.valuesets.conftest import sample_sets
from tests.valuesets.review.samples import members

COMMANDS = {
    "library import": "library import {}/sets.csv",
    "library pull": "library pull 1.2.3.1 --server {vsac}",
    "library remove": "library remove heart-failure",
    "terminology import": "terminology import {}/toy.json",
    "terminology remove": "terminology remove toy.json",
    "drugs import": "drugs import {}/labels.json",
    "drugs remove": "drugs remove {label}",
    "drugs calibrate": "drugs calibrate {}/cases.csv --risk 0.9",
    "valueset draft": "valueset draft Gout --format xlsx -o {}/home/result",
    "valueset train": "valueset train {}/sets.jsonl",
    "valueset apply": "valueset apply {}/sheet.csv --to heart-failure --reviewer Second",
    "valueset publish": "valueset publish heart-failure --reviewer Second",
    "valueset convert": "valueset convert {0}/sets.csv --format xlsx -o {0}/home/result",
    "patients label": "patients label guo_los --data {0}/meds -o {0}/home/result",
    "patients predict": "patients predict guo_los --data {0}/meds -o {0}/home/result",
    "llm purge": "llm purge",
}


@pytest.fixture(params=COMMANDS)
def command(request, saved, tmp_path, monkeypatch):
    files = {
        "sets.csv": "system,code\nicd10cm,M10.9\nicd10cm,M10.00\n",
        "sheet.csv": "system,code,decision\nicd10cm,I10,include\nicd10cm,I50.21,exclude\n",
        "toy.json": json.dumps(code_system({"nut": [], "pecan": ["nut"]}, version="2")),
        "labels.json": json.dumps({"results": [VELTRA, QUILLON]}),
        "cases.csv": "text,label\nThe dose of Dolmex is 11 mg once daily.,refute\n",
        "home/result": "Earlier work.",
    }
    write(tmp_path, files)
    cohort(tmp_path / "meds", 12)
    names = {"label": drugs.list_documents()[0].id}
    match request.param:
        case "library pull":
            names["vsac"] = f"http://127.0.0.1:{request.getfixturevalue('server').server_port}/fhir"
        case "drugs calibrate":
            load_nli(saved)
        case "valueset draft":
            open_index(saved)
        case "valueset train":
            write(tmp_path, {"sets.jsonl": "".join(sample_sets(saved))})
            assert load_corpus(saved, tmp_path / "sets.jsonl").bare_index
            skip_fitting(monkeypatch.setattr)
    return [word.format(tmp_path, **names) for word in COMMANDS[request.param].split()]


def contents(workspace):
    reviews, result = valuesets.Reviews(), (workspace.root / "result").read_bytes()
    return {
        "library": [each.codes for each in valuesets.Library().sets()],
        "releases": [(str(each), len(each.concepts())) for each in terminology.Terminologies().releases()],
        "documents": [drugs.read_document(entry.id) for entry in drugs.list_documents()],
        "bound": current_bound(workspace),
        "ranker": load_ranker(workspace).training_sets,
        "decisions": members(reviews),
        "versions": [reviews.members(version).codes for version in reviews.versions()],
        "calls": Records().latest(5),
        # A workbook holds the time, so its ends stand for it: a whole one closes with its directory.
        "result": (result[:4], result[-22:-18]),
    }


def endings(command):
    """What is already removed cannot be found."""
    return (0, NotFoundError.exit_code) if "remove" in command else (0,)


def test_a_killed_command_does_all_or_nothing_and_can_be_run_again(cli, command, saved, tmp_path):
    before = contents(saved)
    shutil.copytree(saved.root, tmp_path / "before", symlinks=True)
    code, said = finish(start("kill", 0, *command))
    assert code == 0, said
    after, steps = contents(saved), int(said.split()[-1])
    assert after != before
    chance = random.Random(0)
    # One early and one late, since most commands commit near their end.
    for step in (chance.randrange(1, steps // 2), chance.randint(steps * 3 // 4, steps * 9 // 10)):
        shutil.rmtree(saved.root)
        shutil.copytree(tmp_path / "before", saved.root, symlinks=True)
        assert finish(start("kill", step, *command))[0] == -signal.SIGKILL
        for name, found in contents(saved).items():
            assert found in (before[name], after[name])
        assert cli(*command).code in endings(command)
        assert contents(saved) == after


def test_a_full_disk_loses_nothing_and_is_named(command, saved):
    before = contents(saved)
    code, said = finish(start("full", 100, *command))
    if command[:2] == ["terminology", "remove"]:
        assert code == 0, "Making room must need none."
        return
    assert code in (1, 4)
    assert "Free some disk space" in said
    assert "Traceback" not in said
    assert contents(saved) == before


def test_two_at_once_do_the_work_once(cli, command, saved):
    for code, said in map(finish, [start("full", 2**40, *command) for _ in range(2)]):
        assert code in endings(command), said
    twice = contents(saved)
    assert cli(*command).code in endings(command)
    assert contents(saved) == twice
    assert len(twice["versions"]) <= 2
    assert len(list(saved.root.glob("terminologies/[!.]*"))) <= 3
