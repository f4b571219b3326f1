import gzip
import io
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch.errors import InputError, NotFoundError
from clinvouch.files import limits
from clinvouch.files.archives import open_archive, walk
from clinvouch.files.json_text import read_json, read_json_values
from clinvouch.files.sources import File, as_file
from clinvouch.files.xml_text import read_xml


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(members, link=None):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
        if link:
            entry = tarfile.TarInfo("link")
            entry.type, entry.linkname = tarfile.SYMTYPE, str(link)
            archive.addfile(entry)
    return content.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_is_the_same_however_it_is_stored(encoding, pack):
    assert File.from_bytes("a", pack("Ménière\r\n".encode(encoding))).read_text() == "Ménière\r\n"


def test_another_encoding_is_refused_rather_than_guessed():
    with pytest.raises(InputError, match=r"a\.csv is not text in UTF-8"):
        File.from_bytes("a.csv", "Ménière".encode("cp1252")).read_text()


@given(st.text("aé\r\n\u2028"))
def test_lines_do_not_depend_on_where_blocks_end(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MIB", 3)
        assert list(File.from_bytes("a", text.encode()).lines()) == list(io.StringIO(text, newline=""))


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(NotFoundError, match="does not exist"):
        as_file(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        as_file(tmp_path)


def test_a_folder_a_zip_and_a_tar_hold_the_same_files(tmp_path):
    members = {"a/one.txt": b"1", "two.txt.gz": gzip.compress(b"2"), ".DS_Store": b"", "__MACOSX/x": b""}
    for name, data in members.items():
        (tmp_path / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "folder" / name).write_bytes(data)
    packed = File.from_bytes("a.zip", zipped(members)), File.from_bytes("a.tar.gz", tarred(members))
    for source in (tmp_path / "folder", *packed):
        with open_archive(source) as files:
            assert {file.basename: file.read_text() for file in files} == {"one.txt": "1", "two.txt": "2"}


def test_an_archive_neither_writes_nor_reads_outside_itself(tmp_path):
    secret, path = tmp_path / "secret", tmp_path / "downloads" / "a.tgz"
    secret.write_text("private")
    path.parent.mkdir()
    path.write_bytes(tarred({"../escaped.txt": b"x"}, link=secret))
    assert [file.read_text() for file in walk(path)] == ["x"]
    assert not (tmp_path / "escaped.txt").exists()


def test_archives_nest_up_to_the_limit():
    content = zipped({"one.txt": b"1"})
    for _ in range(limits.ARCHIVE_DEPTH):
        content = zipped({"inner.zip": content})
    assert [file.read_text() for file in walk(File.from_bytes("a.zip", content))] == ["1"]
    with pytest.raises(InputError, match="archives deep"):
        list(walk(File.from_bytes("a.zip", zipped({"inner.zip": content}))))


@pytest.mark.parametrize(
    ("name", "pack"),
    [("a.gz", gzip.compress), ("a.zip", lambda b: zipped({"a": b})), ("a.tgz", lambda b: tarred({"a": b}))],
)
def test_bombs_and_cut_downloads_are_refused(name, pack, monkeypatch):
    monkeypatch.setattr(limits, "UNPACK_FREE_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        [file.read_bytes() for file in walk(File.from_bytes(name, pack(bytes(2_000_000))))]
    whole = pack(" ".join(map(str, range(5000))).encode())
    with pytest.raises(InputError, match="damaged or cut short"):
        [file.read_bytes() for file in walk(File.from_bytes(name, whole[: len(whole) // 2]))]


def test_the_size_limit_holds_for_documents_but_not_for_streamed_lines(monkeypatch):
    monkeypatch.setattr(limits, "MIB", 8)
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 50)
    file = File.from_bytes("a.jsonl", b'{"a": 1}\n' * 20)
    assert len(list(read_json_values(file))) == 20
    with pytest.raises(InputError, match="past the limit"):
        read_json(file)


@pytest.mark.parametrize(
    "text", ['{"a": 1}\n\n{"a": 2}\n', '[{"a": 1}, {"a": 2}]', '[\n{"a": 1},\n{"a": 2}\n]']
)
def test_json_lines_and_arrays_give_the_same_values(text):
    assert [value for _, value in read_json_values(File.from_bytes("a", text.encode()))] == [
        {"a": 1},
        {"a": 2},
    ]


@pytest.mark.parametrize("text", ['{"a": 1}\n\n{"a": }\n', '{\n"a": 1,\n"b": }', "\n\n" + "[" * 5000])
def test_a_json_error_names_its_line(text):
    with pytest.raises(InputError, match=r"a\.json, line 3, column \d+ is not valid JSON"):
        list(read_json_values(File.from_bytes("a.json", text.encode())))


def test_xml_entities_and_deep_nesting_are_refused(tmp_path):
    (secret := tmp_path / "secret").write_text("private")
    entity = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]><a><b>&e;</b></a>'
    with pytest.raises(InputError, match="declares XML entities"):
        read_xml(File.from_bytes("a.xml", entity.encode()))
    with pytest.raises(InputError, match="not well-formed"):
        read_xml(File.from_bytes("a.xml", b"<a>" * 1000 + b"</a>" * 1000))


def test_a_tar_that_lost_members_or_bits_is_not_read_in_part():
    packed = tarred({"one": b"1", "two": b"2"})
    first_member_only = gzip.decompress(packed)[:1024]
    wrong_checksum = packed[:-8] + bytes(4) + packed[-4:]
    for content in (first_member_only, wrong_checksum):
        with pytest.raises(InputError, match="damaged or cut short"):
            list(walk(File.from_bytes("a.tgz", content)))
