"""Splitting text into claims, and putting a claim into the words of one document."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clinvouch.drugs.language.classes import stem_classes
from clinvouch.drugs.language.sentences import sentence_spans
from clinvouch.drugs.language.terms import WORD, lexicon_terms, term_set
from clinvouch.drugs.mentions import Mention, find_drugs, is_everyday, unknown_names
from clinvouch.drugs.reading import SUBJECT, Reading, Wording
from clinvouch.drugs.shelf import Shelf
from clinvouch.drugs.statements.checks import Name

_MARKUP = re.compile(r"^\s*(?:[-*•>]|#+|\d{1,2}[.)])\s+|\*\*|__")
_VERB = r"(?:is|are|can|cannot|may|must|should|has|does|will)(?:n't)?\b"
_JOINT = re.compile(rf"; (?:and |but |however, )?|,? (?:and|but) (?=(?:it )?(?:also )?{_VERB})")
_SETTING = re.compile(r"(?:In|For|If|When|With|During|After|Before) [^,;]+, |[^:;,]+: ")
_PRONOUN = re.compile(r"(?i)^(?:it|they)\b|\b(?:this|the) (?:drug|medicine|medication)\b|(?<=take )it\b")
_COMPANION = re.compile(r"(?i)\b(?:with|avoid|such as|like)\b")
_INTRODUCED = re.compile(r"(?!(?:It|This|That|There|Here)\b)([A-Z]\w+) is (?:an?|another|different)\b")
_SHORTEST_CLAUSE = 4
_RARE_RANK = 30_000
_CAPITALISED_RARE_RANK = 12_000


@dataclass(frozen=True, slots=True)
class Statement:
    """One claim as it was written, and the drugs that it is about."""

    text: str
    meaning: str
    """The claim with what it takes from its neighbours: a subject, a condition, a list's lead-in."""
    drugs: tuple[Mention, ...]
    """Those named in `meaning`."""
    subjects: tuple[Mention, ...]
    """The drugs whose labels to read: those named, and the one that the text was last about."""
    rival: str = ""
    """For a claim that takes its subject from earlier text: a later name that it may be about."""


def split_claims(text: str, shelf: Shelf) -> Iterator[Statement]:
    """Every sentence of `text`, or each of its clauses where they stand alone."""
    carried: tuple[Mention, ...] = ()
    lead_in = rival = ""
    awaits_item = False
    for start, end in sentence_spans(text):
        written = text[start:end]
        lead_in = lead_in if _MARKUP.match(written) else ""
        sentence = _MARKUP.sub("", written)
        listed = sentence.endswith(":") and _MARKUP.match(text[end : end + 16])
        if listed and awaits_item and lead_in:
            # An outer list's lead-in reaches no item, and must not vanish.
            yield Statement(lead_in, lead_in, (), carried)
        awaits_item = bool(listed)
        for clause, meaning in [(sentence, sentence)] if listed else _clauses(sentence):
            meaning = f"{lead_in} {meaning}".strip()
            drugs = tuple(find_drugs(meaning, shelf.store, shelf.nli.word_rank))
            opens_with_unknown = any(name.start == 0 for name in unknown_names(meaning, shelf.nli.word_rank))
            if drugs and not (carried and _is_bystander(drugs[0], meaning)):
                carried, rival = drugs[:1], ""
            elif opens_with_unknown and not drugs:
                carried, rival = (), ""
            elif carried and carried[0].name in (drug.name for drug in drugs):
                rival = ""
            elif carried:
                rival = _rival(meaning, drugs, carried[0], shelf) or rival
            subjects = {drug.name: drug for drug in (*carried, *drugs)}
            if not listed:
                yield Statement(
                    f"{lead_in} {clause}".strip(), meaning, drugs, tuple(subjects.values()), rival
                )
        lead_in = sentence if listed else lead_in


def _is_bystander(drug: Mention, sentence: str) -> bool:
    """Whether a sentence is still about the earlier drug: "Avoid taking it with warfarin"."""
    before = sentence[: drug.start]
    nearby = " ".join(before.split()[-2:]) if drug.labels else before
    return bool(_PRONOUN.search(sentence) or _COMPANION.search(nearby))


