import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinvouch.errors import ServiceError
from clinvouch.search import pins
from clinvouch.search.model_files import model_folder
from clinvouch.search.word_table import SHIPPED_NAME, load_table

embed = load_table(SHIPPED_NAME).embed


@pytest.mark.parametrize(
    ("wording", "meant", "lookalike"),
    [
        ("stroke", "Cerebral infarction, unspecified", "Stricture of artery"),
        ("kidney stones", "Calculus of kidney", "Cyst of kidney, acquired"),
        ("shingles", "Zoster without complications", "Single liveborn infant"),
        ("statins", "atorvastatin 20 MG Oral Tablet", "nystatin 100000 UNT/ML Oral Suspension"),
        ("quorbazinib", "quorbazinib 5 MG Oral Tablet", "vexolatinib 5 MG Oral Tablet"),
    ],
)
def test_a_wording_is_nearer_to_what_it_means_than_to_what_looks_like_it(wording, meant, lookalike):
    asked, right, wrong = embed([wording, meant, lookalike])
    assert asked @ right > asked @ wrong


def test_order_case_accents_and_punctuation_change_nothing():
    first, second = embed(["Ménière's disease, left ear", "LEFT EAR MENIERE DISEASE"])
    assert np.array_equal(first, second)


@given(st.lists(st.text(), min_size=1, max_size=5))
def test_any_text_has_a_unit_vector_that_does_not_depend_on_the_others(texts):
    vectors = embed(texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert np.array_equal(vectors[0], embed(texts[:1])[0])


def test_a_pinned_model_is_asked_for_by_revision_and_refused_if_it_differs(workspace, monkeypatch, tmp_path):
    def download(name, file, revision):
        (path := tmp_path / revision).write_text("not what was pinned")
        return str(path)

    monkeypatch.setitem(pins.PINS, "example/pinned", pins.Pin("0" * 40, {"weights": "f" * 64}))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(ServiceError, match="not the file that Clinvouch was made for"):
        model_folder(workspace, "example/pinned", ["weights"], setting="embedder")
    assert (tmp_path / ("0" * 40)).exists()
