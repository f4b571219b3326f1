"""RxNorm, from the RRF files of NLM's full or prescribable release."""

import re
from collections.abc import Iterator, Sequence

from clinvouch.errors import InputError
from clinvouch.files.sources import File
from clinvouch.terminology.concepts import REPLACED_BY
from clinvouch.terminology.importers.loading import Layout, Loader, named
from clinvouch.terminology.staging import FRAGMENT, Sql, Staged, sql_properties
from clinvouch.terminology.systems import RXNORM
from clinvouch.workspace import notify


def _layout(columns: str) -> Layout:
    # Every row ends with a bar, and so with one more, empty, cell.
    return Layout("|", columns=(*columns.split(), "end"))


_ATOMS = _layout("rxcui lat ts lui stt sui ispref rxaui saui scui sdui sab tty code str srl suppress cvf")
_RELATIONS = _layout("rxcui1 rxaui1 stype1 rel rxcui2 rxaui2 stype2 rela rui srui sab sl dir rg suppress cvf")
_ATTRIBUTES = _layout("rxcui lui sui rxaui stype code atui satui atn sab atv suppress cvf")
_RETIREMENTS = _layout("cui1 ver_start ver_end cardinality cui2")
_ARCHIVE = _layout(
    "rxaui aui str archived created updated code brand lat last saui vsab rxcui sab tty merged"
)

# These term types are other names for a concept, which has exactly one atom of another type.
_PREFERRED_FIRST = "tty IN ('SY', 'TMSY', 'PSN', 'ET'), suppress <> 'N', str"
_CONCEPTS = f"""
    SELECT * EXCLUDE (ndcs), list_concat({sql_properties(TTY="kind")}, ndcs) AS properties FROM (
        SELECT rxcui AS code,
            first(str ORDER BY {_PREFERRED_FIRST}) AS display,
            first(tty ORDER BY {_PREFERRED_FIRST}) AS kind,
            first(suppress ORDER BY {_PREFERRED_FIRST}) <> 'O' AS active,
            list(str ORDER BY {_PREFERRED_FIRST})[2:] AS synonyms
        FROM atom GROUP BY rxcui
        UNION ALL BY NAME
        SELECT cui1 AS code, false AS active,
            first(str ORDER BY {_PREFERRED_FIRST}) AS display, first(tty ORDER BY {_PREFERRED_FIRST}) AS kind
        FROM retirement LEFT JOIN archived_atom ON cui1 = rxcui
        WHERE cui1 NOT IN (SELECT rxcui FROM atom) GROUP BY cui1)
    LEFT JOIN (
        SELECT rxcui AS code, list({{code: 'NDC', value: atv, type: 'string'}} ORDER BY atv) AS ndcs
        FROM (SELECT DISTINCT rxcui, atv FROM ndc) GROUP BY rxcui) USING (code)"""
# RXNREL is read from right to left: the second concept has the relation to the first.
_LINKS = f"""
    SELECT rxcui2 AS source, rela AS kind, rxcui1 AS target FROM relation WHERE rela IS NOT NULL
    UNION ALL SELECT cui1, '{REPLACED_BY}', cui2 FROM retirement"""


def stage(sql: Sql, files: Sequence[File]) -> Iterator[Staged]:
    found = named(files, r"RXNCONSO.*\.RRF")
    # The full release holds the prescribable one too, in a folder of its own.
    copies = {f"{_folder(file).removesuffix('rrf/')}prescribe/rrf/" for file in found}
    yield from (_stage_release(sql, atoms, files) for atoms in found if _folder(atoms) not in copies)


def _stage_release(sql: Sql, atoms: File, files: Sequence[File]) -> Staged:
    readmes = [file for file in named(files, r"Readme.*") if atoms.name.startswith(_folder(file))]
    # NLM says which release it is only in the names of the download and of its readme.
    names = " ".join([*atoms.name.split("/")[-3:], *(file.basename for file in readmes)]).lower()
    if "weekly" in names:
        raise InputError(
            f"{atoms} is from a weekly update, which holds only that week's new drugs. Import a monthly "
            "release, or run `clinvouch terminology fetch rxnorm`."
        )
    beside = [file for file in files if _folder(file) == _folder(atoms)]
    if not (relations := named(beside, r"RXNREL.*\.RRF")):
        notify(f"There is no RXNREL.RRF beside {atoms}, so these drugs will have no relations.")
    loader = Loader(sql)
    own = "WHERE sab = 'RXNORM'"
    loader.load("atom", [atoms], _ATOMS, "rxcui sab tty str suppress", select=own)
    loader.load("relation", relations, _RELATIONS, "rxcui1 rxcui2 rela sab", select=own)
    # Other sources' NDCs are as printed, and RxNorm's own have all eleven digits.
    ndcs = f"{own} AND atn = 'NDC'"
    loader.load("ndc", named(beside, r"RXNSAT.*\.RRF"), _ATTRIBUTES, "rxcui atn sab atv", select=ndcs)
    loader.load("retirement", named(beside, r"RXNCUI\.RRF"), _RETIREMENTS, "cui1 cui2")
    archive = named(beside, r"RXNATOMARCHIVE\.RRF")
    loader.load(
        "archived_atom", archive, _ARCHIVE, "rxcui sab tty str", select=f"SELECT *, 'O' AS suppress {own}"
    )
    version = _version([atoms]) or _version(readmes or named(files, r"Readme.*"))
    prescribable = "prescribe" in names and not archive
    return Staged(
        system=RXNORM,
        version=version,
        date=f"{version[4:]}-{version[:2]}-{version[2:4]}" if version else "",
        digest=loader.digest,
        concepts=_CONCEPTS,
        relations=_LINKS,
        header=FRAGMENT if prescribable else {},
    )


def _folder(file: File) -> str:
    return file.name.replace("\\", "/").rpartition("/")[0] + "/"


def _version(files: Sequence[File]) -> str:
    """MMDDYYYY, which NLM puts in the names of the download and of its readme."""
    dates = re.findall(r"_([01]\d[0-3]\d20\d\d)\b", " ".join(file.name for file in files))
    return str(dates[-1]) if dates else ""
