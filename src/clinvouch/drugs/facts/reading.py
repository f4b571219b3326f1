"""From a label's passages to its facts."""

from collections.abc import Sequence

from clinvouch.drugs.documents import Topic
from clinvouch.drugs.facts.doses import read_doses
from clinvouch.drugs.facts.model import Facts
from clinvouch.drugs.facts.restrictions import read_restrictions
from clinvouch.drugs.facts.uses import use_vocabulary
from clinvouch.drugs.parsing.parsed import Parser
from clinvouch.drugs.passages import Passage


def read_facts(passages: Sequence[Passage], parser: Parser) -> Facts:
    vocabulary = use_vocabulary([parser(p.in_context) for p in passages if p.topic is Topic.INDICATIONS])
    doses = tuple(read_doses(passages, parser, vocabulary))
    return Facts(doses, tuple(read_restrictions(passages, parser, vocabulary)), vocabulary)