def _rival(sentence: str, drugs: Sequence[Mention], carried: Mention, shelf: Shelf) -> str:
    """A name in `sentence` to which the text may have turned: "Now for Lasix", "Insulin is a hormone"."""
    if drugs and drugs[0].start == 0:
        return drugs[0].written
    if introduced := _INTRODUCED.match(sentence):
        return introduced[1]
    readings = [shelf.reading(label) for label in carried.labels]
    strangers = (
        word[0]
        for word in re.finditer(r"(?<= )[A-Z][a-z]{3,}\b(?![-'])", sentence)
        if not is_everyday(word[0], shelf.nli.word_rank)
        and not _is_bystander(Mention(word[0], *word.span(), word[0].lower()), sentence)
        and not any(reading.having(term_set(word[0])) for reading in readings)
    )
    return next(strangers, "")


def _clauses(sentence: str) -> list[tuple[str, str]]:
    """Each clause, as written and with the sentence's opening condition: "In renal impairment, ..."."""
    clauses = _JOINT.split(sentence)
    dependent = re.search(r"\b(?:who|which|that|if|when|unless)\b|\([^)]*;", sentence, re.IGNORECASE)
    if dependent or any(len(clause.split()) < _SHORTEST_CLAUSE for clause in clauses):
        return [(sentence, sentence)]
    setting = _SETTING.match(sentence)
    first, *rest = clauses
    whole = [f"it {clause}" if re.match(f"(?:also )?{_VERB}", clause) else clause for clause in rest]
    subject_is_drug = re.match(
        rf"\S+(?: \S+)? (?:{_VERB}|\w+s\b)", first.removeprefix(setting[0] if setting else "")
    )
    if whole != rest and not subject_is_drug:
        return [(sentence, sentence)]
    return [
        (first, first),
        *((clause, (setting[0] if setting else "") + full) for clause, full in zip(rest, whole, strict=True)),
    ]


def in_words_of(
    reading: Reading, text: str, drugs: Sequence[Mention], shelf: Shelf
) -> tuple[Wording, tuple[Name, ...]]:
    """`text` as `reading` would word it, and the names in it that a supporting passage must have."""
    names: list[Name] = []
    for drug in reversed(drugs):
        if reading.is_about(drug.name):
            spelled = SUBJECT
        else:
            spelled = drug.name.replace("+", " and ")
            names.append(Name(spelled, frozenset(drug_classes(drug, shelf))))
        text = (
            text[: drug.start]
            + spelled
            + re.sub(
                r"^-[a-z]{4}\b" if spelled == SUBJECT and drug.name.endswith("mab") else "^",
                "",
                text[drug.end :],
            )
        )

    def generic_alone(pair: re.Match[str]) -> str:
        # A brand that is not stored, with its generic name beside it, adds nothing to check.
        unknown = _is_foreign(pair[1], reading, shelf, suspect=not is_everyday(pair[1], shelf.nli.word_rank))
        return pair[2] if unknown and all(pair[1].lower() != name.written for name in names) else pair[0]

    text = re.sub(rf"\b([A-Z][a-z]+) \(({SUBJECT}|[a-z/ ]+)\)", generic_alone, text)
    unnamed = reading.document.product is not None and SUBJECT not in text
    if unnamed:
        text = _PRONOUN.sub(SUBJECT, text)
    wording = reading.word(text)
    named = {name.written for name in names}
    # In a sentence that does not name the drug, any strange capital may be its real subject.
    names += [
        Name(word)
        for word in WORD.findall(wording.text)
        if word not in named and _is_foreign(word, reading, shelf, suspect=unnamed and word[0].isupper())
    ]
    return wording, tuple(names)


def drug_classes(drug: Mention, shelf: Shelf) -> set[str]:
    return {
        found
        for part in {drug.name, *drug.name.split("+")}
        for found in shelf.store.classes(part) | stem_classes(part)
    }


def _is_foreign(word: str, reading: Reading, shelf: Shelf, *, suspect: bool) -> bool:
    """Whether a word is both rare in English and absent from the document, as an unknown drug's name is."""
    found = term_set(word)
    if word == SUBJECT or len(word) < 4 or found <= lexicon_terms() or all(map(reading.has, found)):
        return False
    ranks = (shelf.nli.word_rank(form) or _RARE_RANK for form in {word.lower(), *found})
    return suspect or min(ranks) >= (_CAPITALISED_RARE_RANK if word[0].isupper() else _RARE_RANK)
