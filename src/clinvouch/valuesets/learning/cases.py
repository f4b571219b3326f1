"""A library's sets as test cases: their split, their twins, and their scope without its give-aways."""

import re
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from clinvouch.errors import InputError
from clinvouch.files.json_text import read_json_values
from clinvouch.terminology.codes import CodeSet
from clinvouch.terminology.formats import read_sets
from clinvouch.valuesets.index.arrays import Mask
from clinvouch.valuesets.index.store import Index, open_index
from clinvouch.valuesets.library import Library, latest_versions
from clinvouch.workspace import Workspace

_CODE_LIKE = re.compile(
    r"\b(?:\d+(?:\.\d+){3,}|[A-Z]\d[\dA-Z]\.[\dA-Z]+|(?<!vitamin )[A-Z]\d{2,3}\b"
    r"|\d+-\d\b|[A-Z]?\d{4,}[A-Z]?|\d{3}\.\d+)",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"\w+(?:[.-]\w+)*")


@dataclass(frozen=True, slots=True)
class Case:
    number: int
    """Its row in the index's library."""
    code_set: CodeSet
    split: str
    held_out_publisher: bool
    twins: tuple[int, ...]
    """Sets that would give the answer away: the same title, the same members, or a stated link."""

    @property
    def blind_scope(self) -> str:
        """The scope without OIDs, codes and anything that looks like one."""
        own = {
            code.code for code in self.code_set.codes if re.search(r"\d", code.code) and len(code.code) > 2
        }
        return _CODE_LIKE.sub("", _TOKEN.sub(lambda t: "" if t[0] in own else t[0], self.code_set.scope))


@dataclass(frozen=True)
class Corpus:
    workspace: Workspace
    cases: Sequence[Case]

    @cached_property
    def index(self) -> Index:
        return open_index(self.workspace, [case.code_set for case in self.cases])

    @cached_property
    def bare_index(self) -> Index:
        """The installed releases with no library."""
        return open_index(self.workspace, [])

    def in_splits(self, *splits: str) -> Mask:
        return np.array([case.split in splits for case in self.cases], bool)


def load_corpus(workspace: Workspace, path: Path | None = None) -> Corpus:
    """The sets in a file, or else in the library.

    JSON Lines may state each set's `split`, `held_out_publisher` and `twins`. Otherwise titles decide the
    split, so that it stays the same as the library grows: 70% train, 10% val and 20% test.
    """
    found = read_sets(path, workspace=workspace) if path else Library(workspace).sets()
    sets = sorted(latest_versions(found), key=lambda code_set: code_set.id)
    if not any(code_set.codes for code_set in sets):
        raise InputError("There are no value sets to learn from. Add some with `clinvouch library import`.")
    stated: dict[str, Mapping[str, Any]] = {}
    if path and ".jsonl" in path.suffixes:
        stated = {str(line.get("id")): line | {"codes": None} for _, line in read_json_values(path)}

    numbers = {code_set.id: number for number, code_set in enumerate(sets)}
    keys = [(each.title.casefold(), hash(frozenset(each.codes))) for each in sets]
    sharing: defaultdict[object, set[int]] = defaultdict(set)
    for number, pair in enumerate(keys):
        for key in pair:
            sharing[key].add(number)

    def case(number: int, code_set: CodeSet) -> Case:
        facts, (title, members) = stated.get(code_set.id, {}), keys[number]
        linked = {numbers[other] for other in facts.get("twins", ()) if other in numbers}
        split = (
            facts.get("split") or (["train"] * 7 + ["val", "test", "test"])[zlib.crc32(title.encode()) % 10]
        )
        twins = tuple(sorted((linked | sharing[title] | sharing[members]) - {number}))
        return Case(number, code_set, split, bool(facts.get("held_out_publisher")), twins)

    return Corpus(workspace, [case(*pair) for pair in enumerate(sets)])
