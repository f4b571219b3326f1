"""A review in the shape of an answer, for a list that was given to `ask`."""

from clinvouch.drugs.medications.results import Finding, MedicationReview, Severity
from clinvouch.drugs.results import Answer, Claim, Scores, Status, action_for

_STATUSES = {Severity.SERIOUS: Status.CONFLICTING, Severity.CAUTION: Status.LIMITED}


def as_answer(review: MedicationReview) -> Answer:
    """It is never `full`, since no label vouches for a whole list."""
    claims = list(map(_claim, review.findings))
    claims += [Claim(part.text, Status.OMITTED, part.reason, checked=False) for part in review.unread]
    if review.silent_pairs or not claims:
        reason = f"No restriction was found for {review.silent_pairs:,} of the pairs."
        claims.append(Claim("The rest of the list", Status.OMITTED, reason))
    read = "; ".join(f"{each.name} {each.dose}".strip() for each in review.medications if not each.stopped)
    notice = f"This was read as a medication list: {read}. `clinvouch drugs check` shows all that was read."
    return Answer(
        text=review.text,
        action=action_for(claims),
        summary=review.summary,
        claims=tuple(claims),
        missing=review.missing,
        notices=(notice, *review.notices),
    )


def _claim(finding: Finding) -> Claim:
    status, drugs = _STATUSES[finding.severity], " with ".join(finding.drugs)
    reason = f"{finding.severity.capitalize()} ({finding.kind})."
    return Claim(finding.text, status, reason, finding.evidence, Scores.of(status), asked=drugs)
