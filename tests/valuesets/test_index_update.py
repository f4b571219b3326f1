from dataclasses import replace

import numpy as np
import pytest

from clinvouch.terminology import ICD10CM, RXNORM, Code, CodeSet
from clinvouch.valuesets import Library
from clinvouch.valuesets.index import build_catalog, build_update
from clinvouch.valuesets.index.store import open_index

WARFARIN = Code(RXNORM, "900011", "warfarin sodium 5 MG Oral Tablet")
GOUT = CodeSet(id="gout", title="Gout", scope="Exclude lead.", codes=(Code(ICD10CM, "M10.9"), WARFARIN))


def test_added_replaced_and_removed_sets_give_the_arrays_of_a_full_build(stocked, monkeypatch):
    library = Library()
    first, second, *_ = library.sets()
    library.add([GOUT, replace(first, title="Another title", codes=first.codes[1:])])
    library.remove([second.id, "warfarin"])
    with monkeypatch.context() as patch:
        patch.delattr(build_catalog, "build_catalog")
        updated = open_index(stocked)
    aside = updated.folder.rename(stocked.root / "aside")
    monkeypatch.setattr(build_update, "updated_index", lambda *_: None)
    saved = list(open_index(stocked).folder.glob("*.npy"))
    assert {path.name.partition(".")[0] for path in saved} >= {"catalog", "priors"}
    for path in saved:
        np.testing.assert_array_equal(np.load(aside / path.name), np.load(path), path.name)


@pytest.mark.parametrize(
    ("added", "removed"),
    [
        ([Code(RXNORM, "900012", "warfarin sodium 1 MG Oral Tablet")], []),
        ([replace(WARFARIN, display=f"{WARFARIN.display} [Brand]")], []),
        ([replace(WARFARIN, display="warfarin")], ["warfarin"]),
        ([], ["warfarin"]),
    ],
    ids=["a new code", "a longer display", "only a shorter display is left", "no set holds a code"],
)
def test_the_catalog_is_not_kept_once_it_would_differ(stocked, added, removed):
    index, library = open_index(stocked), Library()
    library.add([replace(GOUT, codes=tuple(added))])
    library.remove(removed)
    assert build_update.updated_index([index.folder], library.snapshot(), None) is None
