"""The clauses of a passage, and the parts of a clause that say why, or when not."""

import re
from collections.abc import Iterator
from itertools import pairwise

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.parsing.stances import Cue, find_cues
from clinvouch.drugs.passages import Passage
from clinvouch.text.negation import Span
from clinvouch.text.sentences import sentence_spans
from clinvouch.text.tokens import AUXILIARIES, FUNCTION_WORDS, MODALS, tokenize, word_set

EXCEPTION = re.compile(
    r"(?i)\b(?:unless|except|other than|until|if possible|when(?:ever)? possible"
    r"|(?<!with or )without(?= \w))\b"
    r"(?P<case>(?:(?! (?:is|are) (?:contraindicated|not recommended))[^;.)])*)"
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
    r"|^(?:as|in common) with (?:all |most )?other [^,]{1,60},"
    r"|\b(?:unless|if not|until|whom)\b[^.;:()]{0,64}? (?:contraindicated|ruled out)"
    r"|\b(?:s ?ee|refer to)\b[^.;]{0,90}contraindications|\bthe contraindications (?:to|of|for)\b.*"
)
_NEXT_CELL = re.compile(r"; (?=[A-Z][^;:]{0,40}: )")
_NEXT_ITEM = re.compile(
    r"(?:(?<=[a-z]{4})|(?<=[a-z\d]\))) (?:- )?(?=[A-Z][a-z]{3,} (?!syndrome|disease)[a-z])| - (?=[A-Z])"
)
_POINTS_ELSEWHERE = re.compile(r"(?i)\b(?:refer to|see)\b[^.;]{0,60}contraindications")
_ONLY_SORTS = re.compile(r"(?i)associated with$|\b(?:due to|because)\b[^:]*$")
"""A lead-in that says what its items have in common, and sets no condition beside them."""
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\]]*\]")
_VERBS = AUXILIARIES | MODALS | word_set("include includes included refer presented causes carries occurred")
_LEADS_ON = word_set("including known suspected active acute severe serious unresolved containing")
_OPENS_A_CLAUSE = word_set("who that when which whom whose where if unless except (")


def clauses_of(passage: Passage) -> Iterator[str]:
    """An item with no cue of its own is read with the lead-in that has one."""
    is_a_comment = passage.topic is not Topic.PATIENT_ADVICE and not is_listed(passage, passage.reading)
    if _POINTS_ELSEWHERE.search(passage.reading):
        return
    if passage.topic is Topic.CONTRAINDICATIONS and (items := _unbulleted(passage))[1:]:
        yield from items
    elif passage.topic is Topic.CONTRAINDICATIONS and _ONLY_SORTS.search(passage.lead_in):
        yield passage.reading
    elif find_cues(passage.lead_in) and not (find_cues(passage.reading) or is_a_comment):
        yield f"{passage.lead_in}: {passage.reading}"
    elif passage.is_row and passage.topic is Topic.DOSAGE:
        yield passage.reading
    else:
        for start, end in sentence_spans(passage.reading):
            for clause in _CLAUSE_BREAK.split(passage.reading[start:end]):
                yield from _at_a_comment(clause) if passage.is_row else _at_a_second_verb(clause)


def is_listed(passage: Passage, text: str) -> bool:
    """After "women who:", or "do not use if" on a carton, even a phrase with a verb is an item."""
    is_led_in = passage.lead_in.endswith((" who", " that", " known to"))
    return is_led_in or text.startswith(("you ", "your ", "if you ")) or is_an_item(text)


def is_an_item(text: str) -> bool:
    """A contraindication is often a bare phrase. A whole sentence with no cue is a comment on one."""
    reason = _REASON.search(text, 1)
    said = _BRACKETS.sub("", text[: reason.start()] if reason else text)
    words = [token.text for token in tokenize(said)]
    main = next((words[:at] for at, word in enumerate(words) if word in _OPENS_A_CLAUSE), words)
    has_a_verb = any(word in _VERBS and before not in ("to", "or") for before, word in pairwise(["", *main]))
    opens_a_comment = words[:1] in (["none"], ["see"], ["no"])
    return not has_a_verb and not opens_a_comment and not re.search(r", there (?:ha|is|are|w)", text)


def reasons(text: str, cue: Cue | None) -> Iterator[Span]:
    """What explains a cue, or offers another drug, and so is none of its triggers."""
    yield from asides(text)
    for reason in _REASON.finditer(text):
        if cue is None or reason.start() >= cue.end:
            # In "the following, because of bleeding: ...", the list comes after the reason.
            colon = text.find(": ", reason.end())
            yield Span(reason.start(), colon if colon > 0 else len(text))
        elif reason.end() <= cue.start:
            comma = text.rfind(",", reason.end(), cue.start)
            yield Span(reason.start(), comma if comma > 0 else cue.start)


def asides(text: str) -> list[Span]:
    """What offers another drug or speaks of another ban, as in "when penicillin is contraindicated"."""
    return [Span(*match.span()) for match in _OF_ANOTHER_DRUG.finditer(text)]


def _unbulleted(passage: Passage) -> list[str]:
    """The items of a list that lost its bullets, by their capitals: "Bradycardia Cardiogenic shock"."""
    text = passage.reading
    if passage.is_row or not is_an_item(text.rpartition(": ")[2]):
        return [text]
    cuts = [
        cut.end()
        for cut in _NEXT_ITEM.finditer(text)
        if text[: cut.start()].rpartition(" ")[2] not in FUNCTION_WORDS | _LEADS_ON
    ]
    return [text[start:end].strip(" -") for start, end in pairwise([0, *cuts, len(text)])]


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
