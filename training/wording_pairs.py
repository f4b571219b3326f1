"""Texts that mean the same, or of which one belongs under the other, from public terminologies."""

import csv
import gzip
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from clinvouch.terminology.release import Release

_NOT_WORDING = re.compile(r"\b(?:NEC|NOS)\b|\[(?:EPC|MoA|PE|CS|Chemical/Ingredient)\]")


@dataclass(frozen=True, slots=True)
class Group:
    """A wording, and the names that it should be near."""

    text: str
    names: tuple[str, ...]


def terminology_groups(icd10cm: Release, folder: Path) -> dict[str, list[Group]]:
    """By source. `folder` holds the open vocabularies. Groups keep the order of their codes."""
    concepts = icd10cm.concepts().to_pylist()
    displays = {concept["code"].replace(".", ""): concept["display"] for concept in concepts}
    index = [
        pair
        for name in ("index_2017", "eindex_2022", "drug_2022", "neoplasm_2022")
        for pair in _alphabetic_index(folder / f"icd10cm_{name}.xml.gz")
    ]
    included = [(concept["code"], synonym) for concept in concepts for synonym in concept["synonyms"]]
    coded = sorted({(re.sub(r"[.-]", "", code), text) for code, text in [*index, *included, *_icd9(folder)]})
    return {
        "terms": _grouped((text, displays[code]) for code, text in coded if code in displays),
        "references": _grouped(_cross_references(folder / "icd10cm_index_2017.xml.gz")),
        "hierarchy": _grouped(_hierarchy(icd10cm, concepts)),
        "drugs": _grouped(_drug_names(folder / "ndctext.zip")),
    }


def _grouped(pairs: Iterable[tuple[str, str]]) -> list[Group]:
    names = defaultdict(dict)
    for text, name in pairs:
        names[" ".join(_NOT_WORDING.sub("", text).split())][name] = None
    return [Group(text, tuple(each)) for text, each in names.items() if text]


def _index_terms(root: etree._Element) -> Iterator[tuple[etree._Element, str]]:
    """Each entry, with its title after those of the entries above it."""
    for term in root.iter("mainTerm", "term"):
        path = [*reversed(list(term.iterancestors("mainTerm", "term"))), term]
        yield term, " ".join(each.findtext("title") or "" for each in path)


def _alphabetic_index(path: Path) -> Iterator[tuple[str, str]]:
    """Codes and their terms. In the drug and neoplasm tables, a column's heading is part of the term."""
    root = etree.fromstring(gzip.decompress(path.read_bytes()))
    headings = {head.get("col"): head.text for head in root.iter("head")}
    for number, (term, text) in enumerate(_index_terms(root)):
        for code in term.iterchildren("code", "manif"):
            yield code.text or "", text
        cells = [cell for cell in term.iterchildren("cell") if (cell.text or "").strip("-")]
        # Two columns of each row say all that six would.
        for cell in [cells[0], cells[number % len(cells)]] if cells else []:
            yield cell.text, f"{text} {headings[cell.get('col')]}"


def _cross_references(path: Path) -> Iterator[tuple[str, str]]:
    for term, text in _index_terms(etree.fromstring(gzip.decompress(path.read_bytes()))):
        if (target := term.findtext("see")) and target != "condition":
            yield text, target


def _icd9(folder: Path) -> Iterator[tuple[str, str]]:
    """ICD-10-CM codes, with the names of the ICD-9-CM codes that map to them."""
    with zipfile.ZipFile(folder / "icd-9-cm-v32-master-descriptions.zip") as archive:
        lines = archive.read("CMS32_DESC_LONG_DX.txt").decode("latin-1").splitlines()
    names = dict(line.split(maxsplit=1) for line in lines)
    with zipfile.ZipFile(folder / "Dxgem_2018.zip") as archive:
        for old, new, _ in map(str.split, archive.read("2018_I9gem.txt").decode().splitlines()):
            if old in names:
                yield new, names[old]


def _hierarchy(release: Release, concepts: list[dict]) -> Iterator[tuple[str, str]]:
    for row, concept in enumerate(concepts):
        if concept["kind"] != "seventh-character":
            for above in release.upward.reach([row])[1:]:
                yield concepts[above]["display"].split(" (")[0], concept["display"]


def _drug_names(path: Path) -> Iterator[tuple[str, str]]:
    """Prescription drugs of one substance, under their brands and their pharmacologic classes."""
    with zipfile.ZipFile(path) as archive, archive.open("product.txt") as file:
        for product in csv.DictReader(
            io.TextIOWrapper(file, "cp1252"), delimiter="\t", quoting=csv.QUOTE_NONE
        ):
            substance = product["SUBSTANCENAME"].lower()
            if substance and ";" not in substance and "PRESCRIPTION" in product["PRODUCTTYPENAME"]:
                classes = re.findall(r"[^,\]][^\]]*\]", product["PHARM_CLASSES"])
                for text in [product["PROPRIETARYNAME"].lower(), *classes]:
                    if text.lower() not in substance:
                        yield text, substance
