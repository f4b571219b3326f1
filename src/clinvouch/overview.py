"""What a workspace holds, and what could leave the machine. Looking downloads and builds nothing."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import clinvouch
from clinvouch.drugs.store import Store
from clinvouch.errors import WorkspaceError
from clinvouch.llm import Records
from clinvouch.search.model_files import is_at_hand
from clinvouch.terminology import Terminologies
from clinvouch.valuesets import Library, Reviews
from clinvouch.workspace import Workspace
from clinvouch.workspace.settings import Settings

T = TypeVar("T")

_EXTRAS = {"anthropic": "anthropic", "cluster": "distributed", "transformers": "sentence_transformers"}


@dataclass(frozen=True, slots=True)
class Model:
    use: str
    name: str
    downloaded: bool


@dataclass(frozen=True, slots=True)
class Outflow:
    when: str
    what: str
    to: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Overview:
    """A count is None where `problems` says why it could not be read."""

    version: str
    python: str
    extras: tuple[str, ...]
    workspace: Path
    releases: tuple[str, ...]
    models: tuple[Model, ...]
    library_sets: int | None
    sets_in_review: int | None
    drug_documents: int | None
    patient_calls: int | None
    """Records of LLM calls that hold patient data: the only patient data in a workspace."""
    approved_endpoints: tuple[str, ...]
    outflows: tuple[Outflow, ...]
    problems: tuple[str, ...]


def status(*, workspace: Workspace | None = None) -> Overview:
    """A damaged part is reported among the problems, and hides no other."""
    workspace, problems = workspace or Workspace(), []

    def read(part: Callable[[], T]) -> T | None:
        try:
            return part()
        except WorkspaceError as error:
            problems.append(str(error))
            return None

    settings = read(lambda: workspace.settings) or Settings()
    names = {"Embedder": settings.embedder, "Drug claims": settings.nli_model}
    models = tuple(Model(use, name, is_at_hand(workspace, name)) for use, name in names.items())
    terminologies = Terminologies(workspace)
    releases = read(terminologies.releases) or []
    for check in (*(release.check for release in releases), terminologies.find_omop):
        read(check)
    return Overview(
        version=clinvouch.__version__,
        python=platform.python_version(),
        extras=tuple(extra for extra, module in _EXTRAS.items() if find_spec(module)),
        workspace=workspace.root,
        releases=tuple(map(str, releases)),
        models=models,
        library_sets=read(lambda: len(Library(workspace).entries())),
        sets_in_review=read(lambda: len(Reviews(workspace).revisions())),
        drug_documents=read(lambda: len(Store(workspace).entries())),
        patient_calls=read(lambda: Records(workspace).count_patient_data()),
        approved_endpoints=settings.approved_endpoints,
        outflows=_outflows(settings, [model.name for model in models if not model.downloaded]),
        problems=tuple(problems),
    )


def _outflows(settings: Settings, missing_models: list[str]) -> tuple[Outflow, ...]:
    approved = ", ".join(["this machine", *settings.approved_endpoints])
    return (
        *(Outflow("First use, once", f"A request for {name}", "Hugging Face") for name in missing_models),
        Outflow("--llm", "Titles, scopes, questions and statements", "The provider that you name"),
        Outflow("--llm", "Patient data", f"Only {approved}"),
        Outflow("--cluster ADDRESS", "Titles, scopes and statements", "The scheduler that you name"),
        Outflow("--cluster ADDRESS", "Patient data", f"Only {approved}, or over TLS"),
        Outflow("terminology fetch", "A request for each vocabulary", "CDC, CMS, NLM, FDA"),
        Outflow("library pull", "Your UMLS key, and OIDs or a title", "VSAC"),
        Outflow("drugs fetch", "Drug names", "openFDA, DailyMed, PubMed"),
        Outflow("patients demo", "A request for the demo", "PhysioNet"),
        Outflow("serve --host", "All that the server has", "Holders of a token"),
        Outflow("mcp", "Tool results; patient data only with --data", "Your assistant and its provider"),
    )
