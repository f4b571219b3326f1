"""Phrases that show what a sentence does: forbid, restrict, permit, deny, or single out a group."""

import re


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})", re.IGNORECASE)


NEGATION = _cue(
    r"(?:no|not|never|none|neither|nor|cannot|without|unknown|nobody|nothing)\b|\w+n't\b|avoid"
    r"|contraindicat|un(?:necessary|affected|changed|likely)"
    r"|discourag|rules? out|ruled out|against\b|stay away|lack|insufficient|ineffective"
)
FORBIDS = _cue(
    r"contraindicated|(?:do not|don't|never"
    r"|(?:should|must) (?:not|never)(?: ordinarily| generally)?(?: be)?|not to be|not to) "
    r"(?:use|take|give|administer|start|initiat|co-?administer|prescrib|receiv|breastfe|nurse|combin"
    r"|drink|treat|restart|be used|become)"
    r"|avoid|not (?:generally )?(?:recommended|indicated|approved|intended|advised|for (?:use|the treatment))"
    r"|(?:advise|recommend)\w* against|discontinue (?:breastfeeding|nursing)"
)
RESTRICTS = _cue(
    r"caution|cautious|careful|monitor|closely|observ(?:e|ation)\b|consider|only (?:if|when|after|in)\b"
    r"|unless|outweigh|justif|clearly needed"
    r"|(?:reduc|lower|decreas|increas|adjust|modif|limit)\w* (?:\w+ ){0,4}dos"
    r"|dos\w+ (?:\w+ ){0,4}(?:reduc|lower|decreas|increas|adjust|modif)"
    r"|not (?:been )?(?:established|studied|evaluated)|not exceed|maximum|increased? (?:the )?risk"
    r"|greater risk|fetal harm"
)
PERMITS = _cue(
    r"no (?:\w+ ){0,3}(?:adjustment|modification|change|reduction)s?\b|not (?:necessary|required|needed)"
    r"|(?:not require|without any) (?:\w+ ){0,2}adjust"
    r"|no (?:\w+ ){0,3}(?:effect|interaction|difference)s?\b"
    r"|(?:does|did|do|was|were|is|are) not (?:\w+ )?(?:affect|alter|chang|interact)"
    r"|(?:can|may) be (?:used|given|taken|administered|co-?administered)"
)
ADULTS = _cue("adult")
ANIMAL = _cue(r"(?:rats?|mice|mouse|rabbits?|dogs?|monkeys?|animals?|pups?|in vitro|rodents?)\b")

_ROUTES = {
    "oral": _cue(r"oral(?:ly)?\b(?! (?:contracep|anticoag|hypogly|antidiab|thrush|cavity))"),
    "intravenous": _cue(r"intravenous|infus"),
    "subcutaneous": _cue(r"subcutaneous"),
    "intramuscular": _cue(r"intramuscular"),
    "intrathecal": _cue(r"intrathecal"),
    "sublingual": _cue(r"sublingual|on the tongue"),
    "topical": _cue(r"topical|cream\b|ointment"),
    "transdermal": _cue(r"transdermal|patch\b"),
    "inhaled": _cue(r"inhal|nebuli"),
    "nasal": _cue(r"(?:intra)?nasal(?:ly)?\b(?! conges)"),
    "rectal": _cue(r"rectal|suppositor"),
    "vaginal": _cue(r"vaginal(?:ly| (?:ring|cream|insert|tablet)|$)"),
    "ophthalmic": _cue(r"ophthalmic\b(?! exam)|eye drop"),
}
POPULATIONS = {
    "children": _cue(
        r"p(?:a)?ediatric|child(?!-| ?pugh|bearing|birth)|adolescen|juvenile|infant|neonat|newborn"
        r"|bab(?:y|ies)|toddler"
    ),
    "older adults": _cue(r"elderly|geriatric"),
    "pregnancy": _cue(r"pregnan|trimester|gestation|fetal|fetus|in utero|unborn|the womb|contracep"),
    "breastfeeding": _cue(r"breastfe|lactation|human milk|milk production|nurse\b"),
    "renal impairment": _cue(
        r"(?:renal(?:ly)?|kidney) (?:or hepatic |and hepatic )?(?:impair|disease|failure|function)"
        r"|creatinine clearance|e?gfr|(?:hemo)?dialysis"
    ),
    "hepatic impairment": _cue(
        r"(?:hepatic|liver) (?:or renal |and renal )?(?:impair|disease|function)|child.?pugh|cirrho"
    ),
    "poor metabolizers": _cue(r"poor metaboli"),
}


def routes_in(text: str) -> set[str]:
    return {name for name, cue in _ROUTES.items() if cue.search(text)}


def populations_in(text: str) -> set[str]:
    return {name for name, cue in POPULATIONS.items() if cue.search(text)}


def severities_in(text: str) -> set[str]:
    grades = {"a": "mild", "b": "moderate", "c": "severe"}
    classes = re.findall(r"(?i)child.?pugh (?:class |score )?([abc])\b(?: (?:or|and) ([abc])\b)?", text)
    found = {grades[letter.lower()] for pair in classes for letter in pair if letter}
    found |= set(re.findall(r"\b(mild|moderate|severe)", text.lower()))
    return found | {"moderate"} if re.search(r"(?i)mild to severe", text) else found
