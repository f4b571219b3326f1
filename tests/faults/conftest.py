import shutil
from pathlib import Path

import pytest

from clinvouch.workspace.checksums import seal


@pytest.fixture
def saved(indexed):
    """The test's workspace, holding what `make_workspace` saved in the first format."""
    shutil.unpack_archive(Path(__file__).with_name("workspace-1.zip"), indexed.root)
    # The archive is older than checksums, which 0.2.0 gave to every release that it imported or opened.
    (release,) = indexed.root.glob("terminologies/*/877c9b37975f9036")
    seal(release)
    return indexed
