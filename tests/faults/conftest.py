import shutil

import pytest

from tests.faults.make_workspace import WRITTEN_BY_0_2


@pytest.fixture
def saved(indexed):
    """The test's workspace, holding what 0.2.0 stored, less the ranker, which needs an index of its own."""
    shutil.unpack_archive(WRITTEN_BY_0_2, indexed.root)
    shutil.rmtree(indexed.root / "rankers")
    return indexed
