import pytest

from clinvouch.valuesets import Reviews
from tests.valuesets.review.samples import proposal


@pytest.fixture
def reviews(indexed):
    """With one set, `heart-failure`, at revision 1."""
    reviews = Reviews()
    reviews.start(proposal(), reviewer="A")
    return reviews
