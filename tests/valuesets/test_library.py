import shutil

import pytest

from clinvouch import valuesets
from clinvouch.search import vectors
from clinvouch.search.embedder import load_embedder
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.systems import ICD10CM, RXNORM
from clinvouch.valuesets import Library, Method
from clinvouch.valuesets.index import update
from clinvouch.valuesets.index.store import open_index
from clinvouch.valuesets.library import Snapshot
from tests.valuesets.conftest import LOCAL, line

GOUT = [(ICD10CM, "M10.9", "Gout, unspecified")]


def gout(code="M10.9", **facts):
    return CodeSet(id="gout", title="Gout", codes=(Code(ICD10CM, code, "Gout"),), **facts)


def test_a_set_replaces_its_earlier_version_and_never_a_later_one():
    library = Library()
    assert library.add([gout(version="2.9")]).added == 1
    assert library.add([gout("M10.00", version="2.10")]).replaced == 1
    assert library.add([gout(version="2.9")]).unchanged == 1
    assert list(library.sets()) == [gout("M10.00", version="2.10")]
    assert library.revision() == Snapshot.of(library.sets()).revision


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        ('{"id": "b", "title": \n', "line 2"),
        (line("a", "Other", [(ICD10CM, "R54", "")]), "Two different sets"),
    ],
)
def test_one_faulty_set_keeps_all_out(cli, tmp_path, faulty, cause):
    (tmp_path / "sets.jsonl").write_text(line("a", "Gout", GOUT) + faulty)
    assert cause in cli("library", "import", tmp_path / "sets.jsonl").err
    assert Library().entries() == []


def test_an_interrupted_import_changes_nothing(indexed, tmp_path, monkeypatch):
    codes = [(LOCAL, str(number), f"Ward number {number}") for number in range(6)]
    (tmp_path / "sets.jsonl").write_text(line("wards", "Wards", codes))

    def interrupted(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(update, "save_index", interrupted)
        with pytest.raises(KeyboardInterrupt):
            valuesets.import_sets(tmp_path / "sets.jsonl")
    assert Library().entries() == []
    assert valuesets.draft("Gout").included
    assert valuesets.import_sets(tmp_path / "sets.jsonl").added == 1


def test_a_transformer_resumes_where_it_was_interrupted(workspace, monkeypatch):
    embedder, embedded, budget = load_embedder(workspace), [], [4]
    embed, wards = embedder.embed, [f"Ward number {number}" for number in range(6)]

    def interrupted(texts):
        if len(embedded) + len(texts) > budget[0]:
            raise KeyboardInterrupt
        embedded.extend(texts)
        return embed(texts)

    monkeypatch.setattr(vectors, "_TEXTS_PER_SHARD", 2)
    monkeypatch.setattr(embedder, "embed", interrupted)
    with pytest.raises(KeyboardInterrupt):
        vectors.embed_names(workspace, embedder, wards, "")
    budget[0] = 6
    assert len(vectors.embed_names(workspace, embedder, wards, "")) == 6
    assert sorted(embedded) == wards


def test_codes_of_the_library_are_drafted_and_marked_unchecked(stocked):
    result = valuesets.draft("Atorvastatin", systems=["rxnorm"])
    assert {each.code for each in result.included} == {"900001", "900002", "900003", "900004"}
    assert {(each.system, each.standing) for each in result.candidates} == {(RXNORM, "unchecked")}
    assert 'library set "Atorvastatin"' in result.included[0].reason
    assert "unchecked against any release: 4" in result.notices[-1]


@pytest.mark.parametrize("title", ["Gout", "Heart failure"])
def test_unrelated_sets_leave_a_draft_much_as_it_was(stocked, draft, title):
    before, after = (
        {each.code for each in result.included} for result in (draft(title), valuesets.draft(title))
    )
    assert len(before & after) >= 0.8 * len(before | after)


def test_a_release_outranks_a_library_on_what_a_code_is_called(stocked):
    assert valuesets.search_codes("r54")[0].display == "Age-related physical debility"


def test_list_search_and_remove(stocked, cli):
    assert len(cli("library", "list", "--format", "json").json) == 73
    assert cli("library", "search", "COPD", "--format", "json").json[0]["id"] == "J44"
    assert cli("library", "search", "zzzz", "--format", "json").json == []
    assert cli("library", "remove", "J44", "absent").code == 3
    assert cli("library", "remove", "J44").code == 0
    assert len(Library().entries()) == 72


def test_rasc_borrows_ten_sets_and_rasc_plus_adds_to_fifteen(stocked):
    rasc, plus = (
        valuesets.draft("Glaucoma", method=Method(pool=name)).candidates for name in ("rasc", "rasc+")
    )
    pool = {each.as_code() for each in rasc}
    assert sum(pool >= set(each.codes) for each in Library().sets()) == 10
    assert pool < {each.as_code() for each in plus}
    assert {source for each in plus for source in each.sources} == {"similar-set", "graph", "wording"}
    assert sum("graph" in each.sources and each.system == ICD10CM for each in plus) <= 2 * 60


def test_a_damaged_index_is_rebuilt(indexed, draft, cli):
    (indexed.root / "indexes").rename(indexed.root / "linked")
    shutil.copytree(indexed.root / "linked", indexed.root / "indexes")
    for path in indexed.root.glob("indexes/drafting/*/catalog.name_vectors.npy"):
        path.write_bytes(path.read_bytes()[:1000])
    outcome = cli("valueset", "draft", "Gout", "--format", "json")
    assert "damaged" in outcome.err
    assert [each["probability"] for each in outcome.json[0]["candidates"]] == [
        each.probability for each in draft("Gout").candidates
    ]


def test_the_index_of_an_import_is_the_one_that_drafts_open(stocked, stocked_once):
    assert (stocked_once.root / open_index(stocked).folder.relative_to(stocked.root)).is_dir()
