"""What holds for every command."""

import inspect
import re
import shlex
import subprocess

import pytest

import clinvouch
from clinvouch.cli.main import app
from tests.cli import reference
from tests.patients.records import cohort

COMMANDS = {" ".join(words): command.default_command for words, command in reference.commands()}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_parses(cli, name):
    assert f"Example: clinvouch {name}" in cli(*name.split(), "--help").out
    example = re.search(r"Example: `clinvouch ([^`>]*)", inspect.getdoc(COMMANDS[name]))[1]
    assert app.parse_args(shlex.split(example), exit_on_error=False)[0] is COMMANDS[name]


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "Run `python -m tests.cli.reference`."


def test_the_version(cli):
    assert cli("--version").out.strip() == clinvouch.__version__


def test_bash_completes_commands_and_options(cli, tmp_path):
    script = tmp_path / "completion"
    script.write_text(app.generate_completion(shell="bash"))

    def completed(*words):
        line = f"COMP_WORDS=(clinvouch {' '.join(words)}); COMP_CWORD={len(words)}"
        steps = f'. {script}; {line}; _clinvouch; echo "${{COMPREPLY[@]}}"'
        return subprocess.run(["bash", "-c", steps], capture_output=True, text=True).stdout.split()

    assert completed("valueset", "dr") == ["draft"]
    assert completed("valueset", "draft", "--clu") == ["--cluster"]


@pytest.mark.parametrize(
    "command",
    [
        "valueset convert in.csv -o in.csv",
        "valueset convert . -o in.csv",
        "valueset audit link.csv -o in.csv",
        "valueset diff in.csv other -o link.csv",
        "valueset draft --from in.csv -o meds/../in.csv",
        "valueset draft --from in.csv --llm openai:test --batch-requests in.csv",
        "valueset train in.csv --output in.csv",
        "terminology import in.csv -o in.csv",
        "drugs verify --from in.csv -o in.csv",
        "drugs evaluate in.csv --plot in.csv",
        "drugs evaluate in.csv --plot new -o new",
        "patients predict guo_los --data meds --labels in.csv -o in.csv",
        "patients label in.csv --data meds -o in.csv",
        "patients label guo_los --data meds -o meds/data/0.parquet",
    ],
)
def test_no_result_replaces_an_input(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    cohort(tmp_path / "meds", 2)
    (tmp_path / "in.csv").write_text("title\nGout\n")
    (tmp_path / "link.csv").symlink_to("in.csv")
    refused = cli(*command.split())
    assert refused.code == 2
    assert re.search("would be overwritten|part of the dataset", refused.err)
    assert (tmp_path / "in.csv").read_text() == "title\nGout\n"


def test_an_earlier_result_may_be_replaced(cli, tmp_path):
    data = cohort(tmp_path / "meds", 2).folder
    for _ in range(2):
        assert cli("patients", "label", "guo_los", "--data", data, "-o", data / "labels.parquet").code == 0
