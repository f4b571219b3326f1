"""A question, put part by part to the labels of the drugs that it names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from clinvouch.drugs.answers import across_products, no_label_reason
from clinvouch.drugs.comparing.findings import Context, Finding, whole_spans
from clinvouch.drugs.comparing.proof import prove
from clinvouch.drugs.conditions import TAKEN
from clinvouch.drugs.documents import SERIOUS, Topic
from clinvouch.drugs.labels import Label, Labels
from clinvouch.drugs.names import DrugMention
from clinvouch.drugs.other_sources import other_labels, with_other_sources
from clinvouch.drugs.parsing.parsed import Parser, positions
from clinvouch.drugs.questions import needs
from clinvouch.drugs.questions.answering import answer
from clinvouch.drugs.questions.objections import forbidden, wrong_dose
from clinvouch.drugs.questions.parts import Form, Part, parts_of
from clinvouch.drugs.questions.searching import Inquiry
from clinvouch.drugs.results import Claim, Evidence, Intent, Status
from clinvouch.text.word_frequency import is_english

_STRICTEST_FIRST = [Status.CONFLICTING, Status.LIMITED, Status.CERTIFIED, Status.OMITTED]
_REASONS = {
    Status.CERTIFIED: "The label answers this.",
    Status.LIMITED: "The label sets a condition, or answers only in part.",
    Status.CONFLICTING: "The label is against this.",
}


def _drugs_in(text: str, labels: Labels) -> list[DrugMention]:
    """In a question, a word that English lacks is a drug if it stands where one would."""
    found = labels.names.find(text, unknown=True)
    named = positions(found)
    for word in re.finditer(r"\b(?:with|and|of) ([a-z]{5,})\b(?! (?:disease|syndrome))", text):
        if (
            word.start(1) not in named
            and not is_english(word[1])
            and not (found and word[0].startswith("of"))
        ):
            found.append(
                DrugMention(
                    written=word[1], start=word.start(1), end=word.end(1), ingredients=(word[1],), known=False
                )
            )
    return sorted(found, key=lambda drug: drug.start)


def _says_the_danger(label: Label, number: int, following: Sequence[int]) -> bool:
    """Whether a boxed warning's first whole sentence, or its first list, ends here."""
    passage = label.passages[number]
    if passage.lead_in:
        return not any(label.passages[later].lead_in for later in following)
    return passage.reading.endswith(".") and "complete boxed warning" not in passage.reading


