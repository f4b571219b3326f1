"""A small job with two dependent rounds, and a command around it: `python -m tests.llm.toy WORD...`."""

from cyclopts import App
from pydantic import BaseModel, Field

from clinvouch.cli import main
from clinvouch.cli.llm_options import NO_LLM, LlmOptions
from clinvouch.llm import Client, Holds, Prompt


class Parts(BaseModel):
    parts: list[str] = Field(default=[], max_length=5)


class Size(BaseModel):
    size: int


SPLIT = Prompt(name="split", version=1, system="Split the word.", answer=Parts, holds=Holds.FREE_TEXT)
MEASURE = Prompt(name="measure", version=1, system="Count letters.", answer=Size, holds=Holds.PUBLIC_DATA)
CHART = Prompt(name="chart", version=1, system="Read the chart.", answer=Size)


def letters(session, word):
    parts = session.ask(SPLIT, word).parts
    return sum(answer.size for answer in session.ask_all(MEASURE, parts))


def respond(request):
    word = request.text.split("\n")[0]
    return {"parts": word.split("-")} if request.prompt == "split" else {"size": len(word)}


def ask(config, text="aspirin", prompt=MEASURE, **options):
    with Client(config) as client:
        return client.run(lambda session, _: session.ask(prompt, text, **options), None)


def run_all(config, words, job=letters):
    with Client(config) as client:
        return list(client.map(job, words)), client.totals


app = App(name="toy")


@app.default
def count(*words: str, llm: LlmOptions = NO_LLM):
    with llm.open() as client:
        for outcome in client.map(letters, words) if client else []:
            print(outcome.input, outcome.status, outcome.result, flush=True)


if __name__ == "__main__":
    main.app.command(app)
    main.main()
