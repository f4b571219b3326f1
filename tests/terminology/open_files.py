"""Tiny open vocabularies, made up, in their publishers' layouts."""

import io
import zipfile

from tests.terminology.downloads import rows, rrf, rxnorm


def zip_bytes(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def _titles(code, title):
    return f"{title[:60]:60} {title}\r\n"


def order_file(codes, year, part="cm", added=(), deleted=()):
    """`codes` maps each to its title. One that begins another is not billable."""
    codes = {code.replace(".", ""): title for code, title in codes.items()}
    codes |= (
        {"Z99": "Dependence on machines"} if part == "cm" else {"XY0": "New Technology", "XY0VX83": "New"}
    )
    text = ""
    for number, (code, title) in enumerate(codes.items(), 1):
        billable = not any(other != code and other.startswith(code) for other in codes)
        text += f"{number:05} {code:7} {billable:d} {_titles(code, title)}"
    files = {f"icd10{part}_order_{year}.txt": text}
    if added or deleted:
        changes = [*(("Add:", code) for code in added), *(("Delete:", code) for code in deleted)]
        lines = [
            f"{action:12} 1 {code.replace('.', ''):7} {_titles(code, 'Changed')}" for action, code in changes
        ]
        files[f"icd10cm_order_addenda_{year}.txt"] = (
            f"{''.join(lines)}9 codes in icd10cm_order_{year - 1}.txt"
        )
    return files


def icd9cm(diagnoses, procedures):
    def volume(codes, width):
        return "".join(f"{code.replace('.', ''):{width}} {title}\n" for code, title in codes.items())

    return {
        "CMS32_DESC_LONG_DX.txt": volume(diagnoses | {"V91.99": "Other multiple gestation"}, 5),
        "CMS32_DESC_LONG_SG.txt": volume(procedures | {"99.99": "Other procedures"}, 4),
    }


def icd9cm_tabular(*lines):
    return {
        "Dtab12.rtf": "{\\rtf1\\ansi "
        + "".join(f"{line}\\par\n" for line in lines).replace("\t", "\\tab ")
        + "}"
    }


def gems(forward, backward):
    """Each is a list of (source, target, flags)."""

    def text(links):
        return "".join(f"{a.replace('.', ''):7} {b.replace('.', ''):7} {flags}\r\n" for a, b, flags in links)

    return {
        "2018_I9gem.txt": text([*forward, ("V9199", "NoDx", "11000")]),
        "2018_I10gem.txt": text([*backward, ("Z9989", "NoDx", "11000")]),
    }


def hcpcs(codes, name="HCPC2026_OCT_ANWEB.txt"):
    """Each code is (code, description, added, ended)."""
    text = "***Disclaimers\r\n"
    for code, title, added, ended in [*codes, ("V5364", "Dysphagia screening", "19900101", "")]:
        first = f"{code:>5}001003{title[:80]:80}{title[:28]:28}"
        text += f"{first:268}{added}{added}{ended:8}N\r\n"
        if title[80:]:
            text += f"{code:>5}002004{title[80:]:80}\r\n"
    return {name: text}


CVX = (
    "\ufeff03        |MMR|measles, mumps and rubella virus vaccine||Active|False|2010/05/28\r\n"
    "1         |DTP|diphtheria, tetanus toxoids and pertussis vaccine|Old,\r\n"
    "and rare|Inactive|False|2026/06/02\r\n"
)


def ndc_directory(products):
    """Each is (package NDC, brand, substances, form, route, classes, start, end)."""
    header = (
        "PRODUCTID PRODUCTNDC PRODUCTTYPENAME PROPRIETARYNAME PROPRIETARYNAMESUFFIX NONPROPRIETARYNAME "
        "DOSAGEFORMNAME ROUTENAME STARTMARKETINGDATE ENDMARKETINGDATE MARKETINGCATEGORYNAME LABELERNAME "
        "SUBSTANCENAME ACTIVE_NUMERATOR_STRENGTH ACTIVE_INGRED_UNIT PHARM_CLASSES"
    )
    listed, packages = [], []
    for ndc, brand, substances, form, route, classes, start, end in products:
        product, kind = ndc.rpartition("-")[0], "HUMAN PRESCRIPTION DRUG"
        names = (product, product, kind, brand, "", substances.lower())
        listed.append((*names, form, route, start, end, "NDA", "Maker", substances, "5", "mg/1", classes))
        packages.append((product, ndc, f"30 in 1 BOTTLE ({ndc})", start, end))
    columns = "PRODUCTID NDCPACKAGECODE PACKAGEDESCRIPTION STARTMARKETINGDATE ENDMARKETINGDATE"
    return {"product.txt": rows(header.split(), *listed), "package.txt": rows(columns.split(), *packages)}


def rxnorm_products(products):
    """Each is (rxcui, name, ingredients, brand, NDCs). The other concepts and the relations follow."""
    atoms, relations, attributes, numbers = [], [], [], {}

    def concept(tty, name):
        if (tty, name) not in numbers:
            numbers[tty, name] = str(9000 + len(numbers))
            atoms.append((numbers[tty, name], tty, name, "RXNORM", "N"))
        return numbers[tty, name]

    for rxcui, name, ingredients, brand, ndcs in products:
        atoms.append((rxcui, "SBD" if brand else "SCD", name, "RXNORM", "N"))
        for ingredient in ingredients:
            component = concept("SCDC", f"{ingredient} 5 MG")
            relations += [
                (rxcui, "consists_of", component),
                (component, "has_ingredient", concept("IN", ingredient)),
            ]
            if brand:
                relations += [
                    (rxcui, "has_ingredient", concept("BN", brand)),
                    (concept("BN", brand), "tradename_of", concept("IN", ingredient)),
                ]
        attributes += [(rxcui, *[""] * 7, "NDC", "RXNORM", ndc, "N", "") for ndc in ndcs]
    files = rxnorm(atoms, relations) | {"rrf/RXNSAT.RRF": rrf(*attributes)}
    return files | {"Readme_Full_Prescribe_12072026.txt": ""}
