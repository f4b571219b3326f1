"""Digests of the code and word lists that made a result, so that a stale one is never taken for fresh."""

import hashlib
from functools import cache
from pathlib import Path

WORDING = ("text", "drugs/passages.py")
"""What turns a label into passages and their terms."""
READING = (*WORDING, "drugs/data", "drugs/names", "drugs/parsing", "drugs/facts", "drugs/conditions.py")
"""What turns a label into facts."""
JUDGING = (*READING, "drugs/labels.py", "drugs/comparing", "drugs/statements", "drugs/answers.py")
"""What decides a certificate."""

_LEARNED = (".json", ".npy", ".pyc")


@cache
def fingerprint(parts: tuple[str, ...]) -> str:
    """Of these files and folders of the package, whatever their line endings, less learned weights."""
    root, digest = Path(__file__).parent.parent, hashlib.sha256()
    for part in parts:
        for path in sorted([root / part, *(root / part).rglob("*")], key=Path.as_posix):
            if path.is_file() and path.suffix not in _LEARNED:
                digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]
