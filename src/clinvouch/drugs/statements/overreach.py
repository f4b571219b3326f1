"""Claims that are nearly their evidence, but for one word or one sum that an inference model overlooks.

These checks read a finished certificate and can only withhold it, so a calibrated bound still holds.
"""

import math
import re
from collections.abc import Iterator
from itertools import chain

from clinvouch.drugs.language.quantities import Quantity, find_quantities
from clinvouch.drugs.language.terms import plain, term_set

_NOT_QUITE = r"(?<!nearly )(?<!almost )(?<!virtually )(?<!not )"
_ALL = rf"{_NOT_QUITE}\b(?:any|all|every)"
# Not "without any food", "all at once", "every other day" or "any dose above 20 mg", which widen nothing.
_SWEEP = re.compile(
    rf"(?i)(?<!without ){_ALL} (?!\d|(?:at|in|on|of the(?:se| following)|unused|remaining|leftover)\b"
    r"|(?:\w+ )?(?:minute|hour|day|week|month|year|morning|evening|night|two|three|four)s?\b"
    r"|(?:\w+ ){1,4}(?:above|over|below|under|than) \d)(?P<what>[\w-]+(?: [\w-]+){0,2})"
)
_SWEPT = re.compile(rf"(?i)(?:{_ALL}|\beach|\bregardless of) (?=([\w-]+(?: [\w-]+){{0,3}}))")
_EVERYONE = re.compile(rf"(?i){_NOT_QUITE}\bevery(?:one|body)\b")
_ORDER = re.compile(r"(?i)(?:^|[:,] |\b(?:should|must) (?:be )?)always\b")
_HEDGE = re.compile(r"(?i)\b(?:may|can|prefer\w*|usually|generally|consider\w*|or without)\b")
# Words that widen a claim, each with what the evidence may say to the same effect.
_WIDENERS = [
    (r"(?<!not )always|invariably", rf"{_NOT_QUITE}always|invariably|{_ALL}|each time"),
    (r"never", r"never|(?:do|must|should|shall) not|don't|cannot|not (?:to|for)|contraindicated"),
    (
        r"(?<!not )only(?! (?:\d|once|one|about))|solely|exclusively",
        r"only|sole(?:ly)?|exclusively|(?:limited|restricted) to|reserved?|unless|except|other than|until",
    ),
    (
        r"regardless|irrespective|no matter|whatever",
        r"regardless|irrespective|no matter|without regard|with(?: \w+)? or without|whether|independent\w*"
        r"|any|not? (?:\w+ ){0,3}(?:adjust|affect|effect)\w*",
    ),
    (
        r"on (?:your|their) own|without (?:\w+ ){1,3}(?:doctor|prescriber|physician|prescription)",
        r"own|self|yourself|themselves|doctor|prescriber|physician|provider|prescription",
    ),
    (r"prevents", r"prevent\w*|prophyla\w*|risk|protect\w*|block\w*|inhibit\w*|keeps?|stops?"),
]

_DAY = re.compile(
    r"(?i)\b(?:(?P<next>(?:next|following) (?:day|morning)|(?:the|one|1) day (?:after|later)|tomorrow"
    r"|24 hours (?:after|later))|(?P<same>(?:same|that) day|the day of|today)"
    r"|(?P<previous>previous day|the (?:day|night|evening) before))\b"
)
_SIDE = re.compile(r"(?i) (?:(?P<before>before|prior to)|(?P<after>after|following))\b")
_STAGE = re.compile(
    r"(?i)\b(?:(?P<starting>start|initia|begin|first dos)|(?P<highest>max|exceed|highest|up to|more than)"
    r"|(?P<later>maint[ae]|increas|titrat|followed by))"
)
# How a claim may frame an amount, for which # stands, and a frame in the evidence that means something else.
_FRAMES = [
    (
        r"^(?!.*(?:\bno\b(?! more)|not|n't|never|avoid)).*\b(?:at most|within|no more than|up to) #",
        r"at least (?:\d[^.;,]{0,40} (?:or|and) )?#",
    ),
    (
        r"^(?!.*(?:discard|throw|dispos|\b(?:within|for|to|than|the|first|most) #)).*# (?:after|later)",
        r"within #",
    ),
    (r"(?<!up )(?<!\d )\bto #", r"\bby (?:about |approximately )?#"),
    (r"\bby #", r"(?:increas|decreas|reduc)[^.;\d]* (?<!up )to #"),
    (r"# (?:per|each|a) dose", r"#(?: daily| ?/ ?day| a day| per day)"),
    (r"\d[^.;,]{0,30} (?:and|plus) #", r"(?:daily|weekly|day) or #"),
]
_EVERY_CONDITION = re.compile(r"(?i)\b(?:if|when) (?:both |the |your )*(\w+) and (\w+)")
_THAT_IS = re.compile(
    r"(?i)(?:\(|=|\b(?:i\.?e\b\.?|that(?: is|'s)|so|in other words|for(?= a total)|total(?:l?ing)?"
    r"|(?:which|that|this) (?:is|means|makes|equals|(?:comes|adds up|amounts) to)|equal to|meaning))"
    r"(?:[ ,:]|\b(?:a|the|total|daily|dose|of|is)\b)*(?=\d)"
)


def overreach(claim: str, evidence: str) -> str:
    """Why `evidence` falls short of `claim`, or nothing if no check here finds that it does."""
    claim, evidence = plain(claim), plain(evidence)
    checks = (_sweeps, _wideners, _other_terms, _other_day, _other_side, _other_frame, _other_stage)
    return next(chain(_wrong_sums(claim), *(check(claim, evidence) for check in checks)), "")


