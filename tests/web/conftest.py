import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.serve_load import Server
from clinvouch.valuesets import Reviews
from tests.valuesets.review.samples import proposal
from tests.web.clients import client_of

CHROMIUM = os.environ.get("CLINVOUCH_TEST_CHROMIUM") or shutil.which("chromium")
PATIENCE = 30_000

expect.set_options(timeout=PATIENCE)


@pytest.fixture
def reviews(indexed):
    """With one set, `heart-failure`, at revision 1."""
    reviews = Reviews()
    reviews.start(proposal(), reviewer="A")
    return reviews


@pytest.fixture
def client(workspace):
    return client_of()


@pytest.fixture
def serve(workspace):
    """Start `clinvouch serve` with these options. It is stopped when the test ends."""
    with ExitStack() as servers:
        yield lambda *options: servers.enter_context(Server(workspace.root, *options))


@pytest.fixture
def visit():
    """Open an address as a new person. No page may raise an error, break the policy or leave its host."""
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH, and CLINVOUCH_TEST_CHROMIUM is not set")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )

        def open_page(server, route="", *, beside=None):
            """With `beside`, as another window of that page's browser."""
            page = (beside.context if beside else browser.new_context()).new_page()
            page.set_default_timeout(PATIENCE)
            page.on("pageerror", faults.append)
            page.on(
                "console",
                lambda line: (
                    line.type == "error" and "Failed to load" not in line.text and faults.append(line.text)
                ),
            )
            page.on("request", lambda request: server.url in request.url or faults.append(request.url))
            page.goto(f"{server.link}#/{route}")
            return page

        yield open_page
        browser.close()
    assert faults == []
