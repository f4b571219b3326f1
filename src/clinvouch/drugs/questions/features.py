"""What the ranking knows of a passage: how near it is to the question, where it stands, and what it does."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

from clinvouch.drugs.documents import SERIOUS, Topic
from clinvouch.drugs.language import cues
from clinvouch.drugs.language.sentences import SECTION_NUMBERS
from clinvouch.drugs.language.terms import terms
from clinvouch.drugs.questions.concerns import Role
from clinvouch.drugs.questions.findings import HOME_TOPIC, Finding, answering, is_usual_dose, narrows_use
from clinvouch.drugs.questions.learned import Features
from clinvouch.drugs.questions.matter import Matter
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.questions.stances import Stance
from clinvouch.drugs.reading import Hit
from clinvouch.drugs.results import Intent

_INSTRUCTION = re.compile(
    r"\b(?:should|must|recommend)|(?:^|: )(?:Monitor|Avoid|Reduce|Obtain|Take|Administer|Do not"
    r"|Advise|Use|Perform"
    r"|Assess|Initiate|Start|Consider|Discontinue|Withhold|Measure|Check|Instruct|Give|Test|Separate"
    r"|Swallow)\b"
)
_NO_DATA = re.compile(
    r"(?i)\bno (?:\w+ ){0,4}(?:data|information|studies)|not known|unknown|insufficient|limited"
)
_IN_BRIEF = re.compile(rf"{SECTION_NUMBERS}\W*$")
"""How the sentences of a label's highlights end."""
_WANTS = {
    "time": re.compile(
        r"(?i)\bhow (?:long|often|frequently|soon|far|many (?:hour|day|week|month))|\bwhen\b|schedule"
    ),
    "dose": re.compile(r"(?i)\bhow (?:much|many|fast)|\bdos(?:e|ed|age|ing)\b|titrat|maximum"),
    "number": re.compile(r"(?i)\b(?:what|which) .*(?:level|range|count|number|target)|\d"),
}


class Describer:
    """Describes the passages that were found for one matter."""

    def __init__(self, matter: Matter, finding: Finding, hits: list[Hit]) -> None:
        self._matter, self._finding, self._reading = matter, finding, matter.reading
        self._hits = {hit.number: hit for hit in hits}
        self._answering = answering(matter.intent, matter.reading)
        self._pairs = set(pairwise(terms(matter.whole.text)))
        self._wants = {kind for kind, cue in _WANTS.items() if cue.search(matter.whole.text)}
        self._groups = cues.populations_in(matter.whole.text)

    def __call__(self, hit: Hit) -> Features:
        groups = (self._nearness, self._place, self._content, self._verdict)
        return {name: float(value) for group in groups for name, value in group(hit)}

    def _nearness(self, hit: Hit) -> Iterator[tuple[str, float]]:
        reading, whole, own = self._reading, self._matter.whole, self._reading.own_words(hit.number)
        yield "similarity", hit.similarity * 4
        yield "overlap", hit.overlap * 2
        yield "coverage", reading.coverage(whole.terms, reading.terms_of(hit.number)) * 2
        yield "own_coverage", reading.coverage(whole.terms, own.terms) * 2
        yield "asked_coverage", reading.coverage(self._matter.asked.terms, reading.terms_of(hit.number)) * 2
        yield "word_pair", not self._pairs.isdisjoint(pairwise(terms(own.text)))
        yield "same_amount", any(a.equals(b) for a in whole.quantities for b in own.quantities)
        yield "same_unit", any(a.dimension == b.dimension for a in whole.quantities for b in own.quantities)
        before = self._hits.get(hit.number - 1)
        yield "overlap_before", before.overlap if before else 0

    def _place(self, hit: Hit) -> Iterator[tuple[str, float]]:
        passage, intent = hit.passage, self._matter.intent
        before = self._reading.passages[max(0, hit.number - 12) : hit.number]
        in_section = sum(other.section == passage.section for other in before)
        at_home = intent is not None and passage.topic is HOME_TOPIC[intent]
        yield f"in_{passage.topic}", 1
        yield f"{intent or 'any'}_in_{passage.topic}", 0.7
        yield "at_home", at_home
        yield "answers_intent", intent is not None and hit.number in self._answering
        yield "depth_in_section", math.log1p(in_section) / 2
        yield "opens_home", at_home and not in_section
        yield "opens_heading", not before or before[-1].heading != passage.heading
        yield "in_brief", bool(_IN_BRIEF.search(passage.document.text, passage.start, passage.end))
        yield "listed", bool(passage.lead_in)
        yield "serious_for_proposal", passage.topic in SERIOUS and self._matter.form is Form.PROPOSAL

    def _content(self, hit: Hit) -> Iterator[tuple[str, float]]:
        matter, own, text = self._matter, self._reading.own_words(hit.number), hit.passage.reading
        dimensions = {"dose" if quantity.is_dose else quantity.dimension for quantity in own.quantities}
        yield "length", math.log(min(len(text), 300) / 100)
        yield "opens_list", text.endswith(":")
        yield "instructs", bool(_INSTRUCTION.search(text))
        yield f"forbids_{matter.form.name.lower()}", bool(cues.FORBIDS.search(text))
        yield f"restricts_{matter.form.name.lower()}", bool(cues.RESTRICTS.search(text))
        yield "permits", bool(cues.PERMITS.search(text))
        yield "narrows_use", hit.passage.topic is Topic.INDICATIONS and narrows_use(hit.premise)
        yield "no_data", bool(_NO_DATA.search(text))
        yield "animals", bool(cues.ANIMAL.search(text)) > bool(cues.ANIMAL.search(matter.whole.text))
        yield "study", bool(re.search(r"(?i)\b(?:trials?|study|studies|were|was)\b|%", text))
        yield "wanted_time", "time" in self._wants and bool(dimensions & {"time", "schedule"})
        yield "wanted_dose", "dose" in self._wants and "dose" in dimensions
        yield "wanted_number", "number" in self._wants and bool(dimensions)
        yield "usual_dose", matter.intent is Intent.DOSAGE and is_usual_dose(hit.premise, matter.whole)
        yield "other_group", bool(cues.populations_in(hit.premise.text) - self._groups)
        yield "other_drug", hit.passage.topic is Topic.INTERACTIONS and not matter.of_role(Role.DRUG)
        yield "repeated", math.log1p(self._repeats(hit))

    def _verdict(self, hit: Hit) -> Iterator[tuple[str, float]]:
        concerns, finding = self._matter.concerns, self._finding
        touched = [concern for concern in concerns if hit.number in concern.stances]
        decides = hit.number in finding.passages
        yield f"decides_{finding.status.name.lower()}", decides
        yield "decides_alone", decides / math.sqrt(len(finding.passages) or 1)
        yield "follows_decider", not decides and hit.number - 1 in finding.passages
        yield "concerns_touched", len(touched) / (len(concerns) or 1)
        yield "rare_concern", max((1 / math.sqrt(len(concern.stances)) for concern in touched), default=0)
        for role in Role:
            yield f"touches_{role.name.lower()}", any(concern.role is role for concern in touched)
        for stance in (Stance.FORBIDS, Stance.RESTRICTS, Stance.PERMITS):
            yield f"{stance.name.lower()}_concern", any(c.stances[hit.number] is stance for c in touched)

    def _repeats(self, hit: Hit) -> int:
        """A label says the things that matter again, in its highlights and in its advice to patients."""
        own = self._reading.own_words(hit.number).terms
        others = (self._reading.own_words(number).terms for number in self._hits if number != hit.number)
        return sum(len(own & other) > 0.5 * len(own | other) for other in others)
