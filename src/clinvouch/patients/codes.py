"""What can be read from the spelling of a MEDS code."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

BIRTH, DEATH = "MEDS_BIRTH", "MEDS_DEATH"

_VOCABULARY = re.compile(r"([A-Za-z][\w .-]*)/(.+)")
_SUBFAMILY = re.compile(r"[A-Z_]+")
_SEX = re.compile(r"(?:gender|sex)/+(?:(f|female)|m|male)", re.IGNORECASE)
_STATIC = re.compile(
    r"static/.*|((demographics?|patient|person)/+)?"
    r"(gender|sex|race|ethnicity|ancestry|blood_(type|group)|eye_colou?r|meds_birth)(/.*)?",
    re.IGNORECASE | re.DOTALL,
)
_UNIT_LAST = {"LAB", "SUBJECT_FLUID_OUTPUT"}
UNKNOWN = "UNK"
ADMISSIONS = ("HOSPITAL_ADMISSION", "HOSPITAL_ADMISSION//*", "Visit/IP", "Visit/ERIP")
DISCHARGES = ("HOSPITAL_DISCHARGE", "HOSPITAL_DISCHARGE//*")
BILLING_CODES = ("DIAGNOSIS//ICD*", "PROCEDURE//ICD*", "DRG//*", "HCPCS//*", "ICD9*/*", "ICD10*/*")
"""Coders assign these after a stay, whatever time they bear."""

# The same few thousand codes recur in every record.
_remembered = lru_cache(maxsize=1 << 17)


def parts_of(code: str) -> list[str]:
    """`LAB//51222//g/dL` has three parts, `LOINC/718-7` two, and `BMI (kg/m2)` one."""
    if "//" in code:
        return code.split("//")
    return list(match.groups()) if (match := _VOCABULARY.fullmatch(code)) else [code]


@_remembered
def family_of(code: str) -> str:
    """The first part, and a second in capitals if more follows: `LOINC`, `LAB`, `PROCEDURE//ICD`."""
    parts = parts_of(code)
    return "//".join(parts[:2]) if len(parts) > 2 and _SUBFAMILY.fullmatch(parts[1]) else parts[0]


def source_of(code: str) -> str:
    """A name for the codes that share a way of stamping times.

    A family such as `LAB` comes from one table. A vocabulary does not: `SNOMED` holds timed procedures
    beside dated diagnoses, so each of its codes stands alone.
    """
    return family_of(code) if "//" in code else code


@_remembered
def is_static(code: str) -> bool:
    """Whether a fact holds from birth. Any other, such as a diagnosis, may have come after a prediction."""
    return _STATIC.fullmatch(code) is not None


def unit_in(code: str) -> str:
    """The unit that MIMIC-style data spells in the code: `g/dL` in `LAB//51222//g/dL`."""
    parts = parts_of(code)
    return parts[2] if len(parts) == 3 and parts[0] in _UNIT_LAST and parts[2] != UNKNOWN else ""


@_remembered
def sex_of(code: str) -> str | None:
    match = _SEX.fullmatch(code)
    return ("female" if match[1] else "male") if match else None


@cache
def _expression(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(
        "|".join(".*".join(map(re.escape, p.split("*"))) for p in patterns) or "(?!)", re.DOTALL
    )


def matches(code: str, patterns: Sequence[str]) -> bool:
    """Whether the whole code fits a pattern, in which only `*` is special."""
    return _expression(tuple(patterns)).fullmatch(code) is not None
