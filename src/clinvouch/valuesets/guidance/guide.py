"""A pool of codes, and what follows for it from a person's answers and decisions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from clinvouch.search.models import without_blas_threads
from clinvouch.search.word_table import SHIPPED_NAME, load_table
from clinvouch.terminology.codes import Code
from clinvouch.valuesets.guidance import beliefs, correction
from clinvouch.valuesets.guidance.beliefs import Bound
from clinvouch.valuesets.guidance.choosing import best_first
from clinvouch.valuesets.guidance.possible_sets import NEARLY_ALL, Situation
from clinvouch.valuesets.guidance.prior import Prior, aspects
from clinvouch.valuesets.guidance.records import Answered, Prospect, Question
from clinvouch.valuesets.guidance.rules import FOUND, RULED_OUT, Rule, own_trait, question_text
from clinvouch.valuesets.guidance.traits import FindRelease, Traits
from clinvouch.valuesets.guidance.weights import shipped_weights
from clinvouch.valuesets.index.arrays import Floats, Mask, Rows, spread
from clinvouch.valuesets.ranking.policy import best_cut
from clinvouch.valuesets.usage import Usage

_CAUTION = 1.0
QUESTIONS_OFFERED = 5
_EXAMPLES = 4
_SIDES = {"yes": 1, "no": -1, "some": 0}
_PARTS_OF_ANSWER, _PARTS_OF_DECISIONS = 6, 40
_LEAST_DOUBT = 0.005
"""A question is not worth asking if its codes are this near to certain, all told."""


class Guide:
    """A pool as it was before any answer. Immutable, so that threads may share it."""

    def __init__(
        self, prospects: Sequence[Prospect], find_release: FindRelease, earlier: "Guide | None" = None
    ) -> None:
        self._find_release = find_release
        self.traits: Traits = Traits(
            [each.code for each in prospects], find_release, earlier.traits if earlier else None
        )
        self.prospects: list[Prospect] = [*(earlier.prospects if earlier else ()), *prospects]
        self.codes = self.traits.codes
        self.row_of = {code: row for row, code in enumerate(self.codes)}
        self.probabilities = np.array([each.probability for each in self.prospects], float)
        self.origins = np.array([each.origin for each in self.prospects], str)
        meanings = load_table(SHIPPED_NAME).embed([each.code.display for each in prospects])
        self._meanings: Floats = np.vstack([earlier._meanings, meanings]) if earlier else meanings

    def extended(self, prospects: Sequence[Prospect]) -> "Guide":
        new = [
            each for each in {each.code: each for each in prospects}.values() if each.code not in self.row_of
        ]
        return Guide(new, self._find_release, self) if new else self

    @cached_property
    def prior(self) -> Prior:
        return Prior(self.probabilities, self.aspects(), shipped_weights())

    def aspects(self) -> dict[str, Floats | csr_array]:
        held_by = [each.held_by for each in self.prospects]
        return aspects(self.probabilities, self.traits, self._meanings, held_by)

    def rows(self, codes: Collection[Code]) -> Rows:
        """Of those that are in the pool."""
        return np.array([row for row in map(self.row_of.get, codes) if row is not None], int)

    def matching(self, rule: Rule) -> Mask:
        matches = np.all([self._held(trait) for trait in rule.having], axis=0)
        for trait in rule.lacking:
            matches &= ~self._held(trait)
        is_explicit = any(trait == RULED_OUT or trait.startswith("code:") for trait in rule.having)
        return np.asarray(matches if is_explicit else matches & ~self._held(RULED_OUT))

    def covered_by(self, question: str, settled: Collection[Code]) -> tuple[tuple[Code, ...], str]:
        """The codes that a question is about, now that some are settled, and its words."""
        rule = Rule.parse(question)
        codes = tuple(code for code in self._matches(rule) if code not in settled)
        return codes, self.text_of(rule, codes) if codes else ""

    def text_of(self, rule: Rule, codes: Sequence[Code]) -> str:
        """`codes` are those of the rule that are open."""
        matches = self._matches(rule)
        branch = rule.sole_branch
        is_whole = branch is not None and self._has_all_below(branch, matches)
        return question_text(
            rule, codes, self.traits.names, is_rest=len(codes) < len(matches), is_whole=is_whole
        )

    def estimate(self, answers: Sequence[Answered], decided: Mapping[Code, bool | None]) -> "Estimate":
        return Estimate(self, answers, decided)

    def _matches(self, rule: Rule) -> list[Code]:
        return [self.codes[row] for row in np.flatnonzero(self.matching(rule)).tolist()]

    def _has_all_below(self, branch: str, codes: Sequence[Code]) -> bool:
        """Whether the release has no further code at the ends of this branch."""
        release = self._find_release(codes[0].system)
        if release is None or (top := release.row(branch)) is None:
            return False
        down = release.narrower
        ends = [row for row in down.reach([top]) if not down.step(row)]
        return len(ends) <= len(codes) and {c.code for c in codes}.issuperset(release.values("code", ends))

    def _held(self, trait: str) -> Mask:
        if trait in (FOUND, RULED_OUT):
            return np.asarray(self.origins == trait.removeprefix("origin:"))
        if trait.startswith("code:"):
            return np.array([trait.endswith(c.code) and trait == own_trait(c) for c in self.codes], bool)
        return self.traits.held(trait)


class Estimate:
    """`decided` has a person's verdict on single codes: True, False, or None where it is held open."""

    def __init__(
        self, guide: Guide, answers: Sequence[Answered], decided: Mapping[Code, bool | None]
    ) -> None:
        self.guide, self._answers = guide, answers
        self._sides = np.zeros(len(guide.codes), np.int8)
        groups = [(guide.rows(each.codes), _SIDES[each.answer.answer]) for each in answers]
        for rows, side in groups:
            self._sides[rows] = side or self._sides[rows]
        is_decided = np.zeros(len(guide.codes), bool)
        for verdict, side in ((True, 1), (False, -1), (None, 0)):
            rows = guide.rows([code for code, given in decided.items() if given is verdict])
            self._sides[rows], is_decided[rows] = side, True
        self.is_open: Mask = (self._sides == 0) & ~is_decided
        self._mixed = [rows for rows, side in groups if not side]

        bounds = [*self._bounds_of_mixed()]
        with without_blas_threads():
            for rows, side in groups:
                if side:
                    bounds += beliefs.all_on_one_side(
                        guide.prior, rows[~is_decided[rows]], side, _PARTS_OF_ANSWER
                    )
            for side in (1, -1):
                rows = np.flatnonzero(is_decided & (self._sides == side))
                bounds += beliefs.all_on_one_side(guide.prior, rows, side, _PARTS_OF_DECISIONS)
            self._belief = beliefs.infer(guide.prior, bounds)
            inferred = self._inferred() if bounds else guide.probabilities
        self.probabilities: Floats = np.where(self._sides == 0, inferred, self._sides > 0)

    def evidence(self) -> Floats:
        origins = [self.guide.origins == origin for origin in ("drafted", "found", "ruled-out")]
        return correction.evidence(self._belief, self.guide.traits, self._sides, self._mixed, origins)

    def included(self) -> Mask:
        """The cut with the best expected F1. What the request rules out takes a person's word to come in."""
        eligible = (self._sides > 0) | ((self._sides == 0) & (self.guide.origins != "ruled-out"))
        chances = np.where(eligible, self.probabilities, 0)
        order = np.argsort(-chances, kind="stable")
        included = np.zeros(len(order), bool)
        included[order[: best_cut(chances[order], caution=_CAUTION)]] = True
        return np.asarray(included & (chances > 0))

    def to_review(self, included: Mask, recall: float) -> Mask:
        """The fewest further codes that are expected to bring the recall within the pool up to `recall`."""
        others = np.flatnonzero(~included & (self._sides == 0))
        others = others[np.argsort(self.probabilities[others], kind="stable")]
        spare = (1 - recall) * self.probabilities.sum()
        listed = np.zeros(len(included), bool)
        listed[others[self.probabilities[others].cumsum() > spare]] = True
        return listed

    def expected_errors(self, included: Mask | Sequence[bool]) -> float:
        """Wrong members and missing ones, among the codes of the pool."""
        return round(float(np.abs(np.asarray(included) - self.probabilities).sum()), 1)

    def questions(
        self, usage: Usage | None = None, count: int = QUESTIONS_OFFERED, passed: Collection[str] = ()
    ) -> tuple[Question, ...]:
        """Best first. No two share a code, so they can be answered in any order."""
        if not self.is_open.any():
            return ()
        guide, chances = self.guide, self.probabilities
        situation = Situation(self._belief, chances, self._sides, self.is_open, self._mixed)
        asked_ids = {*passed, *(each.answer.question for each in self._answers)}
        asked_groups = {
            frozenset(rows[self.is_open[rows]].tolist()) for rows in self._mixed if self.is_open[rows].all()
        }
        questions: list[Question] = []
        is_free = self.is_open.copy()
        with without_blas_threads():
            options = best_first(
                situation, guide.traits, guide.origins == "found", guide.origins == "ruled-out"
            )
        for rule, group in options:
            rows = np.flatnonzero(group)
            is_new = rule.id not in asked_ids and frozenset(rows.tolist()) not in asked_groups
            if is_new and is_free[rows].all() and chances[rows] @ (1 - chances[rows]) >= _LEAST_DOUBT:
                is_free[rows] = False
                questions.append(self._question(rule, rows, usage))
                if len(questions) == count:
                    break
        return tuple(questions)

    def _inferred(self) -> Floats:
        network = shipped_weights().correction
        return correction.corrected(self.evidence(), network) if network else self._belief.probabilities

    def _question(self, rule: Rule, rows: Rows, usage: Usage | None) -> Question:
        guide = self.guide
        rows = rows[np.argsort(-self.probabilities[rows], kind="stable")]
        codes = [guide.codes[row] for row in rows.tolist()]
        return Question(
            id=rule.id,
            text=guide.text_of(rule, codes),
            codes=tuple(sorted(codes)),
            examples=tuple(guide.codes[row] for row in self._varied(rows)),
            records=sum(map(usage.count, codes)) if usage else None,
        )

    def _varied(self, rows: Rows) -> list[int]:
        """The likeliest, then those least like the ones chosen, so that a mixed group looks mixed."""
        rows = spread(rows, 100)
        likeness, chosen = self.guide.prior.among(rows), [0]
        while len(chosen) < min(_EXAMPLES, len(rows)):
            chosen.append(int(likeness[chosen].max(axis=0).argmin()))
        return list(rows[chosen].tolist())

    def _bounds_of_mixed(self) -> Iterator[Bound]:
        """A mixed group has codes on both sides. Those that are settled since may account for a side."""
        for rows in self._mixed:
            sides = self._sides[rows]
            for side in (1, -1):
                lacking = int((1 - NEARLY_ALL) * len(rows) + 1e-6) + 1 - int((sides == side).sum())
                if lacking > 0 and (sides == 0).any():
                    yield beliefs.at_least(lacking, self.guide.prior, rows[sides == 0], side)
