"""Many clients at once on `clinvouch serve`, which is then killed in the middle of their work.

    python benchmarks/serve_load.py [--clients 20] [--seconds 60] [--home WORKSPACE]

It times `$validate-code` alone and while drafts run. Then the clients mix decisions, drafts and `$expand`
without a pause, until SIGKILL ends the server. A new server must have every acknowledged decision.
The sets that it makes stay in the workspace, so give it a scratch one; by default it makes its own.
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import httpx2

TITLES = ("Asthma", "Gout", "Sepsis", "Migraine", "Type 2 diabetes", "Chronic kidney disease", "Stroke")
_SHARES = {"decision": 12, "expand": 4, "validate-code": 3, "draft": 1}


class Server:
    """`clinvouch serve` in a process of its own, on a free port of loopback."""

    def __init__(self, home, *options):
        self.log = Path(home) / f"serve-{time.monotonic_ns()}.log"
        command = [sys.executable, "-m", "clinvouch", "serve", "--port", "0", *map(str, options)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stderr=log, env=os.environ | {"CLINVOUCH_HOME": str(home)}
            )
        while not (found := re.search(r"Workbench: ((\S+)/(?:\?token=(\S+))?) ", self.log.read_text())):
            if self.process.poll() is not None:
                raise RuntimeError(self.log.read_text())
            time.sleep(0.05)
        self.link, self.url, self.token = found.groups()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def client(self, reviewer="Benchmark"):
        headers = {"X-Reviewer": reviewer, "Authorization": f"Bearer {self.token}"}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=300, trust_env=False)


@dataclass
class Load:
    statuses: Counter = field(default_factory=Counter)
    seconds: dict = field(default_factory=lambda: defaultdict(list))
    acknowledged: set = field(default_factory=set)
    """The note of each decision that the server confirmed. No two decisions have the same."""
    dropped: int = 0
    """Requests that got no answer before the server was killed."""


def published_set(client, title="Heart failure"):
    """Draft and publish a set, and return its review."""
    (set_id,) = client.post("/api/reviews", json={"title": title}).raise_for_status().json()["ids"]
    client.post(
        f"/api/reviews/{set_id}/versions", json={"seen": 1, "accept_pending": True}
    ).raise_for_status()
    client.post("/api/valuesets/draft", json={"title": title}).raise_for_status()
    return client.get(f"/api/reviews/{set_id}").json()


def validate(client, review):
    row = review["rows"][0]
    query = {"system": row["system"], "code": row["code"]}
    return client.get(f"/fhir/ValueSet/{review['id']}/$validate-code", params=query)


def time_validation(server, review, *, drafting, requests=300):
    done = threading.Event()

    def draft():
        with server.client() as client:
            while drafting and not done.is_set():
                client.post("/api/valuesets/draft", json={"title": random.choice(TITLES)}).raise_for_status()

    with ThreadPoolExecutor(1) as pool, server.client() as client:
        drafts, seconds = pool.submit(draft), []
        try:
            for _ in range(requests):
                start = time.perf_counter()
                validate(client, review).raise_for_status()
                seconds.append(time.perf_counter() - start)
        finally:
            done.set()
        drafts.result()
    return seconds


def mix_until_killed(server, review, *, clients, seconds):
    load, killed, lock = Load(), threading.Event(), threading.Lock()
    path = f"/api/reviews/{review['id']}"

    def work(number):
        chance, seen, step = random.Random(number), review["revision"], 0
        with server.client(f"Client {number}") as client:
            while not killed.is_set():
                (kind,), step = chance.choices(list(_SHARES), list(_SHARES.values())), step + 1
                row, note, start = chance.choice(review["rows"]), f"{number}.{step}", time.perf_counter()
                try:
                    if kind == "decision":
                        codes = [{"system": row["system"], "code": row["code"]}]
                        body = {
                            "seen": seen,
                            "codes": codes,
                            "verdict": chance.choice(["include", "exclude"]),
                            "note": note,
                        }
                        response = client.post(f"{path}/decisions", json=body)
                        seen = response.json().get("revision", seen)
                    elif kind == "draft":
                        response = client.post("/api/reviews", json={"title": chance.choice(TITLES)})
                    elif kind == "expand":
                        response = client.get(f"/fhir/ValueSet/{review['id']}/$expand")
                    else:
                        response = validate(client, review)
                except httpx2.TransportError:
                    with lock:
                        load.dropped += not killed.is_set()
                    continue
                with lock:
                    load.statuses[response.status_code] += 1
                    load.seconds[kind].append(time.perf_counter() - start)
                    if kind == "decision" and response.is_success:
                        load.acknowledged.add(note)

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(work, number) for number in range(clients)]
        time.sleep(seconds)
        killed.set()
        server.kill()
        for each in running:
            each.result()
    return load


def stored_notes(client, review):
    notes, query = set(), {"limit": 1000}
    while entries := client.get(f"/api/reviews/{review['id']}/history", params=query).json():
        notes |= {entry["note"] for entry in entries if entry["verdicts"]}
        query["before"] = entries[-1]["revision"]
    return notes


def _row(name, seconds):
    median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    return f"| {name} | {len(seconds):,} | {median * 1000:.1f} | {slow * 1000:.1f} |"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--home", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.home or scratch
        print("| Request | Count | Median, ms | 95th percentile, ms |\n| --- | --- | --- | --- |")
        with Server(home) as server, server.client() as client:
            review = published_set(client)
            print(_row("validate-code, alone", time_validation(server, review, drafting=False)))
            print(_row("validate-code, while drafts run", time_validation(server, review, drafting=True)))
            load = mix_until_killed(server, review, clients=arguments.clients, seconds=arguments.seconds)
        for kind, seconds in sorted(load.seconds.items()):
            print(_row(f"{kind}, among {arguments.clients} clients", seconds))
        with Server(home) as server, server.client() as client:
            lost = load.acknowledged - stored_notes(client, review)
    print(f"\nStatuses: {dict(load.statuses)}. Dropped connections: {load.dropped}.")
    print(f"Acknowledged decisions: {len(load.acknowledged):,}. Lost after SIGKILL: {len(lost)}.")
    sys.exit(bool(lost or load.dropped or max(load.statuses) >= 500))


if __name__ == "__main__":
    main()
