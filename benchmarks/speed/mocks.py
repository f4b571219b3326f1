"""VSAC, openFDA, PhysioNet and the vocabularies' publishers on loopback, serving the evaluation data."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

from benchmarks.speed.inputs import lines_of


@contextmanager
def services(data):
    """Yields their address. Each is under its own name."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.data = data
        server.sets = {json.loads(line)["id"]: line for line in lines_of(data / "valuesets/rasc.jsonl.gz")}
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, service, *path = urlsplit(self.path).path.split("/")
        serve = {"vsac": _expansion, "openfda": _labels, "physionet": _demo_file, "publishers": _vocabulary}
        body = serve[service](self.server, path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _expansion(server, path):
    line = json.loads(server.sets[path[1]])
    expansion = {"total": len(line["codes"]), "offset": 0, "contains": line["codes"]}
    resource = {"resourceType": "ValueSet", "id": line["id"], "title": line["title"], "expansion": expansion}
    return json.dumps(resource).encode()


def _labels(server, path):
    return (server.data / "drugs" / "openfda_response_warfarin.json").read_bytes()


def _vocabulary(server, path):
    pattern = "RxNorm*.zip" if "rxnorm" in path else "*HCPCS*.zip"
    return next((server.data / "terminology" / "open").glob(pattern)).read_bytes()


def _demo_file(server, path):
    return server.data.joinpath("patients", "mimic-iv-demo-meds", *path).read_bytes()
