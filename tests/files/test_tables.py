import csv
import io

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from clinvouch.errors import InputError
from clinvouch.files.csv_text import write_csv
from clinvouch.files.sources import File
from clinvouch.files.tables import read_records

COLUMNS = {"code": ["concept code"], "display": ["term"]}
CLEAN = [("007", "Fever, high"), ("E11", "Ménière")]


def read(content, name="list.csv"):
    file = File.from_bytes(name, content.encode() if isinstance(content, str) else content)
    return read_records(file, COLUMNS, required=["code"])


def workbook(cells):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        for address, value in cells.items():
            sheet.write(address, value)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        'code,display\n007,"Fever, high"\nE11,Ménière\n',
        "sep=;\r\nCODE;Term\r\n007;Fever, high\r\n;\r\nE11;Ménière",
        "Concept_Code\tterm\r007\tFever, high\rE11\tMénière\r".encode("utf-16"),
        "Codes for the study\n\ncode\n\nterm|code|other\nFever, high|007|\n\nMénière| E11 |x\n",
        'code, display,\n="007", "Fever, high",\ncode, display,\nE11, Ménière,\n',
        '{"Code": "007", "term": "Fever, high"}\n{"code": "E11", "display": "Ménière", "n": 1}\n',
        workbook(
            {"B2": "Title", "B4": "Code", "C4": "Term", "B5": "007", "C5": "Fever, high"}
            | {"B7": "E11", "C7": "Ménière"}
        ),
    ],
    ids=["clean", "semicolons", "utf-16", "titles", "joined", "json", "excel"],
)
def test_a_table_is_the_same_however_it_was_saved(content):
    assert [(record["code"], record["display"]) for record in read(content)] == CLEAN


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    assert [r.row for r in read('Title\n\ncode,term\nA,"two\nlines"\n\nB,b\n')] == [4, 6]
    assert [r.row for r in read(workbook({"C3": "code", "C4": "A", "C6": 18}))] == [4, 6]


def test_json_lists_and_numbers_become_text():
    (record,) = read('{"code": 12, "term": ["a", "b"]}', "list.jsonl")
    assert record.values == {"code": "12", "display": "a; b"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("name,age\nx,1\n", 'needs a header row with "code"'),
        ('code,term\nA,a\nB,"open\nC,c\n', "row 3 is not valid CSV"),
        ("code,term\nA,Fever, high\n", "row 2 has more cells than the header"),
        ("code,Code\nA,B\n", "two columns called"),
        ('{"term": "a"}', 'line 1 needs "code"'),
        ("code\nA\n".encode("utf-16-le"), "not text in UTF-8"),
        (workbook({"A1": "code", "XFD1048576": "stray"}), "past the limit"),
        (workbook({"A1": "code"})[:-50], "damaged"),
    ],
    ids=range(9),
)
def test_a_bad_table_names_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@given(st.lists(st.text("=+-@'\", ;\t\r\na1").map(str.strip).filter(bool), min_size=1))
def test_written_text_is_never_a_formula_and_reads_back(texts):
    stream = io.StringIO(newline="")
    write_csv(stream, ["code", "display"], [(text, -1) for text in texts])
    assert [(record["code"], record["display"]) for record in read(stream.getvalue())] == [
        (t, "-1") for t in texts
    ]
    cells = [row[0] for row in csv.reader(io.StringIO(stream.getvalue(), newline=""))]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_a_single_column_may_hold_bare_commas():
    assert [record["code"] for record in read('code\nFever, high\n"a;b"\n')] == ["Fever, high", "a;b"]
