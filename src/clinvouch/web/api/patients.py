"""Patients of the dataset that was named when the server started."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from clinvouch import patients
from clinvouch.errors import NotFoundError
from clinvouch.patients import Dataset, Evidence, Label, Prediction, Predictor, Task, Timeline
from clinvouch.web.api.bodies import LARGEST_NUMBER, Body, Name, Number
from clinvouch.web.work import Lane, json_response


@dataclass(frozen=True)
class Cohort:
    dataset: Dataset
    tasks: Mapping[str, Task]
    predictors: Mapping[str, Predictor] = field(default_factory=dict)
    """By task. A task without one shows its evidence alone."""


class Moment(Body):
    task: Name
    subject: int = Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)
    """May be given as text, since JavaScript's numbers cannot hold every id."""
    at: Name


@dataclass(frozen=True)
class TaskOffer:
    name: str
    question: str
    classes: tuple[str, ...]
    method: str | None
    """What predicts it, if anything does."""


@dataclass(frozen=True)
class Offer:
    dataset: str | None
    tasks: list[TaskOffer]


@dataclass(frozen=True)
class Labelled:
    subject: str
    at: datetime
    label: int | None


@dataclass(frozen=True)
class Moments:
    total: int
    moments: list[Labelled]


@dataclass(frozen=True)
class View:
    timeline: Timeline
    evidence: Evidence


def router(cohort: Cohort | None) -> APIRouter:
    routes, lane = APIRouter(prefix="/patients", tags=["patients"]), Lane()
    labels: dict[str, list[Label]] = {}

    def named(name: str) -> tuple[Task, Dataset]:
        if cohort is None:
            raise NotFoundError("The server has no patient data. Start it with `clinvouch serve --data DIR`.")
        # The library would take any other name for a path.
        if name not in cohort.tasks:
            raise NotFoundError(
                f"Unknown task. Choose from {', '.join(cohort.tasks)}, or restart with --task FILE."
            )
        return cohort.tasks[name], cohort.dataset

    @routes.get("", response_model=Offer)
    async def offer() -> Response:
        """The dataset's name and its tasks."""
        if cohort is None:
            return json_response(Offer(None, []))
        methods = {name: predictor.method for name, predictor in cohort.predictors.items()}
        tasks = [
            TaskOffer(name, t.question, t.classes, methods.get(name)) for name, t in cohort.tasks.items()
        ]
        return json_response(Offer(cohort.dataset.folder.name, tasks))

    @routes.get("/moments", response_model=Moments)
    async def moments(
        request: Request,
        task: str,
        subject: Annotated[str, Query(description="The start of a subject's id.")] = "",
        offset: Number = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    ) -> Response:
        """The prediction times that the task's label rule gives."""
        definition, dataset = named(task)

        def work() -> Moments:
            if task not in labels:
                labels[task] = patients.cohort(definition, dataset).labels if definition.label else []
            found = [each for each in labels[task] if str(each.subject_id).startswith(subject)]
            page = found[offset : offset + limit]
            return Moments(
                len(found), [Labelled(str(e.subject_id), e.prediction_time, e.value) for e in page]
            )

        return await lane.answer(request, work)

    @routes.post("/evidence", response_model=View)
    async def evidence(request: Request, moment: Moment) -> Response:
        """The timeline, indicators and retrieved events, with nothing from after the moment."""
        task, dataset = named(moment.task)
        return await lane.answer(
            request,
            lambda: View(
                patients.timeline(task, dataset, subject=moment.subject, at=moment.at),
                patients.evidence(task, dataset, subject=moment.subject, at=moment.at),
            ),
        )

    @routes.post("/predict", response_model=Prediction)
    async def predict(request: Request, moment: Moment) -> Response:
        """The prediction, with its reasons and the events that they cite."""
        _, dataset = named(moment.task)
        if not (predictor := cohort and cohort.predictors.get(moment.task)):
            raise NotFoundError(
                "Nothing predicts this task. Start the server with --model FILE or with --llm."
            )
        return await lane.answer(
            request,
            lambda: patients.predict_subject(predictor, dataset, subject=moment.subject, at=moment.at),
        )

    return routes
