"""Classes that are named by an enzyme or transporter: "moderate or strong inhibitors of CYP3A4"."""

import re
from collections.abc import Iterator
from itertools import product

_ENZYME = (
    r"(?:(?:cyp[ -]?(?:450 ?)?|cytochrome p ?-?450 (?:\(cyp\w*\) ?|isoenzyme |enzyme )?)?"
    r"(?<![\d.])[123][a-e]\d{0,2}(?:/[57])?"
    r"|p-?gp|p-? ?glycoprotein|bcrp|oct ?2"
    r"|(?:organic anion transporting polypeptides? \(?)?oatp\)? ?(?:1b[13](?:/(?:1b)?3)?)?)(?![a-z0-9])"
)
_STRENGTH = r"(?:strong|potent|moderate|weak|mild|sensitive)\b"
_ROLE = r"(?:inhibitor|inducer|substrate)s?\b"
_BOTH = r"(?:combined|dual|both)\b"
_ASIDE = r"(?: ?\([^()]{0,160}\))?"
_LINK = rf"{_ASIDE}(?:,? (?:and/or|and|or|to) |, | ?/ ?|[ -])"
_ENZYMES = rf"(?:{_STRENGTH} )?{_ENZYME}(?:{_LINK}(?:{_STRENGTH}{_LINK})*{_ENZYME})*"
_QUALITIES = rf"(?:{_BOTH} )?(?:{_STRENGTH}{_LINK})*(?:{_BOTH} )?"
_ROLES = rf"{_ROLE}(?:{_LINK}{_ROLE}(?! of))*"
_VERB = r"(?:that|which|known to)(?: are known to| can| may)?(?: strongly| moderately)? (?:inhibit|induce)s?"
_PHRASE = re.compile(
    rf"\b(?:{_QUALITIES}{_ENZYMES}{_ASIDE}(?: enzymes?| isoenzymes?| transporters?)?"
    rf"[ -](?:{_STRENGTH} )?{_ROLES}"
    rf"|{_QUALITIES}{_ROLE}(?:{_LINK}{_ROLE})* (?:of|for) (?:both |the )?{_ENZYMES}"
    rf"|(?:{_VERB}|metabolized (?:mainly |primarily )?(?:by|via|through)|highly dependent (?:up)?on)"
    rf" (?:both |the )?{_ENZYMES}(?: for clearance)?)",
    re.IGNORECASE,
)
_CUE = re.compile(r"cyp|p-?gp|glycoprotein|bcrp|oatp|oct ?2|450", re.IGNORECASE)
_NARROW = re.compile(
    r"narrow therapeutic|highly dependent|minimal concentration change|certain (?:cyp|substr)", re.IGNORECASE
)
_PART = re.compile(
    rf"(?P<strength>{_STRENGTH}|strongly|moderately)|(?P<enzyme>{_ENZYME})|(?P<role>inhib|induc)|substr"
    rf"|metabol|dependent"
)
_STRENGTHS = {"potent": "strong", "strongly": "strong", "moderately": "moderate", "mild": "weak"}
_ROLE_NAMES = {"inhib": "inhibitor", "induc": "inducer"}
_NAME = re.compile(r"(?:(strong|moderate|weak|sensitive) )?((?:CYP\w+|P-gp|BCRP|OATP|OCT2) \w+)")


def find_enzyme_classes(text: str) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Each phrase's span, and the classes that it may mean. `A + B` holds the drugs that are in both."""
    if not _CUE.search(text):
        return
    for match in _PHRASE.finditer(text):
        phrase = re.sub(r"\((?!cyp\w*\))[^()]*\)", " ", match[0].lower())
        if _CUE.search(phrase) or not phrase[0].isdigit():
            near = text[max(0, match.start() - 64) : match.end() + 64]
            yield match.start(), match.end(), _classes(phrase, only_sensitive=bool(_NARROW.search(near)))


def is_enzyme_class(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def without_strength(name: str) -> str | None:
    """The plain class of a strong or moderate one. "CYP3A inhibitors" is no warning about weak ones."""
    match = _NAME.fullmatch(name)
    return match[2] if match and match[1] != "weak" else None


def _classes(phrase: str, *, only_sensitive: bool) -> tuple[str, ...]:
    roles: list[str] = []
    enzymes: dict[str, list[str]] = {}
    strengths: list[str] = []
    used = False
    for part in _PART.finditer(phrase):
        if part["strength"]:
            strengths, used = [*([] if used else strengths), _STRENGTHS.get(part[0], part[0])], False
        elif part["enzyme"]:
            enzyme = _enzyme(part[0])
            # Transporters have no grades of strength.
            enzymes[enzyme], used = strengths if enzyme.startswith("CYP") else [], enzyme.startswith("CYP")
        else:
            roles.append(_ROLE_NAMES.get(part[0], "substrate"))
    if strengths and not used:  # "CYP3A strong inhibitors"
        enzymes = {
            name: own or (strengths if name.startswith("CYP") else []) for name, own in enzymes.items()
        }
    together = re.search(_BOTH, phrase) or (
        "P-gp" in enzymes and re.search(r"(?:gp|protein)\)? +and ", phrase)
    )
    classes: list[str] = []
    for role in dict.fromkeys(roles):
        plain = ["sensitive" if only_sensitive and role == "substrate" else ""]
        each = [
            [f"{grade} {name} {role}".strip() for grade in own or (plain if name.startswith("CYP") else [""])]
            for name, own in enzymes.items()
        ]
        classes += map(" + ".join, product(*each)) if together else [name for names in each for name in names]
    return tuple(classes)


def _enzyme(written: str) -> str:
    if written.startswith("oct"):
        return "OCT2"
    if written.startswith(("p", "bcrp", "o")):
        return {"p": "P-gp", "b": "BCRP", "o": "OATP"}[written[0]]
    family = re.findall(r"[123][a-e]\d{0,2}", written)[-1].upper()
    return "CYP3A" if family.startswith("3A") else f"CYP{family}"
