"""The ranker's trees, its cut, its calibration and its recall curves."""

import json
from dataclasses import replace
from pathlib import Path

from clinvouch import Workspace
from clinvouch.errors import NotFoundError
from clinvouch.search.word_table import SHIPPED_NAME, load_table
from clinvouch.terminology.formats import read_sets
from clinvouch.valuesets.learning.halves import Half
from clinvouch.valuesets.learning.training import fit_ranker
from clinvouch.valuesets.ranking.ranker import SHIPPED
from training.word_table import benchmark, half_tables


def rebuild(data: Path, work: Path) -> None:
    halves = unseen_halves(data, work)
    earlier = read_sets(data / "valuesets/earlier_versions.jsonl.gz", workspace=halves[0].corpus.workspace)
    fit_ranker(halves, list(earlier), load_table(SHIPPED_NAME)).save(SHIPPED)


def unseen_halves(data: Path, work: Path) -> list[Half]:
    """Each half of the library, in a workspace whose word table has not seen it."""
    tables = half_tables(work)
    if not all(map(Path.exists, tables)):
        raise NotFoundError(f"{work} lacks the tables of the two halves. Run the step `word-table` first.")
    corpus, halves = benchmark(data, work), []
    for number, table in enumerate(tables):
        workspace = Workspace(table.with_suffix(""))
        (workspace.folder() / "settings.toml").write_text(f"embedder = {json.dumps(str(table.resolve()))}")
        halves.append(Half(replace(corpus, workspace=workspace), number))
    return halves