class Question:
    """Puts each part of a question to each document that bears on it."""

    def __init__(self, text: str, labels: Labels) -> None:
        self.text, self.labels = text, labels
        self.parts = parts_of(text)
        parsed = Parser(labels.names)(text)
        found = _drugs_in(text, labels)
        # "I am not on A. Can I take it with B?" is still about A.
        asks_of_it = re.search(r"(?i)\b(?:it|its)\b", text) or not found[1:]
        self.drugs = [
            drug for drug in found if not parsed.is_denied(drug) or (asks_of_it and drug is found[0])
        ]
        story = (span for span in parsed.denials if not any(span.holds(drug.start) for drug in self.drugs))
        self.ruled_out = [text[start:end] for start, end in story if start < self.parts[0].asks_from]
        self.inquiries: list[Inquiry] = []
        self.rulings: list[Claim] = []
        """The claims that a restriction or a dose decided."""

    def claims(self) -> Iterator[Claim]:
        for part in self.parts:
            finding = self._finding(part)
            claim = self._claim(finding, part)
            if finding.binding and finding.status is not Status.CERTIFIED:
                self.rulings.append(claim)
            yield claim

    def objections(self, claims: Sequence[Claim]) -> Iterator[Claim]:
        """Conflicts that `claims` miss. The patient is the same for every drug, and in every part."""
        shown = {
            quote.quote for claim in claims if claim.status is Status.CONFLICTING for quote in claim.evidence
        }
        whole = Part(0, self.parts[0].asks_from, len(self.text), Form.FACT, self.parts[0].need)
        for drug in (
            {drug.ingredients: drug for drug in self.drugs}.values()
            if self.parts[1:] or self.drugs[1:]
            else ()
        ):
            for label in self.labels.of(drug)[:1]:
                finding = forbidden(self._inquiry(whole, label, keep=False))
                if (
                    finding
                    and finding.status is Status.CONFLICTING
                    and not shown & {q.quote for q in finding.evidence}
                    and not (shown and len(self.drugs) == 2)
                ):
                    shown |= {quote.quote for quote in finding.evidence}
                    yield replace(self._claim(finding, whole), intent=Intent.CONTRAINDICATION)

    def warnings(self) -> Iterator[Evidence]:
        """The opening of each boxed warning, and whatever else of it or of the contraindications is near."""
        for inquiry in self.inquiries:
            label = inquiry.label
            boxed = label.about(Topic.BOXED_WARNING)
            said = (at for at, n in enumerate(boxed) if _says_the_danger(label, n, boxed[at + 1 : at + 2]))
            yield from whole_spans(label, boxed[: next(said, len(boxed)) + 1])
            near = (
                met.restriction.passage
                for met in inquiry.met
                if not (met.is_worded and inquiry.part.need in (needs.USES, needs.SIDE_EFFECTS))
            )
            yield from (label.passages[n].evidence() for n in near if label.passages[n].topic in SERIOUS)

    def _finding(self, part: Part) -> Finding:
        drugs = self._drugs_of(part)
        labelled = [drug for drug in drugs if self.labels.names.labels(drug)]
        if not labelled:
            found = [
                answer(self._inquiry(part, label))
                for drug in drugs[:1]
                for label in other_labels(drug, self.text, self.labels)
            ]
            return with_other_sources(Finding(Status.OMITTED, no_label_reason(drugs), checked=False), found)
        subject, *others = labelled
        own = across_products(self.labels.of(subject), lambda label: answer(self._inquiry(part, label)))
        seconds = [
            answer(self._inquiry(part, label)) for label in other_labels(subject, self.text, self.labels)
        ]
        own = with_other_sources(own, [self._against_the_label(finding, subject) for finding in seconds])
        is_about_the_pair = part.form is Form.PROPOSAL or part.need in (None, needs.INTERACTIONS, needs.GAP)
        findings = [own]
        for label in (label for drug in others for label in self.labels.of(drug)[:1]):
            inquiry = self._inquiry(part, label, keep=is_about_the_pair)
            findings += filter(
                None, [answer(inquiry) if is_about_the_pair else forbidden(inquiry) or wrong_dose(inquiry)]
            )
        # Both labels are read, and the stricter decides.
        first, *rest = sorted(findings, key=lambda finding: _STRICTEST_FIRST.index(finding.status))
        more = (
            quote
            for finding in rest
            if finding.status is not Status.OMITTED
            for quote in finding.evidence[:2]
        )
        first = replace(first, evidence=(*first.evidence, *more))
        strangers = [drug.written for drug in drugs if not drug.known and not self._is_quoted(drug, first)]
        if not strangers or first.status is Status.CONFLICTING:
            return first
        doubt = f"{strangers[0]} is not a known name, so a warning on its ingredients may be missed."
        reason = f"{first.reason} {doubt}"
        return replace(
            first, status=Status.LIMITED if first.status is Status.CERTIFIED else first.status, reason=reason
        )

    def _against_the_label(self, finding: Finding, drug: DrugMention) -> Finding:
        """Another source's answer is a statement too, and the label may contradict it."""
        label = self.labels.of(drug)[0]
        for quote in finding.evidence[:1] if finding.status is Status.CERTIFIED else ():
            if (
                prove(label.parser(quote.quote), Context(), label, self.labels.nli, 1).status
                is Status.CONFLICTING
            ):
                return replace(finding, status=Status.CONFLICTING)
        return finding

    def _is_quoted(self, drug: DrugMention, finding: Finding) -> bool:
        return any(drug.written.lower() in quote.quote.lower() for quote in finding.evidence)

    def _drugs_of(self, part: Part) -> list[DrugMention]:
        """Those of the question proper come first. A part that names none is about the drugs before it."""
        asked = [drug for drug in self.drugs if part.asks_from <= drug.start < part.end]
        told = [drug for drug in self.drugs if part.start <= drug.start < part.asks_from]
        earlier = [drug for drug in self.drugs if drug.start < part.start]
        refers_back = not any(self.labels.names.labels(drug) for drug in asked) or re.search(
            r"\bit\b", self.text[part.asks_from : part.end]
        )
        drugs = [*asked, *told, *(earlier[:1] if refers_back else [])] or self.drugs
        return list({drug.ingredients: drug for drug in reversed(drugs)}.values())[::-1]

    def _inquiry(self, part: Part, label: Label, *, keep: bool = True) -> Inquiry:
        inquiry = Inquiry(self.text, part, self.text[: self.parts[0].asks_from], label, self.labels)
        self.inquiries += [inquiry] if keep else []
        return inquiry

    def _claim(self, finding: Finding, part: Part) -> Claim:
        asked = self.text[part.start : part.end].strip()
        is_silent = finding.status is Status.OMITTED
        text, reason = (asked, finding.reason) if is_silent else (finding.reason, _REASONS[finding.status])
        return Claim(
            text,
            finding.status,
            reason,
            finding.evidence,
            finding.scores,
            self._intent(part),
            finding.checked,
            asked,
        )

    def _intent(self, part: Part) -> Intent | None:
        parsed = Parser(self.labels.names)(self.text[part.start : part.end])
        if part.need or parsed.schedules:
            return part.need.intent if part.need else Intent.DOSAGE
        marks = parsed.marks
        taken = [mark for mark in marks if mark.condition.aspect in TAKEN]
        return (
            Intent.INTERACTION
            if taken[1:]
            else Intent.SPECIAL_POPULATION
            if len(marks) > len(taken)
            else None
        )
