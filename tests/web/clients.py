from fastapi.testclient import TestClient

from clinvouch.web.access import Access
from clinvouch.web.app import create_app


def client_of(**options):
    """A client of `create_app(**options)` that has the link's token, and is called A."""
    access = Access()
    headers = {"X-Reviewer": "A", "Authorization": f"Bearer {access.link_token}"}
    return TestClient(create_app(access=access, **options), "http://127.0.0.1", headers=headers)
