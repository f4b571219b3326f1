"""What a draft says about its own limits."""

from collections.abc import Iterator

from clinvouch.terminology.systems import ICD10CM, system_label
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.ranking.guards import cited_rows
from clinvouch.valuesets.results import RecallPromise
from clinvouch.valuesets.selection import Selection


def notices(selection: Selection) -> Iterator[str]:
    search = selection.pool.search
    installed = search.catalog.systems
    for typed, meant in search.corrections.items():
        yield f'No code uses the word "{typed}", so it was read as "{meant}".'
    if absent := sorted(map(system_label, search.query.named_systems.difference(installed))):
        yield f"The request mentions {', '.join(absent)}, for which nothing is installed."
    for first, last in (*search.query.cited, *search.query.cited_out):
        if not len(cited_rows(search, [(first, last)])):
            yield f"{' to '.join(dict.fromkeys([first, last]))} names no usable code, and was ignored."
    if not selection.included.any():
        yield _why_empty(selection)
    elif not search.request.systems and not search.sole_system:
        yield "Several code systems match, and the draft had to guess among them. Name yours for a surer one."
    standing = search.catalog.standing[selection.pool.rows[selection.included]]
    if retired := int((standing == Standing.RETIRED).sum()):
        yield f"Included codes that are retired in the current release: {retired:,}."
    if unchecked := int((standing == Standing.UNCHECKED).sum()):
        yield f"Included codes that only the library holds, unchecked against any release: {unchecked:,}."


def _why_empty(selection: Selection) -> str:
    search = selection.pool.search
    if not len(selection.pool.rows):
        return "The pool is empty, so no code is included. The published pools need a library of sets."
    searched = search.request.systems or search.catalog.systems
    where = ", ".join(map(system_label, searched)) if len(searched) <= 3 else "any installed system"
    hint = " ICD-10-CM has no drugs, tests or procedures." if list(searched) == [ICD10CM] else ""
    if selection.clinical:
        return f"No candidate was accepted, so no code is included.{hint}"
    return f"Nothing clinical in {where} matches this title, so no code is included. Try other words.{hint}"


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
