import os
import shutil


def link_indexes(source, target):
    """Give `target` the releases and indexes of `source`, which it may then delete but must not change."""
    for name in ("terminologies", "indexes"):
        shutil.copytree(
            source.root / name,
            target.root / name,
            copy_function=os.symlink,
            ignore=shutil.ignore_patterns("*.lock"),
        )
