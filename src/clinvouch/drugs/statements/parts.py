"""The separate things that one sentence says: its clauses, and each item of a list within them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from clinvouch.drugs.parsing.parsed import ParsedText, Parser, positions
from clinvouch.drugs.parsing.regimens import find_regimens
from clinvouch.drugs.parsing.words import listed
from clinvouch.drugs.passages import ORDERS
from clinvouch.text.lexicon import term_set
from clinvouch.text.tokens import AUXILIARIES, CONJUNCTIONS, MODALS, PREPOSITIONS, PRONOUNS, Token, word_set

_VERB = r"(?:is|are|can|cannot|may|must|should|has|does|will|needs)(?:n['\u2019]t)?\b"
_SUBJECT = r"(?:it|you|your|they|this|that|there|its|the|he|she|do not|don['\u2019]t|never)\b"
_JOINT = re.compile(
    rf"; (?:and |but |however, )?| [\u2014\u2013] |,? (?:and|but|so) (?=(?:it )?(?:also )?{_VERB}|do not "
    rf"|don['\u2019]t |never )"
    rf"|, (?:and|but|so|since|because|as|though|although) (?={_SUBJECT})|, (?:but|so) |, (?=which )"
    rf"|, (?:and|as|since|because) (?=(?:[^\s,]+ ){{1,5}}{_VERB})"
    rf"|,? and (?:then )?(?=(?:{'|'.join(sorted(ORDERS))}) (?:it|them|the|your)\b)"
    r"| (?:because|since) (?=(?:it|that|this|they) )"
)
_DEPENDENT = re.compile(r"(?i)\b(?:who|which|that|if|when|unless|whether)\b[^,]*$|\([^)]*$")
_SETTING = re.compile(
    r"(?:(?:In|For|If|When|With|During|After|Before|At|On|Since|Because|As)\b[^,;]+, |[^:;]{1,120}: )+"
)
_KIND = re.compile(
    r"(?P<kind>.{0,60}?(?:\bis|['\u2019]s) an? (?:(?!(?:not?|never|good|\w+ly)\b)[^ ,]+ ){1,5}?)"
    r"(?:(?:that|which)(?: is|['\u2019]s)? |(?=(?:approved|indicated|used) (?:for|to|in|after) )"
    r"|(?P<for>for ))"
)
_ADVICE = re.compile(
    r"(?i)\b(?:tell|call|ask|see|contact|inform|consult|let|(?:talk|speak|check) (?:to|with)) (?:your|a"
    r"|the) (?:\w+ )?"
    r"(?:doctor|pharmacist|provider|prescriber|physician|team|\w+ist)|\b(?:get|seek) (?:\w+ ){1,2}(?:help"
    r"|attention|care)|report it"
)
_OPENS_A_LIST = (
    PREPOSITIONS
    | AUXILIARIES
    | word_set(
        """include includes including cause causes treats like as notice experience report avoid take get :
        feel become not never"""
    )
)
_VERBS = AUXILIARIES | MODALS
_MOST_ITEMS = 24
_LONGEST_ITEM = 7


def parts_of(sentence: str, parser: Parser) -> list[ParsedText]:
    """Each as a sentence of its own. Courtesies and advice to see a doctor are none."""
    clauses = [parser(clause) for clause in _clauses(sentence)]
    return [part for clause in clauses if says_something(clause) for part in _items(clause)]


def says_something(clause: ParsedText) -> bool:
    if clause.quantities or clause.schedules:
        return True
    if _ADVICE.search(clause.text) and not (clause.stance and clause.stance != "caution"):
        return False
    return bool(
        clause.marks
        or clause.contrasts
        or clause.stems - listed("small talk")
        or (clause.stance and clause.own)
    )


def _clauses(sentence: str) -> Iterator[str]:
    """Each under the sentence's opening condition: "In renal impairment, ..."."""
    setting = match[0] if (match := _SETTING.match(sentence)) else ""
    start = len(setting)
    for joint in [*_JOINT.finditer(sentence, start), None]:
        clause = sentence[start : joint.start() if joint else None]
        in_a_list = (
            joint
            and joint[0] == ", and "
            and "," in clause
            and not re.match(_SUBJECT, sentence[joint.end() :])
        )
        if joint and (
            in_a_list
            or len(clause.split()) < 2
            or (_DEPENDENT.search(clause) and "," not in joint[0] and ";" not in joint[0])
        ):
            continue
        clause = re.sub(r"^which ", "it ", clause)
        clause = f"it {clause}" if start > len(setting) and re.match(f"(?:also )?{_VERB}", clause) else clause
        if (kind := _KIND.match(clause)) and not term_set(kind["kind"]) & term_set("treatment option"):
            rest = clause[kind.end() :]
            yield kind["kind"].strip()
            is_whole = re.match(rf"{_VERB}|\w+s\b|you\b", rest) and not kind["for"]
            clause = f"it {rest}" if is_whole else f"it is {'used for ' if kind['for'] else ''}{rest}"
        yield setting + clause
        start = joint.end() if joint else start


