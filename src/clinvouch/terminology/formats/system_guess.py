"""The system of codes for which a list names none: a guess, checked against the installed releases."""

import re
from collections.abc import Sequence
from typing import NoReturn

from clinvouch.errors import InputError
from clinvouch.files.tables import Table, header_key
from clinvouch.terminology.code_shapes import has_shape, is_loinc_code, is_snomed_id
from clinvouch.terminology.formats.known_codes import KnownCodes
from clinvouch.terminology.formats.mentions import Mention, some
from clinvouch.terminology.systems import (
    CPT,
    HCPCS,
    ICD9CM,
    ICD10,
    ICD10CM,
    ICD10PCS,
    LOINC,
    SNOMED,
    system_label,
)
from clinvouch.workspace import notify

_SAMPLE = 200
"""The descriptions that are compared with a release's."""
_ENOUGH_TO_RULE_OUT_CHANCE = 5
_IN_FAMILY = {"ICD": (ICD9CM, ICD10PCS), "ICD-10": (ICD10PCS,)}
"""What else a name can cover, besides ICD-10's diagnoses."""
_READ_OR_HCPCS = re.compile(r"[A-HJ-NP-Z]\d{4}")
_WHO_CODE = re.compile(r"[A-Z]\d\d(\.?\d)?")
_WHO_FIFTH_CHARACTER = re.compile(r"[MSTV-Y]\d\d\.?\d\d|(I70|J96|U\d\d)\.?\d\d")


def guess_systems(table: Table, mentions: Sequence[Mention], known: KnownCodes) -> None:
    """Fill in each missing system, and say so. Where the evidence is weak, raise an error that asks."""
    _check_stated_icd10(table, [m for m in mentions if m.system == ICD10 and m.name.family], known)
    for mention in mentions:
        if mention.name.family == "CPT or HCPCS":
            mention.system = HCPCS if mention.text[0].isalpha() else CPT
    unknown = [mention for mention in mentions if not mention.system]
    if not unknown:
        return
    if lettered := [mention.stem for mention in unknown if mention.text[0].isalpha()]:
        known.look_up(ICD10CM, lettered)
    icd10, others = [], []
    for mention in unknown:
        if is_snomed_id(mention.text):
            mention.system = SNOMED
        elif is_loinc_code(mention.text):
            mention.system = LOINC
        elif _looks_like_icd10(mention, known):
            icd10.append(mention)
        else:
            others.append(mention)
    twofold = [mention for mention in icd10 if has_shape(mention.stem, ICD9CM)]
    if words := [mention for mention in others if not re.search(r"\d", mention.text)]:
        _ask(words[0], "Remove the row if it holds no code. ")
    stray = len(others) == 1 and len(icd10) - len(twofold) > 1
    if others:
        _assign(others, _installed_system(others, known, stray=stray) or _ask(others[0]))
    if twofold and (len(twofold) == len(icd10) or (others and others[0].system == ICD9CM)):
        _settle_twofold(twofold, known, beside_icd9=bool(others) and len(twofold) == len(icd10))
    remark = _settle_icd10(table, [mention for mention in icd10 if not mention.system], known)
    labels = " and ".join(dict.fromkeys(system_label(mention.system) for mention in unknown))
    unnamed = "no edition of ICD" if unknown[0].name.family else "no code system"
    notify(f"{table.sheet.place} names {unnamed}, and was read as {labels}.{remark} --system names another.")


def _looks_like_icd10(mention: Mention, known: KnownCodes) -> bool:
    # HCPCS codes, and ICD-9-CM's V and E codes, have the shape of ICD-10 too.
    doubtful = _READ_OR_HCPCS.fullmatch(mention.stem) or has_shape(mention.stem, ICD9CM)
    if doubtful and mention.name.family != "ICD-10":
        return known.holds(ICD10CM, mention.stem)
    return has_shape(mention.stem, ICD10CM)


def _installed_system(mentions: Sequence[Mention], known: KnownCodes, *, stray: bool) -> str | None:
    """The one system that holds nearly all of them.

    Bare numbers need their descriptions to agree too. So does a stray code: 150.9 may be a slip for I50.9.
    """
    weak = stray or all(mention.text.isdigit() for mention in mentions)
    sample = mentions[:_SAMPLE]
    fitting = []
    for system in _IN_FAMILY.get(mentions[0].name.family) or known.systems():
        held = sum(known.holds(system, m.text) or known.holds(system, m.stem) for m in sample)
        agreed = _agreement(sample, system, known)
        if held >= 0.8 * len(sample) and (agreed or (agreed is None and not weak)):
            fitting.append(system)
    return fitting[0] if len(fitting) == 1 else None


