"""Review sheets as a reviewer handles them, with a library that Clinvouch does not use."""

import io

import openpyxl

from clinvouch import valuesets
from clinvouch.files.sources import File


class Workbook:
    def __init__(self, content):
        self.book = openpyxl.load_workbook(io.BytesIO(content))
        self.page = self.book.active
        self.top = next(row[0].row for row in self.page.rows if row[0].value == "Decision")
        self.columns = {cell.value: cell.column for cell in self.page[self.top]}

    @classmethod
    def exported(cls, reviews, set_id="heart-failure", at="draft"):
        valuesets.export_review(reviews, set_id, at, "xlsx", content := io.BytesIO())
        return cls(content.getvalue())

    @property
    def lines(self):
        """The row number of each code."""
        numbers = range(self.top + 1, self.page.max_row + 1)
        return {self.page.cell(number, self.columns["Code"]).value: number for number in numbers}

    def cell(self, code, column="Decision"):
        return self.page.cell(self.lines[code], self.columns[column])

    def mark(self, codes, word):
        for code in codes.split():
            self.cell(code).value = word
        return self

    def remark(self, code, text):
        cell = self.cell(code, "Comment")
        cell.value = f"{cell.value} | {text}" if cell.value else text
        return self

    def file(self):
        self.book.save(content := io.BytesIO())
        return File.from_bytes("review.xlsx", content.getvalue())

    def apply(self, reviews, reviewer="A", set_id=None):
        (applied,) = valuesets.apply_sheet(reviews, self.file(), reviewer=reviewer, set_id=set_id)
        return applied
