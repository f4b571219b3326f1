"""The server's processor time from an answer in the workbench to the changed rows and the next question.

python -m benchmarks.valuesets_answer_time "Heart failure" Diabetes Fractures

Each title is drafted in a new workspace and gets ten answers over HTTP: yes, some, no, yes and so on.
"""

import statistics
import tempfile
from itertools import cycle, islice
from pathlib import Path

import psutil
from cyclopts import run

from benchmarks.serve_load import Server

ANSWERS = 10


def answer_times(process, client, path):
    guidance = client.get(f"{path}/questions").json()
    for answer in islice(cycle(["yes", "some", "no"]), ANSWERS):
        question = guidance["questions"][0]
        reply = "yes" if answer == "some" and len(question["codes"]) == 1 else answer
        body = {"question": question["id"], "answer": reply, "seen": guidance["revision"]}
        start = sum(process.cpu_times()[:2])
        client.post(f"{path}/answers", json=body).raise_for_status()
        guidance = client.get(f"{path}/questions").json()
        yield 1000 * (sum(process.cpu_times()[:2]) - start)


def measure(process, client, title):
    (set_id,) = client.post("/api/reviews", json={"title": title}).raise_for_status().json()["ids"]
    rows = client.get(path := f"/api/reviews/{set_id}").json()["rows"]
    times = list(answer_times(process, client, path))
    return sum(row["verdict"] == "include" for row in rows), len(rows), statistics.median(times), max(times)


def main(*titles: str, home: Path | None = None):
    """`--home` names a workspace to use instead, in which the sets then stay."""
    print("| Title | Included at first | Pool | Median, ms | Slowest, ms |")
    with tempfile.TemporaryDirectory() as folder, Server(home or folder) as server, server.client() as client:
        for title in titles:
            figures = measure(psutil.Process(server.process.pid), client, title)
            print(f"| {title} | {' | '.join(f'{figure:,.0f}' for figure in figures)} |")


if __name__ == "__main__":
    run(main)
