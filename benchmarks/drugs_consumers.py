"""The consumer questions that come out `full`, laid out for a judge to read.

python benchmarks/drugs_consumers.py DATA/drugs/labelled/medicationqa.jsonl.gz > full.jsonl
python benchmarks/drugs_consumers.py benchmarks/cases/drugs_consumers_test.jsonl > full.jsonl

The judge says of each whether its answer and quotes answer the question that was asked.
"""

import sys
from collections import Counter
from pathlib import Path

from cyclopts import run

from clinvouch import drugs
from clinvouch.files.json_text import read_json_values, to_json


def main(questions: Path, /):
    rows = read_json_values(questions)
    actions = Counter()
    for question in dict.fromkeys(row["question"] for _, row in rows):
        answer = drugs.ask(question)
        actions[str(answer.action)] += 1
        if answer.action == "full":
            claims = [
                {"answer": claim.text, "quotes": [each.quote for each in claim.evidence]}
                for claim in answer.claims
            ]
            print(to_json({"question": question, "claims": claims}))
    print(dict(actions), file=sys.stderr)


if __name__ == "__main__":
    run(main)
