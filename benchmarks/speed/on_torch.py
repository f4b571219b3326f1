"""The peers that need sentence-transformers. Reads a JSON list of pairs of texts, and prints seconds."""

import json
import re
import sys
import time

from sentence_transformers import CrossEncoder, SentenceTransformer


def cross_encoder(pairs):
    """Scoring a title against each code of a pool."""
    model = CrossEncoder("google-bert/bert-base-uncased", num_labels=1)
    model.predict(pairs[:32])
    start = time.perf_counter()
    model.predict(pairs)
    return time.perf_counter() - start


def recipe(pairs):
    """For each text, the five nearest sentences of its label, already embedded, and then an NLI model."""
    embedder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    judge = CrossEncoder("cross-encoder/nli-deberta-v3-small")
    sentences = {label: re.split(r"(?<=[.!?])\s+", label) for _, label in pairs}
    vectors = {label: embedder.encode(parts, normalize_embeddings=True) for label, parts in sentences.items()}
    judge.predict([("Warm.", "Up.")])
    seconds = []
    for text, label in pairs:
        start = time.perf_counter()
        nearest = (vectors[label] @ embedder.encode(text, normalize_embeddings=True)).argsort()[-5:]
        judge.predict([(sentences[label][number], text) for number in nearest], apply_softmax=True)
        seconds.append(time.perf_counter() - start)
    return seconds


if __name__ == "__main__":
    print(json.dumps({"cross-encoder": cross_encoder, "recipe": recipe}[sys.argv[1]](json.load(sys.stdin))))
