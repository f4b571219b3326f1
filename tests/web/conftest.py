from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from benchmarks.serve_load import Server
from clinvouch.valuesets import Reviews
from clinvouch.web.app import create_app
from tests.valuesets.review.samples import proposal


@pytest.fixture
def reviews(indexed):
    """With one set, `heart-failure`, at revision 1."""
    reviews = Reviews()
    reviews.start(proposal(), reviewer="A")
    return reviews


@pytest.fixture
def client(workspace):
    return TestClient(create_app(), "http://127.0.0.1", headers={"X-Reviewer": "A"})


@pytest.fixture
def serve(workspace):
    """Start `clinvouch serve` with these options. It is stopped when the test ends."""
    with ExitStack() as servers:
        yield lambda *options: servers.enter_context(Server(workspace.root, *options))
