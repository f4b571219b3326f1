"""The terminology code inside a MEDS event code."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from clinvouch.errors import InputError
from clinvouch.terminology.codes import Code
from clinvouch.terminology.systems import (
    ICD9CM,
    ICD10CM,
    ICD10PCS,
    dotted_icd9,
    normalize_code,
    resolve_system,
)

_MIMIC = re.compile(r"(DIAGNOSIS|PROCEDURE)//ICD//(9|10)//(\w+)")


def parse_meds_code(text: str) -> Code | None:
    """`ICD10CM/I50.23`, `LAB//LOINC//718-7//g/dL` or `DIAGNOSIS//ICD//10//I5023`; `None` for a local code."""
    if mimic := _MIMIC.match(text):
        kind, revision, code = mimic.groups()
        if revision == "9":
            return Code(ICD9CM, dotted_icd9(code.upper(), procedure=kind == "PROCEDURE"))
        system = ICD10PCS if kind == "PROCEDURE" else ICD10CM
        return Code(system, normalize_code(system, code))
    # The vocabulary comes first, or after one word for the kind of event.
    parts = re.split(r"//?", text)
    for name, code in pairwise(parts[:3]):
        # Anything with a colon would pass for a URI.
        if ":" not in name and (named := system_named(name)) and re.fullmatch(r"[\w.+-]*\d[\w.+-]*", code):
            return Code(named, normalize_code(named, code))
    return None


def standard_codes(text: str, parent_codes: Iterable[str | None] | None = None) -> set[Code]:
    """Every code that an event counts as: its own, and those that the dataset's metadata maps it to."""
    return {code for name in (text, *(parent_codes or ())) if name and (code := parse_meds_code(name))}


@lru_cache(maxsize=4096)
def system_named(name: str) -> str | None:
    """Like `resolve_system`, for data in which local names are to be expected."""
    try:
        return resolve_system(name)
    except InputError:
        return None
