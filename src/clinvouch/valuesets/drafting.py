"""Drafting value sets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import clinvouch
from clinvouch.errors import NotFoundError
from clinvouch.parallel import in_processes, map_items
from clinvouch.search.models import without_blas_threads
from clinvouch.terminology.publishers import how_to_install
from clinvouch.terminology.systems import NDC, system_label
from clinvouch.valuesets.caveats import notices, recall_promise
from clinvouch.valuesets.explanation import candidates
from clinvouch.valuesets.guidance.interview import Interview
from clinvouch.valuesets.guidance.records import Answer
from clinvouch.valuesets.index.store import Index, open_index, unsearched
from clinvouch.valuesets.matching.vocabulary import vocabulary_of
from clinvouch.valuesets.method import DEFAULT_METHOD, Method
from clinvouch.valuesets.ranking.ranker import Ranker, load_ranker
from clinvouch.valuesets.ranking.view import View
from clinvouch.valuesets.readback import read_back
from clinvouch.valuesets.request import Request
from clinvouch.valuesets.results import Draft, Provenance
from clinvouch.valuesets.selection import Selection, select
from clinvouch.valuesets.vocabularies.composing import Composer
from clinvouch.valuesets.vocabularies.installed import Installed
from clinvouch.valuesets.vocabularies.listing import Listing
from clinvouch.workspace import Workspace, notify

if TYPE_CHECKING:
    from clinvouch.llm import Client, Session
    from clinvouch.parallel import Cluster
    from clinvouch.valuesets.usage import Usage


def draft(
    title: str,
    *,
    scope: str = "",
    systems: Iterable[str] = (),
    period: str = "",
    answers: Iterable[Answer] = (),
    method: Method = DEFAULT_METHOD,
    llm: Client | None = None,
    usage: Usage | None = None,
    workspace: Workspace | None = None,
) -> Draft:
    """The codes that belong to a clinical idea, each with its probability and the reason it was found.

    `answers` are to the `questions` of an earlier draft of the same request, in the order they were given.
    """
    request = Request(title, scope, (systems,) if isinstance(systems, str) else tuple(systems))
    request = replace(request, period=period, answers=tuple(answers))
    drafter = Drafter.open(method=method, usage=usage, workspace=workspace)
    return llm.run(drafter.draft_with, request) if llm else drafter.draft(request)


@dataclass(frozen=True, eq=False)
class Drafter:
    """Drafts any number of sets against the workspace as it was when opened. Safe to share among threads."""

    view: View
    ranker: Ranker
    method: Method = DEFAULT_METHOD
    usage: Usage | None = None

    @classmethod
    def open(
        cls,
        *,
        method: Method = DEFAULT_METHOD,
        usage: Usage | None = None,
        workspace: Workspace | None = None,
    ) -> Drafter:
        workspace = workspace or Workspace()
        # The ranker first: if it does not fit the embedder, say so before minutes of indexing.
        ranker = load_ranker(workspace)
        return cls(View.whole(open_index(workspace, without=unsearched())), ranker, method, usage)

    def for_systems(self, systems: Iterable[str]) -> Drafter:
        """This drafter, or else one whose index has all the releases, if `systems` needs that."""
        lacking = unsearched().difference(release.system for release in self.view.index.releases)
        return self._with_all_releases if any(map(self._installed.current, lacking & set(systems))) else self

    def draft(self, request: Request) -> Draft:
        return self.interview(request).draft

    def interview(self, request: Request, session: Session | None = None) -> Interview:
        """The draft, ready to take further answers without being made again."""
        listing = self._listing(request, session)
        first = self._counted(listing.as_draft(request, self._provenance(self.view.index)))
        view = self.for_systems(listing.ranked.systems if listing.ranked else ()).view
        return Interview.about(first, view, self.method.recall, self.usage).after(request.answers)

    def draft_all(
        self, requests: Sequence[Request], *, llm: Client | None = None, cluster: Cluster | None = None
    ) -> Iterator[Draft]:
        """The drafts in order, made on every core or on `cluster`.

        A request whose LLM call failed, or waits for a batch, is left out; the client counts it.
        """
        # An index is named by all that went into it, so a worker that has one of that name has the same.
        inputs = partial(Path.is_dir, self.view.index.folder)
        return map_items(partial(self._draft_each, llm), requests, cluster, inputs=inputs)

    def draft_with(self, session: Session, request: Request) -> Draft:
        """A job for an LLM client: `client.map(drafter.draft_with, requests)`."""
        return self.interview(request, session).draft

    def select(self, request: Request, session: Session | None = None) -> Selection:
        self.check(request)
        self.method.check_llm(named=session is not None)
        with without_blas_threads():
            selection = select(request, self.view, self.ranker, self.method)
        if session is None:
            return selection
        from clinvouch.valuesets.adjudication import default, published, questions

        if self.method.selector == "questions":
            return questions.adjudicate(session, selection)
        if self.method.selector == "published":
            return published.adjudicate(session, selection)
        return default.adjudicate(session, selection, self.ranker, self.method)

    def check(self, request: Request) -> None:
        """Refuse a request for a system of which no code is known."""
        installed = filter(self._installed.has_rules_for, sorted({*unsearched(), NDC}))
        known = dict.fromkeys([*self.view.index.catalog.systems, *installed])
        for system in request.systems:
            if system not in known:
                raise NotFoundError(
                    f"Nothing is installed for {system_label(system)}. {how_to_install(system)} Or add sets "
                    "that use it with `clinvouch library import PATH`. "
                    f"Available: {', '.join(map(system_label, known))}."
                )

    @cached_property
    def _installed(self) -> Installed:
        return Installed.open(self.view.index.workspace)

    @cached_property
    def _with_all_releases(self) -> Drafter:
        return replace(self, view=View.whole(open_index(self.view.index.workspace)))

    def _listing(self, request: Request, session: Session | None) -> Listing:
        self.check(request)
        self.method.check_llm(named=session is not None)
        composer = Composer(
            request,
            self._installed,
            rank=lambda part: self._result(self.for_systems(part.systems).select(part, session)),
            vocabulary=vocabulary_of(self.view.index),
            has_library=bool(len(self.view.index.priors)),
            has_llm=session is not None,
            uses_rules=self.method.pool == "default" and self.method.selector in ("default", "questions"),
        )
        return composer.compose()

    def _counted(self, draft: Draft) -> Draft:
        if not self.usage:
            return draft
        counted = (replace(each, records=self.usage.count(each.as_code())) for each in draft.candidates)
        return replace(draft, candidates=tuple(counted))

    def _draft_each(self, llm: Client | None, requests: Sequence[Request]) -> Iterator[Draft]:
        if llm is None:
            yield from in_processes(self.draft, requests)
            return
        for outcome in llm.map(self.draft_with, requests):
            if outcome.result:
                yield outcome.result
            elif outcome.status == "failed":
                notify(f"{outcome.input.title} has no draft. {outcome.reason}")

    def _provenance(self, index: Index) -> Provenance:
        return Provenance(
            clinvouch=clinvouch.__version__,
            releases={r.system: f"{r.version or r.date} ({r.fingerprint})" for r in index.releases},
            library_sets=len(index.priors),
            library_revision=index.library_revision,
            embedder=f"{index.embedder.name} ({index.embedder.fingerprint})",
            ranker=self.ranker.fingerprint,
            pool=self.method.pool,
            selector=self.method.cross_encoder
            if self.method.selector == "cross-encoder"
            else self.method.selector,
        )

    def _result(self, selection: Selection) -> Draft:
        request = selection.request
        return Draft(
            id=request.id,
            title=request.title,
            scope=request.scope,
            systems=request.systems,
            reading=read_back(selection),
            notices=tuple(notices(selection)),
            recall=recall_promise(selection, self.method.recall),
            provenance=self._provenance(selection.pool.search.view.index),
            llm=selection.adjudication,
            candidates=tuple(candidates(selection)),
        )
