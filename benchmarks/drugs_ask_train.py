"""Learn the weights in `drugs/questions/learned.json` from the questions of the train split.

    clinvouch drugs import DATA/drugs/openfda.jsonl.gz
    python benchmarks/drugs_ask_train.py

Run it again after any change to the features or the rules.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from clinvouch.drugs import read_cases
from clinvouch.drugs.questions import learned
from clinvouch.drugs.questions.asking import Asking
from clinvouch.drugs.questions.parts import Form
from clinvouch.drugs.questions.question import understand
from clinvouch.drugs.results import Action, Status
from clinvouch.drugs.shelf import Shelf

CASES = Path(__file__).parent / "cases" / "drugs_ask.csv"
TARGET = Path(learned.__file__).with_name(learned.WEIGHTS_FILE)
STATUS_OF = {
    Action.FULL: Status.CERTIFIED,
    Action.PARTIAL: Status.LIMITED,
    Action.CONFLICT: Status.CONFLICTING,
    Action.ABSTAIN: Status.OMITTED,
}
FOLDS = 5
RIDGE = 1.5


@dataclass
class Example:
    drug: str
    choices: list[dict[str, float]]
    right: list[bool]


def main():
    shelf, cases = Shelf(None), read_cases(CASES, split="train")
    # The statuses are weighed over the ranked passages, so the ranking is fitted first.
    for name, examples_of in (("passages", _passages), ("statuses", _statuses)):
        examples = [example for case in cases for example in examples_of(case, _inquiries(case, shelf))]
        print(
            f"{name}: {len(examples)} examples, {_cross_validated(examples):.3f} right when cross-validated"
        )
        TARGET.write_text(json.dumps(learned.weights() | {name: _fit(examples)}, indent=1) + "\n")
        learned.weights.cache_clear()


def _inquiries(case, shelf):
    asking = Asking(understand(case.request.text, shelf), shelf)
    asking.claims()
    return asking.inquiries


def _passages(case, inquiries):
    """The passages that have the case's fragment are right, in the first inquiry that found any."""
    fragment = re.compile(r"\s*".join(map(re.escape, "".join(case.quote.split()))), re.IGNORECASE)
    for inquiry in inquiries if case.quote else ():
        spans = [match.span() for match in fragment.finditer(inquiry.matter.reading.document.text)]
        passages = [one.hit.passage for one in inquiry.ranking]
        right = [any(start < p.end and p.start < end for start, end in spans) for p in passages]
        if any(right):
            yield Example(case.drug, [one.features for one in inquiry.ranking], right)
            return


def _statuses(case, inquiries):
    """A case gives an action, which shows the status of one claim, or of two of which one is answered."""
    truths = [STATUS_OF[case.truth]]
    two_parts = len(inquiries) == 2 and inquiries[0].matter.reading is inquiries[1].matter.reading
    if two_parts and case.truth == Action.PARTIAL and inquiries[0].matter.form is not Form.PROPOSAL:
        truths = [Status.CERTIFIED, Status.OMITTED] if any(_passages(case, inquiries[:1])) else []
    for inquiry, truth in zip(inquiries, truths, strict=True) if len(truths) == len(inquiries) else ():
        if inquiry.weighing and truth in (choices := inquiry.weighing.choices):
            yield Example(case.drug, list(choices.values()), [status is truth for status in choices])


def _fit(examples):
    """Maximise the chance of the right choices, under a softmax over each example's own."""
    rows = [choice for example in examples for choice in example.choices]
    names = sorted({name for row in rows for name, value in row.items() if value})
    table = np.array([[row.get(name, 0) for name in names] for row in rows])
    right = np.concatenate([example.right for example in examples])
    owner = np.repeat(np.arange(len(examples)), [len(example.right) for example in examples])

    def loss(weights):
        odds = np.exp(table @ weights)
        of_all, of_right = np.bincount(owner, odds), np.bincount(owner, odds * right)
        slope = table.T @ (odds / of_all[owner] - odds * right / of_right[owner])
        return np.log(of_all / of_right).sum() + RIDGE * weights @ weights / 2, slope + RIDGE * weights

    weights = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x.round(2)
    return {name: weight.item() for name, weight in zip(names, weights, strict=True) if abs(weight) >= 0.03}


def _cross_validated(examples):
    folds = np.unique([example.drug for example in examples], return_inverse=True)[1] % FOLDS
    models = [_fit([examples[at] for at in np.flatnonzero(folds != fold)]) for fold in range(FOLDS)]
    return np.mean(
        [
            example.right[np.argmax(learned.chances(example.choices, models[fold]))]
            for example, fold in zip(examples, folds, strict=True)
        ]
    )


if __name__ == "__main__":
    main()
