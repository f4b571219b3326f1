"""What an appendix says, as tables that the workbook and the page both show."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from clinvouch import __version__
from clinvouch.errors import InputError
from clinvouch.terminology.codes import Code, CodeSet
from clinvouch.terminology.combining import find_overlaps
from clinvouch.terminology.drug_products import printed_ndc
from clinvouch.terminology.formats.claim_codes import claim_code
from clinvouch.terminology.formats.mentions import some
from clinvouch.terminology.holdings import Holding, find_holdings
from clinvouch.terminology.periods import code_dates
from clinvouch.terminology.release import NDC_DIRECTORY, Release
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import ICD9CM, NDC, is_icd9_procedure, system_label
from clinvouch.valuesets.study import StudyList
from clinvouch.valuesets.usage import Usage
from clinvouch.workspace import Workspace, track

MOST_LISTS = 1000
_SHARED_SHOWN = 50

Cell = str | int | None


@dataclass(frozen=True, slots=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def without_empty_columns(self) -> "Grid":
        kept = [at for at in range(len(self.header)) if any(row[at] not in (None, "") for row in self.rows)]
        if not self.rows:
            return self
        return Grid([self.header[at] for at in kept], [[row[at] for at in kept] for row in self.rows])


@dataclass(frozen=True, slots=True)
class Section:
    code_set: CodeSet
    facts: dict[str, str]
    members: Grid


@dataclass(frozen=True, slots=True)
class Appendix:
    title: str
    made: str
    contents: Grid
    """One row for each section, in order."""
    overlaps: Grid
    sections: list[Section]


def build_appendix(
    lists: Sequence[StudyList],
    *,
    title: str = "Code lists",
    usage: Usage | None = None,
    workspace: Workspace | None = None,
) -> Appendix:
    """Every list with its version, releases and reviewers, and the codes that lists share."""
    if len(lists) > MOST_LISTS:
        raise InputError(f"That is {len(lists):,} lists; an appendix holds {MOST_LISTS:,}. Name fewer.")
    terminologies = Terminologies(workspace)
    terminologies.install_bundled()
    releases = terminologies.releases()
    sections = [_section(each, releases, usage) for each in track(lists, "Checking lists")]
    shown = ("Version", "Status", "Reviewers", "Releases", "Systems")
    contents = [
        [
            number,
            section.code_set.title,
            len(section.code_set.codes),
            *(section.facts.get(name, "") for name in shown),
            sum(map(usage.own_count, section.code_set.codes)) if usage else None,
        ]
        for number, section in enumerate(sections, 1)
    ]
    return Appendix(
        title,
        f"Made with Clinvouch {__version__} on {date.today().isoformat()}.",
        Grid(("No.", "List", "Members", *shown, "Records"), contents).without_empty_columns(),
        _overlaps([each.code_set for each in lists]),
        sections,
    )


def _section(listed: StudyList, releases: Sequence[Release], usage: Usage | None) -> Section:
    code_set, signed = listed.code_set, listed.signed
    codes = sorted(code_set.codes, key=lambda code: (_system_name(code), code.code))
    found = find_holdings(codes, releases)
    if signed:
        status = f"Signed by {signed.reviewer} on {signed.time[:10]}"
        named = [f"{system_label(system)} {name}" for system, name in signed.releases.items()]
    else:
        status = f"Unsigned draft, {listed.pending:,} to review" if listed.source == "review" else "Unsigned"
        named = list(dict.fromkeys(str(holding.release) for holding in found.values()))
    facts = {
        "Version": code_set.version,
        "Status": status,
        "Reviewers": ", ".join(dict.fromkeys([*listed.reviewers, *([signed.reviewer] if signed else [])])),
        "Note": signed.note if signed else "",
        "Source": listed.source,
        "Releases": "; ".join(named),
        "Systems": "; ".join(
            f"{name}: {count:,}" for name, count in Counter(map(_system_name, codes)).items()
        ),
    }
    members = _members(codes, found, releases, usage)
    return Section(code_set, {name: fact for name, fact in facts.items() if fact}, members)


def _members(
    codes: Sequence[Code], found: Mapping[Code, Holding], releases: Sequence[Release], usage: Usage | None
) -> Grid:
    # A date that rests on years that are not installed is not fit to publish.
    dates = {code: valid for code, valid in code_dates(codes, releases).items() if valid.is_exact}
    directory = next((release for release in reversed(releases) if release.edition == NDC_DIRECTORY), None)
    rows: list[list[Cell]] = []
    for code in codes:
        holding, valid = found.get(code), dates.get(code)
        printed = printed_ndc(code.code, directory) if code.system == NDC else None
        rows.append(
            [
                *(_system_name(code), code.code, claim_code(code).code, printed),
                code.display or (holding.display if holding else ""),
                holding.standing if holding else "not in an installed release",
                *((valid.valid_from, valid.valid_to) if valid else (None, None)),
                usage.count(code) if usage else None,
            ]
        )
    header = ("System", "Code", "In claims", "As printed", "Display", "Standing", "From", "Until", "Records")
    return Grid(header, rows).without_empty_columns()


def _system_name(code: Code) -> str:
    procedure = code.system == ICD9CM and is_icd9_procedure(code.code)
    return f"{system_label(code.system)} procedure" if procedure else system_label(code.system)


def _overlaps(sets: Sequence[CodeSet]) -> Grid:
    rows: list[list[Cell]] = []
    for first, second, codes in find_overlaps(sets):
        names = [f"{position + 1}. {sets[position].title}" for position in (first, second)]
        shares = [f"{len(codes) / len(sets[position].codes):.1%}" for position in (first, second)]
        rows.append([*names, len(codes), *shares, some([code.code for code in codes], _SHARED_SHOWN)])
    return Grid(("First list", "Second list", "In both", "Of the first", "Of the second", "Shared"), rows)
