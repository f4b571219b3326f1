"""Rounds of questions, which go on while the model opens families or keeps accepting what it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from clinvouch.errors import InputError
from clinvouch.llm import Session
from clinvouch.valuesets.adjudication.families import Line, describe, fold
from clinvouch.valuesets.adjudication.pages import heading, one_line, page_text, paginate, read_ids
from clinvouch.valuesets.adjudication.prompt import PROMPT, Judgement, Verdict
from clinvouch.valuesets.index.arrays import NO_ROWS, Rows
from clinvouch.valuesets.method import Method
from clinvouch.valuesets.ranking.ranker import Ranker
from clinvouch.valuesets.ranking.retrieval import best_matches
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.results import Ruling
from clinvouch.valuesets.selection import Selection, select

_FEWEST_SHOWN, _MOST_UNLIKELY_SHOWN = 30, 180
_WORTH_SHOWING = 0.01
_CLEAR_EVIDENCE = 1.45
_LINES_A_PAGE = 300
_STILL_ACCEPTING = 0.12
"""Go deeper if the model accepted this share of the last third of what it was shown."""
_ACCEPTANCE = {"include": 1, "open": 1, "unsure": 0.5, "exclude": 0}
_MOST_TERMS, _LONGEST_TEXT = 30, 200
_MATCHES_A_TERM, _ALL_MATCHES_UP_TO = 12, 250


@dataclass
class LlmReview:
    session: Session
    selection: Selection
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    """By row. Every code that was shown has one in the end."""
    reasons: dict[int, str] = field(default_factory=dict)
    rulings: list[Ruling] = field(default_factory=list)
    search_terms: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)

    def run(self, ranker: Ranker, method: Method) -> None:
        catalog = self.selection.pool.search.catalog
        ranked = self._unseen()[: self._first_depth()]
        opened, answers = self._ask(fold(catalog, ranked, _LINES_A_PAGE), continued=False)
        fresh = self._search([term for answer in answers for term in answer.search_terms], ranker, method)
        while True:
            unseen = self._unseen()
            last = [_ACCEPTANCE[self.verdicts[row]] for row in ranked[-len(ranked) // 3 :].tolist()]
            ranked = unseen[: 2 * len(ranked) if last and np.mean(last) >= _STILL_ACCEPTING else 0]
            lines = fold(catalog, unseen[np.isin(unseen, np.concatenate([ranked, fresh]))], _LINES_A_PAGE)
            for family in opened:
                lines += fold(catalog, family.rows, _LINES_A_PAGE // 5, coarsest=family.level - 1)
            if not lines:
                return
            opened, _ = self._ask(lines, continued=True)

    def _first_depth(self) -> int:
        """Every code that is at all likely, and enough beyond the included ones to show where they end."""
        likely = int((self.selection.probabilities >= _WORTH_SHOWING).sum())
        beyond_included = 2 * int(self.selection.included.sum()) + _FEWEST_SHOWN
        return max(beyond_included, min(likely + _FEWEST_SHOWN // 2, _MOST_UNLIKELY_SHOWN))

    def _unseen(self) -> Rows:
        rows = self.selection.pool.rows[np.argsort(-self.selection.scores, kind="stable")]
        return np.asarray(rows[~np.isin(rows, list(self.verdicts))])

    def _ask(self, lines: Sequence[Line], *, continued: bool) -> tuple[list[Line], list[Judgement]]:
        """Record a verdict for every code on these lines, and return the families to open."""
        pool = self.selection.pool
        catalog, request = pool.search.catalog, self.selection.request
        head = heading(request) + (
            " (continued: likelier candidates were judged already)" if continued else ""
        )
        percents = [
            self.selection.probabilities[pool.rows.searchsorted(line.rows)].mean() * 100 for line in lines
        ]
        mixed = len(request.systems) != 1
        texts = [
            describe(catalog, line, round(p), name_system=mixed)
            for line, p in zip(lines, percents, strict=True)
        ]
        pages = list(paginate(head, texts, self.session.room(PROMPT), _LINES_A_PAGE))
        questions = [page_text(head, (texts[n] for n in page)) for page in pages]
        answers = self.session.ask_all(PROMPT, questions)

        said: dict[int, tuple[Verdict, str]] = {}
        for page, question, answer in zip(pages, questions, answers, strict=True):
            for group in answer.groups:
                named, unknown = read_ids(group.ids, page)
                self.rejected += [each[:_LONGEST_TEXT] for each in unknown]
                reason = one_line(group.reason)[:_LONGEST_TEXT]
                for n in named:
                    contradicted = said.get(n, (group.verdict,))[0] != group.verdict
                    said[n] = ("unsure", "It gave two verdicts") if contradicted else (group.verdict, reason)
                codes = tuple(
                    code for n in dict.fromkeys(named) for code in catalog.codes.take(lines[n].rows)
                )
                self.rulings.append(
                    Ruling(group.verdict, reason, codes, self.session.call_id(PROMPT, question))
                )

        opened = []
        for n, line in enumerate(lines):
            verdict, reason = said.get(n, ("exclude", ""))
            if verdict == "open" and len(line.rows) > 1:
                opened.append(line)
            elif verdict == "open":
                verdict = "unsure"
            self.verdicts |= dict.fromkeys(line.rows.tolist(), verdict)
            self.reasons |= dict.fromkeys(line.rows.tolist(), reason)
        return opened, answers

    def _search(self, terms: Sequence[str], ranker: Ranker, method: Method) -> Rows:
        """Run the model's words through retrieval, and rank the pool again with what they find."""
        search = self.selection.pool.search
        found = [NO_ROWS]
        for term in list(dict.fromkeys(one_line(term)[:_LONGEST_TEXT] for term in terms))[:_MOST_TERMS]:
            try:
                proposed = Search(Request(term, systems=search.request.systems), search.view)
            except InputError:
                continue
            self.search_terms.append(term)
            found.append(_matches(proposed))
        rows = np.unique(np.concatenate(found))
        if len(rows):
            request, parsed = self.selection.request, self.selection.parsed
            self.selection = select(
                request, search.view, ranker, method, parsed=parsed, extra={"llm-search": rows}
            )
        return rows


def _matches(search: Search) -> Rows:
    """The codes with all of a term's words, or else the nearest, if any is near in both words and meaning."""
    whole = search.complete_matches
    if search.idf.all() and 0 < len(whole) <= _ALL_MATCHES_UP_TO:
        return whole
    return best_matches(search, _MATCHES_A_TERM) if search.evidence >= _CLEAR_EVIDENCE else NO_ROWS
