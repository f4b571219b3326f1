"""The clauses of a passage, and the parts of a clause that say why, or when not."""

import re
from collections.abc import Iterator

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.parsing.stances import Cue, find_cues
from clinvouch.drugs.passages import Passage
from clinvouch.text.negation import Span
from clinvouch.text.sentences import sentence_spans
from clinvouch.text.tokens import AUXILIARIES, MODALS, tokenize, word_set

EXCEPTION = re.compile(
    r"(?i)\b(?:unless|except|other than|until|if possible|when(?:ever)? possible|without (?:first "
    r"|an? )?\w+)\b[^;.)]*"
)
_CLAUSE_BREAK = re.compile(
    r"(?<=[a-z)]); (?![^:;]{1,60}:)(?=(?:\w+,? ){0,3}(?:do|avoid|use|is|are|should|however)\b)"
    r"|,? but (?!not)| \((?=[^()]{0,40} is contraindicated)"
    r"| and (?=(?:reduce|decrease|lower|adjust) the dos|avoid use in)"
)
_SECOND_VERB = re.compile(r"\b(?:should|must) [^,;]+?( and )(?:\w+ ){1,5}(?:should|must) ")
_REASON = re.compile(
    r"(?i)\b(?:because|due to|since|owing to|given (?:the|its|that)|based on|consistent with|as (?:it|this"
    r"|they|there|these)"
    r"|(?:in order )?to (?:avoid|prevent|reduce|minimize|decrease|lessen|ensure)|(?<=, )which"
    r"|(?<=, )as(?= (?:\w+ ){1,3}(?:is|are|may|can)\b)|as a result)\b"
)
_OF_ANOTHER_DRUG = re.compile(
    r"(?i)\b(?:if|when|whom)\b[^,;:]{1,60}? (?:(?:is|are) (?:contraindicated|not (?:advised|advisable"
    r"|recommended|appropriate))|can ?not be taken)"
    r"|\b(?:consider|choose|select) (?:\w+ ){0,3}(?:alternative|another)\b(?:(?! (?:in|for|if) )[^.;])*"
)
_NEXT_CELL = re.compile(r"; (?=[A-Z][^;:]{0,40}: )")
_VERBS = AUXILIARIES | MODALS | word_set("include includes included refer presented")
_OPENS_A_CLAUSE = word_set("who that when which whom if unless except (")


def clauses_of(passage: Passage) -> Iterator[str]:
    """An item with no cue of its own is read with the lead-in that has one."""
    is_a_comment = passage.topic is not Topic.PATIENT_ADVICE and not is_an_item(passage.reading)
    if find_cues(passage.lead_in) and not (find_cues(passage.reading) or is_a_comment):
        yield f"{passage.lead_in}: {passage.reading}"
    elif passage.is_row and passage.topic is Topic.DOSAGE:
        yield passage.reading
    else:
        for start, end in sentence_spans(passage.reading):
            for clause in _CLAUSE_BREAK.split(passage.reading[start:end]):
                yield from _at_a_comment(clause) if passage.is_row else _at_a_second_verb(clause)


def is_an_item(text: str) -> bool:
    """A contraindication is often a bare phrase. A whole sentence with no cue is a comment on one."""
    words = [token.text for token in tokenize(text)]
    main = next((words[:at] for at, word in enumerate(words) if word in _OPENS_A_CLAUSE), words)
    opens_a_comment = words[:1] in (["none"], ["see"], ["no"])
    return _VERBS.isdisjoint(main) and not opens_a_comment and not re.search(r", there (?:ha|is|are|w)", text)


def reasons(text: str, cue: Cue | None) -> Iterator[Span]:
    """What explains a cue, or offers another drug, and so is none of its triggers."""
    yield from asides(text)
    for reason in _REASON.finditer(text):
        if cue is None or reason.start() >= cue.end:
            # In "the following, because of bleeding: ...", the list comes after the reason.
            colon = text.find(": ", reason.end()) if "following" in text[: reason.start()] else -1
            yield Span(reason.start(), colon if colon > 0 else len(text))
        elif reason.end() <= cue.start:
            comma = text.rfind(",", reason.end(), cue.start)
            yield Span(reason.start(), comma if comma > 0 else cue.start)


def asides(text: str) -> list[Span]:
    """What bans or offers another drug, as in "when penicillin is contraindicated"."""
    return [Span(*match.span()) for match in _OF_ANOTHER_DRUG.finditer(text)]


def _at_a_second_verb(clause: str) -> list[str]:
    """ "It should not be stopped and the disease should be treated" says two things."""
    second = _SECOND_VERB.search(clause)
    return [clause[: second.start(1)], clause[second.end(1) :]] if second else [clause]


def _at_a_comment(row: str) -> list[str]:
    """A cell that explains a ban, in a sentence of its own, does not narrow it."""
    for cell in _NEXT_CELL.finditer(row):
        head, rest = row[: cell.start()], row[cell.end() :]
        if any(cue.stance.forbids for cue in find_cues(head)) and not is_an_item(rest):
            return [head, rest]
    return [row]
