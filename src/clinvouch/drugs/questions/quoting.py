"""Choosing the passages to show for a part of a question."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile

from clinvouch.drugs.documents import SERIOUS, Topic
from clinvouch.drugs.passages import Passage
from clinvouch.drugs.questions.findings import Finding, answering
from clinvouch.drugs.questions.matter import Matter
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.questions.ranking import Ranked
from clinvouch.drugs.questions.stances import Stance
from clinvouch.drugs.reading import Reading
from clinvouch.drugs.results import Intent

_MOST_QUOTES, _MOST_ITEMS = 5, 6
_ROOM = 1100
"""Characters for one claim's quotes."""
_LEAST_CHANCE = 0.001
_MOST_NEAR, _NEAR = 3, 0.4
_SENTENCE = re.compile(r"(?:\b[a-z]{2,}\b.*?){3}|[A-Z]{3}\.$")
"""A heading has capitals throughout, but for a small word or two, and no full stop."""
_POINTER = re.compile(r"(?i)see full prescribing information.*")


def quotes_for(matter: Matter, finding: Finding, ranking: Sequence[Ranked]) -> list[Passage]:
    """The best passage that decided the finding comes first."""
    reading = matter.reading
    if not finding.passages:
        return _nearest(ranking, reading)
    listed = reading.about(Topic.CONTRAINDICATIONS, Topic.INDICATIONS)
    if not matter.concerns and listed.issuperset(finding.passages) and len(finding.passages) > 1:
        return _joined(sorted(finding.passages), reading)  # Such a list is never cut short.
    first = next(one.hit.number for one in ranking if one.hit.number in finding.passages)
    return quotes_from([first], ranking, reading)


def quotes_from(deciding: Sequence[int], ranking: Sequence[Ranked], reading: Reading) -> list[Passage]:
    """These passages, then as many of the likeliest others as there is room for."""
    chosen = list(deciding)
    for number in (one.hit.number for one in ranking if one.chance >= _LEAST_CHANCE):
        repeats = any(_words(number, reading) == _words(shown, reading) for shown in chosen)
        quotes = _joined([*chosen, number], reading)
        if not repeats and len(quotes) <= _MOST_QUOTES and sum(q.end - q.start for q in quotes) <= _ROOM:
            chosen.append(number)
    return _joined(_with_lists(chosen, reading), reading)


def _words(number: int, reading: Reading) -> list[str]:
    return re.findall(r"\w+", reading.passages[number].reading.lower())


def _with_lists(numbers: Sequence[int], reading: Reading) -> list[int]:
    """A passage that opens a list says nothing without its items."""
    whole = list(numbers)
    for number in numbers:
        opening = reading.passages[number].reading
        if opening.endswith(":"):
            items = takewhile(lambda n: reading.passages[n].lead_in, range(number + 1, len(reading.passages)))
            whole += list(items)[:_MOST_ITEMS]
    return list(dict.fromkeys(whole))


def _nearest(ranking: Sequence[Ranked], reading: Reading) -> list[Passage]:
    """The rules miss some wordings, so the reader gets to see what came nearest."""
    return _joined([one.hit.number for one in ranking[:_MOST_NEAR] if one.hit.similarity >= _NEAR], reading)


def warnings_for(matter: Matter) -> list[Passage]:
    """A boxed warning's opening, always; its rest and contraindications, where they bear on the matter."""
    reading = matter.reading
    bearing = matter.taking(*Stance)
    if matter.intent in (Intent.MONITORING, Intent.PREGNANCY, Intent.LACTATION):
        bearing |= answering(matter.intent, reading)
    boxed = sorted(reading.about(Topic.BOXED_WARNING))
    broad = not matter.concerns and (matter.form is Form.PROPOSAL or matter.intent is Intent.CONTRAINDICATION)
    shown = {*(boxed if broad else _opening(boxed, reading)), *(bearing & reading.about(*SERIOUS))}
    return _joined(sorted(shown), reading)


def _opening(boxed: list[int], reading: Reading) -> list[int]:
    """Up to the end of the first sentence that says something, with any list that it opens."""
    for count, number in enumerate(boxed, 1):
        if _SENTENCE.search(_POINTER.sub("", reading.passages[number].reading)):
            return _with_lists(boxed[:count], reading)
    return boxed


def _joined(numbers: Collection[int], reading: Reading) -> list[Passage]:
    """These passages with neighbours joined, each run where its first-named passage stood."""
    runs: dict[int, list[int]] = {}
    for number in sorted(numbers):
        joins = (
            number - 1 in runs and reading.passages[number - 1].section == reading.passages[number].section
        )
        runs[number] = runs[number - 1] if joins else []
        runs[number].append(number)
    spans = dict.fromkeys((runs[number][0], runs[number][-1]) for number in numbers)
    return [replace(reading.passages[first], end=reading.passages[last].end) for first, last in spans]
