"""CMS's General Equivalence Mappings between ICD-9-CM and ICD-10-CM or ICD-10-PCS.

Each direction was made on its own, and is not the other one reversed. Both go into one supplement, whose
codes start with `9:` or `10:`, since a code such as V45.1 or E880.0 can be of either system.
"""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa

from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.terminology.importers import entries
from clinvouch.terminology.importers.loading import named
from clinvouch.terminology.staging import SUPPLEMENT, Sql, Staged
from clinvouch.terminology.systems import DIAGNOSIS_GEMS, ICD10CM, PROCEDURE_GEMS, dotted_icd9, normalize_code

_LINE = re.compile(
    r"(?P<source>\w{3,7}) +(?P<target>\w{3,7}) +(?P<approximate>[01])(?P<none>[01])(?P<part>[01])\d\d"
)
_FILES = {
    DIAGNOSIS_GEMS: (r".*I9gem\.txt", r".*I10gem\.txt"),
    PROCEDURE_GEMS: (r"gem_i9pcs\.txt", r"gem_pcsi9\.txt"),
}
_LAST_YEAR = "2018"


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    for system, patterns in _FILES.items():
        forward, backward = (named(files, pattern) for pattern in patterns)
        if not forward and not backward:
            continue
        if len(forward) != 1 or len(backward) != 1:
            raise InputError("The GEMs are one file for each direction. Import one zip that holds both.")
        procedures = system == PROCEDURE_GEMS
        links = [*_read(forward[0], "9", "10", procedures), *_read(backward[0], "10", "9", procedures)]
        columns = dict(zip(("source", "kind", "target"), zip(*links, strict=True), strict=True))
        sql.register("gem", pa.table(columns))
        year = (re.findall(r"20\d\d", forward[0].name) or [_LAST_YEAR])[-1]
        yield Staged(
            system=system,
            version=year,
            date=f"{int(year) - 1}-10-01",
            digest=entries.digest(*forward, *backward),
            concepts="SELECT source AS code FROM gem UNION SELECT target FROM gem",
            relations="FROM gem",
            header=SUPPLEMENT,
        )


def _read(file: File, source: str, target: str, procedures: bool) -> list[tuple[str, str, str]]:
    def spelled(revision: str, code: str) -> str:
        if revision == "9":
            return f"9:{dotted_icd9(code, procedure=procedures)}"
        return f"10:{code if procedures else normalize_code(ICD10CM, code)}"

    lines = list(entries.matches(file, _LINE))
    if not lines or lines[-1]["source"] < "99":
        raise entries.cut_short(file, "it ends before the last chapter")
    return [
        (spelled(source, line["source"]), _kind(line), spelled(target, line["target"]))
        for line in lines
        if line["none"] == "0"
    ]


def _kind(line: re.Match[str]) -> str:
    """A `part` is one of several codes that together say what the source says."""
    return "part" if line["part"] == "1" else "approximate" if line["approximate"] == "1" else "exact"
