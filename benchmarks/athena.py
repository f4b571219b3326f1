"""Time and peak memory of importing a generated Athena download, and the speed of queries on the result.

python benchmarks/athena.py [MILLIONS_OF_CONCEPTS ...]

A download has six relations and two ancestry rows a concept, and a synonym for every third.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from clinvouch import Workspace
from clinvouch.terminology import SNOMED, Terminologies

# Twentieths of the concepts, in roughly the proportions of a real download.
VOCABULARIES = ["RxNorm Extension"] * 8 + ["NDC"] * 5 + ["SNOMED"] * 4 + ["RxNorm", "LOINC", "ICD10PCS"]
RELATIONSHIPS = ["Is a", "Subsumes", "Maps to", "Mapped from", "Consists of", "Constitutes"]
DATES = "'20200101' AS valid_start_date, '20991231' AS valid_end_date, NULL AS invalid_reason"


def generate(folder: Path, size: int) -> None:
    # A concept's vocabulary is its id modulo 20, so each of these stays within the vocabulary.
    parent = "(id // 160) * 20 + id % 20"
    grandparent = "(id // 1280) * 20 + id % 20"
    other = f"(hash(id, pair) % {size // 20}) * 20 + id % 20"
    ids = f"range({size}) AS ids(id)"
    tables = {
        "CONCEPT": f"""
            SELECT id AS concept_id, 'Generated ' || md5(id::VARCHAR) || ' oral tablet' AS concept_name,
                'Drug' AS domain_id, {VOCABULARIES}[id % 20 + 1] AS vocabulary_id,
                'Clinical Drug' AS concept_class_id, 'S' AS standard_concept,
                (id * 7919 % 1000000007)::VARCHAR AS concept_code, {DATES}
            FROM {ids}""",
        "CONCEPT_RELATIONSHIP": f"""
            SELECT [id, far][side + 1] AS concept_id_1, [far, id][side + 1] AS concept_id_2,
                {RELATIONSHIPS}[2 * pair + side + 1] AS relationship_id, {DATES}
            FROM (SELECT *, [{parent}, hash(id) % {size}, {other}][pair + 1]::BIGINT AS far
                FROM {ids}, range(3) AS pairs(pair)), range(2) AS sides(side)""",
        "CONCEPT_ANCESTOR": f"""
            SELECT [{parent}, {grandparent}][level] AS ancestor_concept_id, id AS descendant_concept_id,
                level AS min_levels_of_separation, level AS max_levels_of_separation
            FROM {ids}, range(1, 3) AS levels(level)""",
        "CONCEPT_SYNONYM": f"""
            SELECT id AS concept_id, 'Other name ' || md5(id::VARCHAR) AS concept_synonym_name,
                4180186 AS language_concept_id
            FROM {ids} WHERE id % 3 = 0""",
    }
    for name, query in tables.items():
        duckdb.sql(query).write_csv(str(folder / f"{name}.csv"), sep="\t", header=True)


def measure_import(download: Path, home: Path) -> str:
    command = [sys.executable, "-m", "clinvouch", "terminology", "import", str(download)]
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=os.environ | {"CLINVOUCH_HOME": str(home)}, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The import failed.")
    stored = sum(path.stat().st_size for path in home.rglob("*"))
    return (
        f"{time.perf_counter() - started:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU s, "
        f"peak {usage.ru_maxrss / 1e6:.2f} GB, {stored / 1e9:.2f} GB on disk"
    )


def measure_queries(home: Path) -> str:
    release = Terminologies(Workspace(home)).release(SNOMED)
    codes = release.values("code", range(0, release.size, release.size // 1000))
    release.ancestors(codes[0])
    figures = []
    for query in (release.lookup, release.ancestors):
        started = time.process_time()
        for code in codes:
            query(code)
        figures.append(f"{query.__name__} {(time.process_time() - started) / len(codes) * 1e6:.0f} us")
    return f"on {release.size:,} concepts: {', '.join(figures)}"


if __name__ == "__main__":
    for millions in map(float, sys.argv[1:] or ["1.25", "5"]):
        with tempfile.TemporaryDirectory() as scratch:
            download, home = Path(scratch, "download"), Path(scratch, "home")
            download.mkdir()
            generate(download, int(millions * 1e6))
            print(f"{millions:g} million concepts, {6 * millions:g} million relations")
            print(f"  import: {measure_import(download, home)}")
            print(f"  {measure_queries(home)}", flush=True)
