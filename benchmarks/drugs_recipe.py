"""The usual recipe on PyTorch: the five nearest sentences of the right label, then an NLI cross-encoder.

`drugs_speed.py` runs this with a Python that has sentence-transformers. It reads a JSON list of
[text, label text] pairs, and prints the seconds that each took once its label was embedded.
"""

import json
import re
import sys
import time

from sentence_transformers import CrossEncoder, SentenceTransformer

embedder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
judge = CrossEncoder("cross-encoder/nli-deberta-v3-small")
cases = json.load(sys.stdin)
sentences = {label: re.split(r"(?<=[.!?])\s+", label) for _, label in cases}
vectors = {label: embedder.encode(parts, normalize_embeddings=True) for label, parts in sentences.items()}
judge.predict([("Warm.", "Up.")])
seconds = []
for text, label in cases:
    start = time.perf_counter()
    nearest = (vectors[label] @ embedder.encode(text, normalize_embeddings=True)).argsort()[-5:]
    judge.predict([(sentences[label][number], text) for number in nearest], apply_softmax=True)
    seconds.append(time.perf_counter() - start)
print(json.dumps(seconds))
