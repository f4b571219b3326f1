"""Answer a batch file by hand, or through any chat model.

    python benchmarks/batch_text.py show requests.jsonl --output-dir parts --parts 4
    python benchmarks/batch_text.py collect requests.jsonl answers-*.jsonl --output results.jsonl

Each line of an answers file is {"id": ..., "answer": {...}}.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cyclopts import App
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from clinvouch.cli.console import open_output, print_json
from clinvouch.errors import ClinvouchError, InputError
from clinvouch.files.json_text import read_json_values
from clinvouch.files.sources import as_file

app = App(help=__doc__, help_format="plaintext")

HEADER = (
    "Answer each request on its own, following the instructions above it. Write one line of JSON for "
    'each request: {"id": "ITS ID", "answer": AN OBJECT THAT FITS THE SCHEMA}\n'
)


@dataclass(frozen=True)
class Request:
    id: str
    instructions: str
    text: str
    schema: dict

    @property
    def block(self) -> str:
        return f"\n--- REQUEST {self.id} ---\n{self.text}\n"


def read_requests(path: Path) -> list[Request]:
    requests = []
    for place, line in read_json_values(path):
        try:
            system, user = (message["content"] for message in line["body"]["messages"])
            schema = line["body"]["response_format"]["json_schema"]["schema"]
            shape = json.dumps(schema, separators=(",", ":"))
            instructions = f"\n===== INSTRUCTIONS =====\n{system}\n\n===== SCHEMA =====\n{shape}\n"
            requests.append(Request(line["custom_id"], instructions, user, schema))
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{place} is not a request. Name a file from --batch-requests.") from None
    return requests


def render(requests: list[Request]) -> str:
    blocks = defaultdict(list)
    for request in requests:
        blocks[request.instructions].append(request.block)
    return HEADER + "".join(instructions + "".join(group) for instructions, group in blocks.items())


def split(requests: list[Request], parts: int, max_characters: int) -> list[list[Request]]:
    """About `parts` groups of like size, or more if they would not fit. A request is never divided."""
    share = sum(len(request.block) for request in requests) / parts
    groups: list[list[Request]] = []
    size = 0
    for request in sorted(requests, key=lambda request: request.instructions):
        if not groups or size >= share or len(render([*groups[-1], request])) > max_characters:
            groups.append([])
            size = 0
        groups[-1].append(request)
        size += len(request.block)
    return groups


def pages(text: str, max_characters: int) -> Iterator[str]:
    """A text in pieces that end at line breaks where they can."""
    while len(text) > max_characters:
        end = text.rfind("\n", 0, max_characters) + 1 or max_characters
        yield text[:end]
        text = text[end:]
    yield text


@app.command
def show(
    requests: Path, *, output_dir: Path | None = None, parts: int = 1, max_characters: int = 89_000
) -> None:
    """Print the requests as text, or write them to files that can each be answered alone.

    Parameters
    ----------
    output_dir
        Write part-01.txt and so on here. A request too long for one file continues in part-01.page-02.txt.
    parts
        How many files to aim for. There are more if they would be too long.
    """
    wanted = read_requests(requests)
    if output_dir is None:
        print(render(wanted), end="")
        return
    if parts < 1 or max_characters < 1:
        raise InputError("Give positive numbers for --parts and --max-characters.")
    if any(output_dir.glob("part-*.txt")):
        raise InputError(f"{output_dir} holds the parts of another batch. Name a new folder.")
    for number, group in enumerate(split(wanted, parts, max_characters), 1):
        for page, text in enumerate(pages(render(group), max_characters), 1):
            path = output_dir / f"part-{number:02}{f'.page-{page:02}' if page > 1 else ''}.txt"
            with open_output(path, private=True) as out:
                out.write(text)
            print(f"{path}\t{len(group) if page == 1 else 0} requests\t{len(text):,} characters")


def read_answers(path: Path, schemas: dict[str, dict]) -> Iterator[tuple[str, object]]:
    """The valid answers. A bad line is reported and skipped, so that it costs only its own request."""
    for number, line in enumerate(as_file(path).lines(), 1):
        if not line.strip() or line.startswith("```"):
            continue
        try:
            entry = json.loads(line)
            call, answer = str(entry["id"]), entry["answer"]
        except (ValueError, KeyError, TypeError):
            problem = 'it is not one line of {"id": ..., "answer": {...}}'
        else:
            if call not in schemas:
                problem = f"no request has the id {call}"
            elif error := best_match(Draft202012Validator(schemas[call]).iter_errors(answer)):
                problem = f"{call}: {error.json_path}: {error.message[:200]}"
            else:
                yield call, answer
                continue
        print(f"Skipped {path}, line {number}: {problem}", file=sys.stderr)


@app.command
def collect(requests: Path, /, *answers: Path, output: Path, model: str = "unnamed") -> int:
    """Write the valid answers as an OpenAI Batch results file. Exits with 1 if any is missing.

    Parameters
    ----------
    answers
        Of two answers to one request, the later counts.
    model
        Who answered, for the record.
    """
    schemas = {request.id: request.schema for request in read_requests(requests)}
    found = dict(answer for path in answers for answer in read_answers(path, schemas))
    with open_output(output, private=True) as out:
        for call, answer in found.items():
            message = {"role": "assistant", "content": json.dumps(answer)}
            body = {"model": model, "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
            print_json(
                out, {"custom_id": call, "response": {"status_code": 200, "body": body}, "error": None}
            )
    missing = [call for call in schemas if call not in found]
    print(f"Wrote {len(found)} of {len(schemas)} answers to {output}.")
    if missing:
        print("Missing:", *missing)
    return 1 if missing else 0


if __name__ == "__main__":
    try:
        app()
    except ClinvouchError as error:
        sys.exit(str(error))
