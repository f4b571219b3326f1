import pytest

from tests.drugs.medications.labels import store_labels


@pytest.fixture
def formulary(workspace):
    store_labels()
