from dataclasses import replace

import numpy as np
import pytest

from clinvouch.terminology import ICD10CM, RXNORM, Code, CodeSet
from clinvouch.valuesets import Library
from clinvouch.valuesets.index import build_catalog, update
from clinvouch.valuesets.index.store import open_index

WARFARIN = Code(RXNORM, "900011", "warfarin sodium 5 MG Oral Tablet")
GOUT = CodeSet(id="gout", title="Gout", scope="Exclude lead.", codes=(Code(ICD10CM, "M10.9"), WARFARIN))


def same_codes(library):
    first, second, *_ = library.sets()
    library.add([GOUT, replace(first, title="Another title", codes=first.codes[1:])])
    library.remove([second.id, "warfarin"])


def new_codes(library):
    codes = [
        Code(RXNORM, "900002a", "zanubrutinib 80 MG Oral Capsule [Brukinsa]"),
        Code(ICD10CM, "J45.777", "Asthma that only this set has"),
        Code("http://a.example/first", "1", "A system that sorts first"),
        replace(WARFARIN, display=f"{WARFARIN.display} [Coumadin]"),
    ]
    library.add([replace(GOUT, codes=tuple(codes))])


def fewer_codes(library):
    library.add([replace(GOUT, codes=(replace(WARFARIN, display="warfarin"),))])
    library.remove(["warfarin", "atorvastatin", "ward"])


@pytest.mark.parametrize("change", [same_codes, new_codes, fewer_codes])
def test_an_update_gives_the_arrays_of_a_full_build(stocked, monkeypatch, change):
    change(Library())
    with monkeypatch.context() as patch:
        patch.delattr(build_catalog, "build_catalog")
        updated = open_index(stocked)
    aside = updated.folder.rename(stocked.root / "aside")
    monkeypatch.setattr(update, "updated_index", lambda *_: None)
    saved = list(open_index(stocked).folder.glob("*.npy"))
    assert {path.name.partition(".")[0] for path in saved} >= {"catalog", "priors"}
    for path in saved:
        np.testing.assert_array_equal(np.load(aside / path.name), np.load(path), path.name)
