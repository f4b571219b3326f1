"""Sets made from other sets, and the members that sets share."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Literal, NamedTuple, get_args

from clinvouch.errors import InputError
from clinvouch.terminology.codes import Code, CodeSet

Operation = Literal["union", "difference", "overlap"]

_JOINERS = {"union": " or ", "difference": " without ", "overlap": " and "}
_TITLES_NAMED = 4
_ID_LENGTH = 64


class Overlap(NamedTuple):
    first: int
    second: int
    """Positions among the sets."""
    codes: list[Code]


def combine_sets(operation: Operation, sets: Sequence[CodeSet], *, title: str = "") -> CodeSet:
    """The members of any of the sets, of the first and no other, or of all."""
    if operation not in get_args(Operation):
        raise InputError(f"Unknown operation {operation!r}. Choose union, difference or overlap.")
    if len(sets) < (1 if operation == "union" else 2):
        raise InputError(f"The {operation} needs at least two sets. Name another.")
    members: dict[Code, Code] = {}
    for code in (code for code_set in sets for code in code_set.codes):
        if not members.setdefault(code, code).display:
            members[code] = code
    first, *others = (set(code_set.codes) for code_set in sets)
    if operation == "union":
        kept = first.union(*others)
    else:
        kept = first.difference(*others) if operation == "difference" else first.intersection(*others)
    titles = [code_set.title for code_set in sets]
    if len(titles) > _TITLES_NAMED:
        titles = [titles[0], f"{len(titles) - 1:,} other sets"]
    title = title or _JOINERS[operation].join(titles)
    set_id = "-".join(re.findall(r"[^\W_]+", title.casefold()))[:_ID_LENGTH].rstrip("-") or operation
    return CodeSet(id=set_id, title=title, codes=tuple(code for code in members.values() if code in kept))


def find_overlaps(sets: Sequence[CodeSet]) -> list[Overlap]:
    """Each pair of sets that shares a code, the largest overlap first."""
    holders = defaultdict[Code, list[int]](list)
    for position, code_set in enumerate(sets):
        for code in dict.fromkeys(code_set.codes):
            holders[code].append(position)
    shared = defaultdict[tuple[int, int], list[Code]](list)
    for code in sorted(holders):
        for pair in combinations(holders[code], 2):
            shared[pair].append(code)
    overlaps = (Overlap(*pair, codes) for pair, codes in sorted(shared.items()))
    return sorted(overlaps, key=lambda overlap: -len(overlap.codes))