def _items(clause: ParsedText) -> list[ParsedText]:
    """ "It causes nausea, rash and fever" says three things, and the label must show each."""
    setting = match.end() if (match := _SETTING.match(clause.text)) else 0
    is_in_setting = setting and not re.search(r"\b(?:and|or)\b", clause.text[setting:])
    tokens = [
        token
        for token in clause.tokens
        if token.text not in ".!" and (token.start < setting - 2 if is_in_setting else token.start >= setting)
    ]
    typed = positions(
        [*clause.marks, *clause.own, *clause.quantities, *clause.schedules, *clause.contrasts, *clause.cues]
    )
    links = [
        at for at, token in enumerate(tokens) if token.text in ("and", "or") and token.start not in typed
    ]
    if not links or links[-1] in (0, len(tokens) - 1) or find_regimens(clause):
        return [clause]
    first, cuts = _first_item(tokens, links[-1], typed)
    last = _last_item(tokens, links[-1], is_subject=first == 0)
    edges = [first - 1, *cuts, last]
    spans = [(a + 1, b) for a, b in pairwise(edges) if a + 1 < b]
    is_bare_subject = first == 0 and last == len(tokens) and not setting
    if not 1 < len(spans) <= _MOST_ITEMS or is_bare_subject or any(b - a > _LONGEST_ITEM for a, b in spans):
        return [clause]
    head, tail = clause.text[: tokens[first].start], clause.text[tokens[last - 1].end :]
    items = [clause.parser(head + clause.text[tokens[a].start : tokens[b - 1].end] + tail) for a, b in spans]
    # "10 or 20 days" and "morning or evening" are read whole.
    if any(tokens[a].text in PRONOUNS - {"your", "its"} for a, _ in spans):
        return [clause]
    return (
        [clause]
        if any(
            _names_nothing(clause.parser(clause.text[tokens[a].start : tokens[b - 1].end])) for a, b in spans
        )
        or _splits_a_value(clause, tokens[links[-1]])
        else items
    )


def _names_nothing(item: ParsedText) -> bool:
    """In "low or absent activity", "low" is no item."""
    return not (item.marks or item.stems - listed("degree"))


def _splits_a_value(clause: ParsedText, link: Token) -> bool:
    return any(0 <= link.start - quantity.end < 3 for quantity in clause.quantities)


def _first_item(tokens: list[Token], link: int, typed: set[int]) -> tuple[int, list[int]]:
    """Where the list starts, and where its commas and its "and" are."""
    cuts = [link]
    for at in range(link - 1, -1, -1):
        word = tokens[at].text
        if tokens[at].start in typed and word not in ("not", "never", "avoid"):
            continue
        if word in (",", "and", "or"):
            cuts.insert(0, at)
        elif word in _OPENS_A_LIST - {"of"} or word in MODALS or word in CONJUNCTIONS or word == "(":
            # "Pain in the chest" is one item, if a comma comes just before it.
            earlier = [token.text for token in tokens[max(0, at - 2) : at]]
            if word in PREPOSITIONS and "," in earlier[:1] and cuts[0] - at < 4:
                continue
            return at + 1, cuts
        elif at and tokens[at - 1].text in {"it", "also", *MODALS}:
            return at + 1, cuts
    return 0, cuts


def _last_item(tokens: list[Token], link: int, *, is_subject: bool) -> int:
    """Where the list ends: at a verb, or at a phrase that is said of every item."""
    for at in range(link + 2, len(tokens)):
        word = tokens[at].text
        if (
            word in _VERBS
            or word in CONJUNCTIONS
            or word in (",", ")", ":")
            or (word in PREPOSITIONS - {"of"} and not is_subject)
        ):
            return at
    return len(tokens)
