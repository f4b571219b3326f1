import numpy as np

from clinvouch.search.nli import load_nli

LONG = "The tablets are stored in a dry place away from light. " * 16 + "Avoid alcohol."
PAIRS = [
    ("Take the tablets with food.", "The tablets are taken with a meal."),
    ("The drug is not indicated for children.", "The drug treats asthma."),
    ("The half-life is about a day.", "It is eliminated slowly."),
    (LONG, "Wine is best avoided."),
]
# The logarithms of the probabilities that the same model gives on PyTorch, in 32 bits.
ON_PYTORCH = [[-0.01, -4.98, -7.64], [-7.75, -0.0, -6.86], [-1.66, -0.22, -4.92], [-4.36, -0.01, -7.12]]


def test_the_graph_agrees_with_pytorch(workspace):
    found = np.log([inference.probabilities for inference in load_nli(workspace).infer(PAIRS)])
    np.testing.assert_allclose(found, ON_PYTORCH, atol=0.3)


def test_a_pair_too_long_to_read_is_neutral(workspace):
    (inference,) = load_nli(workspace).infer([("Avoid alcohol. " + LONG * 4, "Avoid alcohol.")])
    assert inference.probabilities.tolist() == [0, 1, 0]
