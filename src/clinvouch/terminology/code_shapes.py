"""What the look of a code tells: its system, or that a spreadsheet has ruined it."""

import re

from clinvouch.files.workbooks import NumberText
from clinvouch.terminology import systems
from clinvouch.terminology.systems import system_label

_ICD10 = r"[A-Z](\d[0-9A-Z]|[A-Z]\d)(\.?[0-9A-Z]{0,4})?"
_SHAPES = {
    system: re.compile(shape, re.IGNORECASE | re.ASCII)
    for system, shape in {
        systems.ICD10CM: _ICD10,
        systems.ICD10: _ICD10,
        systems.ICD9CM: r"(\d{2,3}|V\d\d)(\.?\d\d?)?|E\d{3}(\.?\d)?",
        systems.ICD10PCS: r"[0-9A-Z]{1,7}",
        systems.SNOMED: r"\d+",
        systems.DMD: r"\d+",
        systems.RXNORM: r"\d+",
        systems.CVX: r"\d+",
        systems.NDC: r"[\d*-]+",
        systems.LOINC: r"[\w.-]+",
        systems.CPT: r"[\w.-]+",
        systems.HCPCS: r"[\w.-]+",
        systems.ATC: r"[A-Z](\d\d([A-Z]([A-Z](\d\d)?)?)?)?",
        systems.CTV3: r"[0-9A-Z.]{5}",
        systems.READ2: r"[0-9A-Z.]{5}(\w\w)?",
    }.items()
}
_READ = (systems.CTV3, systems.READ2)
_LEAST_DIGITS = {systems.CPT: 5, systems.ICD10PCS: 7, systems.NDC: 10}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{4}}-\d\d-\d\d( [\d:]+)?|\d\d?[/.]\d\d?[/.](\d\d|\d{{4}})|{_MONTH}[- ]\d+|\d\d?[- ]{_MONTH}",
    re.IGNORECASE,
)


def ruin(code: str, system: str) -> str | None:
    """Why this cell cannot be the code that was meant. `system` is empty if it is not known."""
    if system in _READ and has_shape(code, system):
        return None
    if system in _READ and len(code) < 5 and code.replace(".", "").isalnum():
        return f"has lost dots or zeros: {system_label(system)} codes have five characters"
    # No spreadsheet takes a cell such as I50 for a number or a date.
    if code[:1].isalpha() and code[1:2].isdigit():
        return None
    if code.isdigit():
        # A floating-point number holds 15 digits for certain, and only SNOMED CT and dm+d have longer codes.
        if system in ("", systems.SNOMED, systems.DMD) and len(code) > 15 and not is_snomed_id(code):
            return "was rounded (its check digit is wrong)"
        # CPT's modifiers have two digits.
        if 2 < len(code) < _LEAST_DIGITS.get(system, 0):
            return "has lost its leading zeros"
    elif reason := _ruined_text(code, system):
        return reason
    if system == systems.ICD9CM and (isinstance(code, NumberText) or re.fullmatch(r"\d+,\d\d?", code)):
        return "was stored as a number, which drops zeros at either end"
    if system == systems.ICD9CM and re.fullmatch(r"\d(\.\d\d?)?", code):
        return "has lost its leading zeros"
    return None


def _ruined_text(code: str, system: str) -> str | None:
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+|\d[.,]\d+E\d+", code, re.IGNORECASE):
        return "is in scientific notation"
    if re.fullmatch(r"\d{4,}[.,]0+", code):
        return "was turned into a decimal number"
    if _DATE.fullmatch(code):
        return "was turned into a date"
    if re.fullmatch(r"#(NAME\?|N/A|[A-Z/0]+!)", code):
        return "is a spreadsheet error"
    # In ICD-9-CM, 410,412 is two codes.
    if is_shaped(system) and system != systems.ICD9CM and re.fullmatch(r"\d{1,3}([, ])\d{3}(\1\d{3})*", code):
        return "was written as a number, in groups of three digits"
    return None


def has_shape(code: str, system: str) -> bool:
    """Whether it could be one code of the system. Any text could, if the system's shape is not known."""
    return system not in _SHAPES or bool(_SHAPES[system].fullmatch(code))


def is_shaped(system: str) -> bool:
    """Whether its codes are known to hold no spaces or commas, so that a cell can list several."""
    return system in _SHAPES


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
