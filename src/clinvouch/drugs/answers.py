"""From findings to an answer: the action, and everything that the reader must be told with it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from clinvouch.drugs.comparing.findings import Finding
from clinvouch.drugs.labels import Label, Labels
from clinvouch.drugs.names import DrugMention
from clinvouch.drugs.parsing.words import is_food
from clinvouch.drugs.results import Action, Answer, Claim, Evidence, Status, action_for
from clinvouch.drugs.store import Entry
from clinvouch.errors import InputError

SILENCE = "Silence is not a finding of safety: ask a pharmacist or the prescriber."
# What comes along with text pasted from a page. Each becomes one character, so that offsets hold.
_PASTED = str.maketrans("\u00a0\u202f\u2009\u200b\ufeff\r\u2010\u2011", "      --")
_SUMMARIES = {
    Action.FULL: "The evidence covers all of this.",
    Action.PARTIAL: "The evidence covers only a part of this, or sets conditions.",
    Action.CONFLICT: "The evidence conflicts with this.",
    Action.ABSTAIN: "The stored evidence does not settle this.",
}


class UnreadableTextError(InputError):
    """A question or text that is empty, or past a limit."""


def check_text(text: str, noun: str, longest: int) -> str:
    """The text as it is read, of the same length."""
    if len(text) > longest:
        raise UnreadableTextError(f"The {noun} is past the limit of {longest:,} characters. Split it.")
    if not any(character.isalnum() for character in text):
        raise UnreadableTextError(f"The {noun} is empty. Write a sentence that names a drug.")
    return text.encode(errors="replace").decode().translate(_PASTED)


def no_label_reason(drugs: Sequence[DrugMention]) -> str:
    names = " or ".join(dict.fromkeys(drug.written for drug in drugs))
    return (
        f"No label is stored for {names}." if drugs else "No drug is named. Give its brand or generic name."
    )


def across_products(products: Sequence[Label], judge: Callable[[Label], Finding]) -> Finding:
    """One finding for a name that means several products. Where their labels disagree, it is limited."""
    findings = [judge(label) for label in products]
    spoken = [finding for finding in findings if finding.status is not Status.OMITTED] or findings[:1]
    statuses = {finding.status for finding in spoken}
    if len(statuses) == 1:
        return max(spoken, key=lambda finding: finding.scores.support)
    differences = "; ".join(
        f"{label.document.title}: {each.status}" for label, each in zip(products, findings, strict=True)
    )
    # The plainest product comes first, and is the one that a bare name most likely means.
    is_conflict = spoken[0].status is Status.CONFLICTING
    first = next(finding for finding in spoken if finding.status is not Status.CERTIFIED)
    return replace(
        first,
        status=Status.CONFLICTING if is_conflict else Status.LIMITED,
        reason=f"{first.reason} It depends on the product ({differences}): name the brand, route or form.",
        evidence=tuple(quote for finding in (first, *spoken) for quote in finding.evidence[:1]),
    )


def compose(
    text: str,
    claims: Sequence[Claim],
    drugs: Iterable[DrugMention],
    labels: Labels,
    *,
    warnings: Iterable[Evidence] = (),
) -> Answer:
    entries = {drug: labels.names.labels(drug) for drug in drugs}
    action = action_for(claims)
    read = dict.fromkeys(entry for found in entries.values() for entry in found)
    unlabelled = {
        drug.ingredients: drug for drug, found in entries.items() if not found and not is_food(drug)
    }
    notices = [_describe(entry, old=labels.open(entry).document.old) for entry in read]
    if any(claim.status is Status.OMITTED for claim in claims):
        notices.append(SILENCE)
    if not all(claim.checked for claim in claims) and labels.store.is_empty():
        notices.append(
            "No labels are stored yet. Run `clinvouch drugs import PATH` or `clinvouch drugs fetch NAME`."
        )
    return Answer(
        text=text,
        action=action,
        summary=_SUMMARIES[action],
        claims=tuple(claims),
        warnings=tuple({(quote.document, _wording(quote)): quote for quote in warnings}.values()),
        missing=tuple(map(labels.names.missing, unlabelled.values())),
        notices=tuple(notices),
    )


def _wording(quote: Evidence) -> str:
    """The same in a label's highlights and in its full text, whose cross-references differ."""
    return re.sub(r"\[see [^]]*]|\([\d.,\s]+\)|\W", "", quote.quote).lower()


def _describe(label: Entry, *, old: bool) -> str:
    read = f"Label read: {label.title}, version {label.version or 'unknown'}, {label.date or 'undated'}."
    return f"{read} This copy is old: check for a newer one with `clinvouch drugs fetch`." if old else read
