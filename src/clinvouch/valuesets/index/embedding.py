"""Which embedder a workspace's value sets use."""

from pathlib import Path

from clinvouch.search.embedder import MINILM_FINGERPRINT, Embedder, load_embedder
from clinvouch.search.word_table import SHIPPED_NAME, load_table
from clinvouch.workspace import Workspace
from clinvouch.workspace.settings import DEFAULT_EMBEDDER


def drafting_embedder(workspace: Workspace) -> Embedder:
    """The embedder of the settings, with the shipped word table in place of MiniLM.

    MiniLM itself is far slower, and is used only for a ranker that a site has fitted to it.
    """
    if site_ranker_path(workspace, MINILM_FINGERPRINT).exists():
        return load_embedder(workspace)
    if workspace.settings.embedder != DEFAULT_EMBEDDER:
        named = load_embedder(workspace)
        if named.fingerprint != MINILM_FINGERPRINT:
            return named
    return load_table(SHIPPED_NAME)


def site_ranker_path(workspace: Workspace, embedder_fingerprint: str) -> Path:
    return workspace.root / "rankers" / f"{embedder_fingerprint}.zip"
