import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from clinvouch.cli.main import run
from clinvouch.workspace import Workspace
from tests.workspaces import link_indexes

pytest_plugins = ["tests.llm_servers"]

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=25, derandomize=True, **_common)
settings.register_profile("deep", max_examples=2000, **_common)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """One folder of downloaded models for every test's workspace."""
    return tmp_path_factory.mktemp("models")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, models):
    """An empty workspace, which is also the default one."""
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.setenv("CLINVOUCH_HOME", str(tmp_path / "home"))
    workspace = Workspace()
    (workspace.folder() / "models").symlink_to(models)
    return workspace


@pytest.fixture(scope="session")
def first_run(pytestconfig):
    """A workspace that has indexed ICD-10-CM, kept in pytest's cache for later runs. Never write to it."""
    from clinvouch.valuesets.index.store import open_index

    workspace = Workspace(pytestconfig.cache.mkdir("first-run"))
    open_index(workspace)
    return workspace


@pytest.fixture
def indexed(workspace, first_run):
    """The test's workspace, with ICD-10-CM installed and indexed."""
    link_indexes(first_run, workspace)
    return workspace


@pytest.fixture(scope="session")
def data():
    """The folder of real evaluation data, which is not part of the repository."""
    if not (folder := os.environ.get("CLINVOUCH_TEST_DATA")):
        pytest.skip("CLINVOUCH_TEST_DATA does not name the folder of evaluation data")
    return Path(folder).resolve()


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("library", "list").out`."""

    def invoke(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return invoke
