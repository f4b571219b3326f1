"""What a question says is not so of the patient: "I am not pregnant", "no history of asthma"."""

import re

_PERSON = r"(?:i|we|he|she|they|who|pt|patient|mom|dad|mother|father|wife|husband|son|daughter|and|but)"
_STATE = r"pregnant|expecting|breast[- ]?feeding|nursing|lactating|allergic|diabetic|asthmatic|elderly"
_ORGAN = r"(?:renal|kidneys?|hepatic|liver)"
_ORGANS = rf"{_ORGAN}(?: (?:and|or) {_ORGAN})?(?: function)?"
_CLAUSE_START = r"(?:^|(?<=[.,;] )|(?<=\())"
_ENDS_AN_ITEM = (
    r"and|but|so|or|nor|can|could|may|is|are|should|who|what|how|takes?|uses?|be|has|have|had|does|i|he|she"
    r"|while|when|except|other(?= than)|besides|apart|only|just|with|for|since|after|until|because|though"
)
_ITEM = rf"(?:(?!(?:{_ENDS_AN_ITEM})\b)[\w'/-]++ ?){{1,5}}"
_LIST = rf"{_ITEM}(?:(?:, {_ITEM})*,? ?n?or {_ITEM})*"
"""A comma carries the denial on only in a list that ends with "or"."""

_WAYS_TO_DENY = (
    rf"(?:\b{_PERSON}(?:(?:'m|'s|'re|m| am| is| are)? not| isn't| aren't)|{_CLAUSE_START}not)"
    rf" (?:currently )?(?=(?:{_STATE}|taking|on|a smoker)\b){_LIST}",
    rf"\b{_PERSON} (?:don't|doesn't|do not|does not) have {_LIST}",
    rf"\b(?:(?:has|have|ve|with|and|but) no|never had|denies) {_LIST}",
    rf"\b(?:no|without(?: an?| any)?) (?=(?:known|history|prior|{_ORGAN})\b){_LIST}",
    rf"{_CLAUSE_START}no {_LIST}(?=[.,;)])",
    rf"\bnon-?(?:{_STATE}|smoker)\b",
    rf"(?P<well>\b(?:normal|good|healthy) {_ORGANS}|\b{_ORGANS} (?:is|are) (?:normal|fine|good|healthy)\b)",
)
# The next word is captured too, as in "not taking it since".
_DENIAL = re.compile(rf"(?:{'|'.join(_WAYS_TO_DENY)})(?=(?P<next>\w*))", re.IGNORECASE)
_QUALIFIED = re.compile(r"(?i)\b(?:yet|any ?more|longer|since|until|except|other$|besides|apart)")
_WANTED = re.compile(
    r"(?i)\b(?:normal|good|healthy|function|output|contracep|birth control|the pill|vaccin|test|check|monitor"
    r"|lab|scan|food|meal|respon|improve|effect|relief|option|alternative|choice|need|idea|change|adjust"
    r"|reduc|dos[ei]|kidneys|spleen|thyroid\s*$|uterus|gallbladder|appetite|period|immun|antibod|mutation"
    r"|chicken ?pox|varicella)"
)
"""The lack of these is a circumstance of its own."""


def denials(text: str) -> list[tuple[int, int]]:
    """The spans that rule something out. In doubt a thing stays in, which errs towards a warning."""
    return [
        denial.span()
        for denial in _DENIAL.finditer(text)
        if not _QUALIFIED.search(denial[0] + denial["next"])
        and (denial["well"] or not _WANTED.search(denial[0]))
    ]
