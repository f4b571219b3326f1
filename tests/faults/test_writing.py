"""Each command that writes is killed, runs out of disk, and meets itself."""

import json
import random
import shutil
import signal

import pytest

from clinvouch import drugs, terminology, valuesets
from clinvouch.llm import Records
from tests.drugs.labels import QUILLON, VELTRA
from tests.faults.mishaps import finish, start
from tests.patients.records import cohort
from tests.terminology.downloads import code_system
from tests.valuesets.review.samples import members

COMMANDS = {
    "library import": "library import {}/sets.csv",
    "terminology import": "terminology import {}/toy.json",
    "drugs import": "drugs import {}/labels.json",
    "valueset apply": "valueset apply {}/sheet.csv --to heart-failure --reviewer Second",
    "valueset publish": "valueset publish heart-failure --reviewer Second",
    "valueset convert": "valueset convert {0}/sets.csv --format xlsx -o {0}/home/result",
    "patients label": "patients label guo_los --data {0}/meds -o {0}/home/result",
    "llm purge": "llm purge",
}


@pytest.fixture(params=COMMANDS)
def command(request, saved, tmp_path):
    (tmp_path / "sets.csv").write_text("system,code\nicd10cm,M10.9\nicd10cm,M10.00\n")
    (tmp_path / "sheet.csv").write_text("system,code,decision\nicd10cm,I10,include\nicd10cm,I50.21,exclude\n")
    (tmp_path / "toy.json").write_text(json.dumps(code_system({"nut": [], "pecan": ["nut"]}, version="2")))
    (tmp_path / "labels.json").write_text(json.dumps({"results": [VELTRA, QUILLON]}))
    cohort(tmp_path / "meds", 12)
    (saved.root / "result").write_text("Earlier work.")
    return [word.format(tmp_path) for word in COMMANDS[request.param].split()]


def contents(workspace):
    reviews, result = valuesets.Reviews(), (workspace.root / "result").read_bytes()
    return {
        "library": [each.codes for each in valuesets.Library().sets()],
        "releases": [(str(each), len(each.concepts())) for each in terminology.Terminologies().releases()],
        "documents": [drugs.read_document(entry.id) for entry in drugs.list_documents()],
        "decisions": members(reviews),
        "versions": [reviews.members(version).codes for version in reviews.versions()],
        "calls": Records().latest(5),
        # A workbook holds the time, so its ends stand for it: a whole one closes with its directory.
        "result": (result[:4], result[-22:-18]),
    }


def test_a_killed_command_does_all_or_nothing_and_can_be_run_again(cli, command, saved, tmp_path):
    before = contents(saved)
    shutil.copytree(saved.root, tmp_path / "before", symlinks=True)
    code, said = finish(start("kill", 0, *command))
    assert code == 0, said
    after, steps = contents(saved), int(said.split()[-1])
    assert after != before
    chance = random.Random(0)
    # One early and one late, since most commands commit near their end.
    for step in (chance.randrange(1, steps // 2), chance.randrange(steps * 3 // 4, steps * 9 // 10)):
        shutil.rmtree(saved.root)
        shutil.copytree(tmp_path / "before", saved.root, symlinks=True)
        assert finish(start("kill", step, *command))[0] == -signal.SIGKILL
        for name, found in contents(saved).items():
            assert found in (before[name], after[name])
        assert cli(*command).code == 0
        assert contents(saved) == after


def test_a_full_disk_loses_nothing_and_is_named(command, saved):
    before = contents(saved)
    code, said = finish(start("full", 300, *command))
    assert code in (1, 4)
    assert "Free some disk space" in said
    assert "Traceback" not in said
    assert contents(saved) == before


def test_two_at_once_do_the_work_once(cli, command, saved):
    for code, said in map(finish, [start("full", 2**40, *command) for _ in range(2)]):
        assert code == 0, said
    twice = contents(saved)
    assert cli(*command).code == 0
    assert contents(saved) == twice
    assert len(twice["versions"]) <= 2
    assert len(list(saved.root.glob("terminologies/[!.]*"))) <= 3
