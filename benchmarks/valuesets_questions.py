"""What a draft's questions gain, when each set's true list answers them.

python benchmarks/valuesets_questions.py rasc.jsonl.gz --protocol first-run --split test

The list answers yes if it holds 90% of a question's codes, no if at most 10%, and else some.
"""

import random
from functools import cache, partial
from itertools import compress
from pathlib import Path

import numpy as np
from cyclopts import run

from clinvouch import Workspace
from clinvouch.metrics.intervals import mean_estimate
from clinvouch.parallel import in_processes
from clinvouch.valuesets import Answer, Drafter
from clinvouch.valuesets.guidance.possible_sets import true_reply
from clinvouch.valuesets.learning.cases import load_corpus
from clinvouch.valuesets.learning.examples import protocol_examples
from clinvouch.valuesets.ranking.ranker import load_ranker
from clinvouch.valuesets.results import Status

ROUNDS = (0, 5, 10, 20)
RECALL = 0.9


def f1(chosen, truth):
    return 2 * len(chosen & truth) / (len(chosen) + len(truth))


def reply(question, truth, wrong, chance):
    """A wrong answer is any of the others that the question allows."""
    right = true_reply(len(truth.intersection(question.codes)) / len(question.codes))
    allowed = ["yes", "no", "some"][: 2 if len(question.codes) == 1 else 3]
    return chance.choice([each for each in allowed if each != right]) if chance.random() < wrong else right


class Dialogue:
    """One set's interview after any run of answers. Runs that begin alike share their work."""

    def __init__(self, first, truth):
        self.first, self.truth, self.asks = first, truth, bool(first.draft.questions)
        self.after, self.questions = cache(self._after), cache(self._questions)

    def _after(self, answers):
        return self.after(answers[:-1]).after(answers[-1:]) if answers else self.first

    def _questions(self, answers):
        return self.after(answers).estimate.questions(count=1) if self.asks else ()

    def figures(self, wrong):
        """After each of `ROUNDS`: F1, the listed codes' recall in the pool, and errors expected and made."""
        chance, answers = random.Random(self.first.first.id), ()
        for number in range(ROUNDS[-1] + 1):
            if number in ROUNDS:
                yield score(self.after(answers), self.truth)
            for question in self.questions(answers) if number < ROUNDS[-1] else ():
                answers += (Answer(question.id, reply(question, self.truth, wrong, chance)),)


def score(interview, truth):
    estimate, codes = interview.estimate, interview.guide.codes
    if interview.answers:
        included = estimate.included()
        to_review = estimate.to_review(included, RECALL)
    else:
        statuses = np.array([each.status for each in interview.first.candidates])
        included, to_review = statuses == Status.INCLUDED, statuses == Status.REVIEW
    belongs = np.array([code in truth for code in codes], bool)
    return (
        f1(set(compress(codes, included)), truth),
        belongs[included | to_review].sum() / belongs.sum() if belongs.any() else np.nan,
        to_review.sum(),
        estimate.expected_errors(included),
        (included != belongs).sum(),
    )


def code_by_code(draft, truth):
    """F1 after correcting the codes that are likeliest to be wrong, one for each answer, with no learning."""
    doubtful = sorted(draft.candidates, key=lambda each: -abs(each.included - each.probability))
    included = {each.as_code() for each in draft.included}
    checked = ({each.as_code() for each in doubtful[:count]} for count in ROUNDS)
    return [f1(included - codes | codes & truth, truth) for codes in checked]


def measure(ranker, example):
    interview = Drafter(example.view, ranker).interview(example.request)
    truth = set(example.view.index.catalog.take(example.truth))
    dialogue = Dialogue(interview, truth)
    return list(dialogue.figures(0)), list(dialogue.figures(0.1)), code_by_code(interview.draft, truth)


def main(path: Path, *, protocol: str = "first-run", split: str = "val", sample: int = 1000):
    workspace = Workspace()
    given = "title" if protocol == "first-run" else "all"
    examples = protocol_examples(load_corpus(workspace, path), protocol, given, split)
    examples = random.Random(0).sample(examples, min(sample, len(examples)))
    results = in_processes(partial(measure, load_ranker(workspace)), examples)
    right, noisy, plain = map(np.array, zip(*results, strict=True))

    print(f"| {protocol}, {len(examples)} {split} sets | {' | '.join(f'{n} answers' for n in ROUNDS)} |")
    for name, scores in (
        ("Questions", right[..., 0]),
        ("One in ten wrong", noisy[..., 0]),
        ("Code by code", plain),
    ):
        print(f"| {name} | {' | '.join(str(mean_estimate(column)) for column in scores.T)} |")
    for name, figures in (
        (f"Recall in the pool, stated as {RECALL}", np.nanmean(right[..., 1], axis=0)),
        ("Codes to review, median", np.median(right[..., 2], axis=0)),
        ("Errors expected, median", np.median(right[..., 3], axis=0)),
        ("Errors made in the pool, median", np.median(right[..., 4], axis=0)),
    ):
        print(f"| {name} | {' | '.join(f'{figure:.3g}' for figure in figures)} |")


if __name__ == "__main__":
    run(main)
