"""`terminology fetch`, against a mirror on loopback."""

import datetime
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from clinvouch.files import web_service
from clinvouch.terminology import Terminologies, fetch_terminologies
from clinvouch.terminology.publishers import age_notice, downloads
from tests.terminology import open_files
from tests.terminology.open_files import zip_bytes

RXNORM_PATH = "/download.nlm.nih.gov/rxnorm/RxNorm_full_prescribe_current.zip"
CVX_PATH = "/www2a.cdc.gov/vaccines/iis/iisstandards/downloads/cvx.txt"


def rxnorm_zip(name):
    files = open_files.rxnorm_products([("1", name, ["x"], "", [])])
    return zip_bytes(files | {"padding.bin": name * 100_000})


class Mirror(BaseHTTPRequestHandler):
    """Serves `server.files`, with ranges. A reply breaks off at the byte `server.cut`, if that is set."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Range"]))
        if (content := self.server.files.get(self.path)) is None:
            return self.send_error(404)
        tag = f'"{hash(content)}"'
        start = int(self.headers["Range"][6:-1]) if self.headers["If-Range"] == tag else 0
        self.send_response(206 if start else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Type", "text/html" if content.startswith(b"<html") else "application/zip")
        self.send_header("Content-Length", len(content) - start)
        self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        return self.wfile.write(content[start : self.server.cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(small_icd, monkeypatch):
    monkeypatch.setattr(web_service, "_BACKOFF", lambda _: 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.requests, server.cut = {CVX_PATH: open_files.CVX.encode()}, [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_moved_file_gives_the_page_to_visit_and_does_not_stop_the_rest(cli, mirror):
    mirror.files[RXNORM_PATH] = b"<html>We have moved</html>"
    outcome = cli("terminology", "fetch", "ndc", "rxnorm", "cvx", "--mirror", mirror.url)
    assert outcome.code == 5
    assert outcome.err.count("Its address has changed") == 2
    assert "https://www.fda.gov/drugs/" in outcome.err
    assert "CVX" in outcome.out
    assert Terminologies().release("cvx").size == 2


def test_a_broken_download_installs_nothing_and_is_taken_up_by_the_next_command(mirror):
    mirror.files[RXNORM_PATH], mirror.cut = rxnorm_zip("x"), 70_000
    fetched = fetch_terminologies("rxnorm", mirror=mirror.url)
    assert (fetched.releases, Terminologies().find("rxnorm")) == ((), None)
    assert "try again later" in fetched.failures[0]
    mirror.cut = None
    assert fetch_terminologies("rxnorm", mirror=mirror.url).releases[0].lookup("1").display == "x"
    assert mirror.requests[-1] == (RXNORM_PATH, "bytes=65536-")


def test_parts_of_two_versions_are_never_joined(mirror):
    mirror.files[RXNORM_PATH], mirror.cut = rxnorm_zip("x"), 70_000
    fetch_terminologies("rxnorm", mirror=mirror.url)
    mirror.files[RXNORM_PATH], mirror.cut = rxnorm_zip("y"), None
    assert fetch_terminologies("rxnorm", mirror=mirror.url).releases[0].lookup("1").display == "y"


@pytest.mark.parametrize(
    "damage", [lambda zipped: zipped[:-500], lambda zipped: zipped.replace(b"|SCD|", b"|XXX|")]
)
def test_a_damaged_download_installs_nothing_and_is_not_kept(mirror, workspace, damage):
    mirror.files[RXNORM_PATH] = damage(rxnorm_zip("x"))
    (failure,) = fetch_terminologies("rxnorm", mirror=mirror.url).failures
    assert "damaged or cut short" in failure
    assert "Run this command again" in failure
    assert Terminologies().find("rxnorm") is None
    assert not list(workspace.folder("downloads").glob("*RxNorm*"))


def test_another_spelling_or_the_last_quarter_is_taken_and_a_fixed_file_is_fetched_once(mirror):
    (download,) = downloads(["hcpcs"], datetime.date.today())
    path = download.editions[1].addresses[-1].removeprefix("https:/")
    mirror.files[path] = zip_bytes(open_files.hcpcs([]))
    for _ in range(2):
        assert fetch_terminologies("hcpcs", mirror=mirror.url).releases[0].version == "2026-10"
    assert [each for each, _ in mirror.requests].count(path) == 1


def test_the_addresses_follow_the_calendar():
    def first(name, day):
        return downloads([name], datetime.date.fromisoformat(day))[0].editions[0].addresses[0]

    assert first("ICD-10-CM", "2026-10-01").endswith("/2027/icd10cm-table-and-index-2027.zip")
    assert first("icd10pcs", "2026-09-30").endswith(
        "/april-1-2026-icd-10-pcs-order-file-long-and-abbreviated-titles.zip"
    )
    assert first("hcpcs", "2026-12-31").endswith("/october-2026-alpha-numeric-hcpcs-file.zip")
    assert len(downloads(["icd10cm-years"], datetime.date(2027, 1, 2))) == 11


def test_a_licensed_vocabulary_is_refused_with_the_way_to_install_it(cli, mirror):
    outcome = cli("terminology", "fetch", "snomed", "--mirror", mirror.url)
    assert (outcome.code, mirror.requests) == (2, [])
    assert "terminology import PATH" in outcome.err


def test_icd10cm_expires_with_its_fiscal_year(small_icd):
    release = Terminologies().release("icd10cm")
    assert age_notice(release, datetime.date(2026, 9, 30)) == ""
    assert age_notice(release, datetime.date(2026, 10, 1)) == (
        "ICD-10-CM 2026 expired on 30 September 2026, and lacks the codes added since. "
        "Run `clinvouch terminology fetch icd10cm`."
    )
