"""What a draft says about its own limits."""

from collections.abc import Iterator

import numpy as np

from clinvouch.terminology.systems import ICD10CM, system_label
from clinvouch.valuesets.ideas import DraftedIdea
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.results import RecallPromise
from clinvouch.valuesets.selection import Selection
from clinvouch.valuesets.wording.kinds import Kind
from clinvouch.valuesets.wording.parsing import MOST_ITEMS
from clinvouch.valuesets.wording.spelling import named_systems

_VOCABULARIES = {
    Kind.DRUG: ("drugs", "RxNorm", "`clinvouch terminology fetch rxnorm`"),
    Kind.VACCINE: ("vaccines", "CVX", "`clinvouch terminology fetch cvx`"),
    Kind.TEST: ("tests", "LOINC", "`clinvouch terminology import PATH`, with the download from loinc.org"),
    Kind.PROCEDURE: ("procedures", "ICD-10-PCS", "`clinvouch terminology fetch icd10pcs`"),
}


def notices(selection: Selection) -> Iterator[str]:
    search, request = selection.pool.search, selection.request
    for typed, meant in selection.parsed.corrections:
        yield f'No code uses the word "{typed}", so it was read as "{meant}".'
    if absent := sorted(map(system_label, named_systems(request.title).difference(search.catalog.systems))):
        yield f"The request mentions {', '.join(absent)}, for which nothing is installed."
    in_words = {each.text for each in selection.parsed.exclusions}
    for text, rows in (selection.cited | selection.excluded).items():
        if not len(rows) and text not in in_words:
            yield f"{text} names no usable code, and was ignored."
    if unread := len(selection.parsed.unread):
        yield f"Only {MOST_ITEMS} ideas and {MOST_ITEMS} exclusions are read, so {unread:,} were not."
    if not len(selection.pool.rows):
        yield "The pool is empty, so no code is included. The published pools need a library of sets."
    included = selection.pool.rows[selection.included]
    for each in selection.ideas if len(selection.pool.rows) else ():
        if not np.isin(each.pool.rows[each.included | (len(selection.ideas) == 1)], included).any():
            yield _why_empty(each)
    if len(included) and not request.systems and not search.sole_system:
        yield "Several code systems match, and the draft had to guess among them. Name yours for a surer one."
    standing = search.catalog.standing[selection.pool.rows[selection.included]]
    if retired := int((standing == Standing.RETIRED).sum()):
        yield f"Included codes that are retired in the current release: {retired:,}."
    if unchecked := int((standing == Standing.UNCHECKED).sum()):
        yield f"Included codes that only the library holds, unchecked against any release: {unchecked:,}."


def _why_empty(drafted: DraftedIdea) -> str:
    search, text = drafted.pool.search, drafted.idea.text
    searched = search.request.systems or search.catalog.systems
    where = ", ".join(map(system_label, searched)) if len(searched) <= 3 else "any installed system"
    if drafted.wrong_vocabulary:
        things, vocabulary, command = _VOCABULARIES[drafted.idea.kind]
        return f'"{text}" is a {drafted.idea.kind}, and {where} has no {things}. Get {vocabulary}: {command}.'
    if drafted.clinical:
        return f'No candidate for "{text}" was accepted, so it adds no code.'
    hint = " ICD-10-CM has no drugs, tests or procedures." if list(searched) == [ICD10CM] else ""
    return f'Nothing clinical in {where} matches "{text}", so it adds no code. Try other words.{hint}'


def recall_promise(selection: Selection, target: float) -> RecallPromise | None:
    if (curve := selection.curve) is None:
        return None
    setting, percent = curve.setting_for(target), f"{target * 100:g}%"
    basis = f"{curve.sets:,} calibration drafts {selection.pool.search.situation}"
    covers = (
        f"On average over value sets, the included codes and those to review hold at least {percent} of the "
        f"true codes in the pool (conformal risk control on {basis})."
    )
    if setting is None:
        covers = f"The {basis} are too few to back {percent}, so the whole pool is to review."
    overall = curve.overall_recall[setting or 0]
    limits = (
        "That is no promise for this one set, for ideas unlike the calibration sets, or for codes outside "
        f"the pool: counting those too, the calibration drafts reached {overall:.0%}."
    )
    return RecallPromise(target, guaranteed=setting is not None, covers=covers, does_not_cover=limits)
