"""Which passages answer a matter best."""

from dataclasses import dataclass
from itertools import chain

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.questions.features import Describer
from clinvouch.drugs.questions.findings import HOME_TOPIC, Finding
from clinvouch.drugs.questions.learned import Features, chances, weights
from clinvouch.drugs.questions.matter import Matter
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.questions.stances import Stance
from clinvouch.drugs.reading import Hit
from clinvouch.search.embedder import Embedder


@dataclass(frozen=True, slots=True)
class Ranked:
    hit: Hit
    features: Features
    chance: float
    """That this, of all the passages found, is the one to quote."""


def rank(matter: Matter, finding: Finding, embedder: Embedder) -> list[Ranked]:
    """The passages that may bear on a matter, best first."""
    hits = matter.reading.hits(matter.whole, _pool(matter, finding), embedder)
    described = list(map(Describer(matter, finding, hits), hits))
    ranking = map(Ranked, hits, described, chances(described, weights()["passages"]))
    return sorted(ranking, key=lambda one: -one.chance)


def _pool(matter: Matter, finding: Finding) -> list[int]:
    """Only so many passages can be embedded in time, so each kind sends those that share the most words."""
    reading = matter.reading
    home = reading.about(HOME_TOPIC[matter.intent]) if matter.intent else set()
    barred = reading.about(Topic.CONTRAINDICATIONS) if matter.form is Form.PROPOSAL else set()
    sharing, deciding, *others = (
        reading.nearest(matter.whole, among, count)
        for among, count in [
            (None, 16),
            (finding.passages, 14),
            (matter.taking(*Stance), 8),
            (home, 8),
            (barred, 3),
        ]
    )
    # An instruction often follows the sentence that names its subject.
    following = [number + 1 for number in (*sharing[:3], *deciding[:3]) if number + 1 < len(reading.passages)]
    return list(dict.fromkeys(chain(sharing, deciding, *others, sorted(home)[:3], following)))
