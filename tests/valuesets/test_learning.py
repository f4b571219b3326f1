import shutil
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch import valuesets
from clinvouch.search.embedder import load_embedder
from clinvouch.valuesets.index.arrays import columns_in
from clinvouch.valuesets.index.store import open_index
from clinvouch.valuesets.learning.cases import load_corpus
from clinvouch.valuesets.learning.examples import first_run_view, protocol_examples
from clinvouch.valuesets.learning.ideas import LabelledIdea, read_ideas
from clinvouch.valuesets.learning.omissions import later_additions
from clinvouch.valuesets.ranking import trees
from clinvouch.valuesets.ranking.policy import best_cut
from clinvouch.valuesets.ranking.ranker import load_ranker
from clinvouch.valuesets.ranking.search import Search


def test_converted_trees_predict_what_lightgbm_does():
    table = np.random.default_rng(0).random((500, 3), np.float32)
    booster = lightgbm.train(
        {"objective": "cross_entropy", "verbose": -1}, lightgbm.Dataset(table, table[:, 0] * table[:, 1]), 20
    )
    converted = trees.Trees(trees._to_onnx(booster.dump_model()["tree_info"], "abc"))
    np.testing.assert_allclose(converted.predict(table), booster.predict(table), atol=1e-5)


@given(st.lists(st.floats(0.001, 1), min_size=1, max_size=30, unique=True))
def test_the_cut_has_the_best_expected_f1(scores):
    scores = sorted(scores, reverse=True)

    def expected_f1(taken):
        return 2 * sum(scores[:taken]) / (taken + sum(scores))

    best = max(map(expected_f1, range(1, len(scores) + 1)))
    assert expected_f1(best_cut(np.array(scores))) == pytest.approx(best)


def test_the_shipped_ranker_fits_the_features_and_never_rewards_absence_from_the_library(stocked):
    drafter = valuesets.Drafter.open()
    pool, scores = drafter.ranker.models.rank(Search(valuesets.Request("Asthma"), drafter.view))
    final = drafter.ranker.models.final
    direction = np.array(
        [name.startswith("held_") - name.startswith("missed_") for name in pool.feature_names]
    )
    better_held = replace(pool, table=(pool.table + direction * 0.3).astype(np.float32))
    assert (better_held.scored_by(final) >= scores - 1e-6).all()


def test_trees_fitted_on_other_features_take_theirs_by_name(stocked):
    drafter = valuesets.Drafter.open()
    pool, _ = drafter.ranker.models.rank(Search(valuesets.Request("Asthma"), drafter.view))
    names = ["title_cosine", "title_cover"]
    table = np.stack([pool.feature(name) for name in names], axis=1)
    older = trees.fit_trees(table, table[:, 1].clip(0, 1), np.ones(len(table)), names, {"num_iterations": 5})
    assert np.array_equal(pool.scored_by(older), older.predict(table))


def test_taught_ideas_name_codes_and_none_is_held_out(first_run):
    view = first_run_view(open_index(first_run))
    example = LabelledIdea("Systolic heart failure", ("I50.[24]", "I11.0", "-I50.?[12]")).example(view)
    assert view.index.catalog.codes.take(example.truth) == ["I11.0", "I50.20", "I50.23", "I50.40", "I50.43"]
    taught = list(read_ideas())
    assert all(len(idea.example(view).truth) for idea in taught[::10])
    cases = Path(__file__).parents[2] / "benchmarks/cases"
    held_out = {idea.title.lower() for path in cases.glob("ideas_*.txt") for idea in read_ideas(path)}
    assert held_out
    assert not held_out & {idea.title.lower() for idea in taught}


