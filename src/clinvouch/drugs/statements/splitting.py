"""Splitting a text into claims, and following which drug and which patients it speaks of."""

import re
from collections.abc import Iterator, Sequence

from clinvouch.drugs.language import cues
from clinvouch.drugs.language.terms import plain, term_set
from clinvouch.drugs.mentions import Mention, find_drugs, is_everyday, unknown_names
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.claims import PRONOUN, Statement, opening
from clinvouch.drugs.statements.outline import Sentence, read_outline

_VERB = r"(?:is|are|can|cannot|may|must|should|has|does|will)(?:n't)?\b"
_JOINT = re.compile(
    rf"; (?:and |but |however, )?|,? (?:and|but) (?=(?:it )?(?:also )?{_VERB})"
    r"|, (?:and|but) (?=(?:never|do not|don't) )"
)
_DEPENDENT = re.compile(r"(?i)\b(?:who|which|that|if|when|unless)\b|\([^)]*;")
_SETTING = re.compile(r"(?:In|For|If|When|With|During|After|Before) [^,;]+, |[^:;,]+: ")
_KIND_AND_USE = re.compile(
    r"(\S+ is an? (?:(?!(?:not?|never|once|that|which|\w+ly|often|sometimes|isn't)\b)[^ ,]+ ){1,5}?)"
    r"((?:approved|indicated|used) (?:for|to) .+)"
)
_SHORTEST_CLAUSE = 3
_COMPANION = re.compile(r"(?i)\b(?:with|avoid|such as|like)\b")
_INTRODUCED = re.compile(r"(?!(?:It|This|That|There|Here)\b)([A-Z]\w+) is (?:an?|another|different)\b")
_THE_OTHER = re.compile(
    r"(?i)\b(?:latter|both|(?:other|second|that) (?:one|drug|medicine|medication|product|injection|pill))\b"
)
_MINOR = re.compile(r"(?i)\b(?:(?:son|daughter|he|she) is (?:1[0-7]|\d)\b|(?:1[0-7]|\d)[- ]years?[- ]old)")
_SMALL_TALK = term_set(
    """advice answer anything ask aware before best brief care certainly change chat check clarify common
    complete concern consult contact course day detail different doctor educational everyone exhaustive
    explain feel find free further general glad good great guidance guide happy health healthcare hear hello
    help helpful hesitate hi hope important individual info information keep key kind know learn let like
    list luck make matter medical mind need nice note offer overview personal personalized pharmacist
    physician please point prescriber problem professional provide provider purpose question quick reach
    regard remember replace right seek situation soon sorry speak specific stay substitute summary sure talk
    team tell thank thing today treatment understand unsure vary want welcome wish worry yes"""
)


def split_claims(text: str, shelf: Shelf) -> Iterator[Statement]:
    """Every sentence of `text`, or each of its clauses where they stand alone."""
    thread = _Thread(shelf)
    for sentence in read_outline(text):
        if sentence.is_heading:
            thread.groups = frozenset()
        headings = [f"{heading}:" for heading in sentence.headings if _narrows(heading)]
        for clause, meaning in _clauses(sentence.text):
            written = f"{sentence.lead_in} {clause}".strip()
            statement = thread.follow(written, " ".join(filter(None, [*headings, sentence.lead_in, meaning])))
            yield statement if _asserts(sentence, meaning) else Statement(written, "", (), statement.subjects)


def _asserts(sentence: Sentence, clause: str) -> bool:
    """Headings, questions, struck-out words and courtesies claim nothing."""
    return not (
        sentence.is_heading
        or clause.endswith(("?", ":"))
        or re.fullmatch("~~[^~]+~~.?", clause)
        or (_is_small_talk(clause) and not sentence.lead_in)
    )


def _narrows(heading: str) -> bool:
    """Whether a heading may change what stands under it, as "Children" does and "Key points" does not."""
    return not _is_small_talk(heading) or bool(cues.NEGATION.search(heading))


def _is_small_talk(text: str) -> bool:
    return term_set(text) <= _SMALL_TALK and not re.search(r"\d", text) and not PRONOUN.search(text)


