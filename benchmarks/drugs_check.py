"""Score `drugs check` on medication lists whose problems are known.

    python benchmarks/drugs_check.py LISTS.jsonl [--show]

A line has `text`, `problems` (each with `kind`, `drugs` and `severity`) and, if you like, `drugs`: the
generic name of everything on the list. A finding matches a problem if it concerns the same drugs,
whatever its kind.
"""

import time
from collections import Counter
from pathlib import Path

from cyclopts import App

from clinvouch import drugs
from clinvouch.files.json_text import read_json_values
from clinvouch.terminology.drug_names import ingredients, moiety

app = App(help=__doc__, help_format="plaintext")


def score(cases, *, show=False):
    counts = Counter()
    for case in cases:
        review = drugs.check(case["text"])
        problems = [each for each in case["problems"] if each.get("severity", "serious") == "serious"]
        serious = [finding for finding in review.findings if finding.severity == "serious"]
        missed = [each for each in problems if not any(_matches(finding, each) for finding in serious)]
        wrong = [finding for finding in serious if not any(_matches(finding, each) for each in problems)]
        lost = _lost(case.get("drugs", ()), review)
        counts.update(
            problems=len(problems),
            found=len(problems) - len(missed),
            mentioned=sum(any(_matches(finding, each) for finding in review.findings) for each in problems),
            serious=len(serious),
            right=len(serious) - len(wrong),
            cautions=len(review.findings) - len(serious),
            clean=not problems,
            quiet=not problems and not serious,
            lost=len(lost),
            lists=1,
        )
        if show and (missed or wrong or lost):
            _show(case, review, missed, wrong, lost)
    return counts


@app.default
def main(lists: Path, /, *, show: bool = False):
    started = time.process_time()
    counts = score((case for _, case in read_json_values(lists)), show=show)
    for title, part, whole in (
        ("Serious problems found as serious", "found", "problems"),
        ("The same, as serious or as a caution", "mentioned", "problems"),
        ("Serious findings that are right", "right", "serious"),
        ("Clean lists with no serious finding", "quiet", "clean"),
    ):
        print(f"{title}: {counts[part]} of {counts[whole]} ({counts[part] / max(counts[whole], 1):.0%})")
    print(f"Drugs neither read nor reported: {counts['lost']}")
    print(f"Cautions a list: {counts['cautions'] / counts['lists']:.1f}")
    print(f"CPU seconds: {time.process_time() - started:.1f}")


def _parts(name):
    return set(map(moiety, ingredients(name)))


def _matches(finding, problem):
    ours, theirs = list(map(_parts, finding.drugs)), list(map(_parts, problem["drugs"]))
    # A dose that another drug caps is a problem of the one, or of the two.
    is_cap = problem["kind"] == "dose" and finding.kind == "interaction" and "ordered" in finding.text
    return all(any(a & b for a in ours) for b in theirs) and all(
        any(a & b for b in theirs) for a in (ours[:1] if is_cap else ours)
    )


def _lost(names, review):
    read = {moiety(ingredient) for each in review.medications for ingredient in each.ingredients}
    return [] if review.unread else [name for name in names if not _parts(name) & read]


def _show(case, review, missed, wrong, lost):
    print(f"\n== {case.get('id', '')}\n{case['text']}")
    for problem in missed:
        near = [finding.text for finding in review.findings if _matches(finding, problem)]
        print("MISSED", problem["kind"], problem["drugs"], problem.get("why", ""), *near[:1], sep=" | ")
    for finding in wrong:
        print(
            "WRONG", finding.text, *(f"{q.section}: {q.quote[:300]}" for q in finding.evidence[:1]), sep=" | "
        )
    for name in lost:
        print("LOST", name)


if __name__ == "__main__":
    app()
