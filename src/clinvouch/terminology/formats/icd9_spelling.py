"""ICD-9-CM as people type it: 4280 is the diagnosis 428.0 or the procedure 42.80, and 38.9 may be 038.9."""

import re
from collections.abc import Iterator, Sequence

from clinvouch.terminology.formats.known_codes import KnownCodes
from clinvouch.terminology.formats.mentions import Mention, some
from clinvouch.terminology.formats.system_names import Kind
from clinvouch.terminology.systems import ICD9CM, dotted_icd9
from clinvouch.workspace import notify


def settle_icd9(mentions: Sequence[Mention], known: KnownCodes, place: str) -> Iterator[Mention]:
    """Give each code its dot where its name, the release or the rest of the list tells where it goes.

    Yields those that have lost their leading zeros.
    """
    kinds = {mention: _kind(mention, known) for mention in mentions}
    present = set(kinds.values()) - {""}
    undotted, doubtful = [], []
    for mention, own in kinds.items():
        kind = own or (next(iter(present)) if len(present) == 1 else "")
        head, dot, _ = mention.text.partition(".")
        if head.isdigit() and len(head) == 2:
            # No claim holds a category of procedures, so 38.9 by itself is more likely the diagnosis 038.9.
            suspect = "diagnosis" in present or known.unbillable(ICD9CM, [mention.text])
            has_twin = suspect and known.holds(ICD9CM, _diagnosis(mention.text))
            if own == "diagnosis" or (not own and (has_twin or not dot)):
                yield mention
            elif not own and "diagnosis" in present:
                doubtful.append(mention.text)
        elif re.fullmatch(r"\d{3,4}", mention.text):
            if kind:
                mention.text = (_procedure if kind == "procedure" else _diagnosis)(mention.text)
            elif len(mention.text) == 4:
                undotted.append(mention.text)
    if undotted:
        notify(
            f"{place}: {some(undotted)} may be diagnoses or procedures, and are left without a dot. "
            'Call their system "ICD-9 diagnosis" or "ICD-9 procedure".'
        )
    if doubtful:
        notify(f"{place}: {some(doubtful)} are read as procedures. As diagnoses they need a leading zero.")


def _kind(mention: Mention, known: KnownCodes) -> Kind:
    """What the mention shows by itself."""
    text = mention.text
    if mention.name.kind:
        return mention.name.kind
    if re.match(r"[VE]|\d{3}\.|\d{5}", text, re.IGNORECASE):
        return "diagnosis"
    readings: dict[Kind, str] = {"diagnosis": _diagnosis(text), "procedure": _procedure(text)}
    held = [kind for kind, code in readings.items() if known.holds(ICD9CM, code)]
    described = [kind for kind in held if known.agrees(ICD9CM, readings[kind], mention.description)]
    return described[0] if len(described) == 1 else held[0] if len(held) == 1 else ""


def _diagnosis(text: str) -> str:
    head, dot, tail = text.partition(".")
    return f"{head.zfill(3)}.{tail}" if dot else dotted_icd9(text.zfill(3), procedure=False)


def _procedure(text: str) -> str:
    return text if "." in text else dotted_icd9(text, procedure=True)
