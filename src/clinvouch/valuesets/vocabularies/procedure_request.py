"""Reading a request for procedures: each by its name, or as an operation on a site."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from clinvouch.text.tokens import stem
from clinvouch.valuesets.vocabularies.procedure_words import (
    NamedProcedure,
    content_words,
    named_procedures,
    operation_of,
    sites_of,
    stems_of,
    title_filter,
    usual_wording,
    word_list,
)
from clinvouch.valuesets.wording.scope import read_scope, split_exclusions

_ITEM_END = re.compile(r"[,;/()]|\b(?:and|or|versus|vs)\b")
_EITHER_WAY = re.compile(r"\bwith (?:or|and) without\b[^,;()]*")
_REASON = re.compile(r"\b(?:for|due to|in patients)\b.*")
_BYPASS = "1"
_UNDOING = stems_of("removal revision closure reversal repair exchange change")
"""With one of these, a request is not for the procedure that it names: "removal of a pacemaker"."""


@dataclass(frozen=True, slots=True)
class ProcedureIdea:
    text: str
    named: NamedProcedure | None = None
    operations: str = ""
    """If it has no name: the third characters of its ICD-10-PCS codes."""
    sites: tuple[str, ...] = ()
    """Body parts that its operation's own word names, any of which belongs."""
    words: tuple[str, ...] = ()
    """The rest, which name a body part or narrow the codes."""

    @property
    def is_known(self) -> bool:
        return bool(self.named or self.operations)


@dataclass(frozen=True, slots=True)
class ProcedureRequest:
    ideas: tuple[ProcedureIdea, ...]
    exclusions: tuple[ProcedureIdea, ...]
    may_be_diagnosis: bool


def read_procedure_request(title: str, scope: str) -> ProcedureRequest:
    stated = read_scope(scope)
    asked, refused = split_exclusions(
        _EITHER_WAY.sub(" ", usual_wording(title.replace("_", " "))), in_title=True
    )
    wanted, *denied = re.split(r"\bwithout\b", ", ".join(asked))
    ideas = _ideas(wanted)
    for sentence in () if stated.has_headings else stated.inclusions:
        ideas = _with_scope(ideas, usual_wording(sentence))
    excluded = [*refused, *denied, *(() if stated.has_headings else stated.exclusions)]
    return ProcedureRequest(
        ideas=tuple(ideas),
        exclusions=tuple(
            idea for text in excluded for item in _items(usual_wording(text)) for idea in _read(item)
        ),
        may_be_diagnosis=_may_be_diagnosis(wanted, ideas),
    )


def _items(text: str) -> list[list[str]]:
    return [words for item in _ITEM_END.split(text) if (words := content_words(item))]


def _ideas(text: str) -> list[ProcedureIdea]:
    """An item of a list that is no procedure alone shares words with another, or qualifies them all."""
    items = _items(text)
    whole = _read([word for item in items for word in item]) if items else []
    if (
        len(items) > 1
        and len(whole) == 1
        and whole[0].named
        and not whole[0].words
        and "or" not in text.split()
    ):
        return whole
    ideas: list[ProcedureIdea] = []
    options: list[tuple[str, ...]] = []
    for item in items:
        own = _read(_with_first_words(item, items[0]))
        if any(idea.is_known for idea in own):
            # In "open or laparoscopic appendectomy", the procedure's own qualifier is one more option.
            if options and not ideas:
                options.append(tuple(filter(title_filter, own[0].words)))
                own = [
                    replace(idea, words=tuple(w for w in idea.words if w not in options[-1])) for idea in own
                ]
            ideas += own
        elif shared := next(_with_shared_words(item, items), None):
            ideas += shared
        elif words := _unfilled(item):
            options.append(words)
    if not re.search(r"/|\b(?:or|and)\b", text):
        options = [tuple(word for words in options for word in words)]
    return [replace(idea, words=(*idea.words, *words)) for idea in ideas for words in options or [()]]


