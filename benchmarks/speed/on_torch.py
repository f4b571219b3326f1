"""The peers that need sentence-transformers. Reads a JSON list of pairs of texts, and prints CPU seconds."""

import json
import re
import sys
import time

from sentence_transformers import CrossEncoder, SentenceTransformer


def cross_encoder(pairs):
    """Scoring a title against each code of a pool."""
    return _predicting(CrossEncoder("google-bert/bert-base-uncased", num_labels=1), pairs)


def inference(pairs, name):
    # Some weights are published in 16 bits, which a CPU computes slowly.
    return _predicting(CrossEncoder(name, model_kwargs={"dtype": "float32"}), pairs)


def _predicting(model, pairs):
    model.predict(pairs[:2])
    start = time.process_time()
    model.predict(pairs)
    return time.process_time() - start


def recipe(pairs):
    """For each text, the five nearest sentences of its label, already embedded, and then an NLI model."""
    embedder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    judge = CrossEncoder("cross-encoder/nli-deberta-v3-small")
    sentences = {label: re.split(r"(?<=[.!?])\s+", label) for _, label in pairs}
    vectors = {label: embedder.encode(parts, normalize_embeddings=True) for label, parts in sentences.items()}
    judge.predict([("Warm.", "Up.")])
    seconds = []
    for text, label in pairs:
        start = time.process_time()
        nearest = (vectors[label] @ embedder.encode(text, normalize_embeddings=True)).argsort()[-5:]
        judge.predict([(sentences[label][number], text) for number in nearest], apply_softmax=True)
        seconds.append(time.process_time() - start)
    return seconds


if __name__ == "__main__":
    method = {"cross-encoder": cross_encoder, "recipe": recipe, "inference": inference}[sys.argv[1]]
    print(json.dumps(method(json.load(sys.stdin), *sys.argv[2:])))
