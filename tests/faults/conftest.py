import shutil
from pathlib import Path

import pytest


@pytest.fixture
def saved(indexed):
    """The test's workspace, holding what `make_workspace` saved in the first format."""
    shutil.unpack_archive(Path(__file__).with_name("workspace-1.zip"), indexed.root)
    return indexed
