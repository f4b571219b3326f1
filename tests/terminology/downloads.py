"""Tiny terminologies, made up, in the layouts in which the real ones are published."""

import zipfile

from clinvouch.terminology import Code, CodeSet

TOY = "http://example.org/toy"


def code_set(system, *codes, title="Set"):
    return CodeSet(id=title.lower(), title=title, codes=tuple(Code(system, code) for code in codes))


def codes_of(codes):
    return {code.code for code in codes}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def rows(*lines, separator="\t", end="\r\n"):
    return "".join(separator.join(map(str, line)) + end for line in lines)


def tabular(year, codes):
    """`codes` maps each code to its name; a code lies under the one that is a character shorter."""

    def diag(code):
        below = "".join(diag(other) for other in codes if other[:-1].rstrip(".") == code)
        return f"<diag><name>{code}</name><desc>{codes[code]}</desc>{below}</diag>"

    categories = "".join(diag(code) for code in codes if len(code) == 3)
    return (
        f"<ICD10CM.tabular><version>{year}</version><chapter><name>1</name><desc>All</desc>"
        f'<section id="A00-Z99"><desc>Everything</desc>{categories}</section></chapter></ICD10CM.tabular>'
    )


def code_system(parents, **fields):
    """`parents` maps each code to a list of its parents."""
    concepts = [
        {"code": code, "property": [{"code": "parent", "valueCode": parent} for parent in its_parents]}
        for code, its_parents in parents.items()
    ]
    return {"resourceType": "CodeSystem", "url": TOY, "version": "1", "concept": concepts, **fields}


def rxnorm(atoms, relations=(), folder="rrf"):
    """Atoms are (rxcui, tty, name, source, suppress); a relation reads as a sentence."""
    conso = [
        (cui, "ENG", *[""] * 9, sab, tty, cui, name, "", flag, "") for cui, tty, name, sab, flag in atoms
    ]
    rel = [
        (target, "", "CUI", "RO", source, "", "CUI", rela, "", "", "RXNORM", *[""] * 5)
        for source, rela, target in relations
    ]
    return {f"{folder}/RXNCONSO.RRF": rrf(*conso), f"{folder}/RXNREL.RRF": rrf(*rel)}


def rrf(*lines):
    return rows(*lines, separator="|", end="|\n")


def snomed(day, concepts, is_a=(), successors=(), kind="Snapshot"):
    """`concepts` maps each id to its name; one that has a successor is inactive."""
    head, core = ["id", "effectiveTime", "active", "moduleId"], "900000000000207008"
    concepts = {"138875005": "Root"} | concepts
    retired = {old for old, _ in successors}
    terms = [
        (f"{concept}{n}", day, 1, core, concept, "en", type_id, term)
        for concept, name in concepts.items()
        for n, (type_id, term) in enumerate(
            [
                ("900000000000003001", f"{name} (disorder)"),
                ("900000000000013009", name),
                ("900000000000013009", f'"Old" {name}'),
            ]
        )
    ]
    return {
        f"sct2_Concept_{kind}_INT_{day}.txt": rows(
            head, *((concept, day, int(concept not in retired), core) for concept in concepts)
        ),
        f"sct2_Description_{kind}-en_INT_{day}.txt": rows(
            [*head, "conceptId", "languageCode", "typeId", "term"], *terms
        ),
        f"sct2_Relationship_{kind}_INT_{day}.txt": rows(
            [*head, "sourceId", "destinationId", "typeId"],
            *((n, day, 1, core, child, parent, "116680003") for n, (child, parent) in enumerate(is_a)),
        ),
        f"der2_cRefset_Language{kind}-en_INT_{day}.txt": rows(
            [*head, "refsetId", "referencedComponentId", "acceptabilityId"],
            *((c, day, 1, core, "900000000000509007", f"{c}1", "900000000000548007") for c in concepts),
        ),
        f"der2_cRefset_Association{kind}_INT_{day}.txt": rows(
            [*head, "refsetId", "referencedComponentId", "targetComponentId"],
            *((n, day, 1, core, "900000000000526001", *pair) for n, pair in enumerate(successors)),
        ),
    }


def athena(concepts, relations=(), ancestry=()):
    """Concepts are (id, vocabulary, code, class, invalid reason); ancestry is (above, below, levels)."""
    header = (
        "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept concept_code "
        "valid_start_date valid_end_date invalid_reason"
    )
    return {
        "CONCEPT.csv": rows(
            header.split(),
            *(
                (
                    n,
                    f'"Concept" {n}, 5" long',
                    "Condition",
                    vocabulary,
                    kind,
                    "S",
                    code,
                    20200101,
                    20991231,
                    invalid,
                )
                for n, vocabulary, code, kind, invalid in concepts
            ),
        ),
        "CONCEPT_RELATIONSHIP.csv": rows(
            ["concept_id_1", "concept_id_2", "relationship_id", "invalid_reason"],
            *((source, target, kind, "") for source, kind, target in relations),
        ),
        "CONCEPT_ANCESTOR.csv": rows(
            ["ancestor_concept_id", "descendant_concept_id", "min_levels_of_separation"], *ancestry
        ),
    }


ATHENA = athena(
    [
        (1, "SNOMED", "100", "Disorder", ""),
        (2, "SNOMED", "200", "Disorder", ""),
        (3, "SNOMED", "300", "Disorder", ""),
        (4, "SNOMED", "400", "Disorder", "U"),
        (5, "ICD9CM", "250", "3-dig nonbill code", ""),
        (6, "ICD9CM", "250.0", "4-dig nonbill code", ""),
        (7, "ICD9CM", "250.00", "5-dig billing code", ""),
        (8, "RxNorm", "11", "Ingredient", ""),
        (9, "RxNorm", "12", "Clinical Drug Comp", ""),
    ],
    [
        (2, "Is a", 1),
        (1, "Subsumes", 2),
        (3, "Is a", 2),
        (4, "Concept replaced by", 3),
        (6, "Is a", 5),
        (7, "Is a", 5),
        (7, "Is a", 6),
        (7, "Maps to", 3),
        (9, "RxNorm has ing", 8),
    ],
    [(1, 1, 0), (1, 2, 1), (1, 3, 2), (1, 4, 1), (2, 3, 1)],
)