def _agreement(mentions: Sequence[Mention], system: str, known: KnownCodes) -> bool | None:
    """Whether the descriptions are of these codes. People reword them, so one in three will do."""
    answers = [known.agrees(system, mention.stem, mention.description) for mention in mentions[:_SAMPLE]]
    told = [answer for answer in answers if answer is not None]
    return 3 * sum(told) >= len(told) if told else None


def _settle_twofold(mentions: Sequence[Mention], known: KnownCodes, *, beside_icd9: bool) -> None:
    """V22.0 is a pregnancy in ICD-9-CM, and a motorcycle accident in ICD-10-CM."""
    if mentions[0].name.family == "ICD-10":
        return
    as_icd9, as_icd10 = (_agreement(mentions, system, known) for system in (ICD9CM, ICD10CM))
    if as_icd10 and not as_icd9:
        return
    if not as_icd10 and (as_icd9 or (beside_icd9 and as_icd9 is None)):
        _assign(mentions, ICD9CM)
    else:
        _ask(mentions[0], "It may be ICD-9-CM or ICD-10-CM. ")


def _settle_icd10(table: Table, mentions: Sequence[Mention], known: KnownCodes) -> str:
    """ICD-10-CM or the WHO's edition, with anything that the user should know about the choice."""
    if not mentions:
        return ""
    lacking = [mention for mention in mentions if not known.holds(ICD10CM, mention.stem)]
    fits_who = all(
        _WHO_CODE.fullmatch(mention.text.upper()) or _is_filled(mention, known) for mention in mentions
    )
    # OpenCodelists is British: its ICD-10 is the WHO's, in four characters at most and without dots.
    british = fits_who and [header_key(title) for title in table.titles[:2]] == ["code", "term"]
    british = british and not any("." in mention.text for mention in mentions)
    # One stray code is more likely a slip than a sign of another system.
    foreign = 2 * len(lacking) >= len(mentions) or (len(lacking) > 1 and 10 * len(lacking) >= len(mentions))
    if not all(mention.name.family for mention in mentions):
        doubtful = 2 * len(lacking) > len(mentions) or (foreign and fits_who)
        if doubtful and not british and not (fits_who and mentions[0].name.kind == "diagnosis"):
            _ask(lacking[0], "It looks like ICD-10, and ICD-10-CM lacks it. ")
        _refuse_look_alikes(mentions, known)
    is_who = british or (fits_who and (foreign or any(_is_filled(mention, known) for mention in mentions)))
    _assign(mentions, ICD10 if is_who else ICD10CM)
    return f" ICD-10-CM lacks {some([mention.text for mention in lacking])}." if lacking else ""


def _is_filled(mention: Mention, known: KnownCodes) -> bool:
    """The NHS pads a category that has no subdivisions, as in I10X."""
    return bool(re.fullmatch(r"[A-Z]\d\dX", mention.text)) and not known.holds(ICD10CM, mention.text)


def _refuse_look_alikes(mentions: Sequence[Mention], known: KnownCodes) -> None:
    """Read and OPCS-4 codes look like ICD-10, and many of them are also codes of it."""
    all_alike = all(_READ_OR_HCPCS.fullmatch(mention.text) for mention in mentions)
    agreed = _agreement(mentions, ICD10CM, known)
    descriptions = {mention.description for mention in mentions} - {""}
    if agreed is False and (all_alike or len(descriptions) > 1):
        _ask(mentions[0], "It looks like ICD-10-CM, where these codes mean something else. ")
    if agreed is None and all_alike and len(mentions) < _ENOUGH_TO_RULE_OUT_CHANCE:
        _ask(mentions[0], "It may be ICD-10-CM, Read or HCPCS. ")


def _check_stated_icd10(table: Table, mentions: Sequence[Mention], known: KnownCodes) -> None:
    """Rows that say "ICD-10" are the WHO's, unless only ICD-10-CM has such codes or can expand them."""
    longer = [
        m for m in mentions if len(m.stem.replace(".", "")) > 4 and not _WHO_FIFTH_CHARACTER.fullmatch(m.stem)
    ]
    if any(known.holds(ICD10CM, mention.stem) for mention in longer):
        why = f"the WHO's edition has no codes such as {longer[0].text}"
    elif any(re.search(r"[-*%x]|\.X", m.text) for m in mentions) and not known.releases(ICD10):
        why = "it has patterns, and the WHO's edition is not installed"
    else:
        return
    _assign(mentions, ICD10CM)
    notify(f'{table.sheet.place}: "ICD-10" was read as ICD-10-CM, since {why}.')


def _assign(mentions: Sequence[Mention], system: str) -> None:
    for mention in mentions:
        mention.system = system


def _ask(mention: Mention, why: str = "") -> NoReturn:
    raise InputError(
        f"{mention.record.place}: The system of {mention.text!r} cannot be told from the code. {why}"
        'Add a "system" column, or name the system with --system.'
    )
