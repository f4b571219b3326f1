"""What a question can want to know: how it is asked, where a label says it, and what an answer looks like."""

import re
from dataclasses import dataclass

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.results import Intent
from clinvouch.text.numbers import NUMBER


@dataclass(frozen=True, slots=True)
class Need:
    name: str
    intent: Intent
    asked: str
    """A pattern for the question. The words that it matches are no subject of their own."""
    topics: tuple[Topic, ...]
    """Where the answer is, the likeliest first."""
    shown: str = ""
    """A pattern that a passage must match to be an answer."""
    whole: bool = False
    """Whether a question with no subject of its own is answered by a list, and not by one sentence."""

    def asked_in(self, text: str) -> list[re.Match[str]]:
        return list(re.finditer(rf"\b(?:{self.asked})(?:(?<=\w)\w*)?", text, re.IGNORECASE))

    def shown_in(self, text: str) -> bool:
        return bool(re.search(self.shown, text, re.IGNORECASE))


_TIME = rf"(?:{NUMBER}|several|few)\S* (?:minute|hour|day|week|month|year)"
_AMOUNT = r"[0-9] ?(?:m?c?g|units?|meq|ml|%)|tablets?|capsules?|inhalations?|thin (?:layer|film)|pea-sized"
_INSTRUCTIONS = (Topic.DOSAGE, Topic.PATIENT_ADVICE)
_ADVICE = (
    Topic.DOSAGE,
    Topic.WARNINGS,
    Topic.BOXED_WARNING,
    Topic.POPULATIONS,
    Topic.INTERACTIONS,
    Topic.PATIENT_ADVICE,
)
_EFFECTS = (Topic.ADVERSE_REACTIONS, Topic.WARNINGS, Topic.BOXED_WARNING, Topic.PATIENT_ADVICE)

