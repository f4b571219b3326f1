import pytest

from clinvouch import Workspace
from clinvouch.terminology import import_terminology, store
from clinvouch.valuesets import Drafter, Request
from tests.valuesets.vocabularies import extracts


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return extracts.downloads(tmp_path_factory.mktemp("downloads"))


@pytest.fixture(scope="session")
def small_tabular(tmp_path_factory):
    return extracts.bundled_tabular(tmp_path_factory.mktemp("bundled"))


@pytest.fixture(autouse=True)
def small_icd(small_tabular, monkeypatch):
    monkeypatch.setattr(store, "bundled_tabular", lambda: small_tabular)


@pytest.fixture(scope="session")
def drafter(downloads, small_tabular, models, tmp_path_factory):
    """For a workspace that has the extracts of every open vocabulary."""
    workspace = Workspace(tmp_path_factory.mktemp("open"))
    (workspace.folder() / "models").symlink_to(models)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "bundled_tabular", lambda: small_tabular)
        import_terminology(downloads, workspace=workspace)
        return Drafter.open(workspace=workspace)


@pytest.fixture
def draft(drafter):
    def make(title, *systems, scope="", period=""):
        return drafter.draft(Request(title, scope, systems, period=period))

    return make


@pytest.fixture
def codes(draft):
    """The included codes of a draft, without RxNorm's ingredients."""
    return lambda *request, **more: {
        each.code for each in draft(*request, **more).included if not each.code.startswith("90")
    }
