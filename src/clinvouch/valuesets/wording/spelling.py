"""A title as plain words: without the names of code systems, filler, run-together words and abbreviations."""

import re
from collections.abc import Container

from clinvouch.terminology import systems
from clinvouch.text.tokens import FUNCTION_WORDS, stem
from clinvouch.valuesets.wording.lexicon import boilerplate, expansion, title_abbreviations

_SYSTEM_NAMES = {
    r"snomed(?:[ -]?ct)?|sct|snm": systems.SNOMED,
    r"(?:icd[ -]?10[ -]?)?pcs": systems.resolve_system("icd10pcs"),
    r"icd[ -]?10(?:[ -]?cm)?|i10": systems.ICD10CM,
    r"icd[ -]?9(?:[ -]?(?:cm|pcs))?|i9": systems.resolve_system("icd9cm"),
    r"rx[ -]?norm|rxcuis?": systems.RXNORM,
    r"loinc": systems.LOINC,
    r"cpt(?:[ -]?4)?": systems.resolve_system("cpt"),
    r"hcpcs": systems.resolve_system("hcpcs"),
    r"cvx": systems.resolve_system("cvx"),
}
_SYSTEM_NAME = re.compile("|".join(rf"\b({name})\b" for name in _SYSTEM_NAMES), re.IGNORECASE)
_FILLER = re.compile(
    r"\b(?:value ?sets?|code ?(?:lists?|sets?)|codes?|concepts?|group(?:ing|er)|(?-i:[Aa]ll)|any"
    r"|diagnos[ei]s(?: of)?|conditions?(?!\s+[a-z]))\b",
    re.IGNORECASE,
)
_HIERARCHY = r"(?:disorder|finding|procedure|organism|substance|situation|specimen|event)s?"
_KIND_NOTE = re.compile(
    rf"\({_HIERARCHY}(?:[\s,/]+(?:{_HIERARCHY}|and|or|in|lab|results?))*\)", re.IGNORECASE
)
"""A note in brackets on which of SNOMED CT's hierarchies are meant, which is no part of the subject."""
_WORD = re.compile(r"[^\W_]+")
_HYPHENATED = re.compile(r"\b\w{1,4}-\w{1,4}\b")
_JOINTS = re.compile(
    r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\d)(?=[A-Za-z]{3})|(?<=[A-Z]{3})(?=\d)"
)
_GLOSS = re.compile(r"\b(\w{2,6}) \(([^()]+ [^()]+)\)|\b((?:[\w'-]+ ){2,6})\((\w{2,6})\)")
_LETTER_A = re.compile(r"\b(\w+) a\b")
_SHORTHAND = {"s/p": "status post", "h/o": "history of", "w/o": "without", "w/": "with ", "d/t": "due to"}
_SHORTHANDS = re.compile(r"\b(?:s/p\b|h/o\b|w/o\b|w/|d/t\b)", re.IGNORECASE)


def named_systems(text: str) -> frozenset[str]:
    uris = list(_SYSTEM_NAMES.values())
    return frozenset(uris[(m.lastindex or 1) - 1] for m in _SYSTEM_NAME.finditer(text.replace("_", " ")))


def notes_in(title: str) -> list[str]:
    """What a title says of its codes and not of its subject.

    >>> notes_in("Mumps (Disorders) (SNOMED)")
    ['(Disorders)', 'SNOMED']
    """
    return [
        match[0] for note in (_KIND_NOTE, _SYSTEM_NAME) for match in note.finditer(title.replace("_", " "))
    ]


def parted(text: str, stems: Container[str]) -> str:
    """Drop the names of code systems, and part a word such as "LoopDiuretics" that no code uses."""

    def rewrite(match: re.Match[str]) -> str:
        token = match[0]
        return token if expansion(token) or stem(token.lower()) in stems else _JOINTS.sub(" ", token)

    text = _SHORTHANDS.sub(lambda short: _SHORTHAND[short[0].lower()], text)
    return _WORD.sub(rewrite, _SYSTEM_NAME.sub(" ", text.replace("_", " ")))


def without_filler(text: str) -> str:
    return _KIND_NOTE.sub(" ", _FILLER.sub(" ", text))


def spelled_out(text: str) -> str:
    """With each abbreviation expanded, or dropped where its expansion stands beside it."""
    lower = text.lower()

    def rewrite(match: re.Match[str]) -> str:
        long = expansion(match[0])
        if not long or (match[0] in ("MG", "MM") and text[: match.start()].rstrip()[-1:].isdigit()):
            return match[0]
        return "" if long.lower() in lower else long

    return _WORD.sub(rewrite, _HYPHENATED.sub(lambda short: expansion(short[0]) or short[0], text))


def folded(text: str) -> str:
    """In lower case, but for a letter that names a type, and an abbreviation that is also a word."""

    def fold(word: re.Match[str]) -> str:
        capitals = word[0].upper()
        stands_out = word[0].isupper() and not text.isupper()
        is_whole_text = word[0] == text.strip()
        return (
            capitals
            if f"!{capitals}" in title_abbreviations() and (stands_out or is_whole_text)
            else word[0].lower()
        )

    def letter(match: re.Match[str]) -> str:
        """An article follows a small word, and a type follows what it is a type of."""
        is_talk = stem(match[1]) in boilerplate() and match[1] != "group"
        return match[0] if match[1] in FUNCTION_WORDS or is_talk else f"{match[1]} A"

    return _LETTER_A.sub(letter, _WORD.sub(fold, text))


def without_glosses(text: str) -> str:
    """An abbreviation beside its own definition adds nothing, and the lexicon may read it another way."""

    def definition(gloss: re.Match[str]) -> str:
        short, long = gloss[1] or gloss[4], gloss[2] or gloss[3]
        initials = "".join(word[0] for word in re.findall(r"[\w']+", long) if word not in FUNCTION_WORDS)
        return long if initials.endswith(short.lower()) else gloss[0]

    return _GLOSS.sub(definition, text)
