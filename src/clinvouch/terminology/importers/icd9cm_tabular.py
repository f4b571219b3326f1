"""The CDC's tabular list of ICD-9-CM diagnoses, which is published only as a word-processor file."""

import re
from collections.abc import Iterator, Sequence

from clinvouch.files.sources import File
from clinvouch.terminology.importers import entries
from clinvouch.terminology.importers.entries import Entry

_CATEGORY = r"(?:\d{3}|V\d\d|E\d{3})"
_CODE = re.compile(rf"(?P<code>{_CATEGORY}(?:\.\d{{1,2}})?) *\t\s*(?P<title>.+)")
_HEADING = re.compile(
    rf"(?P<number>\d+\.\s+|SUPPLEMENTARY CLASSIFICATION OF )?(?P<title>[A-Z][^a-z]{{4,}}?)\s*"
    rf"\((?P<first>{_CATEGORY})(?:-(?P<last>{_CATEGORY}))?\)"
)
_INSTRUCTION = re.compile(r"(Use |Code\b|Note\b|The following|Requires |Category |This category|\d\t)")
_FIFTH_DIGITS = re.compile(r"\[[\d, -]+\]")


def read_tabular(file: File) -> list[Entry]:
    from striprtf.striprtf import rtf_to_text

    document = file.read_bytes().decode("windows-1252", "replace")
    if not document.rstrip("\0\r\n ").endswith("}") or document.count("{") > document.count("}"):
        raise entries.cut_short(file, "its text breaks off")
    listed: dict[str, Entry] = {}
    notes: dict[str, list[str]] = {}
    headings: list[Entry] = []
    lines: list[str] = []
    for line in map(str.strip, rtf_to_text(document, errors="replace").splitlines()):
        if heading := _HEADING.fullmatch(line):
            entry = _heading(heading, headings)
        elif (code := _CODE.fullmatch(line)) and code["code"] not in listed:
            entry = _code(code, headings, listed)
        else:
            lines.append(line)
            continue
        listed.setdefault(entry.code, entry)
        lines = notes[entry.code] = []
    for entry in listed.values():
        if "-" not in entry.code:
            entry.synonyms, entry.excludes = _read_notes(notes[entry.code])
    return list(listed.values())


def _heading(match: re.Match[str], headings: list[Entry]) -> Entry:
    first, last = match["first"], match["last"] or match["first"]
    title, kind = " ".join(match["title"].split()).capitalize(), "chapter" if match["number"] else "block"
    headings.append(
        Entry(f"{first}-{last}", title, parent=_enclosing(headings, first, last), kind=kind, billable=False)
    )
    return headings[-1]


def _enclosing(headings: Sequence[Entry], first: str, last: str) -> str:
    """The latest heading whose range holds these categories."""
    for heading in reversed(headings):
        start, end = heading.code.split("-")
        if start <= first and last <= end:
            return heading.code
    return ""


def _code(match: re.Match[str], headings: Sequence[Entry], listed: dict[str, Entry]) -> Entry:
    code, title = match["code"], " ".join(match["title"].split())
    if "." not in code:
        return Entry(code, title, parent=_enclosing(headings, code, code))
    parent = entries.nearest_prefix(code, listed)
    # A subcategory's title is often only what sets it apart: "Of anterolateral wall".
    if parent and not _words(title) & _words(listed[parent].display):
        title = f"{listed[parent].display}: {title}"
    return Entry(code, title, parent=parent)


def _words(title: str) -> set[str]:
    return set(re.findall(r"[a-z]{5,}", title.lower())) - {"other", "unspecified", "specified"}


def _read_notes(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """Inclusion terms come first. Each label or instruction ends the list before it."""
    lists: dict[str, list[str]] = {"Includes": [], "Excludes": [], "": []}
    current = "Includes"
    for line in lines:
        label, _, rest = line.partition(":")
        if label in ("Includes", "Excludes"):
            current, line = label, rest
        elif _INSTRUCTION.match(line):
            current = ""
        if line.strip() and not _FIFTH_DIGITS.fullmatch(line):
            lists[current].append(" ".join(line.split()))
    return list(_unfolded(lists["Includes"])), list(_unfolded(lists["Excludes"]))


def _unfolded(lines: Sequence[str]) -> Iterator[str]:
    """A line that ends in a colon begins each of those under it: "Cardiac:", "dilatation", "hypertrophy"."""
    lead = ""
    for line in lines:
        if re.match(r"[A-Z][a-z]", line):
            lead = ""
        if line.endswith(":"):
            lead = line.removesuffix(":")
        else:
            yield f"{lead} {line}".strip()