def test_a_hidden_set_leaves_no_trace(stocked):
    corpus = load_corpus(stocked)
    example = next(e for e in protocol_examples(corpus, "published", "all", "all") if e.request.id == "J45")
    models, priors = load_ranker(stocked).models, corpus.index.priors
    hidden = int(np.flatnonzero(~example.view.visible)[0])
    assert list(columns_in(priors.members, hidden)) == list(example.truth)

    # Give the hidden set another scope, and other members that the catalog already has.
    sets = [case.code_set for case in corpus.cases]
    sets[hidden] = replace(sets[hidden], scope="Kidney disease", codes=sets[0].codes)
    other = replace(example.view, index=open_index(stocked, sets))
    (pool, scores), (other_pool, other_scores) = (
        models.rank(Search(example.request, v)) for v in (example.view, other)
    )
    assert list(pool.rows) == list(other_pool.rows)
    np.testing.assert_allclose(scores, other_scores, atol=1e-6)


def test_twins_are_hidden_by_the_strict_protocol_and_scopes_lose_their_codes(stocked):
    asthma = valuesets.Library().find("J45")
    twin = replace(
        asthma, id="twin", title="Wheeze", scope="Use J45.20, 195967001 and 2.16.840.1.113883.3 for type 2."
    )
    valuesets.Library().add([twin])
    corpus = load_corpus(stocked)
    ids = np.array([case.code_set.id for case in corpus.cases])
    published, strict = (
        protocol_examples(corpus, name, "all", "all")[list(ids).index("twin")]
        for name in ("published", "strict")
    )
    assert list(ids[~published.view.visible]) == ["twin"]
    assert not {"J45", "twin"} & set(ids[strict.view.visible])
    assert {case.split for case in corpus.cases if strict.view.visible[case.number]} == {"train"}
    assert strict.request.scope.split() == ["Use", ",", "and", "for", "type", "2."]


def test_evaluate_reports_each_protocol_with_intervals_and_publishers(stocked, cli):
    reports = cli("valueset", "evaluate", "--sample", "8", "--format", "json").json
    assert [report["protocol"] for report in reports] == ["published", "published", "strict", "first-run"]
    f1 = reports[-1]["overall"]["f1"]
    assert f1["value"] > 0.5
    assert f1["low"] <= f1["value"] <= f1["high"]
    assert sum(scores["sets"] for scores in reports[0]["by_publisher"].values()) == 8
    assert (
        "Macro F1"
        in cli("valueset", "evaluate", "--protocol", "strict", "--pool", "rasc", "--sample", "2").out
    )


def test_a_site_trains_its_own_ranker_and_drafts_use_it(stocked, cli):
    shipped = valuesets.draft("Asthma").provenance.ranker
    assert cli("valueset", "train").code == 0
    own = valuesets.draft("Gout")
    assert own.provenance.ranker != shipped
    assert own.included[0].display.lower().count("gout")


def test_an_earlier_version_lacks_what_was_added_since(stocked):
    corpus, asthma = load_corpus(stocked), valuesets.Library().find("J45")
    earlier = [replace(asthma, codes=asthma.codes[1:]), asthma, replace(asthma, id="unknown")]
    (omission,) = later_additions(corpus, corpus.cases, corpus.in_splits("train", "val", "test"), earlier)
    assert corpus.index.catalog.take(omission.missing) == [asthma.codes[0]]


def test_too_few_sets_cannot_train(indexed, cli):
    assert "no value sets" in cli("valueset", "train").err


def test_a_ranker_is_never_used_with_another_embedder(workspace, cli, tmp_path):
    load_embedder(workspace)
    folder = shutil.copytree(next(workspace.root.glob("models/Xenova*")), tmp_path / "model")
    with (folder / "onnx/model_quantized.onnx").open("ab") as graph:
        graph.write(b"\x32\x01x")  # A new doc string makes it another file, and still a valid graph.
    workspace.settings_path.write_text(f"embedder = '{folder}'")
    assert "No ranker was trained for the embedder" in cli("valueset", "draft", "Gout").err


def test_a_model_that_cannot_be_downloaded_says_how_to_work_offline(workspace, cli, monkeypatch):
    def offline(*arguments, revision):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    workspace.settings_path.write_text("embedder = 'example/absent'")
    assert 'embedder = "/path/to/folder"' in cli("valueset", "draft", "Gout").err
