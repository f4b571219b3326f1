"""`clinvouch serve` and `clinvouch mcp`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from clinvouch import patients
from clinvouch.cli.llm_options import NO_LLM, LlmOptions
from clinvouch.cli.patients.options import DataOptions, open_task
from clinvouch.errors import InputError
from clinvouch.workspace import notify

if TYPE_CHECKING:
    from clinvouch.llm import Client
    from clinvouch.patients import LocalModel, Predictor, Task

Data = Annotated[Path | None, Parameter(group="Patients", help="A MEDS folder.")]
Tasks = Annotated[
    tuple[str, ...],
    Parameter(
        group="Patients",
        show_default=False,
        help="A built-in task or a YAML file. May be repeated. By default, every built-in task.",
    ),
]
Descriptions = Annotated[Path | None, Parameter(group="Patients", help="A table of code and description.")]


def serve(
    *,
    host: Annotated[str, Parameter(group="Network")] = "127.0.0.1",
    port: Annotated[int, Parameter(group="Network")] = 8420,
    tokens: Annotated[Path | None, Parameter(group="Network")] = None,
    name: Annotated[tuple[str, ...], Parameter(group="Network", show_default=False)] = (),
    tls_certificate: Annotated[Path | None, Parameter(group="Network")] = None,
    tls_key: Annotated[Path | None, Parameter(group="Network")] = None,
    data: Data = None,
    task: Tasks = (),
    descriptions: Descriptions = None,
    model: Annotated[Path | None, Parameter(group="Patients")] = None,
    usage: Path | None = None,
    llm: LlmOptions = NO_LLM,
) -> None:
    """Start the review workbench, the JSON API and the FHIR terminology API.

    Open the link that it prints. The token in it is new at each start, unless CLINVOUCH_TOKEN gives one.

    Example: `clinvouch serve --data meds/ --task guo_readmission --model readmission.json`

    Parameters
    ----------
    host
        The address to listen on. Any but loopback needs --tokens.
    port
        0 takes any that is free.
    tokens
        A TOML file with a line `"Full Name" = "TOKEN"` for each person or system that may connect.
    name
        A host name under which people reach the server. May be repeated.
    tls_certificate
        A PEM certificate, to serve HTTPS.
    tls_key
        Its private key.
    model
        A model from `patients train`, for the one --task. Otherwise --llm predicts, if it is given.
    usage
        A MEDS folder or a table of codes and counts: show how many records each question covers.
    """
    from clinvouch import valuesets
    from clinvouch.web import server
    from clinvouch.web.access import Access, read_tokens
    from clinvouch.web.api.patients import Cohort
    from clinvouch.web.app import create_app

    access = Access(host=host, names=name, tokens=read_tokens(tokens) if tokens else {})
    if chosen := os.environ.get("CLINVOUCH_TOKEN"):
        access = replace(access, link_token=chosen)
    if (config := llm.config()) and not config.live:
        raise InputError("A server cannot wait for batch files or make a dry run. Drop those options.")
    _need_data(data, task, descriptions, model)
    with llm.open() as client:
        cohort = None
        if data:
            tasks = _load_tasks(task)
            saved = _load_model(model, tasks)
            dataset = DataOptions(data=data, descriptions=descriptions).open(saved)
            cohort = Cohort(dataset, tasks, _predictors(tasks, saved, client))
        if access.is_shared and not tls_certificate:
            notify("Tokens and data will travel unencrypted. Add --tls-certificate, or a proxy with TLS.")
        counts = valuesets.read_usage(usage) if usage else None
        app = create_app(access=access, cohort=cohort, llm=client, usage=counts)
        server.run(app, access, port, certificate=tls_certificate, key=tls_key)


def mcp(*, data: Data = None, task: Tasks = (), descriptions: Descriptions = None) -> None:
    """Serve an assistant over MCP on standard input and output.

    The patient tools are off without --data. With it, the assistant and its provider receive patient data.

    Example: `clinvouch mcp`
    """
    from clinvouch.mcp.server import create_server

    _need_data(data, task, descriptions)
    if data:
        notify(
            "The patient tools are on: the assistant, and whoever runs its model, will receive patient data."
        )
    dataset = patients.Dataset(data, descriptions=descriptions) if data else None
    create_server(dataset=dataset, tasks=_load_tasks(task) if data else {}).run("stdio")


def _need_data(data: Path | None, *options: object) -> None:
    if any(options) and not data:
        raise InputError("The patient options need a MEDS folder. Add --data DIR.")


def _load_tasks(names: tuple[str, ...]) -> "dict[str, Task]":
    tasks = {task.name: task for task in map(open_task, names or patients.built_in_tasks())}
    if len(tasks) < len(set(names)):
        raise InputError("Two tasks have the same name. Rename one.")
    return tasks


def _load_model(path: Path | None, tasks: "dict[str, Task]") -> "LocalModel | None":
    if path and len(tasks) > 1:
        raise InputError("A model belongs to one task. Name it with --task.")
    return patients.load_model(path, *tasks.values()) if path else None


def _predictors(
    tasks: "dict[str, Task]", model: "LocalModel | None", client: "Client | None"
) -> "dict[str, Predictor]":
    if model:
        return dict.fromkeys(tasks, model)
    return {name: patients.LlmPredictor(task, client) for name, task in tasks.items()} if client else {}
