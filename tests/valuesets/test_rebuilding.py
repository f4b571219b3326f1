import json
import re
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from clinvouch import valuesets
from clinvouch.llm import Client
from clinvouch.search.embedder import MINILM_FINGERPRINT
from clinvouch.search.word_table import WordTable, save_table
from clinvouch.valuesets.adjudication.weighing import WEIGHTS
from clinvouch.valuesets.index.embedding import drafting_embedder, site_ranker_path
from clinvouch.valuesets.learning.examples import first_run_view
from clinvouch.valuesets.learning.ideas import LabelledIdea
from clinvouch.valuesets.ranking.completion import completion_pool
from clinvouch.valuesets.ranking.ranker import load_ranker
from clinvouch.valuesets.ranking.search import Search
from tests.valuesets.test_adjudication import judge
from training import adjudication, table_fitting
from training.__main__ import STEPS, main
from training.wording_pairs import Group


def test_every_step_exists_and_a_wrong_one_is_refused(tmp_path):
    assert all(callable(import_module(f"training.{step.replace('-', '_')}").rebuild) for step in STEPS)
    for step, cause in [("rankr", "Choose from"), ("adjudication", "--llm"), ("ranker", "word-table")]:
        with pytest.raises(SystemExit, match=cause):
            main(tmp_path, step, work=tmp_path)


def test_every_shipped_file_of_weights_has_a_documented_step():
    package = Path(valuesets.__file__).parents[1]
    shipped = {path for kind in ("json", "npy", "npz", "onnx", "zip") for path in package.rglob(f"*.{kind}")}
    guide = (Path(__file__).parents[2] / "docs/rebuilding.md").read_text(encoding="utf-8")
    writes = dict(re.findall(r"^\| `([a-z-]+)` \| (.+?) \|", guide, re.MULTILINE))
    assert tuple(writes) == STEPS
    assert {package / name for cell in writes.values() for name in re.findall("`(.+?)`", cell)} == shipped


def test_a_table_learns_wordings_that_share_no_letters_with_their_names(tmp_path):
    pairs = {"stroke": "cerebral infarction", "shingles": "zoster", "hives": "urticaria", "boil": "furuncle"}
    texts = table_fitting.Texts.of([*pairs, *pairs.values()])
    teacher = np.random.default_rng(0).normal(size=(1, 2 * table_fitting.WIDTH))
    fitting = table_fitting.Fitting.start(texts, ["zoster"], teacher)
    groups = [Group(wording, (name,)) for wording, name in pairs.items()]
    fitting.contrast([table_fitting.Source.of(texts, groups, 1)], 10)
    save_table(tmp_path / "table.npz", texts.vocabulary, fitting.table)
    embed = WordTable("test", tmp_path / "table.npz").embed
    assert (embed([*pairs]) @ embed([*pairs.values()]).T).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_a_model_that_is_always_right_gets_weights_that_follow_it(indexed, llm_server):
    drafter = valuesets.Drafter.open()
    example = LabelledIdea("Heart failure", ("I50.2",)).example(first_run_view(drafter.view.index))
    llm_server.respond = judge(lambda text: "include" if " I50.2" in text else "exclude")
    with Client(llm_server.config()) as client:
        weights = adjudication.fit_weights(client, drafter.ranker, [example])
    assert weights.keys() == json.loads(WEIGHTS.read_text()).keys()
    assert weights["include"] > 0 > weights["exclude"]


def test_a_draft_loads_no_research_code_and_no_transformer(indexed):
    code = "import sys; from clinvouch import valuesets; valuesets.draft('Gout'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    unwanted = ("valuesets.learning", "baselines", "cross_encoder", "adjudication", "lightgbm", "tokenizers")
    assert "clinvouch.valuesets.ranking.ranker" in loaded
    assert [name for name in loaded if any(part in name for part in unwanted)] == []


def test_a_ranker_that_a_site_trained_with_the_earlier_release_finds_its_features(stocked):
    wanted = json.loads(Path(__file__).with_name("ranker-0.2.0-features.json").read_text())
    drafter = valuesets.Drafter.open()
    search = Search(valuesets.Request("Asthma"), drafter.view)
    pool, _ = drafter.ranker.models.rank(search)
    assert wanted["precision"].split() == list(pool.neighbours.shortlist.features)
    assert set(f"{wanted['screen']} {wanted['final']}".split()) <= set(pool.feature_names)
    assert set(wanted["completion"].split()) <= set(completion_pool(search, pool.rows[:3]).feature_names)


def test_a_ranker_that_a_site_fitted_to_minilm_keeps_it(workspace):
    path = site_ranker_path(workspace, MINILM_FINGERPRINT)
    path.parent.mkdir(parents=True)
    replace(load_ranker(workspace), embedder_fingerprint=MINILM_FINGERPRINT, training_sets=51).save(path)
    assert drafting_embedder(workspace).fingerprint == MINILM_FINGERPRINT
    assert load_ranker(workspace).training_sets == 51
