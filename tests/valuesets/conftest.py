import json
import shutil
from functools import partial

import pytest

from clinvouch import Workspace, valuesets
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import ICD10CM, RXNORM
from tests.workspaces import link_indexes

LOCAL = "https://example.org/ward-codes"


def sample_sets(workspace):
    """Seventy ICD-10-CM categories as sets from three publishers, and a few sets of made-up codes."""
    release = Terminologies(workspace).release(ICD10CM)
    categories = [f"{letter}{number}" for letter in "GJKLN" for number in range(10, 96)]
    sized = [code for code in categories if code in release and 4 <= len(release.descendants(code)) <= 30]
    for number, category in enumerate(sized[:70]):
        members = [release.lookup(code) for code in release.descendants(category)]
        codes = [(ICD10CM, each.code, each.display) for each in members if each.billable]
        yield line(category, release.lookup(category).display, codes, publisher=f"Publisher {number % 3}")
    strengths = [(RXNORM, f"90000{n}", f"atorvastatin {n * 10} MG Oral Tablet") for n in range(1, 5)]
    yield line("atorvastatin", "Atorvastatin", strengths)
    yield line("warfarin", "Warfarin", [(RXNORM, "900011", "warfarin sodium 5 MG Oral Tablet")])
    yield line(
        "ward", "Frailty screening", [(LOCAL, "007", "Frailty screen done"), (ICD10CM, "R54", "Old age")]
    )


def line(id, title, codes, **facts):
    members = [dict(zip(("system", "code", "display"), code, strict=True)) for code in codes]
    return json.dumps({"id": id, "title": title, "codes": members, **facts}) + "\n"


@pytest.fixture(scope="session")
def stocked_once(first_run, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("stocked"))
    link_indexes(first_run, workspace)
    (path := workspace.root / "sets.jsonl").write_text("".join(sample_sets(workspace)))
    valuesets.import_sets(path, workspace=workspace)
    return workspace


@pytest.fixture
def stocked(workspace, stocked_once):
    """The test's workspace, with `sample_sets` in its library."""
    link_indexes(stocked_once, workspace)
    shutil.copy(stocked_once.root / "library.sqlite", workspace.root)
    return workspace


@pytest.fixture
def draft(first_run):
    return partial(valuesets.draft, workspace=first_run)