def _clauses(sentence: str) -> list[tuple[str, str]]:
    """Each clause, as written and with the sentence's opening condition: "In renal impairment, ..."."""
    if parts := _KIND_AND_USE.fullmatch(sentence):
        return [(parts[1].strip(), parts[1].strip()), (parts[2], f"it is {parts[2]}")]
    first, *rest = clauses = _JOINT.split(sentence)
    setting = match[0] if (match := _SETTING.match(sentence)) else ""
    whole = [f"it {clause}" if re.match(f"(?:also )?{_VERB}", clause) else clause for clause in rest]
    subject_is_drug = re.match(rf"\S+(?: \S+)? (?:{_VERB}|\w+s\b)", first.removeprefix(setting))
    if (
        _DEPENDENT.search(sentence)
        or any(len(clause.split()) < _SHORTEST_CLAUSE for clause in clauses)
        or (whole != rest and not subject_is_drug)
    ):
        return [(sentence, sentence)]
    return [(first, first), *((clause, setting + full) for clause, full in zip(rest, whole, strict=True))]


class _Thread:
    """What the text has been about so far."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._subject: Mention | None = None
        self._rival = ""
        self._companion = ""
        self.groups: frozenset[str] = frozenset()

    def follow(self, text: str, meaning: str) -> Statement:
        drugs = tuple(find_drugs(meaning, self._shelf.store, self._shelf.nli.word_rank))
        self._follow_subject(meaning, drugs)
        subjects = {drug.name: drug for drug in (self._subject, *drugs) if drug}
        own_groups = frozenset(cues.populations_in(_MINOR.sub("child", plain(meaning))))
        if own_groups or cues.ADULTS.search(meaning):
            self.groups = own_groups
        statement = Statement(
            text, meaning, drugs, tuple(subjects.values()), self._rival, self.groups - own_groups
        )
        if len(subjects) > 1:
            self._companion = statement.subjects[1].written
        # After "A and B are both ...", "it" is either.
        if drugs[1:] and re.fullmatch(r"_,? (?:and|or|vs\.?|versus) ", opening(meaning, drugs)):
            self._rival = drugs[1].written
        return statement

    def _follow_subject(self, meaning: str, drugs: Sequence[Mention]) -> None:
        subject, rank = self._subject, self._shelf.nli.word_rank
        if drugs and not (subject and _is_bystander(drugs[0], meaning)):
            self._subject, self._rival, self._companion = drugs[0], "", ""
        elif not drugs and any(name.start == 0 for name in unknown_names(meaning, rank)):
            self._subject, self._rival = None, ""
        elif subject and subject.name in (drug.name for drug in drugs):
            self._rival = ""
        elif subject:
            self._rival = self._turned_to(meaning, drugs, subject) or self._rival

    def _turned_to(self, sentence: str, drugs: Sequence[Mention], subject: Mention) -> str:
        """A name to which the text may have turned: "Now for Lasix", "Insulin is a hormone", "the latter"."""
        if drugs and drugs[0].start == 0:
            return drugs[0].written
        if introduced := _INTRODUCED.match(sentence):
            return introduced[1]
        if self._companion and _THE_OTHER.search(sentence):
            return self._companion
        readings = [self._shelf.reading(label) for label in subject.labels]
        strangers = (
            word[0]
            for word in re.finditer(r"(?<= )[A-Z][a-z]{3,}\b(?![-'])", sentence)
            if not is_everyday(word[0], self._shelf.nli.word_rank)
            and not _is_bystander(Mention(word[0], *word.span(), word[0].lower()), sentence)
            and not any(reading.having(term_set(word[0])) for reading in readings)
        )
        return next(strangers, "")


def _is_bystander(drug: Mention, sentence: str) -> bool:
    """Whether a sentence is still about the earlier drug: "Avoid taking it with warfarin"."""
    before = sentence[: drug.start]
    nearby = " ".join(before.split()[-2:]) if drug.labels else before
    return bool(PRONOUN.search(sentence) or _COMPANION.search(nearby))
