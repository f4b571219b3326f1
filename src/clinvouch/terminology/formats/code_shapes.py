"""What the look of a code tells: its system, or that a spreadsheet has ruined it."""

import re

from clinvouch.files.workbooks import NumberText
from clinvouch.terminology import systems
from clinvouch.terminology.systems import system_label

ICD10_SHAPE = re.compile(r"[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?", re.IGNORECASE | re.ASCII)


_NUMERIC = (systems.SNOMED, systems.DMD, systems.RXNORM, systems.CVX)
_LEAST_DIGITS = {systems.CPT: 5, systems.ICD10PCS: 7, systems.NDC: 10}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{4}}-\d\d-\d\d( [\d:]+)?|\d\d?[/.]\d\d?[/.](\d\d|\d{{4}})|{_MONTH}[- ]\d+|\d\d?[- ]{_MONTH}",
    re.IGNORECASE,
)


def ruin(code: str, system: str) -> str | None:
    """Why this cell cannot be the code that was meant. `system` is empty if it is not known."""
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+|\d[.,]\d+E\d+", code, re.IGNORECASE):
        return "is in scientific notation"
    # A floating-point number holds 15 digits for certain, and only SNOMED CT and dm+d have longer codes.
    if (
        system in ("", systems.SNOMED, systems.DMD)
        and re.fullmatch(r"\d{16,}", code)
        and not is_snomed_id(code)
    ):
        return "was rounded (its check digit is wrong)"
    if re.fullmatch(r"\d{4,}[.,]0+", code):
        return "was turned into a decimal number"
    if _DATE.fullmatch(code):
        return "was turned into a date"
    if re.fullmatch(r"#(NAME\?|N/A|[A-Z/0]+!)", code):
        return "is a spreadsheet error"
    # CPT's modifiers have two digits.
    if code.isdigit() and 2 < len(code) < _LEAST_DIGITS.get(system, 0):
        return "has lost its leading zeros"
    if system == systems.ICD9CM and (isinstance(code, NumberText) or "," in code):
        return "was stored as a number, which drops zeros at either end"
    if not _could_be(code, system):
        return f"is not a single {system_label(system)} code"
    return None


def _could_be(code: str, system: str) -> bool:
    if system in _NUMERIC:
        return code.isdigit()
    if system in (systems.ICD10CM, systems.ICD10):
        return bool(ICD10_SHAPE.fullmatch(code))
    if system in (systems.LOINC, systems.ICD9CM, systems.ICD10PCS, systems.CPT, systems.HCPCS):
        return bool(re.fullmatch(r"[\w.-]+", code))
    return True


def is_snomed_id(code: str) -> bool:
    """Whether it has the partition digits and the Verhoeff check digit of a concept id."""
    if not re.fullmatch(r"[1-9]\d{2,11}00\d|[1-9]\d{7,14}10\d", code, re.ASCII):
        return False
    product = 0
    for position, digit in enumerate(map(int, reversed(code))):
        for _ in range(position % 8):
            digit = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)[digit]
        # Multiplication in the dihedral group of order ten, where 5 to 9 are the reflections.
        turn = (product - digit if product >= 5 else product + digit) % 5
        product = turn + 5 * ((product >= 5) != (digit >= 5))
    return product == 0


def is_loinc_code(code: str) -> bool:
    """Whether it has LOINC's shape and Luhn check digit."""
    if not re.fullmatch(r"\d{2,6}-\d", code, re.ASCII):
        return False
    digits = map(int, reversed(code.replace("-", "")))
    return sum(sum(divmod(digit * (1 + position % 2), 10)) for position, digit in enumerate(digits)) % 10 == 0
