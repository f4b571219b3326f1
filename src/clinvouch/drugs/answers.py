"""From judged claims to an answer: the action, and everything that the reader must be told with it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from clinvouch.drugs.language.terms import lexicon_words
from clinvouch.drugs.mentions import Mention, missing_label
from clinvouch.drugs.results import Action, Answer, Bound, Claim, Evidence, Status, action_for
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.store import Entry
from clinvouch.errors import InputError

SILENCE = "Silence is not a finding of safety: ask a pharmacist or the prescriber."
# What comes along with text pasted from a page: no-break spaces and hyphens, and characters of no width.
_PASTED = str.maketrans("\u00a0\u202f\u2009\u2010\u2011", "   --", "\u00ad\u200b\ufeff\r")
_SUMMARIES = {
    Action.FULL: "The evidence covers all of this.",
    Action.PARTIAL: "The evidence covers only a part of this, or sets conditions.",
    Action.CONFLICT: "The evidence conflicts with this.",
    Action.ABSTAIN: "The stored evidence does not settle this.",
}


class UnreadableTextError(InputError):
    """A question or text that is empty, or past a limit."""


def check_text(text: str, noun: str, longest: int) -> str:
    if not any(character.isalnum() for character in text):
        raise UnreadableTextError(f"The {noun} is empty. Write a sentence that names a drug.")
    if len(text) > longest:
        raise UnreadableTextError(f"The {noun} is past the limit of {longest:,} characters. Split it.")
    return text.encode(errors="replace").decode().translate(_PASTED).strip()


def no_label_claim(text: str, drugs: Sequence[Mention]) -> Claim:
    names = " or ".join(dict.fromkeys(drug.written for drug in drugs))
    reason = (
        f"No label is stored for {names}."
        if drugs
        else "No stored drug is named. Give its brand or generic name."
    )
    return Claim(text, Status.OMITTED, reason, checked=False)


def across_products(judged: Sequence[tuple[Entry, Claim]]) -> Claim:
    """One claim for a name that means several products. Where their labels differ, it holds only for some."""
    claims = [claim for _, claim in judged]
    evidence = tuple(quote for claim in claims for quote in claim.evidence[: 2 if claims[1:] else None])
    statuses = {claim.status for claim in claims}
    if len(statuses) == 1:
        return replace(min(claims, key=lambda claim: claim.scores.support), evidence=evidence)
    differences = "; ".join(f"{label.title}: {claim.status}" for label, claim in judged)
    against = Status.CONFLICTING in statuses and Status.CERTIFIED not in statuses
    return replace(
        max(claims, key=lambda claim: claim.scores.conflict if against else claim.scores.support),
        status=Status.CONFLICTING if against else Status.LIMITED,
        reason=f"It depends on the product ({differences}). Name the brand, route or form.",
        evidence=evidence,
    )


def compose(
    text: str,
    claims: Sequence[Claim],
    drugs: Iterable[Mention],
    shelf: Shelf,
    *,
    warnings: Iterable[Evidence] = (),
    bound: Bound | None = None,
) -> Answer:
    drugs = list(drugs)
    action = action_for(claims)
    labels = dict.fromkeys(label for drug in drugs for label in drug.labels)
    # Alcohol and grapefruit interact as drugs do, but have no label to fetch.
    unlabelled = {d.name: d for d in drugs if not d.labels and d.name not in lexicon_words()}
    notices = [_describe(label, old=shelf.reading(label).document.old) for label in labels]
    if any(claim.status is Status.OMITTED for claim in claims):
        notices.append(SILENCE)
    if not all(claim.checked for claim in claims) and shelf.store.is_empty():
        notices.append(
            "No labels are stored yet. Run `clinvouch drugs import PATH` or `clinvouch drugs fetch NAME`."
        )
    return Answer(
        text=text,
        action=action,
        summary=_SUMMARIES[action],
        claims=tuple(claims),
        warnings=tuple({(quote.document, quote.quote): quote for quote in warnings}.values()),
        missing=tuple(missing_label(drug, shelf.store) for drug in unlabelled.values()),
        notices=tuple(notices),
        bound=bound,
    )


def _describe(label: Entry, *, old: bool) -> str:
    read = f"Label read: {label.title}, version {label.version or 'unknown'}, {label.date or 'undated'}."
    return f"{read} This copy is old: check for a newer one with `clinvouch drugs fetch`." if old else read
