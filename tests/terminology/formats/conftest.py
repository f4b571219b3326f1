import json

import pytest

from clinvouch.files.sources import File
from clinvouch.terminology import import_terminology
from clinvouch.terminology.formats import read_sets


@pytest.fixture
def read():
    """The sets in some text or bytes, or in a value written as JSON."""

    def sets(content, name="list", **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        content = content.encode() if isinstance(content, str) else content
        return list(read_sets(File.from_bytes(name, content), **options))

    return sets


@pytest.fixture
def athena(tmp_path):
    """A tiny Athena download, installed. 1 is above 2 to 6, 6 is above 7 and 8, and 20 maps to 2."""
    folder = tmp_path / "athena"
    folder.mkdir()
    concept = "{0}\tConcept {0}\tCondition\t{1}\tFinding\t{2}\t{3}\t19700101\t20991231\t"
    below = [(1, n, 1) for n in range(2, 7)] + [(6, 7, 1), (6, 8, 1), (1, 7, 2), (1, 8, 2)]
    tables = {
        "CONCEPT": [
            "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept concept_code "
            "valid_start_date valid_end_date invalid_reason",
            *(concept.format(n, "SNOMED", "S", 100 + n) for n in range(1, 10)),
            concept.format(20, "ICD10CM", "", "E11.9"),
        ],
        "CONCEPT_ANCESTOR": [
            "ancestor_concept_id descendant_concept_id min_levels_of_separation max_levels_of_separation",
            *(f"{a}\t{d}\t{n}\t{n}" for a, d, n in below + [(n, n, 0) for n in range(1, 10)]),
        ],
        "CONCEPT_RELATIONSHIP": [
            "concept_id_1 concept_id_2 relationship_id valid_start_date valid_end_date invalid_reason",
            "20\t2\tMaps to\t19700101\t20991231\t",
        ],
    }
    for name, (header, *rows) in tables.items():
        (folder / f"{name}.csv").write_text("\n".join([header.replace(" ", "\t"), *rows, ""]))
    import_terminology(folder)
    return folder
