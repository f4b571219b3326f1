"""Calls to language models: validated, recorded, capped, and never paid for twice.

A job is straight-line code for one input. The client runs it live, from the cache, as a dry run or
through batch files:

    TERMS = Prompt(name="terms", version=1, system="...", answer=Terms, holds=Holds.FREE_TEXT)

    def job(session: Session, title: str) -> list[Verdict]:
        terms = session.ask(TERMS, title).terms
        return session.ask_all(JUDGE, [describe(term) for term in terms])

    with Client(Config("openai:gpt-5")) as client:
        for outcome in client.map(job, titles):
            print(outcome.status, outcome.result, outcome.calls)

A job starts again from its first line in each batch round, so it must build the same texts each time.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