def _with_first_words(item: list[str], first: list[str]) -> list[str]:
    """ "Total hip and knee replacement" is total twice."""
    longer = [*takewhile(title_filter, first), *item]
    own, shared = _read(item)[0].named, _read(longer)[0].named
    return longer if own and shared and own.stems < shared.stems else item


def _with_shared_words(item: list[str], items: Sequence[list[str]]) -> Iterator[list[ProcedureIdea]]:
    """ "Hip or knee replacement" shares an ending, and "biopsy of liver or kidney" a beginning."""
    if all(map(title_filter, item)) or not _unfilled(item):
        return
    at = items.index(item)
    endings = (item + other[-length:] for other in items[at + 1 :] for length in range(1, len(other)))
    beginnings = (other[:length] + item for other in items[:at] for length in range(1, len(other)))
    readings = [_read(words) for words in (*endings, *beginnings)]
    own = set(map(stem, item))
    yield from (ideas for ideas in readings if any(each.named and own & each.named.stems for each in ideas))
    yield from (ideas for ideas in readings if any(each.operations for each in ideas))


def _read(words: Sequence[str]) -> list[ProcedureIdea]:
    """The longest names among these words, or else an operation."""
    left = set(map(stem, words))
    names = []
    for named in named_procedures():
        if named.stems <= left:
            names.append(named)
            left -= named.stems
    # "Percutaneous endoscopic gastrostomy (PEG)" and "cesarean delivery" each name one thing twice.
    names = [each for each in names if each is names[0] or not _covers(each, names[0])]
    rest = _unfilled([word for word in words if stem(word) in left])
    if names and _UNDOING.isdisjoint(left):
        return [ProcedureIdea(each.name, each, words=rest) for each in names]
    for word in () if names else sorted(words, key=lambda word: stem(word) not in _UNDOING):
        if operation := operation_of(word):
            return [_operation(words, word, *operation)]
    return [ProcedureIdea(" ".join(words), words=_unfilled(words))]


def _operation(words: Sequence[str], own: str, operations: str, roots: list[str]) -> ProcedureIdea:
    others = [word for word in words if word != own and (word == "artery" or _unfilled([word]))]
    if stems_of(own) in word_list("vascular") and {"artery", "vein", "veins", "venous"}.isdisjoint(others):
        others.append("artery")
    if own.endswith("ostomy") and len(roots) > 1:
        # A gastrojejunostomy is a bypass of the stomach, and only ends at the jejunum.
        operations, roots, others = _BYPASS, roots[:1], [*others, *roots[1:]]
    sites = tuple(site for root in roots for site in sites_of(root))
    return ProcedureIdea(" ".join(words), None, operations, sites, tuple(others))


def _covers(wide: NamedProcedure, narrow: NamedProcedure) -> bool:
    return bool(narrow.icd9) and all(code.startswith(wide.icd9) for code in narrow.icd9)


def _with_scope(ideas: list[ProcedureIdea], sentence: str) -> list[ProcedureIdea]:
    """A sentence adds the procedures that it includes. Otherwise its words narrow those of the title."""
    if re.search(r"\b(?:includ\w+|also|add|plus|any|all|both|either)\b", sentence) and "only" not in sentence:
        return ideas + [idea for idea in _ideas(sentence) if idea.named]
    options = [_unfilled(item) for item in _items(sentence)]
    return [replace(idea, words=(*idea.words, *words)) for idea in ideas for words in options or [()]]


def _unfilled(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for word in words if frozenset([stem(word)]) not in word_list("filler"))


def _may_be_diagnosis(title: str, ideas: Sequence[ProcedureIdea]) -> bool:
    stems = stems_of(_REASON.sub("", title))
    named = frozenset().union(*(idea.named.stems for idea in ideas if idea.named))
    if any(state <= stems and not (len(state) == 1 and state <= named) for state in word_list("states")):
        return True
    says_surgery = bool(stems & stems_of("surgery procedure operation therapy placement creation release"))
    return not says_surgery and all(
        idea.named and idea.named.stems in word_list("also_diagnoses") for idea in ideas
    )
