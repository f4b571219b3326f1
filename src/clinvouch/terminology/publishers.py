"""Where the open vocabularies are published, and what to tell someone who lacks one or has an old one."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass

from clinvouch.errors import InputError
from clinvouch.terminology.release import Release
from clinvouch.terminology.systems import CVX, HCPCS, ICD9CM, ICD10CM, ICD10PCS, NDC, RXNORM

FIRST_ICD10_YEAR = 2016
"""The first fiscal year of ICD-10-CM and ICD-10-PCS, which began on 1 October 2015."""

FETCH_NAMES = {
    ICD10CM: "icd10cm",
    ICD10PCS: "icd10pcs",
    ICD9CM: "icd9cm",
    HCPCS: "hcpcs",
    CVX: "cvx",
    RXNORM: "rxnorm",
    NDC: "ndc",
}

_CDC = "https://ftp.cdc.gov/pub/Health_Statistics/NCHS/Publications"
_CMS = "https://www.cms.gov"
_CMS_FILES, _CMS_ARCHIVE = f"{_CMS}/files/zip", f"{_CMS}/medicare/coding/icd10/downloads"
_ICD10_PAGE = f"{_CMS}/medicare/coding-billing/icd-10-codes"
_ICD9_PAGE = f"{_ICD10_PAGE}/icd-9-cm-diagnosis-procedure-codes-abbreviated-and-full-code-titles"
_CM_TITLES, _PCS_TITLES = (
    "code-descriptions-tabular-order",
    "icd-10-pcs-order-file-long-and-abbreviated-titles",
)

# Until 2025, CMS named each year's files in its own way.
_CM_YEARS = {
    2016: f"{_CMS_ARCHIVE}/2016-code-descriptions-in-tabular-order.zip",
    2017: f"{_CMS_ARCHIVE}/2017-icd10-code-descriptions.zip",
    2018: f"{_CMS_ARCHIVE}/2018-icd-10-code-descriptions.zip",
    2019: f"{_CMS_ARCHIVE}/2019-icd-10-cm-code-descriptions.zip",
    2020: f"{_CMS_ARCHIVE}/2020-icd-10-cm-codes.zip",
    2021: f"{_CMS_FILES}/2021-{_CM_TITLES}-updated-12162020.zip",
    2022: f"{_CMS_FILES}/2022-{_CM_TITLES}-updated-02012022.zip",
    2023: f"{_CMS_FILES}/2023-{_CM_TITLES}-updated-01/11/2023.zip",
    2024: f"{_CMS_FILES}/2024-{_CM_TITLES}-updated-02/01/2024.zip",
}
_PCS_YEARS = {
    2016: f"{_CMS_ARCHIVE}/2016-pcs-long-abbrev-titles.zip",
    2017: f"{_CMS_ARCHIVE}/2017-pcs-long-abbrev-titles.zip",
    2018: f"{_CMS_ARCHIVE}/2018-icd-10-pcs-order-file.zip",
    2019: f"{_CMS_ARCHIVE}/2019-icd-10-pcs-order-file.zip",
    2020: f"{_CMS_ARCHIVE}/2020-icd-10-pcs-order.zip",
    2021: f"{_CMS_FILES}/2021-{_PCS_TITLES}-updated-december-1-2020.zip",
    2022: f"{_CMS_FILES}/2022-{_PCS_TITLES}-updated-december-1-2021.zip",
    2023: f"{_CMS_FILES}/2023-{_PCS_TITLES}-updated-01/11/2023.zip",
    2024: f"{_CMS_FILES}/2024-{_PCS_TITLES}-updated-12/19/2023.zip",
}


@dataclass(frozen=True, slots=True)
class Edition:
    filename: str
    """What the file is saved as, and so the source of its releases."""
    addresses: tuple[str, ...]
    """Spellings of its address, since publishers change them from year to year."""


@dataclass(frozen=True, slots=True)
class Download:
    label: str
    page: str
    """Where a person finds it."""
    editions: tuple[Edition, ...]
    """Newest first. The first that is published is taken."""
    is_fixed: bool = True
    """False where the publisher replaces the file behind one address."""


def downloads(names: Iterable[str], today: datetime.date) -> list[Download]:
    """The files behind these names, or behind all of them if none is given."""
    known = _downloads_by_name(today)
    wanted = [
        name.lower().replace("icd-", "icd").replace("-cm", "cm").replace("-pcs", "pcs") for name in names
    ]
    if unknown := [name for name in wanted if name not in (*known, "all")]:
        raise InputError(
            f"{unknown[0]!r} cannot be fetched. Choose from {', '.join(known)}. Vocabularies that need a "
            "licence, such as SNOMED CT and LOINC, are installed with `clinvouch terminology import PATH`."
        )
    chosen = known if not wanted or "all" in wanted else dict.fromkeys(wanted)
    return [download for name in chosen for download in known[name]]


def fiscal_year(day: datetime.date) -> int:
    """Fiscal year 2027 runs from 1 October 2026."""
    return day.year + (day.month >= 10)


def how_to_install(system: str, *, earlier_year: bool = False) -> str:
    """The next step for someone who lacks a system, or an earlier year of it, as a sentence."""
    if earlier_year and system in (ICD10CM, ICD10PCS):
        return f"Run `clinvouch terminology fetch {FETCH_NAMES[system]}-years`."
    if not earlier_year and (name := FETCH_NAMES.get(system)):
        return f"Run `clinvouch terminology fetch {name}`."
    return "Download it and run `clinvouch terminology import PATH`."


def age_notice(release: Release, day: datetime.date) -> str:
    """What to say of a release that is too old for codes in use on `day`. Nothing if it is recent enough."""
    if release.system not in FETCH_NAMES or release.system == ICD9CM or len(release.date) < 10:
        return ""
    start = datetime.date.fromisoformat(release.date)
    if release.system in (ICD10CM, ICD10PCS):
        if fiscal_year(start) >= fiscal_year(day):
            return ""
        cause = f"{release} expired on 30 September {fiscal_year(start)}, and lacks the codes added since."
    elif (day - start).days > 365:
        cause = f"{release} dates from {start:%B %Y}, and lacks the codes added since."
    else:
        return ""
    return f"{cause} {how_to_install(release.system)}"


def _downloads_by_name(today: datetime.date) -> dict[str, list[Download]]:
    year = fiscal_year(today)
    has_april = today >= datetime.date(year, 4, 1)
    earlier = range(FIRST_ICD10_YEAR, year)
    tabular = [*([_april_tabular(year)] if has_april else []), _tabular(year)]
    pcs = [*([_order_file("pcs", year, "april-1-")] if has_april else []), _order_file("pcs", year)]
    return {
        "icd10cm": [
            Download(
                "ICD-10-CM",
                "https://www.cdc.gov/nchs/icd/icd-10-cm/files.html",
                (*tabular, _order_file("cm", year)),
            )
        ],
        "icd10cm-years": [Download(f"ICD-10-CM {n}", _ICD10_PAGE, (_order_file("cm", n),)) for n in earlier],
        "icd10pcs": [Download("ICD-10-PCS", _ICD10_PAGE, tuple(pcs))],
        "icd10pcs-years": [
            Download(f"ICD-10-PCS {n}", _ICD10_PAGE, (_order_file("pcs", n),)) for n in earlier
        ],
        "icd9cm": [
            _at("ICD-9-CM's tabular list", f"{_CDC}/ICD9-CM/2011/", f"{_CDC}/ICD9-CM/2011/Dtab12.zip"),
            _at(
                "ICD-9-CM",
                _ICD9_PAGE,
                f"{_CMS}/medicare/coding/icd9providerdiagnosticcodes/downloads/"
                "icd-9-cm-v32-master-descriptions.zip",
            ),
        ],
        "gems": [
            _at(label, _ICD10_PAGE, f"{_CMS_ARCHIVE}/2018-icd-10-{part}-general-equivalence-mappings.zip")
            for label, part in (("The diagnosis GEMs", "cm"), ("The procedure GEMs", "pcs"))
        ],
        "hcpcs": [
            Download(
                "HCPCS",
                f"{_CMS}/medicare/coding-billing/healthcare-common-procedure-system/quarterly-update",
                tuple(_hcpcs(today, quarters_ago) for quarters_ago in range(3)),
            )
        ],
        "cvx": [
            _at(
                "CVX",
                "https://www2a.cdc.gov/vaccines/iis/iisstandards/vaccines.asp?rpt=cvx",
                "https://www2a.cdc.gov/vaccines/iis/iisstandards/downloads/cvx.txt",
                is_fixed=False,
            )
        ],
        "rxnorm": [
            _at(
                "RxNorm",
                "https://www.nlm.nih.gov/research/umls/rxnorm/docs/rxnormfiles.html",
                "https://download.nlm.nih.gov/rxnorm/RxNorm_full_prescribe_current.zip",
                is_fixed=False,
            )
        ],
        "ndc": [
            _at(
                "The NDC Directory",
                "https://www.fda.gov/drugs/drug-approvals-and-databases/national-drug-code-directory",
                "https://www.accessdata.fda.gov/cder/ndctext.zip",
                is_fixed=False,
            )
        ],
    }


def _at(label: str, page: str, address: str, *, is_fixed: bool = True) -> Download:
    return Download(label, page, (Edition(address.rpartition("/")[2], (address,)),), is_fixed)


def _tabular(year: int) -> Edition:
    names = ("table-and-index", "table%20and%20index", "table-index")
    addresses = tuple(f"{_CDC}/ICD10CM/{year}/icd10cm-{name}-{year}.zip" for name in names)
    return Edition(f"icd10cm-table-and-index-{year}.zip", addresses)


def _april_tabular(year: int) -> Edition:
    name = f"icd10cm-table-index-April-{year}.zip"
    return Edition(name, (f"{_CDC}/ICD10CM/{year}-Update/{name}",))


def _order_file(part: str, year: int, update: str = "") -> Edition:
    irregular, titles = (_CM_YEARS, _CM_TITLES) if part == "cm" else (_PCS_YEARS, _PCS_TITLES)
    spellings = dict.fromkeys([titles, titles.replace("and-", "")])
    regular = tuple(f"{_CMS_FILES}/{update}{year}-{spelling}.zip" for spelling in spellings)
    return Edition(
        f"icd10{part}-order-{update}{year}.zip", (irregular[year],) if year in irregular else regular
    )


def _hcpcs(today: datetime.date, quarters_ago: int) -> Edition:
    year, quarter = divmod(4 * today.year + (today.month - 1) // 3 - quarters_ago, 4)
    name = f"{('january', 'april', 'july', 'october')[quarter]}-{year}-alpha-numeric-hcpcs-file"
    return Edition(f"{name}.zip", (f"{_CMS_FILES}/{name}.zip", f"{_CMS_FILES}/{name}s.zip"))
