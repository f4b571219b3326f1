"""Whether the memory of `clinvouch serve` levels off under load.

    python -m benchmarks.serve_memory --minutes 10 --clients 4 --pause 10 --labels openfda.jsonl.gz

Clients search, draft, store, answer and decide on sets, and expand, with `--pause` seconds between titles.
No title is used twice. With `--labels`, an openFDA file, they also ask about its drugs. It fails if the peak
of the last quarter is more than 5% above the peak before it. The sets that it makes stay in the workspace,
so give it a scratch one.
"""

import argparse
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.serve_load import Server, published_set, validate
from clinvouch import Workspace, drugs, terminology

MOST_GROWTH = 1.05
QUESTIONS = ("What is {} for?", "Can {} be taken in pregnancy?", "What is the most {} that I can take a day?")


def titles_in(workspace):
    """The names of ICD-10-CM's categories and their subdivisions, shuffled."""
    concepts = terminology.Terminologies(workspace).release("icd10cm").concepts().to_pydict()
    titles = [
        name for code, name in zip(concepts["code"], concepts["display"], strict=True) if len(code) <= 5
    ]
    random.Random(0).shuffle(titles)
    return titles


def visit(client, title, drug, published):
    """What one user does with one idea. It yields each response."""
    yield client.get("/api/codes", params={"text": title})
    yield client.post("/api/valuesets/draft", json={"title": title})
    yield (started := client.post("/api/reviews", json={"title": title}))
    path = f"/api/reviews/{started.json()['ids'][0]}"
    yield (read := client.get(path))
    review = read.json()
    yield (asked := client.get(f"{path}/questions"))
    for question in asked.json()["questions"][:1]:
        body = {"seen": review["revision"], "question": question["id"], "answer": "yes"}
        yield client.post(f"{path}/answers", json=body)
    for row in review["rows"][:3]:
        codes = [{"system": row["system"], "code": row["code"]}]
        body = {"seen": review["revision"], "codes": codes, "verdict": "include"}
        yield client.post(f"{path}/decisions", json=body)
    yield client.get(f"/fhir/ValueSet/{published['id']}/$expand")
    yield validate(client, published)
    if drug:
        yield client.post("/api/drugs/ask", json={"text": random.choice(QUESTIONS).format(drug)})
        yield client.post("/api/drugs/verify", json={"text": f"{drug} treats {title.lower()}."})
        yield client.post("/api/drugs/check", json={"text": f"70 F. {title}\n{drug} 10 mg daily"})


def watch(server, titles, drug_names, *, clients, seconds, pause):
    """For each second, the requests answered so far and the server's resident megabytes."""
    stop, answered, samples = threading.Event(), [], []
    with server.client() as client:
        published = published_set(client)

    def work(number):
        with server.client(f"Client {number}") as client:
            while not stop.wait(random.uniform(0, 2 * pause)):
                drug = random.choice(drug_names) if drug_names else None
                responses = visit(client, titles.pop(), drug, published)
                answered.extend(response.raise_for_status().status_code for response in responses)

    process, end = psutil.Process(server.process.pid), time.monotonic() + seconds
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(work, number) for number in range(clients)]
        while time.monotonic() < end and not any(each.done() for each in running):
            time.sleep(1)
            samples.append((len(answered), process.memory_info().rss / 1e6))
        stop.set()
        for each in running:
            each.result()
    return samples


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--pause", type=float, default=0)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--labels", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(arguments.home or scratch)
        if arguments.labels:
            drugs.import_documents(arguments.labels, workspace=workspace)
        documents = drugs.list_documents(workspace=workspace)
        names = [each.product.generic for each in documents if each.product]
        titles, seconds = titles_in(workspace), 60 * arguments.minutes
        with Server(workspace.root) as server:
            samples = watch(
                server, titles, names, clients=arguments.clients, seconds=seconds, pause=arguments.pause
            )
    print("| Minute | Requests so far | Peak MB in that minute |\n| ---: | ---: | ---: |")
    step = len(samples) / arguments.minutes
    for minute in range(arguments.minutes):
        counts, sizes = zip(*samples[round(minute * step) : round((minute + 1) * step)], strict=True)
        print(f"| {minute + 1} | {counts[-1]:,} | {max(sizes):,.0f} |")
    sizes, last_quarter = [size for _, size in samples], len(samples) * 3 // 4
    sys.exit(max(sizes[last_quarter:]) > MOST_GROWTH * max(sizes[:last_quarter]))


if __name__ == "__main__":
    main()
