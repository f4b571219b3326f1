"""Excel and OpenDocument workbooks as text."""

import io
from collections.abc import Iterator

import fastexcel

from clinvouch.errors import InputError
from clinvouch.files.archives import zip_members
from clinvouch.files.sources import File


def read_worksheets(file: File) -> Iterator[tuple[str, list[tuple[int, list[str]]]]]:
    """The name and the numbered, non-empty rows of each visible worksheet."""
    content = file.read_bytes()
    if content.startswith(b"PK"):
        zip_members(file, io.BytesIO(content))
    try:
        book = fastexcel.read_excel(content)
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible":
                columns = [column.to_pylist() for column in sheet.to_arrow().columns]
                rows = ([(cell or "").strip() for cell in row] for row in zip(*columns, strict=True))
                yield f"{file}, sheet {name}", [(n, cells) for n, cells in enumerate(rows, 1) if any(cells)]
    except fastexcel.FastExcelError:
        raise InputError(
            f"{file} cannot be read as a workbook. It may be damaged or have a password. Save it again."
        ) from None
