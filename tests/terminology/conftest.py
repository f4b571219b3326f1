import pytest

from clinvouch.terminology import import_terminology, store
from tests.terminology.downloads import tabular, write

ICD_2026 = {
    "E66": "Overweight and obesity",
    "E66.3": "Overweight",
    "E66.8": "Other obesity",
    "E66.81": "Obesity class",
    "E66.89": "Other obesity not elsewhere classified",
    "E66.9": "Obesity, unspecified",
    "I50": "Heart failure",
    "I50.1": "Left ventricular failure, unspecified",
    "I50.2": "Systolic heart failure",
    "I50.3": "Diastolic heart failure",
    "I50.9": "Heart failure, unspecified",
}


@pytest.fixture
def small_icd(tmp_path, monkeypatch):
    """A bundled ICD-10-CM of a dozen codes, which installs at once."""
    folder = write(tmp_path / "bundled", {"tabular.xml": tabular(2026, ICD_2026)})
    monkeypatch.setattr(store, "bundled_tabular", lambda: folder / "tabular.xml")


@pytest.fixture
def install(tmp_path_factory, small_icd):
    """Import a download given as file names and texts, and return its releases."""
    return lambda files, **options: import_terminology(write(tmp_path_factory.mktemp("in"), files), **options)
