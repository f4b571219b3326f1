"""The ways in: one question, one text, or a file of either."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

from clinvouch.drugs.answers import UnreadableTextError
from clinvouch.drugs.labels import Labels
from clinvouch.drugs.medications.answers import as_answer
from clinvouch.drugs.medications.input_kinds import is_medication_list
from clinvouch.drugs.medications.review import review_note
from clinvouch.drugs.questions.asking import answer_question
from clinvouch.drugs.results import Action, Answer, Claim, Status
from clinvouch.drugs.statements.bounding import current_bound
from clinvouch.drugs.statements.verifying import verify_text
from clinvouch.drugs.store import Store
from clinvouch.errors import InputError
from clinvouch.files.json_text import read_json_values
from clinvouch.files.sources import Source, as_file
from clinvouch.files.tables import Columns, Record, is_json, read_records
from clinvouch.parallel import map_items
from clinvouch.workspace import Workspace, notify

if TYPE_CHECKING:
    from clinvouch.llm import Client, Session
    from clinvouch.parallel import Cluster

Job = Literal["ask", "verify"]
COLUMNS = {
    "id": (),
    "text": ("statement", "claim", "question"),
    "passages": ("evidence", "passage", "context"),
}


@dataclass(frozen=True, slots=True)
class Request:
    id: str
    text: str
    passages: tuple[str, ...] = ()
    """For `verify`: the evidence to use in place of the stored documents."""


def ask(text: str, *, llm: "Client | None" = None, workspace: Workspace | None = None) -> Answer:
    """Answer a question from the stored labels, claim by claim. A medication list goes to `check`."""
    return _run("ask", Request("", text), llm, Labels(workspace))


def verify(
    text: str,
    passages: str | Sequence[str] = (),
    *,
    llm: "Client | None" = None,
    workspace: Workspace | None = None,
) -> Answer:
    """Certify each claim of `text` against `passages`, or without them against the stored documents."""
    given = (passages,) if isinstance(passages, str) else tuple(passages)
    return _run("verify", Request("", text, given), llm, Labels(workspace))


def answer_all(
    job: Job,
    requests: Iterable[Request],
    *,
    llm: "Client | None" = None,
    cluster: "Cluster | None" = None,
    workspace: Workspace | None = None,
) -> Iterator[tuple[Request, Answer]]:
    """The answer to each request, in order. An empty or overlong text abstains, and stops nothing.

    A request whose LLM call failed, or waits for a batch, is left out; the client counts it.
    """
    labels = Labels(workspace)
    inputs = partial(_grounds, labels.workspace)
    return map_items(partial(_answer_each, job, labels, llm), list(requests), cluster, inputs=inputs)


def _grounds(workspace: Workspace) -> object:
    """Changes when the documents or the calibration do."""
    return Store(workspace).revision(), current_bound(workspace)


def _answer_each(
    job: Job, labels: Labels, llm: "Client | None", requests: Sequence[Request]
) -> Iterator[tuple[Request, Answer]]:
    answer = partial(answer_one, job, labels)
    if llm is None:
        yield from ((request, answer(None, request)) for request in requests)
        return
    for outcome in llm.map(answer, requests):
        if outcome.result:
            yield outcome.input, outcome.result
        elif outcome.status == "failed":
            notify(f"{outcome.input.id} has no answer. {outcome.reason}")


def read_requests(source: Source) -> list[Request]:
    """The rows of a CSV, Excel or JSON Lines file: `text`, and optionally `id` and `passages`."""
    return [request for request, _ in read_rows(source, COLUMNS)]


def read_rows(source: Source, columns: Columns) -> Iterator[tuple[Request, Record]]:
    file = as_file(source)
    values = read_json_values(file) if is_json(file) else None
    for number, record in enumerate(read_records(file, columns, ["text"]), 1):
        # The table reader would join a list of passages into one.
        fields = next(values)[1] if values else {}
        listed = next(
            (fields[key] for key in ("passages", *COLUMNS["passages"]) if isinstance(fields.get(key), list)),
            None,
        )
        passages = [record["passages"]] if listed is None else listed
        if not all(isinstance(passage, str) for passage in passages):
            raise InputError(f"{record.place} has passages that are not text. Give a list of strings.")
        yield Request(record["id"] or str(number), record["text"], tuple(filter(None, passages))), record


def _run(job: Job, request: Request, llm: "Client | None", labels: Labels) -> Answer:
    return llm.run(partial(_answer, job, labels), request) if llm else _answer(job, labels, None, request)


def _answer(job: Job, labels: Labels, session: "Session | None", request: Request) -> Answer:
    if job == "ask" and is_medication_list(request.text, labels.names):
        return as_answer(review_note(request.text, labels))
    if job == "ask":
        return answer_question(request.text, labels, session)
    return verify_text(request.text, request.passages, labels, session)


def answer_one(job: Job, labels: Labels, session: "Session | None", request: Request) -> Answer:
    try:
        return _answer(job, labels, session, request)
    except UnreadableTextError as error:
        claim = Claim(request.text[:200], Status.OMITTED, str(error), checked=False)
        return Answer(text=request.text, action=Action.ABSTAIN, summary=str(error), claims=(claim,))