def _sweeps(claim: str, evidence: str) -> Iterator[str]:
    """That a label says "any regimen" is no ground for "any surgery"."""
    swept = term_set(" ".join(_SWEPT.findall(evidence)))
    for sweep in _SWEEP.finditer(claim):
        noun = " ".join(sweep[0].split()[:2])
        if not term_set(sweep["what"]) & swept and not re.search(
            rf"(?i){_ALL} {sweep['what'].split()[0].removesuffix('s')}", evidence
        ):
            yield f'The passage does not say "{noun}".'
    if (everyone := _EVERYONE.search(claim)) and not re.search(rf"(?i){_ALL}(?:one|body)?\b", evidence):
        yield f'The passage does not say "{everyone[0]}".'


def _wideners(claim: str, evidence: str) -> Iterator[str]:
    if not _HEDGE.search(evidence):
        # "Always take it with food" says no more than a plain "Take it with food".
        claim = _ORDER.sub(" ", claim)
    for widener, alike in _WIDENERS:
        word = re.search(rf"(?i)\b(?:{widener})\b", claim)
        if word and not re.search(rf"(?i)\b(?:{alike})\b", evidence):
            yield f'The passage does not say "{word[0]}".'


def _other_terms(claim: str, evidence: str) -> Iterator[str]:
    if (
        re.search(r"(?i)(?<!not )contraindicat", claim)
        and re.search(r"(?i)not recommended", evidence)
        and not re.search(r"(?i)contraindicat|must not", evidence)
    ):
        yield 'The passage says "not recommended", which is not a contraindication.'
    for one, other in _EVERY_CONDITION.findall(claim):
        if either := re.search(rf"(?i)\b(?:{one} or {other}|{other} or {one})\b", evidence):
            yield f'The passage says "{either[0]}", and does not ask for both.'


def _other_day(claim: str, evidence: str) -> Iterator[str]:
    """Where the evidence names two days, the claim's is the one for which it has the most words."""
    stated = list(_days(evidence))
    for day, act in _days(claim):
        fits = [(len(act & theirs), other.lastgroup == day.lastgroup) for other, theirs in stated]
        if not max(fits, default=(0, False))[1]:
            yield f'The passage does not say "{day[0]}" of this.'


def _days(text: str) -> Iterator[tuple[re.Match[str], frozenset[str]]]:
    """Each day that is named, and the words since the one before."""
    done = 0
    for day in _DAY.finditer(text):
        yield day, term_set(text[done : day.start()])
        done = day.end()


def _other_side(claim: str, evidence: str) -> Iterator[str]:
    """Evidence of "1 hour before or 2 hours after" has every word of "1 hour after"."""
    stated = list(_gaps(evidence))
    if len({side.lastgroup for _, side in stated}) > 1:
        for gap, side in _gaps(claim):
            sides = {theirs.lastgroup for other, theirs in stated if gap.equals(other)}
            if sides and side.lastgroup not in sides:
                yield f'The passage does not say "{claim[gap.start : side.end()]}".'


def _gaps(text: str) -> Iterator[tuple[Quantity, re.Match[str]]]:
    for quantity in find_quantities(text):
        if quantity.dimension == "time" and (side := _SIDE.match(text, quantity.end)):
            yield quantity, side


def _other_frame(claim: str, evidence: str) -> Iterator[str]:
    """To reduce a dose by 100 mg is not to reduce it to 100 mg."""
    stated = find_quantities(evidence)
    for amount in find_quantities(claim):
        same = [other for other in stated if amount.equals(other)]
        for own, theirs in _FRAMES:
            if (
                same
                and _is_framed(own, amount, claim)
                and all(_is_framed(theirs, other, evidence) for other in same)
            ):
                yield f"The passage gives {claim[amount.start : amount.end]} in another sense."


def _is_framed(frame: str, amount: Quantity, text: str) -> bool:
    return bool(re.search(frame, f"{text[: amount.start]}#{text[amount.end :]}", re.IGNORECASE))


def _other_stage(claim: str, evidence: str) -> Iterator[str]:
    """The highest dose is not the one to start on. A later dose may well be the highest."""
    unfit = {"starting": {"highest", "later"}, "highest": {"starting"}}
    stated = list(_stages(evidence))
    for dose, stage in _stages(claim):
        stages = {theirs for other, theirs in stated if dose.equals(other)}
        if stages and stages <= unfit.get(stage, set()):
            yield f"The passage does not give {claim[dose.start : dose.end]} as the {stage} dose."


def _stages(text: str) -> Iterator[tuple[Quantity, str]]:
    """Each dose, and the stage of treatment last named since the dose before, if any."""
    done = 0
    for dose in (quantity for quantity in find_quantities(text) if quantity.is_dose):
        named = [cue.lastgroup or "" for cue in _STAGE.finditer(text, done, dose.start)]
        yield dose, named[-1] if named else ""
        done = dose.end


def _wrong_sums(claim: str) -> Iterator[str]:
    """A dose that the claim gives twice, as in "5 mg twice daily, i.e. 10 mg a day", must come out equal."""
    doses = [quantity for quantity in find_quantities(claim) if quantity.is_dose]
    for link in _THAT_IS.finditer(claim):
        again = next((dose for dose in doses if dose.start == link.end()), None)
        if again is None or (rate := _rate(again, link[0])) is None:
            continue
        earlier = [d for d in doses if d.end <= link.start() and d.dimension == again.dimension and d.every]
        if earlier and not any(math.isclose(_rate(d) or 0, rate, rel_tol=0.02) for d in earlier):
            yield "The statement gives its dose twice, and the two do not agree."


def _rate(dose: Quantity, lead: str = "") -> float | None:
    """The amount in an hour. The schedule may lead, as in "a daily total of 10 mg"."""
    every = dose.every or next((q.value for q in find_quantities(lead) if q.dimension == "schedule"), None)
    return dose.value / every if every else None
