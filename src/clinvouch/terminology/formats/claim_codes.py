"""Codes as claims hold them: without dots, and so with a type that tells 428.0 from 42.80."""

from typing import NamedTuple

from clinvouch.files.tables import header_key
from clinvouch.terminology.codes import Code
from clinvouch.terminology.systems import (
    ICD9CM,
    ICD10,
    ICD10CM,
    NDC,
    is_icd9_procedure,
    normalize_code,
    system_label,
)


class ClaimCode(NamedTuple):
    type: str
    """ICD9DX, ICD9PX, or the system's label in capitals alone: ICD10CM, ICD10PCS, HCPCS, NDC."""
    code: str


def claim_code(code: Code) -> ClaimCode:
    if code.system == ICD9CM:
        return ClaimCode("ICD9PX" if is_icd9_procedure(code.code) else "ICD9DX", code.code.replace(".", ""))
    label = system_label(code.system)
    kind = label if ":" in label else header_key(label).upper()
    if code.system in (ICD10CM, ICD10):
        return ClaimCode(kind, code.code.replace(".", ""))
    return ClaimCode(kind, normalize_code(NDC, code.code) if code.system == NDC else code.code)
