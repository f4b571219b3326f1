"""What a draft says about its own limits."""

from collections.abc import Iterator

from clinvouch.terminology.systems import ICD10CM, system_label
from clinvouch.valuesets.index.catalog import Standing
from clinvouch.valuesets.results import RecallPromise
from clinvouch.valuesets.selection import Selection


def notices(selection: Selection) -> Iterator[str]:
    subject = selection.pool.subject
    installed = subject.catalog.systems
    for typed, meant in subject.corrections.items():
        yield f'No code uses the word "{typed}", so it was read as "{meant}".'
    if absent := sorted(map(system_label, subject.query.named_systems.difference(installed))):
        yield f"The request mentions {', '.join(absent)}, for which nothing is installed."
    if not selection.included.any():
        cause = "No candidate was accepted" if selection.clinical else "Nothing clinical matches this title"
        hint = " Only ICD-10-CM is installed, which has no drugs, tests or procedures." * (
            installed == [ICD10CM]
        )
        yield f"{cause}, so no code is included. Try other words, or add a scope.{hint}"
    standing = subject.catalog.standing[selection.pool.rows[selection.included]]
    if retired := int((standing == Standing.RETIRED).sum()):
        yield f"Included codes that are retired in the current release: {retired:,}."
    if unchecked := int((standing == Standing.UNCHECKED).sum()):
        yield f"Included codes that only the library holds, unchecked against any release: {unchecked:,}."


def recall_promise(selection: Selection, target: float) -> RecallPromise | None:
    if (curve := selection.curve) is None:
        return None
    setting, percent = curve.setting_for(target), f"{target * 100:g}%"
    basis = f"{curve.sets:,} calibration drafts {selection.pool.subject.situation}"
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
