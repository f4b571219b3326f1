"""`patients import` and `patients train` are killed, run out of disk, and meet themselves."""

import json
import random
import shutil
import signal

import pyarrow.parquet as pq
import pytest

from clinvouch.errors import InputError
from tests.faults.mishaps import finish, start
from tests.patients.records import cohort
from tests.patients.test_import import OMOP, PATIENT, hemoglobin
from tests.terminology.downloads import write

COMMANDS = {
    "import OMOP": "patients import {0}/omop -o {0}/out/result",
    "import FHIR": "patients import {0}/export.json -o {0}/out/result",
    "train": "patients train guo_los --method counts --data {0}/meds -o {0}/out/result",
}


@pytest.fixture(params=COMMANDS)
def command(request, tmp_path):
    write(tmp_path / "omop", {f"{name}.csv": text for name, text in OMOP.items()})
    (tmp_path / "export.json").write_text("\n".join(map(json.dumps, [PATIENT, hemoglobin("h", "2020")])))
    cohort(tmp_path / "meds", 24)
    return [word.format(tmp_path) for word in COMMANDS[request.param].split()]


@pytest.fixture
def result(command, tmp_path):
    """Where the command writes, which for a model already holds an earlier one."""
    (tmp_path / "out").mkdir()
    if "train" in command:
        (tmp_path / "out" / "result").write_text("An earlier model.")
    return tmp_path / "out" / "result"


def contents(result):
    if result.is_dir():
        return {str(path.relative_to(result)): pq.read_table(path) for path in result.rglob("*.parquet")}
    return result.read_text() if result.exists() else None


def litter(result):
    return [path for path in result.parent.iterdir() if path != result]


def test_a_killed_command_leaves_all_or_nothing_and_can_be_run_again(cli, command, result, tmp_path):
    before = contents(result)
    shutil.copytree(result.parent, tmp_path / "before")
    code, said = finish(start("kill", 0, *command))
    assert code == 0, said
    after, steps = contents(result), int(said.split()[-1])
    assert after != before
    chance = random.Random(0)
    for step in (chance.randrange(steps // 4, steps // 2), chance.randrange(steps // 2, steps * 9 // 10)):
        shutil.rmtree(result.parent)
        shutil.copytree(tmp_path / "before", result.parent)
        assert finish(start("kill", step, *command))[0] == -signal.SIGKILL
        left = contents(result)
        assert left in (before, after)
        # What a killed command leaves holds patient data.
        assert all(path.stat().st_mode & 0o77 == 0 for path in litter(result) if path.suffix != ".lock")
        if left == before:
            assert cli(*command).code == 0
            assert (contents(result), [path for path in litter(result) if path.is_dir()]) == (after, [])


def test_a_full_disk_loses_nothing_and_is_named(command, result):
    before = contents(result)
    code, said = finish(start("full", 300, *command))
    assert (code, "Free some disk space" in said, "Traceback" in said) == (1, True, False)
    assert (contents(result), litter(result)) == (before, [])


def test_two_at_once_leave_one_whole_result(cli, command, result, tmp_path):
    first, second = sorted(map(finish, [start("full", 2**40, *command) for _ in range(2)]))
    assert first[0] == 0, first
    if "import" in command:
        assert (second[0], "already exists" in second[1]) == (InputError.exit_code, True)
    else:
        assert second[0] == 0, second
    assert cli(*command[:-1], tmp_path / "alone").code == 0
    assert (contents(result), litter(result)) == (contents(tmp_path / "alone"), [])
