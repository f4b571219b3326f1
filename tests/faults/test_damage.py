"""Files that keep their length and lose their content."""

import datetime
import os
import shutil

import pytest

from clinvouch import Workspace, terminology
from clinvouch.errors import WorkspaceError
from clinvouch.search import nli
from clinvouch.search.embedder import load_embedder
from clinvouch.search.vectors import embed_once
from clinvouch.workspace import built_folder, checksums
from tests.terminology.downloads import ATHENA, TOY, write


def damage(path, at=0.5):
    """Change 16 bytes, and keep the size and the time. A link becomes a file: others share its target."""
    content, before = bytearray(path.read_bytes()), path.stat()
    start = int(len(content) * at)
    content[start : start + 16] = bytes(byte ^ 1 for byte in content[start : start + 16])
    if path.is_symlink():
        path.unlink()
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def build(tmp_path):
    """Builds a folder of one file, and returns that file."""
    return lambda: built_folder(tmp_path / "built", lambda new: write(new, {"a/b": "0" * 99})) / "a/b"


@pytest.mark.parametrize(
    "mishap",
    [
        damage,
        os.unlink,
        lambda path: os.truncate(path, 10),
        lambda path: damage(path.parents[1] / ".checksums"),
        lambda path: (path.parents[1] / ".checksums").unlink(),
        lambda path: (path.parents[1] / ".checksums").write_text("[1]"),
    ],
)
def test_a_built_folder_is_made_again(build, mishap, caplog):
    mishap(build())
    assert build().read_text() == "0" * 99
    assert "is being rebuilt" in caplog.text


def test_files_that_nobody_wrote_to_are_read_once_a_day(build, monkeypatch):
    class Tomorrow(datetime.date):
        today = classmethod(lambda cls: datetime.date.today() + datetime.timedelta(1))

    folder = build().parents[1]
    monkeypatch.setattr(checksums, "file_checksum", lambda path: "as a failing disk would give")
    assert checksums.is_intact(folder)
    monkeypatch.setattr(checksums, "date", Tomorrow)
    assert not checksums.is_intact(folder)


def test_a_backup_is_intact(build, tmp_path):
    assert checksums.is_intact(shutil.copytree(build().parents[1], tmp_path / "backup"))


def test_the_index_and_the_bundled_release_are_rebuilt_and_give_the_same_draft(cli, indexed):
    def draft():
        outcome = cli("valueset", "draft", "Gout", "--format", "json")
        return outcome.json[0]["candidates"], outcome.err.count("is being rebuilt")

    expected, _ = draft()
    for path in indexed.root.glob("indexes/drafting/*/catalog.codes.blob.npy"):
        damage(path)
    damage(next(indexed.root.glob("terminologies/*/concepts.arrows")))
    assert draft() == (expected, 2)
    assert draft() == (expected, 0)


@pytest.mark.parametrize("at", [0, 0.02, 0.04, 0.06, 0.5])
def test_damaged_vectors_are_embedded_again(workspace, at):
    def vectors():
        return embed_once(workspace, load_embedder(workspace), ["gout", "asthma"], "").tolist()

    expected = vectors()
    damage(next(workspace.root.glob("indexes/vectors/*/*.npy")), at)
    assert vectors() == expected


def test_a_downloaded_model_is_fetched_again(tmp_path):
    workspace = Workspace(tmp_path / "own")
    load_embedder(workspace)
    (graph,) = workspace.root.glob("models/*/onnx/*.onnx")
    whole = graph.read_bytes()
    damage(graph)
    load_embedder(workspace)
    assert graph.read_bytes() == whole


def test_a_model_folder_of_pointers_is_named(cli, workspace, tmp_path):
    pointers = dict.fromkeys(["onnx/model_quantized.onnx", "tokenizer.json"], "version https://git-lfs")
    workspace.settings_path.write_text(f"embedder = '{write(tmp_path / 'clone', pointers)}'")
    assert "clone cannot be read" in cli("valueset", "draft", "Gout").err


def test_the_inference_graph_is_converted_again(tmp_path, monkeypatch):
    source = write(tmp_path / "model", dict.fromkeys(nli._FILES, "{}"))
    monkeypatch.setattr("clinvouch.search.deberta.convert", lambda _, new: write(new, {"weights": "0" * 99}))
    monkeypatch.setattr(nli, "NliModel", lambda name, source, converted, *_: converted / "weights")
    workspace = Workspace(tmp_path / "own")
    damage(nli.load_nli(workspace, str(source)))
    assert nli.load_nli(workspace, str(source)).read_text() == "0" * 99


def test_a_damaged_release_of_an_earlier_version_is_refused(cli, saved):
    assert cli("status").code == 0
    (table,) = saved.root.glob("terminologies/*/*/concepts.arrows")
    damage(table)
    for command in (["terminology", "search", "apple", "--system", TOY], ["status"]):
        refused = cli(*command)
        assert refused.code == 4
        assert f"{TOY} 1 is damaged. Delete the folder {table.parent}, then import toy.json" in refused.err


@pytest.mark.parametrize("name", ["links.arrows", "mapping.parquet"])
def test_the_advice_for_a_damaged_download_repairs_it(workspace, tmp_path, name):
    def read():
        installed = terminology.Terminologies()
        return [len(each.links()) for each in installed.releases()], installed.omop().descendants([1])

    download = write(tmp_path / "athena", ATHENA)
    terminology.import_terminology(download)
    damage(next(workspace.root.glob(f"terminologies/*/*/{name}")))
    with pytest.raises(WorkspaceError, match="is damaged") as refused:
        read()
    shutil.rmtree(str(refused.value).partition("the folder ")[2].partition(",")[0])
    terminology.import_terminology(download)
    assert read() == ([2, 3, 1], {1, 2, 3})
