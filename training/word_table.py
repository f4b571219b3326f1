"""The word table, learned from terminologies and from the titles of a library.

It would flatter itself on those titles. So two more tables are made, each from half of the library, and the
ranker meets each half through the table that has not seen it.
"""

import json
import random
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from clinvouch import Workspace
from clinvouch.search import word_table
from clinvouch.search.embedder import load_embedder
from clinvouch.search.model_files import model_folder
from clinvouch.search.vectors import embed_once
from clinvouch.terminology.store import Terminologies
from clinvouch.terminology.systems import ICD10CM
from clinvouch.valuesets.index.arrays import first_columns
from clinvouch.valuesets.index.kinds import bare_name
from clinvouch.valuesets.learning.cases import Case, Corpus, load_corpus
from clinvouch.valuesets.learning.examples import first_run_view
from clinvouch.valuesets.learning.halves import Half
from clinvouch.valuesets.learning.ideas import read_ideas
from clinvouch.valuesets.wording.query import read_query
from clinvouch.workspace.settings import DEFAULT_EMBEDDER
from training.table_fitting import Fitting, Source, Texts, covering_sample
from training.wording_pairs import Group, terminology_groups

Groups = Mapping[str, Sequence[Group]]

_SHARES = {
    "terms": 0.33,
    "references": 0.03,
    "hierarchy": 0.10,
    "drugs": 0.04,
    "titles": 0.23,
    "scopes": 0.09,
    "members": 0.11,
    "ideas": 0.07,
}
_IMITATION_STEPS, _TERMINOLOGY_STEPS, _STEPS_PER_HALF = 900, 1200, 1500
_EVERYDAY_WORDS = 12_000
_LARGEST_COHERENT_SET = 150


def rebuild(data: Path, work: Path) -> None:
    corpus = benchmark(data, work)
    general, by_half = _all_groups(corpus, data)
    base = _start_fitting(corpus, [general, *by_half])
    _teach(base, [general], _TERMINOLOGY_STEPS)
    for number, path in enumerate(half_tables(work)):
        _save(_teach(base.copy(), [general, by_half[1 - number]], _STEPS_PER_HALF), path)
    _save(_teach(base, [general, *by_half], 2 * _STEPS_PER_HALF), word_table.SHIPPED)


def benchmark(data: Path, work: Path) -> Corpus:
    """The RASC sets, in a workspace that holds nothing else."""
    return load_corpus(Workspace(work / "whole"), data / "valuesets/rasc.jsonl.gz")


def half_tables(work: Path) -> list[Path]:
    """For each half, the table that has not seen it."""
    return [work / f"without-half-{number}.npz" for number in (0, 1)]


def _all_groups(corpus: Corpus, data: Path) -> tuple[Groups, list[Groups]]:
    """Those of the terminologies, and those of each half."""
    general = terminology_groups(Terminologies(corpus.workspace).release(ICD10CM), data / "terminology/open")
    return general, [_half_groups(Half(corpus, number)) for number in (0, 1)]


def _start_fitting(corpus: Corpus, groups: Iterable[Groups]) -> Fitting:
    """A table that imitates the teacher."""
    known = [case for case in corpus.cases if case.split != "test"]
    grouped = (group for each in groups for source in each.values() for group in source)
    texts = {text for group in grouped for text in (group.text, *group.names)}
    texts.update(name for case in known for name in _names(case))
    teacher = load_embedder(corpus.workspace, DEFAULT_EMBEDDER)
    taught = _taught_texts(corpus, sorted(texts), known)
    vectors = embed_once(corpus.workspace, teacher, taught, "Asking the teacher")
    fitting = Fitting.start(Texts.of([*taught, *sorted(texts)]), taught, vectors)
    fitting.imitate(_IMITATION_STEPS)
    return fitting


def _teach(fitting: Fitting, groups: Sequence[Groups], steps: int) -> Fitting:
    joined = {name: [group for each in groups for group in each.get(name, ())] for name in _SHARES}
    sources = [
        Source.of(fitting.texts, joined[name], share) for name, share in _SHARES.items() if joined[name]
    ]
    fitting.contrast(sources, steps)
    return fitting


def _save(fitting: Fitting, path: Path) -> None:
    word_table.save_table(path, fitting.texts.vocabulary, fitting.table)


def _taught_texts(corpus: Corpus, texts: Sequence[str], cases: Sequence[Case]) -> list[str]:
    """ICD-10-CM, a sample of the other texts, the titles, all of their words, and everyday words."""
    concepts = Terminologies(corpus.workspace).release(ICD10CM).concepts().to_pylist()
    named = (each for each in concepts if each["kind"] != "seventh-character")
    phrases = [name for each in named for name in (each["display"], *each["synonyms"][:16])]
    phrases += [*covering_sample(texts, 3), *(case.code_set.title for case in cases)]
    folder = model_folder(corpus.workspace, DEFAULT_EMBEDDER, ["tokenizer.json"], setting="embedder")
    pieces = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    everyday = [word for word in pieces if word.isascii() and word.isalpha() and len(word) > 1]
    words = filter(str.isalpha, word_table.count_words(phrases)[0])
    return sorted({*phrases, *words, *everyday[:_EVERYDAY_WORDS]})


def _half_groups(half: Half) -> Groups:
    """A twin of a test set is left out, or the strict protocol would no longer hide it."""
    view, chance = first_run_view(half.corpus.bare_index), random.Random(half.number)
    catalog = view.index.catalog
    groups: dict[str, list[Group]] = {name: [] for name in ("titles", "scopes", "members", "ideas")}
    for case in half.cases:
        names = _names(case)
        if not names or any(half.corpus.cases[twin].split == "test" for twin in case.twins):
            continue
        query = read_query(case.code_set.title, case.blind_scope, catalog.stem_numbers)
        groups["titles"] += [Group(query.title.text, names), Group(case.code_set.title, names)]
        if query.scope_text != query.title.text:
            groups["scopes"].append(Group(query.scope_text, names))
        if 1 < len(names) < _LARGEST_COHERENT_SET:
            for name in chance.sample(names, min(len(names), 6)):
                groups["members"].append(Group(name, tuple(chance.sample(names, min(len(names), 12)))))

    # A code that only adds an episode of care has its parent's vector.
    has_episode = np.array(
        [label.endswith(("initial", "subsequent", "sequela")) for label in catalog.kind_labels.tolist()]
    )
    speaks_for = np.where(has_episode[catalog.kind], first_columns(catalog.parents), np.arange(len(catalog)))
    for idea in read_ideas():
        if idea.half == half.number and len(rows := idea.example(view).truth):
            names = tuple(catalog.displays.take(np.unique(speaks_for[rows])))
            spelled_out = read_query(idea.title, "", catalog.stem_numbers).title.text
            groups["ideas"] += [Group(title, names) for title in sorted({idea.title, spelled_out})]
    return groups


def _names(case: Case) -> tuple[str, ...]:
    codes = (code for code in case.code_set.codes if code.display)
    return tuple(dict.fromkeys(bare_name(code.system, code.display) for code in codes))
