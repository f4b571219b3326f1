"""The local selector: five sets of trees and a policy, in one file that holds nothing but numbers."""

import hashlib
import zipfile
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import orjson

from clinvouch.errors import WorkspaceError
from clinvouch.files.sources import DAMAGE
from clinvouch.valuesets.index.arrays import Floats
from clinvouch.valuesets.index.embedding import drafting_embedder, site_ranker_path
from clinvouch.valuesets.ranking.neighbours import Neighbours, shortlist_sets
from clinvouch.valuesets.ranking.policy import Policy, RecallCurve
from clinvouch.valuesets.ranking.pool import Pool, describe, retrieve, with_feedback
from clinvouch.valuesets.ranking.retrieval import Routes
from clinvouch.valuesets.ranking.search import Search
from clinvouch.valuesets.ranking.trees import Trees
from clinvouch.workspace import Workspace, atomic_file

SHIPPED = Path(__file__).with_name("ranker.zip")

_FORMAT = 1
"""Raised whenever a feature is removed or changes its meaning. Older trees ignore a new one."""
_MODELS = ("precision", "recall", "screen", "final", "completion")


@dataclass(frozen=True)
class Models:
    precision: Trees
    recall: Trees
    """These two judge library sets."""
    screen: Trees
    """Scores each code by itself, to choose the pool and seed the second hop."""
    final: Trees
    completion: Trees
    """For audits: scores a code given the members that a set already has."""

    def rank(
        self, search: Search, *, only: Routes | None = None, extra: Routes | None = None
    ) -> tuple[Pool, Floats]:
        """Score the default pool together with `extra`, or else just the codes in `only`."""
        neighbours = Neighbours.predict(shortlist_sets(search), self.precision, self.recall)
        if only is None:
            pool = retrieve(search, neighbours, self.screen, extra)
        else:
            pool = describe(search, neighbours, only)
            pool = with_feedback(pool, pool.scored_by(self.screen))
        return pool, pool.scored_by(self.final)


@dataclass(frozen=True)
class Ranker:
    models: Models
    policy: Policy
    embedder: str
    embedder_fingerprint: str
    training_sets: int

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.models.final.graph + orjson.dumps(self.policy)).hexdigest()[:16]

    def save(self, path: Path) -> None:
        facts = {
            name: getattr(self, name)
            for name in ("policy", "embedder", "embedder_fingerprint", "training_sets")
        }
        members = {f"{name}.onnx": getattr(self.models, name).graph for name in _MODELS}
        members["ranker.json"] = orjson.dumps({"format": _FORMAT, **facts})
        with atomic_file(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)


def load_ranker(workspace: Workspace) -> Ranker:
    """The ranker trained in this workspace for its embedder, or else the shipped one if that fits."""
    embedder = drafting_embedder(workspace)
    path = site if (site := site_ranker_path(workspace, embedder.fingerprint)).exists() else SHIPPED
    ranker = _read(path, path.stat().st_mtime_ns)
    if ranker.embedder_fingerprint != embedder.fingerprint:
        raise WorkspaceError(
            f"No ranker was trained for the embedder {embedder.name}, only one for {ranker.embedder}. "
            f"Run `clinvouch valueset train`, or remove `embedder` from {workspace.settings_path}."
        )
    return ranker


@lru_cache(maxsize=4)
def _read(path: Path, written: int) -> Ranker:
    """`written` is part of the cache's key, so that a ranker trained again is read again."""
    advice = "Run `clinvouch valueset train` again, or delete the file to use the shipped ranker."
    try:
        with zipfile.ZipFile(path) as archive:
            facts = orjson.loads(archive.read("ranker.json"))
            models = Models(*(Trees(archive.read(f"{name}.onnx")) for name in _MODELS))
    except (*DAMAGE, KeyError, ValueError) as error:
        raise WorkspaceError(f"The ranker {path} is damaged. {advice}") from error
    if facts.pop("format") != _FORMAT:
        raise WorkspaceError(f"The ranker {path} was trained by another version of Clinvouch. {advice}")
    policy = facts.pop("policy")
    curves = {name: RecallCurve(**curve) for name, curve in policy.pop("curves").items()}
    return Ranker(models, Policy(curves=curves, **policy), **facts)
