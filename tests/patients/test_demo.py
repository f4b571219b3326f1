import hashlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from clinvouch.patients import demo
from tests.patients.records import cohort


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A small cohort on loopback, in place of the real download."""
    folder = cohort(tmp_path / "served", 20).folder
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.parquet")}
    monkeypatch.setattr(
        demo, "SHA256", {name: hashlib.sha256(file).hexdigest() for name, file in files.items()}
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield ["--data", tmp_path / "demo", "--mirror", f"http://127.0.0.1:{server.server_port}"]
        server.shutdown()


def test_the_demo_downloads_once_and_runs_a_task(mirror, cli):
    first, second = (cli("patients", "demo", "guo_los", *mirror) for _ in range(2))
    assert "AUROC" in first.out
    assert "septic shock" in first.out
    assert ("Downloading the" in first.err, "Downloading the" in second.err, second.out) == (
        True,
        False,
        first.out,
    )


def test_a_file_with_the_wrong_hash_is_not_saved(mirror, cli, tmp_path):
    (tmp_path / "served" / "data" / "0.parquet").write_bytes(b"changed")
    outcome = cli("patients", "demo", *mirror)
    assert (outcome.code, (tmp_path / "demo" / "data" / "0.parquet").exists()) == (5, False)
    assert "wrong hash" in outcome.err
