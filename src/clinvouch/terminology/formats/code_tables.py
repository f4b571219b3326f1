"""The rows of a table of codes, as the codes that each row means."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from clinvouch.errors import InputError, NotFoundError
from clinvouch.files.tables import Record
from clinvouch.files.workbooks import NumberText
from clinvouch.terminology.code_shapes import has_shape, is_shaped, ruin
from clinvouch.terminology.codes import Code
from clinvouch.terminology.formats import code_patterns
from clinvouch.terminology.formats.code_columns import CodeColumn, CodeTable
from clinvouch.terminology.formats.code_patterns import Expander, is_pattern, is_range
from clinvouch.terminology.formats.icd9_spelling import settle_icd9
from clinvouch.terminology.formats.known_codes import KnownCodes
from clinvouch.terminology.formats.meds_codes import system_named
from clinvouch.terminology.formats.members import Members
from clinvouch.terminology.formats.mentions import Mention, some, split_cell
from clinvouch.terminology.formats.ndc_spelling import settle_ndcs
from clinvouch.terminology.formats.system_guess import guess_systems
from clinvouch.terminology.formats.system_names import SystemName, kind_in, names_a_system, stated_name
from clinvouch.terminology.hierarchies import NESTED_SYSTEMS
from clinvouch.terminology.systems import (
    ICD9CM,
    ICD10,
    ICD10CM,
    NDC,
    is_icd9_procedure,
    omop_system,
    system_label,
)
from clinvouch.workspace import notify

_ROWS_REPORTED = 10
_TERMS_REPORTED = 30
_FILLED = re.compile(r"[A-Z]\d\dX", re.IGNORECASE)
"""The NHS pads a category that has no subdivisions to four characters."""
_MISSING_VALUES = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>", "-", "\u2013", "\u2014")
"""What R, pandas, databases and typesetters put in an empty cell."""


class Found(NamedTuple):
    code: Code
    breadth: int
    """How many codes its pattern stands for. A code that is written out has 1."""


class TableReader:
    """Cells that cannot be trusted are reported together, by row."""

    def __init__(self, coded: CodeTable, members: Members, known: KnownCodes, *, subcodes: bool) -> None:
        self._table, self._columns = coded.table, coded.columns
        self._members, self._known, self._subcodes = members, known, subcodes
        self._place = coded.table.sheet.place
        self._problems: list[tuple[int, str]] = []
        self._missing: list[str] = []

    def read(self, records: Sequence[Record]) -> dict[int, list[Found]]:
        """The codes of each row, by its number."""
        mentions = [mention for column in self._columns for mention in self._mentions(column, records)]
        if not all(mention.system for mention in mentions):
            self._refuse_problems()
        if self._missing:
            if not mentions:
                raise InputError(f"{self._place} has only missing values, such as NA, in place of codes.")
            notify(f"{self._place}: A missing value such as NA is left out, in {some(self._missing)}.")
        guess_systems(self._table, mentions, self._known)
        by_system = defaultdict(list)
        for mention in mentions:
            by_system[mention.system].append(mention)
        codes: dict[Mention, list[Code]] = {}
        for system, group in by_system.items():
            codes |= self._codes(system, group)
        self._refuse_problems()
        excepted = {(m.record.row, code) for m in mentions if m.excepted for code in codes[m]}
        found = defaultdict[int, list[Found]](list)
        for mention in mentions:
            row, breadth = mention.record.row, len(codes[mention])
            found[row] += [Found(code, breadth) for code in codes[mention] if (row, code) not in excepted]
        return found

    def _mentions(self, column: CodeColumn, records: Sequence[Record]) -> Iterator[Mention]:
        default = self._default_name(column)
        # In some lists "system" is the part of the body.
        of_codes = not default.system or any(names_a_system(r["system"]) for r in records if r["system"])
        for record in records:
            name = (of_codes and _stated(record)) or default
            if not name.kind and (kind := kind_in(record["code_kind"]) or default.kind):
                name = replace(name, kind=kind)
            cell, system = record.cell(column.position), name.system
            may_list = not system or is_shaped(system)
            if not cell or (may_list and cell in _MISSING_VALUES):
                self._note_missing(record, column, cell)
            elif (reason := ruin(cell, system)) and not self._is_listed(cell, system):
                self._problems.append((record.row, f"{cell!r} {reason}"))
            elif len(terms := list(split_cell(cell)) if may_list else []) > 1:
                yield from (Mention(record, text, name, system, "", excepted) for text, excepted in terms)
            else:
                yield Mention(record, terms[0][0] if terms else cell, name, system, record["display"])

    def _default_name(self, column: CodeColumn) -> SystemName:
        given, own = self._members.default_name, column.name
        # Beside a column of ICD-9, `--system icd10cm` can only be meant for the column that is vague.
        if not given.system or (own.system and len(self._columns) > 1):
            return own
        return replace(given, kind=given.kind or own.kind)

    def _note_missing(self, record: Record, column: CodeColumn, cell: str) -> None:
        cells = [record.cell(each.position) for each in self._columns]
        if column is self._columns[0] and all(not each or each in _MISSING_VALUES for each in cells):
            if any(cells):
                self._missing.append(f"row {record.row}")
            else:
                self._problems.append((record.row, "the code is missing"))

    def _codes(self, system: str, mentions: list[Mention]) -> dict[Mention, list[Code]]:
        patterns = {mention for mention in mentions if is_pattern(mention, self._known)}
        if patterns and system in (ICD10CM, ICD10):
            patterns.update(m for m in mentions if m.text.endswith(("x", "X")) and not m.name.formal)
        singles = [mention for mention in mentions if mention not in patterns]
        singles = [mention for mention in singles if self._is_sound(mention)]
        if system == ICD9CM:
            for mention in settle_icd9([m for m in singles if not m.name.formal], self._known, self._place):
                self._problems.append((mention.record.row, f"{mention.text!r} has lost its leading zeros"))
        if system == NDC:
            for mention in settle_ndcs([m for m in singles if not m.name.formal], self._known):
                problem = "needs its hyphens or an eleventh digit: no installed release settles it"
                self._problems.append((mention.record.row, f"{mention.text!r} {problem}"))
        codes = {m: [self._members.code(system, m.text, m.description)] for m in singles}
        if patterns or (self._subcodes and system in NESTED_SYSTEMS):
            # A table that says I50.x means all that is below its I27.8 too.
            broad = [m for m in singles if system in NESTED_SYSTEMS and (self._subcodes or not m.name.formal)]
            self._expand(system, [m for m in mentions if m in patterns], broad, codes)
        elif system in (ICD10CM, ICD9CM) and not self._problems:
            self._mention_bare_categories(system, [codes[m][0].code for m in singles if not m.name.formal])
        return codes

    def _is_sound(self, mention: Mention) -> bool:
        if mention.system == ICD10 and _FILLED.fullmatch(mention.text):
            mention.text = mention.text[:3]
        reason = _flaw(mention)
        if reason and not self._is_listed(mention.text, mention.system):
            self._problems.append((mention.record.row, f"{mention.text!r} {reason}"))
            return False
        return True

    def _is_listed(self, text: str, system: str) -> bool:
        """Whether a release has this very code, however odd it looks. A workbook's number never counts."""
        return bool(system) and not isinstance(text, NumberText) and self._known.holds(system, text)

    def _expand(
        self, system: str, patterns: list[Mention], broad: list[Mention], codes: dict[Mention, list[Code]]
    ) -> None:
        try:
            expander = Expander(system, self._known)
        except NotFoundError as error:
            first = (patterns or broad or list(codes))[0]
            raise NotFoundError(
                f"{first.record.place}: {first.text!r} needs a release to expand. {error}"
            ) from None
        displays = self._known.displays(system)

        def below(mention: Mention) -> list[Code]:
            return [Code(system, c, displays[c]) for c in expander.codes(code_patterns.read_span(mention))]

        for mention in patterns:
            try:
                codes[mention] = below(mention)
            except InputError as error:
                self._problems.append((mention.record.row, f"{mention.text!r} {error}"))
        widened, unknown = [], []
        for mention in broad:
            (own,) = codes[mention]
            start = own.code.replace(".", "")
            found = expander.codes(code_patterns.Span(start, start, procedures=is_icd9_procedure(own.code)))
            if more := [Code(system, code, displays[code]) for code in found if code != own.code]:
                widened.append(own.code)
            # A table for the WHO's edition has codes that ICD-10-CM never had.
            foreign = mention.name.family and not found
            if not (found or foreign):
                unknown.append(own.code)
            named = replace(own, display=own.display or displays.get(own.code, ""))
            codes[mention] = [] if foreign else [named, *more]
        if self._problems:
            return
        releases = ", ".join(dict.fromkeys(release.short_version for release in self._known.releases(system)))
        facts = {
            "Taken with their subdivisions": widened,
            "Matching no code": [mention.text for mention in (*patterns, *broad) if not codes[mention]],
            "Kept, though no installed release has them": unknown,
            "Left out of ranges, as the tabular list has them elsewhere": expander.passed_over,
        }
        told = "".join(
            f" {label}: {some(texts, _TERMS_REPORTED)}." for label, texts in facts.items() if texts
        )
        notify(f"{self._place} was expanded against {system_label(system)} {releases}.{told}")

    def _mention_bare_categories(self, system: str, codes: list[str]) -> None:
        # The longest codes have no subdivisions, so a list of those needs no release.
        short = [code for code in codes if len(code) < (8 if system == ICD10CM else 6)]
        above = {code[:length] for code in codes for length in range(len(code))}
        if short and (bare := self._known.unbillable(system, [c for c in short if c not in above])):
            notify(
                f"{self._place}: Claims hold only the subdivisions of {some(bare)}, and the list has none of "
                f"them. To take them, write {bare[0]}* or add --subcodes."
            )

    def _refuse_problems(self) -> None:
        if problems := [f"row {row}: {problem}" for row, problem in sorted(self._problems)]:
            more = f"; and {len(problems) - _ROWS_REPORTED} more" if len(problems) > _ROWS_REPORTED else ""
            raise InputError(
                f"{self._place}, {'; '.join(problems[:_ROWS_REPORTED])}{more}. Correct those rows. If a "
                "spreadsheet changed them, copy them from their source again, into a text column."
            )


def _flaw(mention: Mention) -> str | None:
    text, system = mention.text, mention.system
    if system == ICD10CM and _FILLED.fullmatch(text):
        return f"may be the code {text[:3]} with the NHS's filler, or the pattern {text[:3]}.x"
    if has_shape(text, system) or (mention.name.formal and system in NESTED_SYSTEMS and is_range(text)):
        return ruin(text, system)
    return f"is not a single {system_label(system)} code"


def _stated(record: Record) -> SystemName | None:
    if name := record["system"]:
        try:
            return stated_name(name)
        except InputError as error:
            raise InputError(f"{record.place}: {error}") from None
    if vocabulary := record["vocabulary"]:
        # OMOP has many vocabularies that nothing else has a name for.
        return SystemName(system_named(vocabulary) or omop_system(vocabulary), formal=True)
    return None