OVERDOSE = Need(
    "overdose",
    Intent.OVERDOSE,
    r"overdos|(?:took|taken|take|taking|swallowed|had|gave) (?:\w+ )?too (?:much|many)|poison|whole bottle"
    r"|antidote",
    (Topic.OVERDOSE,),
    whole=True,
)
MISSED_DOSE = Need(
    "missed dose",
    Intent.MISSED_DOSE,
    r"miss(?:ed|es|ing)?\b|forg[eo]t(?:s|ting|ten)?\b|skipped"
    r"|(?:didn't|did not|without|before) tak(?:e|ing) (?=my|last|the|it)"
    r"|skip\w* (?:\w+'s |a |one |my |the )?(?:dose|day|tablet|yesterday|last)"
    r"|late (?:for|with|on)|(?:hours?|days?|running) late|overdue|(?:push|move)\w* back|(?:days"
    r"|weeks) without"
    r"|been off|catch up|make (?:it up|up for)|(?:vomit\w*|thr[eo]w\w* up) (?:\w+ ){0,3}(?:after|my|the|a)",
    _INSTRUCTIONS,
    r"\bmiss(?:ed|es|ing)?\b|\bforg[eo]t|vomit\w* (?:occurs|after|a dose)|not taken at"
    r"|dos\w+ (?:is )?(?:interrupt|delay)|interruption of|a delay of|\bskip",
)
STORAGE = Need(
    "storage",
    Intent.STORAGE,
    r"stor(?:e|ed|age|ing)\b|refrigerat|fridge|room temperature|be (?:kept|frozen)|dispos",
    (Topic.PRODUCT, *_INSTRUCTIONS),
    r"\bstor(?:e|ed|age)\b|refrigerat|room temperature|freeze|dispos|discard",
)
MONITORING = Need(
    "monitoring",
    Intent.MONITORING,
    r"monitor|(?:re)?check|test(?:s|ing|ed)?\b(?! (?:dose|positive))|labs?\b|screen|blood ?work|drawn"
    r"|follow(?:ed)?\b|measured"
    r"|watch(?:ed)? for|(?=scans?\b|exams?\b|blood counts?|trough|genotyp|e[ck]gs?\b|mris?\b"
    r"|cbc|lft|levels? .*(?:target|aim|range))"
    r"|target(?=.* level)|therapeutic(?=.* (?:level|range))",
    _ADVICE,
    r"monitor|\b(?:check|test|measure|obtain|assess|evaluate|perform|screen|verify|observe)\b|therapeutic"
    r"|target|effective"
    r"|(?:should|must|recommended|advised|required)\b.*(?:check|test|measur|obtain|assess|evaluat|exam"
    r"|perform|screen|determin|observ|count)"
    r"|(?:check|test|measur|assess|evaluat|exam|screen|determin|count).*\b(?:should|must|recommended"
    r"|advised|required)",
)
LACTATION = Need(
    "breastfeeding",
    Intent.LACTATION,
    r"breast[- ]?f(?:e|ed)|(?:breast |human )?milk(?! supply| production)|lactat|nurs(?:e|ing)\b"
    r"|pump and dump|(?=milk)",
    (Topic.LACTATION, Topic.POPULATIONS, Topic.WARNINGS, Topic.PATIENT_ADVICE),
    r"milk|breast.?fe|nursing|lactat",
)
PREGNANCY = Need(
    "pregnancy",
    Intent.PREGNANCY,
    r"preg|trimester|gestation|expecting|conceiv|fetus|fetal|unborn|for a baby|(?=birth defect"
    r"|contraception|birth control(?! pill))",
    (Topic.PREGNANCY, Topic.POPULATIONS, Topic.WARNINGS, Topic.BOXED_WARNING, Topic.CONTRAINDICATIONS),
    r"pregnan|fet(?:al|us)|contracep|birth|gestation|embryo|neonat|newborn",
)
CONTRAINDICATIONS = Need(
    "contraindications",
    Intent.CONTRAINDICATION,
    r"contraindicat|who (?:\w+ )?(?:should ?n[o']t|must ?n[o']t|can ?not|can't|should avoid)"
    r"|when (?=.*not be (?:used|given|taken))",
    (Topic.CONTRAINDICATIONS,),
    whole=True,
)
INTERACTIONS = Need(
    "interactions",
    Intent.INTERACTION,
    r"interact|interfer|(?:which|what|other) (?:drug|medic)",
    (Topic.INTERACTIONS, Topic.WARNINGS, Topic.CONTRAINDICATIONS, Topic.DOSAGE, Topic.PHARMACOLOGY),
    whole=True,
)
STOPPING = Need(
    "stopping",
    Intent.STOPPING,
    r"com(?:e|ing) off|get(?:ting)? off|wean|taper|withdraw|cold turkey|(?:stop|quit|discontinu)\w*(?! (?:a"
    r"|an|the|my) )(?!.*\b(?:before|start))",
    (*_INSTRUCTIONS, Topic.WARNINGS, Topic.BOXED_WARNING),
    r"abrupt|gradual\w* (?:\w+ )?(?:reduc|decreas|discont|low)|(?:reduc|decreas|discont).*gradual"
    r"|taper|sudden|withdrawal|premature|do not stop(?!.* other)"
    r"|discontinuation (?:of \w+ )?(?:symptoms|syndrome|increases)",
)
SIDE_EFFECTS = Need(
    "side effects",
    Intent.SIDE_EFFECTS,
    r"side.?[ae]ffect|adverse|caus(?:e|es|ing)\b|make (?:you|me|him|her)|give (?:you|me)",
    _EFFECTS,
    whole=True,
)
HALF_LIFE = Need(
    "half-life",
    Intent.MECHANISM,
    r"half.?life|stays? in (?:your|my|the) (?:system|body|blood)",
    (Topic.PHARMACOLOGY,),
    rf"half.?li.*{_TIME}",
)
ONSET = Need(
    "onset",
    Intent.MECHANISM,
    r"how (?:long|soon|fast|quickly)(?=.*\b(?:work|[ae]ffect|kick|help))|to work|kick in|take effect|onset",
    (Topic.PHARMACOLOGY, *_INSTRUCTIONS),
    rf"(?:onset of (?:action|effect|\w+ (?:effect|activity))|(?:effect|response"
    rf"|improvement)\w* (?:\w+ ){{0,4}}(?:within|after)(?=.{{0,16}}{_TIME})|to (?:work|feel))"
    rf".*{_TIME}",
)
MECHANISM = Need(
    "mechanism",
    Intent.MECHANISM,
    r"how (?:does|do) (?=(?:\S+ ){1,4}(?:work|act)\W*$)|how (?=.*works?\W*$)|mechanism(?: of action)?"
    r"|mode of action|what (?:kind|type|class) of (?:drug|medic)|what class",
    (Topic.PHARMACOLOGY,),
    r"mechanism|inhibit|agonist|block|bind|\bacts?\b|analog",
    whole=True,
)
STRENGTHS = Need(
    "strengths",
    Intent.STRENGTHS,
    r"strengths?\b|(?:doses|dosages|sizes|forms|mg|milligrams) (?:does|do|is|are) (?=.*\b(?:come"
    r"|available))|how many (?:mg|milligrams) (?:is |are )?in\b|comes? in|available|supplied",
    (Topic.PRODUCT,),
    _AMOUNT,
    whole=True,
)
DURATION = Need(
    "duration",
    Intent.DOSAGE,
    r"how long (?!.*\b(?:before|after|wait))(?=(?:\w+ ){0,4}(?:tak|us|stay|be|continu|giv|treat))"
    r"|how many (?:days|weeks|months)(?! after)|for how long|duration",
    (Topic.DOSAGE, Topic.INDICATIONS, Topic.BOXED_WARNING, Topic.PATIENT_ADVICE),
    rf"(?:for|duration|longer than|up to|beyond)\b[^.;]{{0,24}}{_TIME}|until disease|as long as|indefinitely",
)
GAP = Need(
    "timing",
    Intent.DOSAGE,
    r"how (?:long|soon|far apart|many (?:hours|days|weeks))|when (?=can|may)",
    (*_ADVICE, Topic.CONTRAINDICATIONS, Topic.LACTATION, Topic.PREGNANCY),
    _TIME,
)
DOSE = Need(
    "dose",
    Intent.DOSAGE,
    r"dos(?:e|es|ed|ing|age)\b|how (?:much|many|often)|maximum|max\b|regimen|titrat|load|milligram|mg\b"
    r"|adjust",
    (Topic.DOSAGE, Topic.POPULATIONS, Topic.INTERACTIONS),
    rf"{_AMOUNT}|adjust|reduc|half",
)
TAKING = Need(
    "how to take it",
    Intent.DOSAGE,
    r"time of (?:the )?day|(?=with (?:or without )?food|with meals|empty stomach)|when in the day|best time"
    r"|(?:how|when|what time) (?:\w+ ){0,4}(?:take|taken|give|given|administer|use|apply|inject)",
    _INSTRUCTIONS,
    r"\b(?:take|taken|administer|administered|give|given|apply|inject|swallow|infuse)\b",
)
USES = Need(
    "uses",
    Intent.INDICATION,
    r"indicat|approv|(?:used|prescribed|good|effective|works?|option|given) (?:for|to|in)\b|(?:help|treat"
    r"|cure|prevent)s?\b|for\W*$"
    r"|why (?:\w+ ){0,3}(?:take|prescribed|use|taking|given)|uses\b|purpose|(?:take"
    r"|use) \w+ for(?! (?:[0-9]|an? (?:day|week|month|year|child)|my (?:son|daughter)|long|more))"
    r"|(?<=^is )(?=\w+(?: (?!safe|ok|fine|appro|suit|a?l+right)\w+)? for\b)",
    (Topic.INDICATIONS,),
    whole=True,
)
POPULATION = Need(
    "patients",
    Intent.SPECIAL_POPULATION,
    r"(?!)",
    (Topic.POPULATIONS, *_ADVICE, Topic.INDICATIONS, Topic.PHARMACOLOGY),
)

_BY_PRECEDENCE = (
    *(
        OVERDOSE,
        MISSED_DOSE,
        STORAGE,
        MONITORING,
        LACTATION,
        PREGNANCY,
        CONTRAINDICATIONS,
        INTERACTIONS,
        HALF_LIFE,
    ),
    *(ONSET, STOPPING, SIDE_EFFECTS, STRENGTHS, DURATION, GAP, DOSE, MECHANISM, TAKING, USES),
)


def needs_of(text: str) -> list[Need]:
    """Every need that the words fit. The first is the one that is meant."""
    return [need for need in _BY_PRECEDENCE if need.asked_in(text)]
