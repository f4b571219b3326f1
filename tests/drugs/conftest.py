import pytest

from tests.drugs.labels import DOLMEX, QUILLON, VELTRA, store


@pytest.fixture
def labels(workspace):
    store(VELTRA, DOLMEX, QUILLON)
