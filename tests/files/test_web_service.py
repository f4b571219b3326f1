import logging

import httpx2
import pytest

from clinvouch.errors import NotFoundError, ServiceError
from clinvouch.files import limits
from clinvouch.files.web_service import WebService


class Script:
    """A service that gives these answers in turn, and then the last one for ever."""

    def __init__(self, *answers, per_second=1e9):
        self.answers, self.requests, self.waits = list(answers), [], []
        self.service = WebService(
            "Registry",
            "https://service.test/api",
            per_second=per_second,
            api_key="s3cret",
            auth=("user", "s3cret"),
            transport=httpx2.MockTransport(self.answer),
            sleep=self.waits.append,
        )

    def answer(self, request):
        self.requests.append(request)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, Exception):
            raise answer
        return answer


def test_passing_faults_are_retried_after_the_wait_that_the_service_asks_for():
    busy = httpx2.Response(429, headers={"Retry-After": "7"})
    script = Script(httpx2.ReadTimeout(""), busy, httpx2.Response(200, json={"a": 1}))
    assert script.service.get("items", {"page": 2}).json() == {"a": 1}
    assert script.waits == [1, 7]
    assert script.requests[-1].url == "https://service.test/api/items?page=2&api_key=s3cret"


def test_requests_keep_to_the_rate():
    script = Script(httpx2.Response(200), per_second=0.01)
    for _ in range(4):
        script.service.get("items")
    assert script.waits == pytest.approx([100, 200, 300], abs=10)


@pytest.mark.parametrize(
    ("answer", "error", "attempts"),
    [
        (httpx2.Response(404), NotFoundError, 1),
        (httpx2.Response(401), ServiceError, 1),
        (httpx2.Response(503), ServiceError, 5),
        (httpx2.Response(429, headers={"Retry-After": "86400"}), ServiceError, 1),
        (httpx2.ConnectError("no route to ?api_key=s3cret"), ServiceError, 2),
        (httpx2.Response(200, text="<html>s3cret"), ServiceError, 1),
    ],
)
def test_failures_end_and_never_show_the_key(answer, error, attempts, caplog):
    caplog.set_level(logging.DEBUG)
    script = Script(answer)
    with pytest.raises(error, match="Registry") as raised:
        script.service.get("items").json()
    assert len(script.requests) == attempts
    assert "s3cret" not in str(raised.value) + caplog.text


def test_a_key_goes_neither_over_http_nor_to_another_host():
    script = Script(httpx2.Response(302, headers={"Location": "https://other.test/"}), httpx2.Response(200))
    script.service.get("http://service.test/api/items")
    first, redirected = script.requests
    assert first.url.scheme == "https"
    assert (redirected.url, redirected.headers.get("Authorization")) == ("https://other.test/", None)
    with pytest.raises(ServiceError, match="another host"):
        script.service.get("https://other.test/items")
    assert len(script.requests) == 2


def test_a_download_appears_whole_or_not_at_all(tmp_path, monkeypatch):
    def cut_short():
        yield b"the start of an earlier try"
        raise httpx2.ReadError("")

    script = Script(httpx2.Response(200, content=cut_short()), httpx2.Response(200, content=b"whole"))
    script.service.download("file", tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == b"whole"
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 3)
    with pytest.raises(ServiceError, match="more than the limit"):
        script.service.download("file", tmp_path / "large")
    assert not (tmp_path / "large").exists()
