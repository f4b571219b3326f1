"""The files that the examples in the docs name."""

import json
import shutil
import tarfile
import zipfile
from io import BytesIO

from clinvouch.terminology import ICD10CM, Code, CodeSet, to_fhir
from tests.drugs.labels import label
from tests.patients.records import cohort
from tests.patients.test_import import OMOP
from tests.terminology.downloads import rxnorm, tabular

LISTS = {
    "our-list": "I50.1 I50.22 I50.9",
    "heart-failure": "I11.0 I50.22 I50.9",
    "diabetes": "E11.9 E11.65 O24.410",
    "type-1": "E10.9",
    "type-2": "E11.9",
    "gestational": "O24.410",
    "obesity": "E66.3 E66.8",
    "old": "E66.3 E66.8 E66.9",
    "new": "E66.3 E66.811 E66.9",
}
LABELS = [
    label("glipizide", dosage_and_administration="Take glipizide about 30 minutes before a meal."),
    label("simvastatin", contraindications="Simvastatin is contraindicated with clarithromycin."),
    label("warfarin", contraindications="Warfarin is contraindicated in pregnancy."),
]


def value_set(name):
    codes = tuple(Code(ICD10CM, code) for code in LISTS[name].split())
    return json.dumps(to_fhir(CodeSet(id=name, title=name.replace("-", " "), codes=codes)))


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def write_samples(folder):
    for name, codes in LISTS.items():
        (folder / f"{name}.csv").write_text("\n".join(["icd10cm", *codes.split()]))
        (folder / f"{name}.json").write_text(value_set(name))
    for name in ("our-sets", "valuesets", "parts"):
        (folder / name).mkdir()
        (folder / name / "type-2.json").write_text(value_set("type-2"))
    for name in ("package.tgz", "vsac-package.tgz"):
        member, content = tarfile.TarInfo("package/ValueSet-type-1.json"), value_set("type-1").encode()
        member.size = len(content)
        with tarfile.open(folder / name, "w:gz") as archive:
            archive.addfile(member, BytesIO(content))
    grouper = {"resourceType": "ValueSet", "compose": {"include": [{"valueSet": ["ValueSet/type-2"]}]}}
    texts = {
        "grouper.json": json.dumps(grouper),
        "charlson.csv": 'Comorbidity,ICD-10-CM\nHeart failure,"I11.0, I50.x"\nHemiplegia,G81.x\n',
        "titles.csv": "title\nGout\n",
        "icd10cm-tabular-2024.xml": tabular(
            2024, {"E66": "Obesity", "E66.3": "Overweight", "E66.8": "Other"}
        ),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    zipped(folder / "RxNorm_full_01052026.zip", rxnorm([(1, "IN", "metformin", "RXNORM", "N")]))
    zipped(folder / "labels.json.zip", {"labels.json": json.dumps({"results": LABELS})})
    zipped(folder / "export.zip", {f"{name}.csv": text for name, text in OMOP.items()})
    shutil.copytree(cohort(folder / "meds", 30, followed_up=True).folder, folder / "mimic-iv-demo-meds")
